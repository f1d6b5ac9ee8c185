// `cdk -c` gives every value as text, and cdk.json as JSON, so each schema takes both.

import { Token } from 'aws-cdk-lib';
import * as z from 'zod';
import { UsageError } from '../lambda/errors.js';
import { asKey, type Naming, parseSettings, splitList } from '../lambda/settings.js';

export const text = (pattern: RegExp, rule: string): z.ZodString => z.string(rule).regex(pattern);

export const number = (rule: string, isValid: (value: number) => boolean): z.ZodType<number> =>
  z.preprocess(
    (it) => (typeof it === 'string' && /^[\d.]+$/.test(it) ? Number(it) : it),
    z.number(rule).refine(isValid, rule),
  );

export const list = <T>(item: z.ZodType<T>, rule: string, min = 1, max = Number.MAX_SAFE_INTEGER): z.ZodType<T[]> =>
  z.preprocess(splitList, z.array(item, rule).min(min).max(max));

/** The `late` keys may come from other constructs, and then have no value to check until the deploy. */
export function parseWithTokens<T>(
  schema: z.ZodType<T>,
  props: object,
  late: readonly string[],
  name: Naming = asKey,
): T {
  const isToken = (value: unknown): boolean =>
    Token.isUnresolved(value) || (Array.isArray(value) && value.some(isToken));
  const tokens = Object.entries(props).filter(([key, value]) => late.includes(key) && isToken(value));
  const known = { ...props, ...Object.fromEntries(tokens.map(([key]) => [key, undefined])) };
  return { ...parseSettings(schema, known, name), ...Object.fromEntries(tokens) };
}

/** For a prop of the CDK's own type, and the text that says the same. */
export function refuseBoth<Props extends object>(props: Props, one: keyof Props, other: keyof Props): void {
  if (props[one] === undefined || props[other] === undefined) return;
  throw new UsageError(`${String(one)} and ${String(other)} say the same thing. Remove one of them.`);
}
