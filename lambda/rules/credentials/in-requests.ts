import { anyCase, exactCase, IS, type Kind, LIST_START, raw, WORD_START } from './kind.js';
import { bareWord, firstOf, matching, QUOTE, withQuotes } from './values.js';
import { isWord, looksGenerated } from './words.js';

/** A port only looks like the start of a password. */
const PORT = raw`\d{1,5}(?:["']|\?[\w-]{1,40}=|[,;][\w.-]{1,128}[:=])|(?<=(?:http|https|oci|docker|ssh|git|wss?)://[^\s/]{0,257})\d{1,5}/`;

export const IN_URLS: Kind[] = [
  {
    name: 'the password in a URL',
    pattern: exactCase(raw`://[^\s:/"[]{0,256}:(?!${PORT})`),
    value: matching(raw`(?:[^\s"?,;]{1,128}(?=@[\w.-]{1,253}:\d{2,5}\b)|[^\s/"]+|[^\s"@]{1,128})(?=@(?!sha\d+:))`),
  },
  {
    name: 'a token as the user in a URL',
    pattern: anyCase('(?:https?|nats|rediss?)://'),
    value: matching(raw`[\w.~%+=-]{8,}(?=:?@(?!sha\d+:))|[\w-]{32,}(?=:\[redacted\]@)`),
    unless: ({ after }) => /^[A-Za-z][a-z]{0,14}(?:[._-][a-z]{1,14}){0,3}\d{0,4}:?@/.test(after),
  },
  {
    name: "user:password@address without a scheme, as in Go's MySQL driver",
    pattern: /\w:(?!\/\/)(?<!:\/\/\S{0,256})/g,
    value: matching(raw`[^\s"]{1,128}(?=@(?:(?:tcp[46]?|unix)?\(|/|(?!sha\d+:)[\w.-]{1,253}:\d{2,5}\b))`),
    onlyWith: /@/,
  },
  {
    name: 'a generated password in front of a host, where a word would be an email address',
    pattern: /\w[:/](?=[^\s":/@]{1,128}@(?!sha\d+:)(?:\/\/)?\w)/g,
    value: matching('[^@]+'),
    unless: ({ after }) => !looksGenerated(after.replace(/@.*/s, '')),
    onlyWith: /@/,
  },
  {
    name: "the password in an Oracle driver's address",
    pattern: anyCase(raw`jdbc:oracle:\w{1,8}:[\w$#]{1,64}/`),
    value: matching(raw`[^\s@]{1,128}(?=@)`),
  },
  {
    name: 'the signature of a URL or a request',
    pattern: anyCase(raw`(?:(?<=[?&;]|\\u0026)(?:sig|hmac)|signature)=`),
    value: firstOf(withQuotes, bareWord),
    unless: ({ after }) => /^(?:true|false|invalid|valid|missing)\b/.test(after),
  },
  {
    name: 'a key in the query of a URL',
    pattern: anyCase(raw`(?:[?&]|\\u0026)(?:key|code)=`),
    value: matching(raw`[\w%+/=.~-]{8,}`),
    unless: ({ after }) => /^[a-z/._-]+(?![\w%+=])/.test(after),
  },
  {
    name: 'the path of a chat webhook',
    pattern:
      /hooks\.slack\.com\/\w{1,16}\/|discord(?:app)?\.com\/api\/webhooks\/|\.office\.com\/webhookb2\/|\.telegram\.org\/bot/g,
    value: matching(raw`[\w/@:-]{16,}`),
  },
];

const AUTHORIZATION = raw`authorization(?:${QUOTE})?(?: ?[:=]|,Value:)\s{0,8}${LIST_START}(?:${QUOTE})?`;

export const IN_HEADERS: Kind[] = [
  {
    name: 'an Authorization header with several parameters',
    pattern: anyCase(`${AUTHORIZATION}(?:digest|oauth|aws4-hmac-sha256) `),
    value: matching(raw`(?:\w{1,32}=(?:\\{0,7}"[^"]{0,512}"|[^\s,"\\]{1,512})(?:, ?(?=\w{1,32}=))?){1,32}`),
  },
  {
    name: 'an Authorization header of a usual scheme',
    pattern: anyCase(raw`${AUTHORIZATION}(?:basic|bearer|token|api-?key|negotiate|ntlm)\s{1,4}`),
    value: matching(raw`[\w.~+/=:-]*[\w.~+/=-]`),
  },
  {
    name: 'an Authorization header of any other scheme',
    pattern: anyCase(raw`${AUTHORIZATION}[a-z-]{2,24} `),
    value: matching(raw`[\w.~+/=:-]{8,}`),
    unless: ({ after }) => isWord(after) || /^[a-z/.:-]+(?![\w+=])/.test(after),
  },
  {
    name: 'a bearer token',
    pattern: anyCase(raw`bearer(?<=${WORD_START}bearer)\s{1,4}`),
    value: matching(raw`[\w.~+/=-]{6,}`),
    unless: ({ after }) => /^[a-z][a-z_-]{0,18}(?:\/[a-z]{1,18})?[.=]?(?![\w.~+/=-])/i.test(after),
  },
  {
    name: 'cookies',
    pattern: anyCase(`cookie${IS}${LIST_START}(?:${QUOTE})?`),
    value: matching(raw`[\w.-]{1,64}=[^\s;"'\\\]]*(?:; ?[\w.-]{1,64}=[^\s;"'\\\]]*){0,64}`),
  },
];
