// Counting warnings by group, with each version's occurrences spread evenly over the time that they took.

import { sqlIsRealTime } from '../../../lambda/catalog/counting.js';
import { sqlCountBefore, sqlTimeOfOccurrence } from '../../../lambda/model/spread.js';
import { sqlEpochMs, sqlText } from '../../../lambda/model/sql.js';
import type { AskAll, Row } from '../../engines/engine.js';
import { type Selector, sqlSelected } from '../../engines/selector.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import type { Span } from '../../plan/spans.js';
import { type Filters, sqlFilters } from '../filters.js';
import { SPREAD } from '../spread.js';
import { widerOccurrences } from '../statements.js';

export const GROUP = 'cluster, namespace, workload, reason';

/** Which records are counted. */
export interface Counting {
  filters: Filters;
  selector: Selector;
}

/** A span of one cluster's time. `covered` ones are those of the baseline that the archive can speak for. */
export interface Part extends Span {
  cluster: string;
  name: 'range' | 'baseline' | 'covered';
}

/** Times are in milliseconds. A field with no value is left out. */
export interface GroupCounts {
  cluster: string;
  namespace?: string;
  workload?: string;
  reason?: string;
  in_range: number;
  in_baseline: number;
  in_covered: number;
  first_ms: number;
  last_ms: number;
  baseline_first_ms?: number;
  baseline_last_ms?: number;
  /** Of the versions that have a share in the range: their first occurrence, and when their oldest Event began. */
  version_first_ms: number;
  event_first_ms?: number;
  /** Of the Events that went on in the range with a count from before the baseline: what was not counted in the range. */
  undated: number;
  message?: string;
  exit_reason?: string;
  exit_code?: string;
  labels?: string;
}

/** Enough for any time that a record can hold, in milliseconds. */
const TIME_DIGITS = 15;

/** The groups that have an occurrence in the range. */
export async function countGroups(ask: AskAll, counting: Counting, parts: Part[]): Promise<GroupCounts[]> {
  const of = (name: Part['name'], value: string): string => `CASE WHEN part = '${name}' THEN ${value} END`;
  const total = (name: Part['name']): string => `coalesce(sum(${of(name, 'share')}), 0)`;
  // Unlike max_by, this settles a tie the same way on both engines.
  const time = `lpad(CAST(CAST(greatest(last_ms, 0) AS bigint) AS varchar), ${TIME_DIGITS}, '0')`;
  const newest = (value: string): string => `substr(max(${of('range', `${time} || ${value}`)}), ${TIME_DIGITS + 1})`;
  const earliest = Math.min(...parts.map(({ start }) => start));
  const undated = `CASE WHEN is_first_read AND first_ms < ${earliest} THEN n - share - 1 END`;
  const rows = await askOfShares(
    ask,
    counting,
    `SELECT ${GROUP},
      ${total('range')} AS in_range, ${total('baseline')} AS in_baseline, ${total('covered')} AS in_covered,
      min(${of('range', 'share_first_ms')}) AS first_ms, max(${of('range', 'share_last_ms')}) AS last_ms,
      min(${of('baseline', 'share_first_ms')}) AS baseline_first_ms,
      max(${of('baseline', 'share_last_ms')}) AS baseline_last_ms,
      min(${of('range', 'first_ms')}) AS version_first_ms, min(${of('range', 'event_first_ms')}) AS event_first_ms,
      coalesce(sum(${of('range', undated)}), 0) AS undated,
      ${newest('message')} AS message, ${newest('labels')} AS labels,
      ${newest('exit_reason')} AS exit_reason, ${newest('CAST(exit_code AS varchar)')} AS exit_code
    FROM (${sqlShares(counting, parts)}) AS shares
    GROUP BY ${GROUP} HAVING ${total('range')} > 0`,
  );
  return rows as unknown as GroupCounts[];
}

/** For SQL on `sqlShares`. */
export function askOfShares(ask: AskAll, { filters }: Counting, sql: string): Promise<Row[]> {
  return ask({ ...widerOccurrences(filters.for), sql });
}

/** For each version and each part: its `share` of the occurrences, and the times of the first and the last of those. */
export function sqlShares(counting: Counting, parts: Part[]): string {
  const listed = parts.map(
    ({ cluster, name, start, end }) =>
      `(${sqlText(cluster)}, '${name}', CAST(${start} AS double), CAST(${end} AS double))`,
  );
  return `SELECT *, upto - skipped AS share,
      ${sqlTimeOfOccurrence('skipped')} AS share_first_ms, ${sqlTimeOfOccurrence('upto - 1')} AS share_last_ms
    FROM (
      SELECT *, ${sqlCountBefore('part_start')} AS skipped, ${sqlCountBefore('part_end')} AS upto
      FROM (${sqlVersions(counting)}) AS versions
      JOIN (VALUES ${listed.join(', ')}) AS parts (part_cluster, part, part_start, part_end) ON cluster = part_cluster
    ) AS cut
    WHERE upto > skipped`;
}

function sqlVersions({ filters, selector }: Counting): string {
  return `SELECT ${GROUP}, message, labels, exit_reason, exit_code, ${SPREAD},
      occurrences = count AND origin IN ('list', 'watch') AS is_first_read,
      CASE WHEN ${sqlIsRealTime('first_seen')} THEN ${sqlEpochMs('first_seen')} END AS event_first_ms
    FROM ${widerOccurrences(filters.for).sql}
    WHERE occurrences > 0 AND ${sqlFilters(filters)} AND ${sqlSelected(selector, WIDER_EVENTS)}`;
}
