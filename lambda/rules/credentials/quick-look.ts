import { TOKEN_PREFIXES } from './by-shape.js';
import { KEY_END } from './keys.js';
import { raw } from './kind.js';

const KEYS = raw`(?:${KEY_END}|value|data(?<!metadata)|sig|signature|hmac|code)[\\"' ]*[=:>%]`;
const TOKENS = Object.values(TOKEN_PREFIXES).map(([prefix, rest]) => `(?:${prefix})${rest}`);
const WORDS = new RegExp([KEYS, 'bearer', 'hooks', 'hookb2', 'telegram', ...TOKENS].join('|'), 'i');

/** Apart from the words, since V8 skips through a text the faster, the longer its shortest alternative is. */
const MARKS = /[@JA}-](?<=@|eyJ|A[KS]IA|nil>?\}|[ "'[-]-)/;

/** A quick look at JSON. Every kind needs one of these words or marks, and few Events have any. */
export function mayHoldCredential(json: string): boolean {
  return WORDS.test(json) || MARKS.test(json);
}
