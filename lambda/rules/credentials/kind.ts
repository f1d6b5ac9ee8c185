import { KEY_END } from './keys.js';
import type { Place } from './ordinary-text.js';
import { bareField, firstOf, insideQuotes, matching, NEWLINE, QUOTE, type ValueReader, withQuotes } from './values.js';
import { isUsualWord, looksGenerated, looksMadeUp } from './words.js';

/**
 * One way in which a credential is written. These run on V8's backtracking engine, which is several times quicker than
 * RE2 in JavaScript. Each stays linear because any unbounded repeat either consumes what it scans, or stops before the
 * next place that a match could start.
 */
export interface Kind {
  name: string;
  /** What stands in front of the value. Where there is no `value`, the credential itself. */
  pattern: RegExp;
  value?: ValueReader;
  unless?: (place: Place) => boolean;
  /** What the text must have somewhere. */
  onlyWith?: RegExp;
}

export const { raw } = String;
export const anyCase = (source: string): RegExp => new RegExp(source, 'gi');
export const exactCase = (source: string): RegExp => new RegExp(source, 'g');

/** Matches the end of a key, and looks back for the rest. The `n` of an escaped newline is no part of it. */
export const KEY = raw`(?<end>${KEY_END})(?![\w.-])(?<=(?<start>(?:(?!(?<=\\)[nrt])[\w.-]){0,64})\k<end>)`;
export const WORD_START = raw`(?<=^|[^A-Za-z\d]|\\[nrt]|%[\dA-F]{2}|\\u00\w\w)`;
/** Go prints the values of a header as a list. */
export const LIST_START = raw`(?:\[\]string\{|\[(?!redacted\]|\]))?`;
export const SPACE = `(?:${NEWLINE})? {0,64}`;
export const BETWEEN_ARGUMENTS = raw`(?:${QUOTE}(?:,${SPACE}| )(?=${QUOTE})|${NEWLINE} {0,64}- | {1,8})`;
export const IS = `(?:${QUOTE})? ?[:=] {0,8}`;

const A_KEY = raw`(?:${QUOTE})?[\w./-]{1,64}(?:${QUOTE})?`;

/** A colon and a space may only join an error to the last word, so that alone does not make a word a key. */
const NEXT_FIELD = raw`${A_KEY}(?: = |=[^\s=]|:[^\s/])|(?:[\w.-]{0,64}|api |access )${KEY_END} ?[:=]|--?[a-z]|&&|\||${QUOTE}(?!\w)`;
const LINE_GOES_ON = raw`(?:[ \t]{1,64}|,[ \t]{1,64}(?!${A_KEY}:))`;
const FOLDED_LINE = raw`${NEWLINE} {1,64}(?!${A_KEY}:|- )`;
const GAP = new RegExp(raw`(?<!:)(?:${LINE_GOES_ON}|${FOLDED_LINE})(?!\s|${NEXT_FIELD})`, 'iy');

const nextWord = firstOf(withQuotes, matching(raw`\([\w ]{1,64}\)|[^\s"\\]{1,64}(?=: )`), bareField);
const LONGEST_WORD = 64;

/** Without quotes, nothing says where a value with spaces ends. This takes it up to the end of its field or clause. */
export function andFurtherWords(firstWord: ValueReader): ValueReader {
  return (text, at) => {
    const span = firstWord(text, at);
    if (!span || isWholeValue(text, ...span)) return span;
    let [, end] = span;
    for (;;) {
      GAP.lastIndex = end;
      const word = GAP.test(text) ? nextWord(text, GAP.lastIndex) : undefined;
      if (!word) return [at, end];
      [, end] = word;
    }
  };
}

/** In a command, what follows a generated value is the next argument. */
export const generatedWord: ValueReader = (text, at) => {
  const span = bareField(text, at);
  return span && looksGenerated(text.slice(...span)) ? span : undefined;
};

/** A generated value has no spaces, so where a sentence seems to go on after one, it does. */
function isWholeValue(text: string, start: number, end: number): boolean {
  const rest = text.slice(end, end + LONGEST_WORD).replace(/^,? /, '');
  const word = text.slice(start, end);
  return (looksGenerated(word) || looksMadeUp(word)) && (isUsualWord(rest) || /^[a-z_-]+: /i.test(rest));
}

export const anyField = firstOf(insideQuotes, andFurtherWords(bareField));
