import { andFurtherWords } from './further-words.js';
import { KEY_END } from './keys.js';
import type { Place } from './ordinary-text.js';
import { bareField, firstOf, insideQuotes, NEWLINE, QUOTE, type ValueReader } from './values.js';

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
export const anyField = firstOf(insideQuotes, andFurtherWords(bareField));
