import { KEY_END } from './keys.js';
import { raw } from './kind.js';

// This runs on every Event. V8 skips quickly through a text for a short list of plain words, or for a rare character,
// and is four times slower with all of these in one expression.

const WORDS = new RegExp(
  raw`(?:${KEY_END}|value|data(?<!metadata)|sig|signature|hmac|code)[\\"' \]]*[=:>%]|${KEY_END}(?: |\\+t)|bearer|hook|telegram|1b\[|header |value |["'] (?:for|is not a) |identified |rabbitmqctl |alias set |auth['\x60]`,
  'i',
);
const STEMS =
  /pass|pwd|secret|token|key|cred|auth|cookie|docker|value|data(?<!metadata)|sig|hmac|code|bear|hook|tele|ident|rabbit|alias/i;

/** The user in a URL, a flag, PEM, Go's nil, and the rarest character of each prefix of a token. */
const MARKS =
  /[@_JAGIO}](?<=@|_|eyJ|A[KS]IA|[Ll]>?\}|[SA]G|AI|GO|-A)|-(?<=[ "'[-]-|gl\w\w?t-|xox.-|xapp-|sk-)|\.(?<=ya29\.|hv.\.)/;

/** A quick look at JSON. Every kind needs one of these words or marks, and few Events have any. */
export function mayHoldCredential(json: string): boolean {
  return (STEMS.test(json) && WORDS.test(json)) || MARKS.test(json);
}
