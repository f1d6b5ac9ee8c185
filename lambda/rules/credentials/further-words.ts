import { KEY_END } from './keys.js';
import { bareField, firstOf, matching, NEWLINE, QUOTE, type ValueReader, withQuotes } from './values.js';
import { isUsualWord, looksGenerated, looksMadeUp } from './words.js';

const { raw } = String;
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
