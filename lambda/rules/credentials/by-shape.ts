import { exactCase, type Kind, raw, WORD_START } from './kind.js';
import { NEWLINE } from './values.js';

/** No object's name has a capital, so this spares a Pod such as `glpat-rotator-7d9c6b5f4-x2k8q`. */
const NOT_A_NAME = raw`(?=[\w-]{0,40}[A-Z_])`;

/** Each issuer's prefix, and what follows it. A new one needs a mark in the quick look. */
const TOKEN_PREFIXES: Record<string, [prefix: string, rest: string]> = {
  GitHub: ['gh[pousr]_|github_pat_', raw`\w{20,}`],
  GitLab: ['gl(?:pat|dt|rt|ptt|cbt)-', raw`${NOT_A_NAME}[\w-]{20,}(?:\.\w+){0,2}`],
  Slack: ['xox[abeprs]-|xapp-1-', raw`(?:\d{6}|${NOT_A_NAME})[\w-]{10,}`],
  Stripe: ['[sr]k_(?:live|test)_|whsec_', raw`\w{16,}`],
  'OpenAI and Anthropic': ['sk-', raw`${NOT_A_NAME}[\w-]{32,}`],
  Google: [raw`AIza|ya29\.|GOCSPX-`, raw`[\w.-]{19,}[\w-]`],
  Vault: [raw`hv[sbr]\.`, raw`${NOT_A_NAME}[\w-]{20,}`],
  'npm and Hugging Face': ['npm_|hf_', raw`[A-Za-z\d]{30,}`],
  'PyPI, Docker Hub, DigitalOcean and Grafana': ['pypi-AgE|dckr_pat_|do[opr]_v1_|glsa_', raw`[\w-]{20,}`],
  SendGrid: [raw`SG\.`, raw`[\w-]{16,32}\.[\w-]{16,}`],
  'age, as SOPS uses it': ['AGE-SECRET-KEY-', raw`\w{20,}`],
  "Docker's config.json in base64": ['eyJhdXRocyI', raw`[\w+/=]{8,}`],
};

const JWT_HEADER = raw`eyJ(?:(?!eyJ)[\w-]){4,8192}\.`;

export const BY_SHAPE: Kind[] = [
  {
    name: 'a JWT, but not the middle of SurveyJob.run.invoke',
    pattern: exactCase(raw`(?=eyJ)(?:${WORD_START}${JWT_HEADER}|${JWT_HEADER}(?=ey))[\w-]{2,}\.(?:[\w.-]*[\w-])?`),
  },
  { name: 'an AWS access key id', pattern: /(?<![A-Z0-9])A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])/g },
  {
    name: "a token with its issuer's prefix",
    pattern: exactCase(
      Object.values(TOKEN_PREFIXES)
        .map(([prefix, rest]) => `(?:${prefix})(?<=${WORD_START}(?:${prefix}))${rest}`)
        .join('|'),
    ),
  },
];

export const PRIVATE_KEY: Kind = {
  name: 'a private key in PEM, but not a mention of its first line',
  pattern: exactCase(
    raw`-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?=${NEWLINE}| {0,64}[A-Z\d]|[^]{0,32}?[A-Za-z\d+/]{32})[^]*?(?:-----END [A-Z ]{0,50}-----|$)`,
  ),
};
