// Text that is copied from a web page or a chat often has spaces that YAML does not take for spaces.

import { LogbookError } from '../errors.js';
import { placeOf } from './schema.js';

/** Emoji and some scripts need a joiner after a character of their own. */
const INVISIBLE = /(?! |(?<=\P{ASCII})(?:\u200c|\u200d)|\ufe0f)[\p{Z}\p{Default_Ignorable_Code_Point}\x85\u2800]/u;

const NAMES: Record<string, string> = {
  '\u00a0': 'a no-break space',
  '\u00ad': 'a soft hyphen',
  '\u2002': 'an en space',
  '\u2003': 'an em space',
  '\u2007': 'a figure space',
  '\u2009': 'a thin space',
  '\u200a': 'a hair space',
  '\u200b': 'a zero-width space',
  '\u200c': 'a zero-width non-joiner',
  '\u200d': 'a zero-width joiner',
  '\u200e': 'a left-to-right mark',
  '\u200f': 'a right-to-left mark',
  '\u2028': 'a line separator',
  '\u2029': 'a paragraph separator',
  '\u202f': 'a narrow no-break space',
  '\u2060': 'a word joiner',
  '\u3000': 'an ideographic space',
  '\ufeff': 'a zero-width no-break space',
};

/** A `#` between quotes starts no comment. */
const QUOTED_OR_COMMENT = /(?<=^|[ \t:,[{])(?:'(?:[^']|'')*'|"(?:[^"\\]|\\.)*")|(?<comment>(?<=^|[ \t])#.*)/gs;

/** Before parsing, since the parser's error would name only what such a character led to. */
export function checkLines(text: string, source: string): void {
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  for (const [index, line] of lines.entries()) {
    const comment = [...line.matchAll(QUOTED_OR_COMMENT)].find((it) => it.groups?.comment);
    const found = INVISIBLE.exec(line.slice(0, comment?.index));
    if (found) refuse(`${source}, line ${index + 1}: column ${found.index + 1}`, found[0]);
  }
}

/** For what has no lines, or came from an escape: the stack hands it to Lambda as text, which must pass there too. */
export function checkValues(value: unknown, source: string, path: (string | number)[] = []): void {
  const [found] = (typeof value === 'string' && INVISIBLE.exec(value)) || [];
  if (found) refuse(placeOf(source, path), found);
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) {
    const place = [...path, Array.isArray(value) ? Number(key) : key];
    checkValues(key, source, place);
    checkValues(child, source, place);
  }
}

function refuse(place: string, character: string): never {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  const isSpace = /\p{Zs}/u.test(character);
  const name = NAMES[character] ?? (isSpace ? 'an unusual space' : 'an invisible character');
  const fix = isSpace ? 'Type a plain space in its place' : 'Delete it';
  throw new LogbookError(
    `${place} has ${name} (U+${code.padStart(4, '0')}). ${fix}. To match one, write ? in a glob or \\x{${code}} in a pattern.`,
  );
}
