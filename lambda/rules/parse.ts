import { RE2JS } from 're2js';
import * as z from 'zod';
import { messageOf } from '../errors.js';
import { RULE_FIELDS, type RuleFields, type Rules } from './apply.js';
import { MASK } from './credentials/values.js';
import { type Condition, compileFilter } from './match.js';
import { compilePattern } from './patterns.js';
import { entryOf, fields, globs, list, typed } from './schema.js';
import { checkDocument } from './yaml.js';

/** Matches when all its fields do. A list of globs matches when any does. */
export type RuleEntry = { [Field in keyof RuleFields]?: string | string[] };

/** Rules as they are written. */
export interface RulesDocument {
  /** @default - everything */
  include?: RuleEntry[];
  /** Wins over `include`. */
  exclude?: RuleEntry[];
  /** Patterns in RE2 syntax. `with` is plain text, and `[redacted]` if absent. */
  redact?: { pattern: string; with?: string }[];
  /** @default true */
  defaultRedaction?: boolean;
}

const entry = entryOf(Object.fromEntries(RULE_FIELDS.map((it) => [it, globs(it)])));

const pattern = typed('must be a regular expression in RE2 syntax.').superRefine((source, context) => {
  if (source.includes('\b'))
    context.addIssue('has a backspace, which is what "\\b" means in double quotes. Use single quotes.');
  try {
    if (RE2JS.compile(source).test('')) context.addIssue('matches the empty text, and so everywhere. Use + for *.');
  } catch (error) {
    context.addIssue(`is not valid RE2 (${messageOf(error)}). RE2 has no lookaround and no backreferences.`);
  }
});

const rulesSchema = fields(
  {
    include: list(entry).min(1, 'is empty, so nothing would be archived. Remove it to archive everything.').nullish(),
    exclude: list(entry).nullish(),
    redact: list(
      fields({ pattern, with: z.string("must be text. Quote it: '[redacted]'.").optional() }, '{ pattern: … }'),
    ).nullish(),
    defaultRedaction: z.union([z.boolean(), z.stringbool()], 'must be true or false.').optional(),
  },
  '"exclude: [{ reason: Pull* }]"',
);

/** Checks rules given as YAML or JSON text, or as an object. `source` names them in an error. */
export function checkRules(input: string | RulesDocument, source: string): RulesDocument {
  const entries = Object.entries(checkDocument(rulesSchema, input, source));
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

export function parseRules(input: string | RulesDocument, source = 'rules'): Rules {
  const { include, exclude, redact = [], defaultRedaction = true } = checkRules(input, source);
  const redactors = redact.map((it) => compilePattern(it.pattern, it.with ?? MASK));
  return { keeps: compileFilter({ include, exclude }, conditionsOf), redactors, defaultRedaction };
}

function conditionsOf(entry: RuleEntry): Condition<RuleFields>[] {
  return RULE_FIELDS.flatMap((field) => {
    const globs = entry[field];
    return globs === undefined ? [] : [{ read: (subject: RuleFields) => subject[field], globs }];
  });
}
