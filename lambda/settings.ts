// Checking what users type, whether as a flag, a context key, a variable or a file.

import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { UsageError } from './errors.js';
import { DAY, parseDuration, SECOND } from './time.js';

/** Gives a setting the name by which the user knows it: a flag, a context key or an environment variable. */
export type Naming = (key: string) => string;

export const asFlag: Naming = (key) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
export const asKey: Naming = (key) => key;
export const asVariable: Naming = (key) => `KUBE_LOGBOOK_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** Errors never repeat a value: it may be a credential that was pasted into the wrong place. */
export function parseSettings<T>(schema: z.ZodType<T>, input: Record<string, unknown>, name: Naming): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => {
    const key = String(path[0]);
    return `${name(key)} ${input[key] === undefined ? 'is missing: it ' : ''}${message}.`;
  });
  throw new UsageError([...new Set(problems)].join(' '));
}

/** A function's settings: `eventTtl` is the variable `KUBE_LOGBOOK_EVENT_TTL`. An empty variable counts as unset. */
export function parseVariables<Schema extends z.ZodObject>(
  schema: Schema,
  env: Record<string, string | undefined>,
): z.output<Schema> {
  const entries = Object.keys(schema.shape).map((key) => [key, env[asVariable(key)] || undefined]);
  return parseSettings(schema, Object.fromEntries(entries), asVariable) as z.output<Schema>;
}

/** For a program's options. One that is misspelt is refused, since it would change the result in silence. */
export function parseOptions<Schema extends z.ZodObject>(schema: Schema, options: unknown): z.output<Schema> {
  const known = Object.keys(schema.shape);
  if (!isFields(options)) throw new UsageError(`the options must be an object, with any of: ${known.join(', ')}.`);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new UsageError(`there is no option "${unknown}". ${didYouMean(unknown, known)}`);
  return parseSettings(schema, options, asKey) as z.output<Schema>;
}

/** Flags, variables and `cdk -c` give every value as text, and cdk.json gives JSON. This takes both. */
export const trueOrFalse = z.union([z.boolean(), z.stringbool()], 'must be true or false');

/** Text such as `a,b` or `["a", "b"]` as a list. Any other value is left for a schema to judge. */
export function splitList(value: unknown): unknown {
  return typeof value === 'string' ? (value.match(/[^\s,"'[\]]+/g) ?? []) : value;
}

const DURATION_RULE = 'must be a duration from 1s to 24d, such as 90s, 5m or 1h';

/** In milliseconds. The upper limit is that of Node's timers. */
export const duration = z
  .string(DURATION_RULE)
  .transform((text) => parseDuration(text) ?? 0)
  .refine((ms) => ms >= SECOND && ms <= 24 * DAY, DURATION_RULE);

/** The known name that `given` is a likely typo of: one of case, of separators, or of up to two letters. */
export function closestName(given: string, known: readonly string[]): string | undefined {
  const plain = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[-_\s]/g, '')
      .slice(0, 100);
  const ranked = known.map((name) => ({ name, edits: distance(plain(given), plain(name)) }));
  const [best] = ranked.sort((a, b) => a.edits - b.edits);
  return best && best.edits <= Math.min(2, best.name.length / 2) ? best.name : undefined;
}

export function didYouMean(given: string, known: readonly string[]): string {
  const closest = closestName(given, known);
  return closest === undefined ? `Use one of: ${known.join(', ')}.` : `Did you mean ${closest}?`;
}

export type Fields = Record<string, unknown>;

/** Whether parsed JSON or YAML is a map, and not a list, a scalar or null. */
export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
