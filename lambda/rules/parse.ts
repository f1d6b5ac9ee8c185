import { RE2JS } from 're2js';
import * as z from 'zod';
import { LogbookError, messageOf } from '../errors.js';
import { didYouMean } from '../settings.js';
import { RULE_FIELDS, type Rules, type Subject } from './apply.js';
import { MASK } from './credentials/values.js';
import { compileGlob, isPlain, MAX_GLOB_LENGTH } from './globs.js';
import { compilePattern } from './patterns.js';
import { likelyTypo } from './typos.js';
import { readDocument } from './yaml.js';

/** Matches when all its fields do. A list of globs matches when any does. */
export type RuleEntry = { [Field in keyof Subject]?: string | string[] };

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

/** An object that names the nearest known field for one that it does not know. */
function fields<Shape extends z.ZodRawShape>(shape: Shape, example: string): z.ZodObject<Shape, z.core.$strict> {
  const error = (issue: z.core.$ZodRawIssue): string => {
    const [key] = issue.code === 'unrecognized_keys' ? issue.keys : [];
    if (key === undefined) return `must be a map, such as ${example}.`;
    return `has the unknown field "${key}". ${didYouMean(key, Object.keys(shape))}`;
  };
  return z.strictObject(shape, { error });
}

const list = <T>(item: z.ZodType<T>): z.ZodArray<z.ZodType<T>> =>
  z.array(item, 'must be a list: start each entry with "- ".');

/** A word processor's quotes and spaces would become part of the value, and it would silently match nothing. */
const typed = (rule: string, anyCharacter: string): z.ZodString =>
  z
    .string(rule)
    .refine((text) => !/^[“”‘’„\u00a0\u200b]|[\u00a0\u200b]$/.test(text), {
      error: 'starts or ends with a curly quote or an invisible character. Type it again in plain text.',
    })
    .refine((text) => !/[\u00a0\u00ad\u2000-\u200b\u202f\u2060\ufeff]/.test(text), {
      error: `has a no-break space or an invisible character. Type a plain space, or ${anyCharacter} if you mean it.`,
    });

const GLOBS = 'must be a glob or a list of globs, such as Pull* or [prod-*, payments].';

function globs(field: keyof Subject): z.ZodType<string[] | undefined> {
  const glob = typed(GLOBS, '?').superRefine((text, context) => {
    if (text.length > MAX_GLOB_LENGTH && !isPlain(text))
      context.addIssue(`is over ${MAX_GLOB_LENGTH} characters. Put a * for a part of it.`);
    const typo = likelyTypo(field, text);
    if (typo) context.addIssue(`${typo}, or put a \\ in front if you mean it.`);
  });
  return z.preprocess((it) => (typeof it === 'string' ? [it] : it), z.array(glob, GLOBS).min(1, GLOBS)).optional();
}

const entry = fields(Object.fromEntries(RULE_FIELDS.map((it) => [it, globs(it)])), '{ reason: Pull* }').refine(
  (it) => Object.keys(it).length > 0,
  'has no field, so it would match every Event. Give it one, or remove it.',
);

const pattern = typed('must be a regular expression in RE2 syntax.', 'its code, as in \\x{A0},').superRefine(
  (source, context) => {
    if (source.includes('\b'))
      context.addIssue('has a backspace, which is what "\\b" means in double quotes. Use single quotes.');
    try {
      if (RE2JS.compile(source).test('')) context.addIssue('matches the empty text, and so everywhere. Use + for *.');
    } catch (error) {
      context.addIssue(`is not valid RE2 (${messageOf(error)}). RE2 has no lookaround and no backreferences.`);
    }
  },
);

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
  const result = rulesSchema.safeParse(readDocument(input, source));
  if (result.success) return Object.fromEntries(Object.entries(result.data).filter(([, value]) => value !== null));
  const [{ path, message }] = result.error.issues as [z.core.$ZodIssue];
  throw new LogbookError(`${source}: ${z.core.toDotPath(path) || 'the top level'} ${message}`);
}

export function parseRules(input: string | RulesDocument, source = 'rules'): Rules {
  const { include, exclude = [], redact = [], defaultRedaction = true } = checkRules(input, source);
  const [isIncluded, isExcluded] = [include ? anyOf(include) : () => true, anyOf(exclude)];
  const redactors = redact.map((it) => compilePattern(it.pattern, it.with ?? MASK));
  return { keeps: (subject) => isIncluded(subject) && !isExcluded(subject), redactors, defaultRedaction };
}

function anyOf(entries: RuleEntry[]): (subject: Subject) => boolean {
  const compiled = entries.map((it) =>
    RULE_FIELDS.flatMap((field) => (it[field] ? [{ field, globs: [it[field]].flat().map(compileGlob) }] : [])),
  );
  return (subject) =>
    compiled.some((tests) => tests.every(({ field, globs }) => globs.some((matches) => matches(subject[field] ?? ''))));
}
