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

const VERSIONS = 'trouble';

/** For SQL on `sqlShares`. */
export function askOfShares(ask: AskAll, { filters, selector }: Counting, sql: string): Promise<Row[]> {
  const source = widerOccurrences(filters.for);
  const versions = `SELECT ${GROUP}, kind, name, action, count, origin, ${SPREAD}, ${KNOWN} AS known,
      message, labels, exit_reason, exit_code,
      CASE WHEN ${sqlIsRealTime('first_seen')} THEN ${sqlEpochMs('first_seen')} END AS event_first_ms
    FROM ${source.sql}
    WHERE occurrences > 0 AND ${filters.types ? 'true' : IS_TROUBLE} AND ${sqlFilters(filters)}
      AND ${sqlSelected(selector, WIDER_EVENTS)}`;
  const unplanned = `SELECT versions.* FROM (${versions}) AS versions ${sqlJoinStops(WIDER_EVENTS)} WHERE NOT (${IS_PLANNED})`;
  return ask({ ...source, sql, shared: { name: VERSIONS, sql: unplanned } });
}

/**
 * For each version and each part: its `share` of the occurrences, and the times of the first and the last of those. With
 * no share, `share_last_ms` is that of its last occurrence before the part.
 */
export function sqlShares(parts: Part[], where: string): string {
  const listed = parts.map(
    ({ cluster, name, start, end }) =>
      `(${sqlText(cluster)}, '${name}', CAST(${start} AS double), CAST(${end} AS double))`,
  );
  return `SELECT *, upto - skipped AS share,
      ${sqlTimeOfOccurrence('skipped')} AS share_first_ms, ${sqlTimeOfOccurrence('upto - 1')} AS share_last_ms
    FROM (
      SELECT *, ${sqlCountBefore('part_start')} AS skipped, ${sqlCountBefore('part_end')} AS upto FROM ${VERSIONS}
      JOIN (VALUES ${listed.join(', ')}) AS parts (part_cluster, part, part_start, part_end) ON cluster = part_cluster
      WHERE ${where}
    ) AS cut
    WHERE upto > 0`;
}
