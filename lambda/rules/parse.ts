import { RE2JS } from 're2js';
import * as z from 'zod';
import { messageOf } from '../errors.js';
import type { RuleFields, Rules } from './apply.js';
import { MASK } from './credentials/values.js';
import { compileFilter } from './globs.js';
import { compilePattern } from './patterns.js';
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
    context.addIssue(`is not valid RE2 (${messageOf(error)}). RE2 has no lookaround and no backreferences.`);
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
