export const MASK = '[redacted]';

export type Span = [start: number, end: number];

/** Finds the value that starts at `at`. It takes all that it scans, or gives up within a fixed distance. */
export type ValueReader = (text: string, at: number) => Span | undefined;

/** Each round of JSON or of Go's %q doubles the backslashes and adds one. This allows for three. */
export const QUOTE = String.raw`\\{0,7}["']`;
export const NEWLINE = String.raw`(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)`;

export function matching(source: string): ValueReader {
  const pattern = new RegExp(source, 'sy');
  return (text, at) => {
    pattern.lastIndex = at;
    return pattern.test(text) ? [at, pattern.lastIndex] : undefined;
  };
}

export function firstOf(...readers: ValueReader[]): ValueReader {
  return (text, at) => readers.reduce<Span | undefined>((span, read) => span ?? read(text, at), undefined);
}

const openingQuote = matching(QUOTE);

/** What lies between a quote and its mate, or the end of a text that was cut. */
export const insideQuotes: ValueReader = (text, at) => {
  const [, start] = openingQuote(text, at) ?? [];
  if (start === undefined) return undefined;
  const width = start - at;
  let backslashes = 0;
  for (let index = start; index < text.length; index++) {
    // The value's own backslashes come in pairs, each as wide as the quote. A quote within it has one more.
    const isMate = text[index] === text[start - 1] && backslashes % (2 * width) === width - 1;
    if (isMate) return [start, index + 1 - width];
    backslashes = text[index] === '\\' ? backslashes + 1 : 0;
  }
  return [start, text.length];
};

export const withQuotes: ValueReader = (text, at) => {
  const [start, end] = insideQuotes(text, at) ?? [];
  if (start === undefined || end === undefined) return undefined;
  return start === end ? [at, at] : [at, Math.min(text.length, end + start - at)];
};

const WORD_END = String.raw`\s|$|${QUOTE}(?!\w)|${NEWLINE}(?:\s|- |${QUOTE}|[\w.-]{1,64}[:=])`;
const NEXT_PAIR = String.raw`(?:[&;,]|&amp;|\\{1,4}u0026)[\w-]{1,40}(?:=|: )`;
const FIELD_END = String.raw`,[A-Z]\w{0,40}:|[\]}),]{1,8}(?:${WORD_END})|[\]}],`;

/** The mask counts as one character, so that its bracket is not taken for the end of a map. */
const upTo = (end: string): ValueReader => matching(String.raw`(?!${end})(?:\[redacted\]|\S)\S*?(?=${end})`);

/** Without quotes, after `key=`. */
export const bareWord = upTo(`${WORD_END}|${NEXT_PAIR}`);

/** Without quotes, in a map, a struct or a list, whose closing bracket stays. */
export const bareField = upTo(`${WORD_END}|${NEXT_PAIR}|${FIELD_END}`);

/** Up to the bracket that closes the one before `at`. */
export const insideBrackets: ValueReader = (text, at) => {
  let depth = 1;
  for (let index = at; index < text.length; index++) {
    const char = text.charAt(index);
    const mayOpenString = /[\\"]/.test(char) && /[\s{[:,]/.test(text.charAt(index - 1));
    const string = mayOpenString ? insideQuotes(text, index) : undefined;
    if (string) index = string[1] + (string[0] - index) - 1;
    if ('{['.includes(char)) depth++;
    if ('}]'.includes(char)) depth--;
    if (depth === 0) return [at, index];
  }
  return [at, text.length];
};

const indentBefore = new RegExp(`(?<=(?<newline>${NEWLINE})(?<indent> {1,64}))`, 'y');

/** The line at `at`, and those after it that are indented as far: a block of YAML. */
export const indentedLines: ValueReader = (text, at) => {
  indentBefore.lastIndex = at;
  const { newline, indent } = indentBefore.exec(text)?.groups ?? {};
  if (newline === undefined || indent === undefined) return undefined;
  for (let end = text.indexOf(newline, at); end !== -1; end = text.indexOf(newline, end + newline.length)) {
    const next = end + newline.length;
    const goesOn = text[end - 1] === '\\' || text.startsWith(indent, next) || text.startsWith(newline, next);
    if (!goesOn) return [at, end];
  }
  return [at, text.length];
};
