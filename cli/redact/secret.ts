// What is to be taken out: texts, a pattern, or a rules file's redaction. No error here repeats any of it.

import { UsageError } from '../../lambda/errors.js';
import { type Redactor, redactorFor } from '../../lambda/rules/apply.js';
import { MASK } from '../../lambda/rules/credentials/values.js';
import { readFileOf } from '../../lambda/rules/file.js';
import { compilePattern, parseRules } from '../../lambda/rules/parse.js';
import { Texts } from './texts.js';

export interface Secret {
  redact: Redactor;
  /** False only where nothing in this JSON holds it. It spares the parsing. */
  mayBeIn(json: string): boolean;
  /** Whether JSON that was redacted has it still, in a place that is never changed. */
  remainsIn(json: string): boolean;
  /** Of a file of texts, the lines whose text `redact` has not met. */
  linesNotFound(): number[];
}

const MIN_LENGTH = 6;
const MAX_TEXTS = 1000;

const ORDINARY = ['Started container app2', 'Scaled up replica set web-5d8f7 from 0 to 3', '0/4 nodes are available.'];

export function secretOfTexts(path: string): Secret {
  const lines = readFileOf('text', path).split(/\r\n?|\n/);
  // Quotes come from `echo` on Windows, and invisible characters from a chat.
  const texts = lines.map((line) => line.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, '').replace(/^(["'])(.+)\1$/, '$2'));
  for (const [index, text] of texts.entries()) {
    if (text === '' || (text.length >= MIN_LENGTH && !MASK.includes(text.toLowerCase()))) continue;
    throw new UsageError(
      `${path}, line ${index + 1}: a text of under ${MIN_LENGTH} characters, or a part of ${MASK}, would hit much else. Add what stands beside it, or remove the line.`,
    );
  }
  const distinct = [...new Set(texts.filter(Boolean))];
  if (distinct.length === 0) throw new UsageError(`${path} has no text. Put each secret on a line.`);
  if (distinct.length > MAX_TEXTS)
    throw new UsageError(`${path} has over ${MAX_TEXTS} texts. Split it, or use --pattern.`);

  const finder = new Texts(distinct);
  return {
    redact: (text) => finder.redact(text),
    mayBeIn: (json) => finder.mayBeIn(json),
    remainsIn: (json) => distinct.some((text) => json.includes(JSON.stringify(text).slice(1, -1))),
    linesNotFound: () => texts.flatMap((text, index) => (text === '' || finder.found.has(text) ? [] : index + 1)),
  };
}

export function secretOfPattern(pattern: string): Secret {
  let redact: Redactor;
  try {
    redact = compilePattern(pattern, MASK);
  } catch {
    throw new UsageError('--pattern is not valid RE2, which has no lookaround and no backreferences. Correct it.');
  }
  // It may match the mask, and must still come to an end.
  return secretOf(
    (text) =>
      text
        .split(MASK)
        .map((part) => redact(part))
        .join(MASK),
    '--pattern',
  );
}

export function secretOfRules(path: string): Secret {
  const rules = parseRules(readFileOf('rules', path), path);
  const redact: Redactor = (text, label) =>
    redactorFor(JSON.stringify({ [label ?? '']: text }), rules)?.(text, label) ?? text;
  return secretOf(redact, `a pattern in ${path}`);
}

function secretOf(redact: Redactor, what: string): Secret {
  const changes = (text: string): boolean => redact(text) !== text;
  if (changes('') || ORDINARY.every(changes)) {
    throw new UsageError(`${what} matches nearly any text, and cannot be undone. Make it match only the secret.`);
  }
  return { redact, mayBeIn: () => true, remainsIn: () => false, linesNotFound: () => [] };
}
