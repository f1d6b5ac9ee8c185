// Counts trouble by group, with each version's occurrences spread over the time that they took.

import { sqlIsRealTime } from '../../../lambda/catalog/counting.js';
import { IS_PLANNED, sqlJoinStops } from '../../../lambda/model/planned.js';
import { sqlCountBefore, sqlTimeOfOccurrence } from '../../../lambda/model/spread.js';
import { sqlEpochMs, sqlText } from '../../../lambda/model/sql.js';
import { IS_TROUBLE, KNOWN } from '../../../lambda/model/trouble.js';
import type { AskAll, Row } from '../../engines/engine.js';
import { type Selector, sqlSelected } from '../../engines/selector.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import type { Span } from '../../plan/spans.js';
import { type Filters, sqlFilters } from '../filters.js';
import { SPREAD } from '../spread.js';
import { widerOccurrences } from '../statements.js';

export const GROUP = 'cluster, namespace, workload, reason';

export type Group = { cluster: string } & Partial<Record<'namespace' | 'workload' | 'reason', string | null>>;

export function keyOf({ cluster, namespace, workload, reason }: Group): string {
  return JSON.stringify([cluster, namespace, workload, reason]);
}

/** Which records are counted. With no `types`, all trouble is. */
export interface Counting {
  filters: Filters;
  selector: Selector;
}

/** A span of one cluster's time. `covered` ones are those of the baseline that the archive can speak for. */
export interface Part extends Span {
  cluster: string;
  name: 'range' | 'baseline' | 'covered';
}

/** For SQL on `sqlShares`. */
export function askOfShares(ask: AskAll, { filters }: Counting, sql: string): Promise<Row[]> {
  return ask({ ...widerOccurrences(filters.for), sql });
}

/**
 * For each version and each part: its `share` of the occurrences, and the times of the first and the last of those. With
 * no share, `share_last_ms` is that of its last occurrence before the part. `where` may read `first_ms` and `last_ms`.
 */
export function sqlShares({ filters, selector }: Counting, parts: Part[], where = 'true'): string {
  const listed = parts.map(
    ({ cluster, name, start, end }) =>
      `(${sqlText(cluster)}, '${name}', CAST(${start} AS double), CAST(${end} AS double))`,
  );
  const versions = `SELECT ${GROUP}, kind, name, object_uid, type, action, count, origin, ${SPREAD}, ${KNOWN} AS known,
      message, labels, exit_reason, exit_code,
      CASE WHEN ${sqlIsRealTime('first_seen')} THEN ${sqlEpochMs('first_seen')} END AS event_first_ms
    FROM ${widerOccurrences(filters.for).sql}
    WHERE occurrences > 0 AND ${filters.types ? 'true' : IS_TROUBLE} AND ${sqlFilters(filters)}
      AND ${sqlSelected(selector, WIDER_EVENTS)}`;
  return `SELECT *, upto - skipped AS share,
      ${sqlTimeOfOccurrence('skipped')} AS share_first_ms, ${sqlTimeOfOccurrence('upto - 1')} AS share_last_ms
    FROM (
      SELECT *, ${sqlCountBefore('part_start')} AS skipped, ${sqlCountBefore('part_end')} AS upto
      FROM (${versions}) AS versions ${sqlJoinStops(WIDER_EVENTS)}
      JOIN (VALUES ${listed.join(', ')}) AS parts (part_cluster, part, part_start, part_end) ON cluster = part_cluster
      WHERE ${where} AND NOT (${IS_PLANNED})
    ) AS cut
    WHERE upto > 0`;
}
