import * as z from 'zod';
import { sqlText } from '../lambda/archive/views.js';
import { readerFlags } from './open.js';
import { RECORD_TIME } from './range.js';
import { sqlAbout, subjectFlag } from './subject.js';

const list = (example: string): z.ZodType<string[] | undefined> =>
  z
    .string()
    .transform((text) => text.split(',').flatMap((item) => item.trim() || []))
    .refine((items) => items.length > 0, `must be one or more names, such as ${example}`)
    .optional();

/** Of `events` and `report`. */
export const filterFlags = readerFlags.extend({
  namespace: z.string().min(1, 'must name a namespace').optional(),
  for: subjectFlag.optional(),
  types: list('Warning,Normal'),
  reason: list('BackOff'),
  grep: z.string().optional(),
  allVersions: z.boolean().default(false),
});

export type Filters = z.output<typeof filterFlags>;

/** A condition on the columns of `events`. */
export function sqlFilters({ namespace, for: subject, types, reason, grep }: Filters): string {
  const oneOf = (column: string, values: string[]): string =>
    `lower(${column}) IN (${values.map((it) => `lower(${sqlText(it)})`).join(', ')})`;
  const conditions = [
    // An object that is asked for by name and has no namespace, such as a Node, is in every one.
    namespace && `namespace = ${sqlText(namespace)}${subject ? ' OR namespace IS NULL' : ''}`,
    subject && sqlAbout(subject),
    types && oneOf('type', types),
    reason && oneOf('reason', reason),
    grep && `contains(lower(message), lower(${sqlText(grep)}))`,
  ];
  return conditions.flatMap((it) => (it ? `(${it})` : [])).join(' AND ') || 'true';
}

/** What tells one Event from another. One that expired and was made again under its name is still the same. */
export const EVENT_IDENTITY =
  "cluster, namespace, coalesce(event_name, uid, concat_ws('/', kind, name, reason, message))";

const NEWER_LAST = [RECORD_TIME, 'count', 'length(resource_version)', 'resource_version'];

export const OLDEST_FIRST = [RECORD_TIME, 'cluster', ...NEWER_LAST.slice(2), 'count'];

/** For QUALIFY. It keeps each Event's latest version, or each version once where a resync or an import repeated it. */
export function sqlOnce(allVersions: boolean, amongCopies = 'dt, collected_at'): string {
  const partition = [EVENT_IDENTITY, ...(allVersions ? ['uid', ...NEWER_LAST] : [])].join(', ');
  const latestFirst = NEWER_LAST.map((it) => `${it} DESC`).join(', ');
  return `row_number() OVER (PARTITION BY ${partition} ORDER BY ${latestFirst}, ${amongCopies}) = 1`;
}
