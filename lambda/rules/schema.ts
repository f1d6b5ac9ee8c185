// The parts of which rules and routes are both made.

import * as z from 'zod';
import { USUAL_TYPES } from '../model/event.js';
import { closestName, didYouMean } from '../settings.js';
import { RULE_FIELDS, type RuleFields } from './apply.js';
import { isPlain, MAX_GLOB_LENGTH } from './globs.js';

/** A typo in YAML's punctuation turns a value into a key, and the value may be a URL or a credential. */
function quotable(key: string): string {
  const name = key.replace(/([:=]).+/s, '$1…');
  return name.length < 32 && !/\d.*\d.*\d.*\d.*\d/.test(name) ? name : '…';
}

/** Such as `rules.yaml: exclude[0].reason`. */
export function placeOf(source: string, path: PropertyKey[]): string {
  const keys = path.map((key) => (typeof key === 'string' ? quotable(key) : key));
  return `${source}: ${z.core.toDotPath(keys) || 'the top level'}`;
}

/** An object that names the nearest known field for one that it does not know. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape, example: string): z.ZodObject<Shape, z.core.$strict> {
  const error = (issue: z.core.$ZodRawIssue): string => {
    const [key] = issue.code === 'unrecognized_keys' ? issue.keys : [];
    if (key === undefined) return `must be a map, such as ${example}.`;
    return `has the unknown field "${quotable(key)}". ${didYouMean(key, Object.keys(shape))}`;
  };
  return z.strictObject(shape, { error });
}

export const list = <T>(item: z.ZodType<T>): z.ZodArray<z.ZodType<T>> =>
  z.array(item, 'must be a list: start each entry with "- ".');

/** In YAML, a key with no entries under it is null. */
export const optional = <T>(schema: z.ZodType<T>): z.ZodOptional<z.ZodType<T | undefined>> =>
  z.preprocess((it) => it ?? undefined, schema.optional()).optional();

/** A word processor's quotes would become part of the value, and it would silently match nothing. */
export const typed = (rule: string): z.ZodString =>
  z.string(rule).refine((text) => !/^[“”‘’„]/.test(text), 'starts with a curly quote. Type it again in plain text.');

export const oneOrMore = (item: z.ZodType<string>, rule: string): z.ZodType<string[]> =>
  z.preprocess((it) => (typeof it === 'string' ? [it] : it), z.array(item, rule).min(1, rule));

const GLOBS = 'must be a glob or a list of globs, such as Pull* or [prod-*, payments].';

/** Its type is that of the field as it is written. */
export function globs(field: keyof RuleFields): z.ZodType<string | string[]> {
  const glob = typed(GLOBS).superRefine((text, context) => {
    if (text.length > MAX_GLOB_LENGTH && !isPlain(text))
      context.addIssue(`is over ${MAX_GLOB_LENGTH} characters. Put a * for a part of it.`);
    const typo = likelyTypo(field, text);
    if (typo) context.addIssue(`${typo}, or put a \\ in front if you mean it.`);
  });
  return oneOrMore(glob, GLOBS);
}

export const RULE_GLOBS = Object.fromEntries(RULE_FIELDS.map((it) => [it, globs(it).optional()])) as Record<
  keyof RuleFields,
  z.ZodOptional<ReturnType<typeof globs>>
>;

export function entryOf<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return fields(shape, '{ reason: Pull* }').refine(
    (it) => Object.keys(it).length > 0,
    'has no field, so it would match every Event. Give it one, or remove it.',
  );
}

/** Checks a value by the schema that `choose` picks for it. A union would report the faults of all its options. */
export function chosen<T>(choose: (input: unknown) => z.ZodType): z.ZodType<T> {
  return z.any().transform((input, context) => {
    const result = choose(input).safeParse(input);
    for (const { path, message } of result.error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
    return result.data as T;
  });
}

/** A map whose keys are checked too, each with its own message. */
export function mapOf<T>(key: z.ZodType<string>, item: z.ZodType<T>, example: string): z.ZodType<Record<string, T>> {
  const error = (issue: z.core.$ZodRawIssue): string | undefined =>
    issue.code === 'invalid_key' ? issue.issues[0]?.message : `must be a map, such as ${example}.`;
  return z.record(key, item, { error });
}

/**
 * Why a glob is most likely a typo, which would match nothing: in `include`, that loses Events for good and in silence.
 * A backslash in front says that it is meant.
 */
function likelyTypo(field: keyof RuleFields, glob: string): string | undefined {
  if (field === 'message' || glob.startsWith('\\')) return undefined;
  if (glob !== glob.trim()) return 'starts or ends with a space. Remove it';
  if (isRegularExpression(field, glob)) return `is a regular expression, but this field takes globs. ${listFor(glob)}`;
  if (glob === 'null') return "is null. Write '' to match an absent field";
  if (/[^ -~]/.test(glob) && field !== 'name') return 'has a character that is not plain ASCII. Type it again';
  if (field === 'namespace' && /[^a-z0-9*?\\-]/.test(glob)) {
    return 'has a character that no namespace has. Use lower case, and a list such as [a, b] for several';
  }
  if (glob.includes(',') && field !== 'name') return `has a comma. ${listFor(glob.replace(/ *, */g, '|'))}`;
  if (field === 'kind' && /^[a-z]/.test(glob)) return 'starts in lower case, and case matters. Write it as in Pod';
  const type = field === 'type' && isPlain(glob) ? closestName(glob, USUAL_TYPES) : undefined;
  return type === undefined || type === glob ? undefined : `is not quite ${type}. Correct it`;
}

function isRegularExpression(field: keyof RuleFields, glob: string): boolean {
  const unescaped = glob.replace(/\\[^dws]/g, '_');
  if (/[|^$[\]{}+]|^\(|\)[?*]|\\[dws]/.test(unescaped)) return true;
  // `ip-10-0-1-5.*` and `ebs.csi.*` are good globs, but no name has a dot at its start or after a hyphen.
  const mayHoldDots = field === 'name' || field === 'component';
  return (mayHoldDots ? /(?:^|-)\.\*/ : /\.\*/).test(unescaped);
}

/** The globs that say the same, where that takes no more than one group of alternatives. */
function listFor(expression: string): string {
  const [, start = '', choices = expression, end = ''] =
    /^([^|()]*)\((?:\?:)?([^()]*)\)([^|()?*]*)$/.exec(expression) ?? [];
  const globs = choices.split('|').map((choice) =>
    `${start}${choice.trim()}${end}`
      .replace(/^\^|\$$/g, '')
      .replace(/\.[*+]/g, '*')
      .replaceAll('\\.', '.'),
  );
  if (!globs.every((it) => /^[\w*./: -]+$/.test(it)))
    return 'Write a list with * for any text, such as [BackOff, Failed*]';
  return `Write [${globs.map((it) => (/^[\w][\w*./-]*$/.test(it) ? it : `'${it}'`)).join(', ')}]`;
}
