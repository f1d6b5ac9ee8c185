/** V8 refuses a far longer expression, and only once it is used. */
export const MAX_GLOB_LENGTH = 4096;

export const isPlain = (glob: string): boolean => !/[*?\\]/.test(glob);

/** `*` is any text and `?` any one character. A backslash makes the next character plain. */
export function compileGlob(glob: string): (text: string) => boolean {
  if (isPlain(glob)) return (text) => text === glob;
  const sources = partsOf(glob);
  const parts = sources.map(
    (source, index) => new RegExp(index === sources.length - 1 ? `${source}$` : source, index === 0 ? 'suy' : 'sug'),
  );
  // The earliest place for each part leaves the most room for the rest, so the text is gone over only once.
  return (text) => {
    let position = 0;
    for (const part of parts) {
      part.lastIndex = position;
      if (!part.test(text)) return false;
      position = part.lastIndex;
    }
    return true;
  };
}

/** What lies between the stars, as regular expressions with no repeat and no choice. */
function partsOf(glob: string): string[] {
  const source = glob.replace(/\\(.)|./gsu, (char, escaped: string | undefined) => {
    if (char === '*') return char;
    return char === '?' ? '.' : `\\u{${(escaped ?? char).codePointAt(0)?.toString(16)}}`;
  });
  return source.split(/\*+/);
}
