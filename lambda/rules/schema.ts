// The parts of which rules and routes are both made.

import * as z from 'zod';
import { didYouMean } from '../settings.js';
import type { RuleFields } from './apply.js';
import { isPlain, MAX_GLOB_LENGTH } from './globs.js';
import { likelyTypo } from './typos.js';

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

/** A word processor's quotes would become part of the value, and it would silently match nothing. */
export const typed = (rule: string): z.ZodString =>
  z.string(rule).refine((text) => !/^[“”‘’„]/.test(text), 'starts with a curly quote. Type it again in plain text.');

export const oneOrMore = (item: z.ZodType<string>, rule: string): z.ZodType<string[]> =>
  z.preprocess((it) => (typeof it === 'string' ? [it] : it), z.array(item, rule).min(1, rule));

const GLOBS = 'must be a glob or a list of globs, such as Pull* or [prod-*, payments].';

export function globs(field: keyof RuleFields): z.ZodType<string[] | undefined> {
  const glob = typed(GLOBS).superRefine((text, context) => {
    if (text.length > MAX_GLOB_LENGTH && !isPlain(text))
      context.addIssue(`is over ${MAX_GLOB_LENGTH} characters. Put a * for a part of it.`);
    const typo = likelyTypo(field, text);
    if (typo) context.addIssue(`${typo}, or put a \\ in front if you mean it.`);
  });
  return oneOrMore(glob, GLOBS).optional();
}

export function entryOf<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return fields(shape, '{ reason: Pull* }').refine(
    (it) => Object.keys(it).length > 0,
    'has no field, so it would match every Event. Give it one, or remove it.',
  );
}

/** Checks a value by the schema that `choose` picks for it. A union would report the faults of all its options. */
export function chosen(choose: (input: unknown) => z.ZodType): z.ZodType {
  return z.any().transform((input, context) => {
    const result = choose(input).safeParse(input);
    for (const { path, message } of result.error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
    return result.data;
  });
}

/** A map whose keys are checked too, each with its own message. */
export function mapOf(key: z.ZodType<string>, item: z.ZodType, example: string): z.ZodType {
  const error = (issue: z.core.$ZodRawIssue): string | undefined =>
    issue.code === 'invalid_key' ? issue.issues[0]?.message : `must be a map, such as ${example}.`;
  return z.record(key, item, { error });
}
