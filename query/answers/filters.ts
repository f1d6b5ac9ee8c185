import * as z from 'zod';
import { sqlList, sqlText } from '../../lambda/model/sql.js';
import type { Selector } from '../engines/selector.js';
import { kindAndName, sqlAbout } from './object-filter.js';

/** Which Events to give. Each filter that is set must match. */
export interface Filters {
  /** One, or any of several. */
  namespace?: string | readonly string[];
  /** `KIND/NAME`, with kubectl's short names: that object, and what it made or ran. */
  for?: string;
  /** Such as `['Warning']`, in any case. */
  types?: readonly string[];
  /** Such as `['BackOff', 'Unhealthy']`, in any case. */
  reasons?: readonly string[];
  /** Text in the message, in any case. */
  grep?: string;
}

function nameList(example: string): z.ZodType<string[]> {
  const rule = `must be a list of one or more names, such as ${example}`;
  return z.array(z.string(rule), rule).min(1, rule);
}

const NAMESPACE_RULE = 'must name one or more namespaces';
const namespaceName = z.string(NAMESPACE_RULE).min(1, NAMESPACE_RULE);

/** @internal */
export const filtersSchema = z.object({
  namespace: z.union([namespaceName, z.array(namespaceName).min(1, NAMESPACE_RULE)], NAMESPACE_RULE).optional(),
  for: kindAndName.optional(),
  types: nameList('Warning').optional(),
  reasons: nameList('BackOff').optional(),
  grep: z.string('must be text').optional(),
});

/** A rollup has only trouble, and no object, text or label to filter by. No `types` means trouble. */
export function suitsRollups({ types = [], for: subject, grep }: Filters, selector: Selector): boolean {
  const isOfTrouble = types.every((it) => it.toLowerCase() === 'warning');
  return isOfTrouble && subject === undefined && grep === undefined && selector.length === 0;
}

/** A condition on the columns of `events`. */
export function sqlFilters({ namespace, for: subject, types, reasons, grep }: Filters): string {
  const oneOf = (column: string, values: readonly string[]): string =>
    `lower(${column}) IN (${values.map((it) => `lower(${sqlText(it)})`).join(', ')})`;
  const conditions = [
    // An object that is asked for by name and has no namespace, such as a Node, is in every one.
    namespace && `namespace IN ${sqlList([namespace].flat())}${subject ? ' OR namespace IS NULL' : ''}`,
    subject && sqlAbout(subject),
    types && oneOf('type', types),
    reasons && oneOf('reason', reasons),
    grep && `strpos(lower(message), lower(${sqlText(grep)})) > 0`,
  ];
  return conditions.flatMap((it) => (it ? `(${it})` : [])).join(' AND ') || 'true';
}
