import { readFileSync, statSync } from 'node:fs';
import { decodeText } from '../encodings.js';
import { codeOf, LogbookError } from '../errors.js';
import { KIB, MIB } from '../sizes.js';
import type { Rules } from './apply.js';

const FILES = {
  rules: { maxBytes: 64 * KIB, limit: '64 KiB', ifEmpty: 'Restore it, or write {} for no rules.' },
  routes: { maxBytes: MIB, limit: '1 MiB', ifEmpty: 'Give it destinations and routes.' },
  text: { maxBytes: MIB, limit: '1 MiB', ifEmpty: 'Put each text to take out on a line of its own.' },
};

/** An empty file is refused: one that was lost in copying must not turn the user's redaction off. */
export function readFileOf(kind: keyof typeof FILES, path: string): string {
  const { maxBytes, limit, ifEmpty } = FILES[kind];
  let bytes: Buffer | undefined;
  try {
    if (statSync(path).size <= maxBytes) bytes = readFileSync(path);
  } catch (error) {
    throw new LogbookError(`cannot read the ${kind} file ${path} (${codeOf(error)}). Check the path.`);
  }
  if (!bytes)
    throw new LogbookError(`${path} is over ${limit}, the limit for ${kind}. Check that it is a ${kind} file.`);
  const text = decodeText(bytes, path);
  if (text.trim() === '') throw new LogbookError(`the ${kind} file ${path} is empty. ${ifEmpty}`);
  return text;
}

export const readRulesFile = (path: string): string => readFileOf('rules', path);

/** RE2 is loaded only where there are rules. */
export async function loadRules(path: string | undefined): Promise<Rules | undefined> {
  if (path === undefined) return undefined;
  const { parseRules } = await import('./parse.js');
  return parseRules(readRulesFile(path), path);
}
