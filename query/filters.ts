import * as z from 'zod';
import { sqlText } from '../lambda/archive/views.js';
import { kindAndName, sqlAbout } from './subject.js';

/** Which Events to give. Each filter that is set must match. */
export interface Filters {
  namespace?: string;
  /** `KIND/NAME`, with kubectl's short names: that object, and what it made or ran. */
  for?: string;
  /** Such as `['Warning']`, in any case. */
  types?: readonly string[];
  /** Such as `['BackOff', 'Unhealthy']`, in any case. */
  reasons?: readonly string[];
  /** Text in the message, in any case. */
  grep?: string;
}

export function nameList(example: string): z.ZodType<string[]> {
  const rule = `must be a list of one or more names, such as ${example}`;
  return z.array(z.string(rule), rule).min(1, rule);
}

/** @internal */
export const filtersSchema = z.object({
  namespace: z.string('must name a namespace').min(1).optional(),
  for: kindAndName.optional(),
  types: nameList('Warning').optional(),
  reasons: nameList('BackOff').optional(),
  grep: z.string('must be text').optional(),
});

/** A condition on the columns of `events`. */
export function sqlFilters({ namespace, for: subject, types, reasons, grep }: Filters): string {
  const oneOf = (column: string, values: readonly string[]): string =>
    `lower(${column}) IN (${values.map((it) => `lower(${sqlText(it)})`).join(', ')})`;
  const conditions = [
    // An object that is asked for by name and has no namespace, such as a Node, is in every one.
    namespace && `namespace = ${sqlText(namespace)}${subject ? ' OR namespace IS NULL' : ''}`,
    subject && sqlAbout(subject),
    types && oneOf('type', types),
    reasons && oneOf('reason', reasons),
    grep && `contains(lower(message), lower(${sqlText(grep)}))`,
  ];
  return conditions.flatMap((it) => (it ? `(${it})` : [])).join(' AND ') || 'true';
}
