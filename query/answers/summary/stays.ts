// Which nodes a workload's Pods were on, or were waiting for, around a time.

import { EVENTS } from '../../../lambda/catalog/views.js';
import { groupBy } from '../../../lambda/lists.js';
import { IS_UNPLACED, sqlPlaced } from '../../../lambda/model/node.js';
import { RECORD_TIME, sqlEpochMs, sqlList } from '../../../lambda/model/sql.js';
import { DAY, MINUTE } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { HISTORY, WIDER_EVENTS } from '../../engines/tables.js';
import type { Span } from '../../plan/spans.js';
import { type Group, keyOf } from './counts.js';

/** A Pod's Events that are this close together make one row. */
const BIN = 30 * MINUTE;

/** A workload had a Pod on this node, or waiting for this NodeClaim. With no `node`, on one that no Event names. */
export interface Stay extends Group {
  node?: string;
  first_ms: number;
  last_ms: number;
  /** When the first of those Pods was put there. It is 0 where that was earlier. */
  arrived_ms: number;
}

export const workloadKey = (group: Group): string => keyOf({ ...group, reason: null });

/** For each of `asked`, which are in the order of time, its workload's stays on these nodes. */
export async function staysOf<T extends Span & { finding: Group }>(
  ask: AskAll,
  asked: T[],
  nodes: string[],
): Promise<Map<T, Stay[]>> {
  if (asked.length === 0) return new Map();
  const span = { start: (asked[0] as T).start, end: (asked.at(-1) as T).end };
  const placeBy = async (history: string): Promise<Map<T, Stay[]>> => {
    const needs =
      history === HISTORY ? { history: true, rollups: undefined } : { rollups: { before: span.start - DAY, cuts: [] } };
    const rows = await ask({ sql: sqlStays(nodes, span, history), wider: true, ...needs });
    const stays = groupBy(rows as unknown as Stay[], workloadKey);
    const during = ({ finding, start, end }: T): Stay[] =>
      (stays.get(workloadKey(finding)) ?? []).filter((it) => it.last_ms >= start && it.first_ms <= end);
    return new Map(asked.map((it) => [it, during(it)]));
  };
  const placed = await placeBy(WIDER_EVENTS);
  return [...placed.values()].flat().every(({ node }) => node !== undefined) ? placed : placeBy(HISTORY);
}

function sqlStays(nodes: string[], { start, end }: Span, history: string): string {
  const last = sqlEpochMs(RECORD_TIME);
  const first = sqlEpochMs(`coalesce(first_seen, ${RECORD_TIME})`);
  const pods = `(SELECT * FROM ${WIDER_EVENTS} WHERE kind = 'Pod' AND ${last} >= ${start} AND ${first} <= ${end}) AS pods`;
  const columns = EVENTS.columns.map(({ name }) => name);
  const claim = `CASE WHEN reason = 'Nominated' THEN nullif(regexp_extract(message, 'nodeclaim/([a-z0-9.-]+)', 1), '') END`;
  return `SELECT cluster, namespace, workload, place AS node, min(first_ms) AS first_ms, max(last_ms) AS last_ms,
      min(CASE WHEN place = node THEN coalesce(scheduled_ms, 0) ELSE 0 END) AS arrived_ms
    FROM (
      SELECT *, ${first} AS first_ms, ${last} AS last_ms, coalesce(${claim}, node) AS place,
        min(CASE WHEN reason = 'Scheduled' THEN ${first} END) OVER (PARTITION BY cluster, namespace, name, node) AS scheduled_ms
      FROM (${sqlPlaced(columns, pods, history)}) AS placed
    ) AS timed
    WHERE place IN ${sqlList(nodes)} OR ${IS_UNPLACED}
    GROUP BY cluster, namespace, workload, place, floor(last_ms / ${BIN})`;
}
