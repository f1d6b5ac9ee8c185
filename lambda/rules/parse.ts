import { MatcherInput, type MatcherInputBase, RE2JS } from 're2js';
import * as z from 'zod';
import { messageOf } from '../errors.js';
import type { Redactor, RuleFields, Rules } from './apply.js';
import { MASK } from './credentials/values.js';
import { compileFilter } from './globs.js';
import { entryOf, fields, list, optional, RULE_GLOBS, typed } from './schema.js';
import { checkDocument } from './yaml.js';

/** Matches when all its fields do. A list of globs matches when any does. */
export type RuleEntry = z.output<typeof entry>;

/** Rules as they are written. */
export type RulesDocument = z.output<typeof rulesSchema>;

const entry = entryOf(RULE_GLOBS);

const pattern = typed('must be a regular expression in RE2 syntax.').superRefine((source, context) => {
  if (source.includes('\b'))
    context.addIssue('has a backspace, which is what "\\b" means in double quotes. Use single quotes.');
  try {
    if (RE2JS.compile(source).test('')) context.addIssue('matches the empty text, and so everywhere. Use + for *.');
  } catch (error) {
    context.addIssue(
      `is not valid RE2 (${messageOf(error).replace(/: `.*/s, '')}). RE2 has no lookaround and no backreferences.`,
    );
  }
});

const replacement = z.string("must be text. Quote it: '[redacted]'.");

const rulesSchema = fields(
  {
    /** @default - everything */
    include: optional(list(entry).min(1, 'is empty, so nothing would be archived. Remove it to archive everything.')),
    /** Wins over `include`. */
    exclude: optional(list(entry)),
    /** Patterns in RE2 syntax. `with` is plain text, and `[redacted]` if absent. */
    redact: optional(list(fields({ pattern, with: replacement.optional() }, '{ pattern: … }'))),
    /** @default true */
    defaultRedaction: z.union([z.boolean(), z.stringbool()], 'must be true or false.').optional(),
  },
  '"exclude: [{ reason: Pull* }]"',
);

/** Checks rules given as YAML or JSON text, or as an object. `source` names them in an error. */
export function checkRules(input: string | RulesDocument, source: string): RulesDocument {
  return checkDocument(rulesSchema, input, source);
}

export function parseRules(input: string | RulesDocument, source = 'rules'): Rules {
  const { include, exclude, redact = [], defaultRedaction = true } = checkRules(input, source);
  const redactors = redact.map((it) => compilePattern(it.pattern, it.with ?? MASK));
  const keeps = compileFilter<RuleFields>({ include, exclude }, (field) => (subject) => subject[field as 'reason']);
  return { keeps, redactors, defaultRedaction };
}

/** A search that never goes back over the text reads each character a few times, and once more for each branch. */
const READS_PER_CHARACTER = 32;

/** Reads times the pattern's size, which is the most that one read can cost. */
const MAX_WORK = 2 ** 28;

/** Patterns that match each other's replacements would multiply the text. */
const MAX_GROWTH = 2 ** 22;

class BoundMet extends Error {}

/**
 * RE2 finds one match in linear time, but may read to the end of the text for each: `key(.*END)?` does. So the work is
 * counted, which comes out the same on every machine, and a text that takes too much is hidden whole.
 */
export function compilePattern(source: string, replacement: string): Redactor {
  const pattern = RE2JS.compile(source);
  const size = pattern.programSize();
  const maxReads = MAX_WORK / size;
  return (text) => {
    // This test is the quickest, but its reads cannot be counted alike each time: they depend on a cache.
    if (text.length <= maxReads && !pattern.test(text)) return text;
    const reads = Math.min(maxReads, (text.length + 1) * (READS_PER_CHARACTER + size));
    try {
      return replaceAll(pattern, text, replacement, reads);
    } catch (error) {
      if (error instanceof BoundMet) return MASK;
      throw error;
    }
  };
}

function replaceAll(pattern: RE2JS, text: string, replacement: string, reads: number): string {
  const matcher = pattern.matcher(countedInput(text, reads));
  let result = '';
  let copied = 0;
  while (matcher.find()) {
    result += text.slice(copied, matcher.start()) + replacement;
    copied = matcher.end();
    if (result.length - copied > MAX_GROWTH) throw new BoundMet();
  }
  return result + text.slice(copied);
}

/** Gives RE2 the text as the three members of a string that it uses. */
function countedInput(text: string, reads: number): MatcherInputBase {
  const characters = new CountedText(text, reads);
  return Object.assign(MatcherInput.utf16(text), { asCharSequence: () => characters });
}

class CountedText {
  /** RE2 takes only what calls itself a string. */
  readonly [Symbol.toStringTag] = 'String';
  readonly length: number;
  readonly #text: string;
  readonly #searches = new Map<string, { from: number; found: number }>();
  #readsLeft: number;

  constructor(text: string, reads: number) {
    this.length = text.length;
    this.#text = text;
    this.#readsLeft = reads;
  }

  charCodeAt(index: number): number {
    this.#spendRead();
    return this.#text.charCodeAt(index);
  }

  /** RE2 looks for the pattern's literals before each match. Remembered, a far or absent one is sought only once. */
  indexOf(literal: string, from: number): number {
    this.#spendRead();
    const last = this.#searches.get(literal);
    if (last && last.from <= from && (last.found === -1 || from <= last.found)) return last.found;
    const found = this.#text.indexOf(literal, from);
    this.#searches.set(literal, { from, found });
    return found;
  }

  #spendRead(): void {
    this.#readsLeft--;
    if (this.#readsLeft < 0) throw new BoundMet();
  }
}
