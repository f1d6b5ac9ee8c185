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

/** For each field, the globs of which one must match. An absent value counts as empty. */
type Entry = Record<string, string | string[] | undefined>;

/** The `include` and `exclude` of rules and of routes. An entry matches when all its fields do. */
export function compileFilter<Subject>(
  { include = [{}], exclude = [] }: { include?: Entry[]; exclude?: Entry[] },
  readerOf: (field: string) => (subject: Subject) => string | undefined,
): (subject: Subject) => boolean {
  type Test = (subject: Subject) => boolean;

  function testOf(field: string, globs: string | string[]): Test {
    const read = readerOf(field);
    const compiled = [globs].flat().map(compileGlob);
    return (subject) => {
      const text = read(subject) ?? '';
      return compiled.some((matches) => matches(text));
    };
  }

  function anyOf(entries: Entry[]): Test {
    const compiled = entries.map((entry) =>
      Object.entries(entry).flatMap(([field, globs]) => (globs === undefined ? [] : testOf(field, globs))),
    );
    return (subject) => compiled.some((tests) => tests.every((test) => test(subject)));
  }

  const isIncluded = anyOf(include);
  const isExcluded = anyOf(exclude);
  return (subject) => isIncluded(subject) && !isExcluded(subject);
}
