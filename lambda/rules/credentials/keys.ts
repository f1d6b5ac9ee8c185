/** A key that may name a credential, from its telling word on. `credentialNamedBy` has the last word. */
export const KEY_END = String.raw`(?:pass|pwd|secret|token|key|cred|auth|cookie|dockerconfigjson)[\w.-]{0,48}`;

/**
 * What a key says of its value. A `password` may be any text. A `token` is not a path or a small number. A `reference`
 * should hold the name of a Secret. A `hint` counts only with a value that looks generated.
 */
export type Credential = 'password' | 'token' | 'reference' | 'hint';

const words = (source: string): RegExp => new RegExp(`(?:${source})s?(?![a-z])`);

/** The words for a credential, in snake_case. Of two that end at the same place, the first counts. */
const KEYS: [Credential, RegExp][] = [
  ['password', words('pass_?(?:word|wd|phrase|code)[a-z]*|(?:_|^require|^db|^store|^key)pass|_pwd|^masterauth')],
  ['reference', words('(?:pull|tls|ssl|cert|certificate|(?:^|_)ca|existing|credentials|config)_?secret(?!_key)')],
  ['token', words('(?:api|access|secret|private|account|admin|app|auth|client|user|^x_.*)_?key')],
  ['token', words('(?:encryption|license|master|session|shared|signing|subscription)_?key')],
  ['token', words('secret|token|credential|creds|dockerconfigjson')],
  ['token', /(?:(?:^|_)auth|authorization|cookie|^pass|^pwd)(?:\d*|_value|_data)$/],
];

const HINT = words('(?:^|_)auth|authorization|cookie|^pass|^pwd');

/** `STRIPE_KEY`, where `routing_key` and `topologyKey` are ordinary. */
const VARIABLE_FOR_KEY = /(?<!PUBLIC|PARTITION|ROUTING|TOPOLOGY|LABEL|CACHE|SORT|PRIMARY)_KEYS?(?![A-Z])/;

const anyOf = (list: string): RegExp => words(`_(?:${list.trim().replace(/\s+/g, '|')})`);

/** In `secretName` or `AccessKeyId`, the rest of the key says that the value points to the credential. */
const POINTS_TO = anyOf('name namespace ref selector id uid arn version url uri endpoint path dir');

/** In `TOKEN_TTL` or `TokenExpiredError`, it says that the value is about the credential. */
const ABOUT = anyOf(`
  file filename source store provider class volume mount host port addr address server issuer audience scope type kind
  mode method format policy algorithm encryption length len size count limit ttl timeout expiry expires expiration
  lifetime age interval seconds time at enabled disabled required env var field status error exception failed failure
  expired invalid found review request`);

/** `token-broker` and `secrets.yaml` are more likely a workload, a host or a file. */
const OBJECT_NAME = /^[a-z\d][a-z\d.-]*$/;
const STILL_THE_VALUE = /^_?(?:\d\d?|value|data|hash|base(?:64)?|b64)?$/;

/** The last word for a credential decides, together with the rest of the key after it. */
export function credentialNamedBy(key: string): Credential | undefined {
  const name = key
    .replace(/^-+/, '')
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[./-]/g, '_')
    .toLowerCase();
  const found = [
    ...KEYS.flatMap(([credential, pattern]) => find(credential, pattern, name)),
    ...find('token', VARIABLE_FOR_KEY, key),
  ];
  const [last] = [...found.sort((a, b) => a.rest.length - b.rest.length), ...find('hint', HINT, name)];
  if (!last) return key === '--key' ? 'hint' : undefined;
  return meaningOf(key, last);
}

interface Found {
  credential: Credential;
  /** What follows the word in the key. */
  rest: string;
}

function find(credential: Credential, word: RegExp, key: string): Found[] {
  if (!word.test(key)) return [];
  const [, ...rests] = key.split(word);
  return rests.slice(-1).map((rest) => ({ credential, rest: rest.toLowerCase() }));
}

function meaningOf(key: string, { credential, rest }: Found): Credential | undefined {
  // Vault's secret_id is a password in all but name.
  if (POINTS_TO.test(rest) && !/secret[_-]?id$/i.test(key)) return undefined;
  if (ABOUT.test(rest)) return 'hint';
  if (credential === 'password') return rest === '_key' ? 'reference' : credential;
  const mayBeName = OBJECT_NAME.test(key) && !STILL_THE_VALUE.test(rest);
  return mayBeName || /(?:^secret|token)s$/i.test(key) ? 'hint' : credential;
}
