// What is to be taken out: texts, a pattern, or a rules file's redaction. No error here repeats any of it.

import { UsageError } from '../../lambda/errors.js';
import { MESSAGE_LIMIT } from '../../lambda/model/record.js';
import { type Redactor, redactorFor } from '../../lambda/rules/apply.js';
import { MASK } from '../../lambda/rules/credentials/values.js';
import { readFileOf } from '../../lambda/rules/file.js';
import { compilePattern, parseRules } from '../../lambda/rules/parse.js';

export interface Secret {
  redact: Redactor;
  /** False only where nothing in this JSON holds it. It spares the parsing. */
  mayBeIn(json: string): boolean;
  /** Whether JSON that was redacted has it still, in a place that is never changed. */
  remainsIn(json: string): boolean;
}

const MIN_LENGTH = 6;
const MAX_TEXTS = 1000;

/** So much of its start is taken for the secret, at the end of a text that was cut. */
const MIN_CUT_LENGTH = 4;

/** A message can quote JSON that quotes JSON. */
const MAX_ESCAPES = 3;

const ORDINARY = ['Started container app2', 'Scaled up replica set web-5d8f7 from 0 to 3', '0/4 nodes are available.'];

export function secretOfTexts(path: string): Secret {
  const lines = readFileOf('text', path).split(/\r\n?|\n/);
  const texts = lines.map((line) => line.trim());
  for (const [index, text] of texts.entries()) {
    if (text === '' || (text.length >= MIN_LENGTH && !MASK.includes(text))) continue;
    throw new UsageError(
      `${path}, line ${index + 1}: a text of under ${MIN_LENGTH} characters, or a part of ${MASK}, would hit much else. Add what stands beside it.`,
    );
  }
  const distinct = [...new Set(texts.filter(Boolean))];
  if (distinct.length > MAX_TEXTS)
    throw new UsageError(`${path} has over ${MAX_TEXTS} texts. Split it, or use --pattern.`);

  const forms = [...new Set(distinct.flatMap(formsOf))].sort((a, b) => b.length - a.length);
  // No escape changes these characters.
  const anchors = distinct.map((text) => text.split(/[^A-Za-z0-9_.-]/).reduce((a, b) => (b.length > a.length ? b : a)));
  const inJson = forms.map((form) => JSON.stringify(form).slice(1, -1));
  return {
    redact: (text) => withoutCutEnd(masked(text, forms), forms),
    mayBeIn: (json) => anchors.some((anchor) => json.includes(anchor)),
    remainsIn: (json) => inJson.some((form) => json.includes(form)),
  };
}

/** As it is, and as JSON, Go's JSON and a URL spell it. */
function formsOf(text: string): string[] {
  const inGo = (json: string): string => json.replace(/[<>&]/g, (it) => `\\u00${it.charCodeAt(0).toString(16)}`);
  const inAscii = (json: string): string =>
    json.replace(/[^ -~]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
  let level = [text];
  const forms = [text, encodeURIComponent(text.toWellFormed())];
  for (let escapes = 0; escapes < MAX_ESCAPES; escapes++) {
    const escaped = level.map((it) => JSON.stringify(it).slice(1, -1));
    level = [...new Set(escaped.flatMap((it) => [it, inGo(it), inAscii(it), it.replaceAll('/', '\\/')]))];
    forms.push(...level);
  }
  return forms;
}

/** Texts that overlap become one mask, so that no end of either is left. */
function masked(text: string, forms: string[]): string {
  const spans: [number, number][] = [];
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) spans.push([at, at + form.length]);
  }
  let [result, copied] = ['', 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= copied) result += text.slice(copied, start) + MASK;
    copied = Math.max(copied, end);
  }
  return result + text.slice(copied);
}

/** A record's message and an alert's are cut, perhaps within the secret. */
function withoutCutEnd(text: string, forms: string[]): string {
  const body = text.replace(/…$/, '');
  if (body === text && text.length !== MESSAGE_LIMIT) return text;
  for (const form of forms) {
    for (let length = Math.min(form.length, body.length); length >= MIN_CUT_LENGTH; length--) {
      if (body.endsWith(form.slice(0, length))) return body.slice(0, -length) + MASK + text.slice(body.length);
    }
  }
  return text;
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
  return { redact, mayBeIn: () => true, remainsIn: () => false };
}
