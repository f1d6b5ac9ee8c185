import { readFileSync, statSync } from 'node:fs';
import { decodeText } from '../encodings.js';
import { codeOf, LogbookError } from '../errors.js';
import { KIB } from '../sizes.js';
import type { Rules } from './apply.js';

const MAX_BYTES = 64 * KIB;

/** Undefined for a file of over `maxBytes`, which is not read. */
export function readTextUpTo(maxBytes: number, path: string, what: string): string | undefined {
  try {
    return statSync(path).size <= maxBytes ? decodeText(readFileSync(path)) : undefined;
  } catch (error) {
    throw new LogbookError(`cannot read the ${what} ${path} (${codeOf(error)}). Check the path.`);
  }
}

/** For the CLI and the stack alike. */
export function readRulesFile(path: string): string {
  const text = readTextUpTo(MAX_BYTES, path, 'rules file');
  if (text === undefined) {
    throw new LogbookError(
      `${path} is over ${MAX_BYTES / KIB} KiB, the limit for rules. Check that it is a rules file.`,
    );
  }
  // A file that was lost in copying must not turn the user's redaction off.
  if (text.trim() === '') {
    throw new LogbookError(`the rules file ${path} is empty. Restore it, or write {} for no rules.`);
  }
  return text;
}

/** RE2 is loaded only where there are rules. */
export async function loadRules(path: string | undefined): Promise<Rules | undefined> {
  if (path === undefined) return undefined;
  const { parseRules } = await import('./parse.js');
  return parseRules(readRulesFile(path), path);
}
