import yaml from 'js-yaml';
import { LogbookError } from '../errors.js';
import { KIB } from '../sizes.js';
import { aliasGuard, exceededYamlLimit } from '../yaml-limits.js';
import { checkLines, checkValues } from './invisible.js';

/** An object has no text, so it may stand for as much as the largest file. */
const LENGTH_OF_AN_OBJECT = 64 * KIB;

/** The plain value of rules or routes given as text or as an object, once it is known to be safe to walk. */
export function readDocument(input: string | object, source: string): unknown {
  const isText = typeof input === 'string';
  const document = isText ? parseYaml(input, source) : input;
  const exceeded = exceededYamlLimit(document, isText ? input.length : LENGTH_OF_AN_OBJECT);
  if (exceeded) refuse(exceeded, source);
  checkValues(document, source);
  return document;
}

function refuse(cause: string, source: string): never {
  throw new LogbookError(`${source}: ${cause}. Write the entries out, with globs in place of long lists.`);
}

function parseYaml(text: string, source: string): unknown {
  checkLines(text, source);
  const listener = aliasGuard(text.length, (cause) => refuse(cause, source));
  let documents: unknown[];
  try {
    // Every value stays text: a namespace may be named 007 or no.
    documents = yaml.loadAll(text, undefined, { schema: yaml.FAILSAFE_SCHEMA, listener }).filter((it) => it !== null);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const { reason, mark } = error;
    throw new LogbookError(`${source}, line ${mark.line + 1}: not valid YAML (${reason}). ${fixFor(reason, text)}`);
  }
  if (documents.length > 1) throw new LogbookError(`${source} holds several YAML documents. Merge them into one.`);
  return documents[0] ?? {};
}

function fixFor(reason: string, text: string): string {
  if (/^```/m.test(text)) return "Remove the lines that start with ```, which are Markdown's.";
  if (/\btab\b/.test(reason)) return 'Indent with spaces.';
  if (/alias/.test(reason)) return 'Put quotes around a glob that starts with *.';
  return 'Check its indentation and quotes.';
}
