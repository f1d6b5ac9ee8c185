/** How a key that may name a credential ends. `credentialNamedBy` has the last word. */
export const KEY_END = String.raw`(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth|authorization|cookie|dockerconfigjson)(?:[_-]?(?:\d\d?|value|data|hash|base(?:64)?|b64))?`;

/**
 * A `password` may be any text, a `token` is never a word or a path, and a `reference` is as likely to hold the name
 * of a Secret as a secret.
 */
export type Credential = 'password' | 'token' | 'reference';

/** The first that matches a key in snake_case decides. */
const KEYS: [Credential, RegExp][] = [
  ['password', /pass_?(?:word|wd|phrase)$|(?:_|^require|^db|^store|^key)pass$|_pwd$|^masterauth$/],
  ['reference', /(?:^|pull|tls|ssl|cert|certificate|(?:^|_)ca|existing|credentials|config)_?secret$/],
  ['reference', /credentials?$|(?:^|_)auth$|^pass$|^pwd$/],
  ['token', /(?:secret|token|authorization|cookie|dockerconfigjson)$/],
  ['token', /(?:api|access|secret|private|account|admin|app|auth|client|user)_?key$/],
  ['token', /(?:encryption|license|master|session|shared|signing|subscription)_?key$/],
];

const SUFFIX = /_?(?:\d\d?|value|data|hash|base(?:64)?|b64)$/;
const ENDS_LIKE_KEY = new RegExp(`${KEY_END}$`, 'i');

/** `STRIPE_KEY`, where `routing_key` and `topologyKey` are ordinary. */
const VARIABLE_FOR_KEY = /(?<!PUBLIC|PARTITION|ROUTING|TOPOLOGY|LABEL|CACHE|SORT|PRIMARY)_KEY$/;

export function credentialNamedBy(key: string): Credential | undefined {
  if (!ENDS_LIKE_KEY.test(key)) return undefined;
  const words = key.replace(/(?<=[a-z\d])(?=[A-Z])|[./-]/g, '_');
  const name = words.toLowerCase().replace(SUFFIX, '');
  const [credential] = KEYS.find(([, pattern]) => pattern.test(name)) ?? [];
  return credential ?? (VARIABLE_FOR_KEY.test(key) ? 'token' : undefined);
}
