import yaml from 'js-yaml';
import type * as z from 'zod';
import { LogbookError } from '../errors.js';
import { KIB } from '../sizes.js';
import { exceededYamlLimit, loadYaml } from '../yaml-limits.js';
import { checkLines, checkValues } from './invisible.js';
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
