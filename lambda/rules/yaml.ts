import yaml from 'js-yaml';
import type * as z from 'zod';
import { LogbookError } from '../errors.js';
import { KIB } from '../sizes.js';
import { exceededYamlLimit, loadYaml } from '../yaml-limits.js';
import { placeOf } from './schema.js';

/** An object has no text, so it may stand for as much as the largest file. */
const LENGTH_OF_AN_OBJECT = 64 * KIB;

const WRITE_OUT = 'Write the entries out, with globs in place of long lists.';

/** Checks rules or routes, given as YAML or JSON text or as an object. `source` names them in an error. */
export function checkDocument<T>(schema: z.ZodType<T>, input: string | object, source: string): T {
  const document = typeof input === 'string' ? parseText(input, source) : checkSize(input, source);
  checkValues(document, source);

  const result = schema.safeParse(document);
  if (result.success) return result.data;
  // A misspelt field is also a missing one, and the misspelling is what to fix.
  const { issues } = result.error;
  const { path, message } = issues.find((it) => /unknown field/.test(it.message)) ?? (issues[0] as z.core.$ZodIssue);
  throw new LogbookError(`${placeOf(source, path)} ${message}`);
}

function checkSize(document: object, source: string): object {
  const exceeded = exceededYamlLimit(document, LENGTH_OF_AN_OBJECT);
  if (exceeded) throw new LogbookError(`${source}: ${exceeded}. ${WRITE_OUT}`);
  return document;
}

function parseText(text: string, source: string): unknown {
  checkLines(text, source);
  // Every value stays text: a namespace may be named 007 or no.
  const documents = loadYaml(text, yaml.FAILSAFE_SCHEMA, (cause, line) => {
    if (line === undefined) throw new LogbookError(`${source}: ${cause}. ${WRITE_OUT}`);
    throw new LogbookError(`${source}, line ${line + 1}: ${cause}. ${fixFor(cause, text)}`);
  });
  if (documents.length > 1) throw new LogbookError(`${source} holds several YAML documents. Merge them into one.`);
  return documents[0] ?? {};
}

function fixFor(reason: string, text: string): string {
  if (/^```/m.test(text)) return "Remove the lines that start with ```, which are Markdown's.";
  if (/\btab\b/.test(reason)) return 'Indent with spaces.';
  if (/alias/.test(reason)) return 'Put quotes around a glob that starts with *.';
  return 'Check its indentation and quotes.';
}

/**
 * Text that is copied from a web page or a chat often has spaces that YAML does not take for spaces. Emoji and some
 * scripts need a joiner after a character of their own.
 */
const INVISIBLE = /(?! |(?<=\P{ASCII})(?:\u200c|\u200d)|\ufe0f)[\p{Z}\p{Default_Ignorable_Code_Point}\x85\u2800]/u;

/** Those that are met most often. */
const NAMES: Record<string, string> = {
  '\u00a0': 'a no-break space',
  '\u200b': 'a zero-width space',
  '\u202f': 'a narrow no-break space',
};

/** A `#` between quotes starts no comment. */
const QUOTED_OR_COMMENT = /(?<=^|[ \t:,[{])(?:'(?:[^']|'')*'|"(?:[^"\\]|\\.)*")|(?<comment>(?<=^|[ \t])#.*)/gs;

/** Before parsing, since the parser's error would name only what such a character led to. */
function checkLines(text: string, source: string): void {
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  for (const [index, line] of lines.entries()) {
    const comment = [...line.matchAll(QUOTED_OR_COMMENT)].find((it) => it.groups?.comment);
    const found = INVISIBLE.exec(line.slice(0, comment?.index));
    if (found) refuse(`${source}, line ${index + 1}: column ${found.index + 1}`, found[0]);
  }
}

/** For what has no lines, or came from an escape: the stack hands it to Lambda as text, which must pass there too. */
function checkValues(value: unknown, source: string, path: (string | number)[] = []): void {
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
