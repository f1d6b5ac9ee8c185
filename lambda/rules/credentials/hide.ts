import { AFTER_KEYS, IN_COMMANDS } from './after-keys.js';
import { BY_SHAPE, PRIVATE_KEY } from './by-shape.js';
import { IN_SECRETS, IN_VARIABLES } from './in-manifests.js';
import { IN_HEADERS, IN_URLS } from './in-requests.js';
import { IN_SENTENCES } from './in-sentences.js';
import { KEY_END } from './keys.js';
import { type Kind, raw } from './kind.js';
import type { Place } from './ordinary-text.js';
import { MASK, type Span } from './values.js';

/** What spans words comes before what would hide only the first of them. */
export const KINDS: Kind[] = [
  PRIVATE_KEY,
  ...IN_SECRETS,
  ...IN_HEADERS,
  ...IN_URLS,
  ...IN_VARIABLES,
  ...IN_COMMANDS,
  ...IN_SENTENCES,
  ...AFTER_KEYS,
  ...BY_SHAPE,
];

const CONTEXT = 160;
const MAX_PASSES = 4;

/** Hiding one value can lay another bare, so this goes on until nothing changes, or else hides the text whole. */
export function hideCredentials(text: string): string {
  let current = text;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const next = KINDS.reduce(hideKind, current);
    if (next === current) return current;
    current = next;
  }
  return MASK;
}

export function hideKind(text: string, kind: Kind): string {
  const { pattern, onlyWith } = kind;
  if (onlyWith && !onlyWith.test(text)) return text;
  let result = '';
  let copied = 0;
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    if (match[0] === '') pattern.lastIndex++;
    const [start, end] = credentialAt(match, kind) ?? [0, 0];
    if (start === end) continue;
    result += text.slice(copied, start) + MASK;
    copied = end;
    pattern.lastIndex = end;
  }
  return result + text.slice(copied);
}

function credentialAt(match: RegExpExecArray, { value, unless }: Kind): Span | undefined {
  const end = match.index + match[0].length;
  if (!value) return [match.index, end];
  return unless?.(placeOf(match)) ? undefined : value(match.input, end);
}

function placeOf({ input, index, groups = {}, 0: matched }: RegExpExecArray): Place {
  const { start = '', end = '' } = groups;
  const keyAt = Math.max(0, index - start.length);
  const valueAt = index + matched.length;
  const isCut = valueAt + CONTEXT < input.length;
  return {
    before: input.slice(Math.max(0, keyAt - CONTEXT), keyAt),
    key: start + end,
    // Without the mark, the start of a long value could pass for a whole name or path.
    after: input.slice(valueAt, valueAt + CONTEXT) + (isCut ? '…' : ''),
  };
}

// The quick look runs on every Event. V8 skips quickly through a text for a short list of plain words, or for a
// rare character, and is four times slower with all of these in one expression.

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
