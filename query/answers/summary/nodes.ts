// Which nodes a workload was on at a time.

import { EVENTS } from '../../../lambda/catalog/views.js';
import { IS_UNPLACED, sqlPlaced } from '../../../lambda/model/node.js';
import { RECORD_TIME, sqlList } from '../../../lambda/model/sql.js';
import { MINUTE } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { HISTORY, WIDER_EVENTS } from '../../engines/tables.js';
import { sqlEpochMs } from '../../plan/range.js';
import type { Span } from '../../plan/spans.js';

/** A Pod's Events that are this close together make one row. */
const BIN = 30 * MINUTE;

/** A node is a workload with no namespace. */
interface WorkloadName {
  cluster: string;
  namespace?: string | null;
  workload?: string | null;
}

/** A workload, and the time in which an Event of one of its Pods shows where it was. */
export interface Visit extends Span {
  finding: WorkloadName;
}

/** A workload had a Pod on this node. With no `node`, on one that no Event names. */
interface Stay extends WorkloadName {
  node?: string;
  first_ms: number;
  last_ms: number;
}

export function workloadKey({ cluster, namespace, workload }: WorkloadName): string {
  return JSON.stringify([cluster, namespace, workload]);
}

/** Which of these nodes each visit was to. Undefined stands for an unknown node. `visits` are in the order of time. */
export async function nodesOf(
  ask: AskAll,
  visits: Visit[],
  nodes: string[],
): Promise<Map<Visit, (string | undefined)[]>> {
  if (visits.length === 0) return new Map();
  const span = { start: (visits[0] as Visit).start, end: (visits.at(-1) as Visit).end };
  const placeBy = async (history: string): Promise<Map<Visit, (string | undefined)[]>> => {
    const stays = indexed((await ask(sqlStays(nodes, span, history))) as unknown as Stay[], (it) => [workloadKey(it)]);
    const entries = visits.map((visit) => {
      const all = stays.get(workloadKey(visit.finding)) ?? [];
      const then = all.filter((it) => it.last_ms >= visit.start && it.first_ms <= visit.end);
      return [visit, [...new Set(then.map(({ node }) => node))].sort()] as const;
    });
    return new Map(entries);
  };
  const placed = await placeBy(WIDER_EVENTS);
  const isComplete = [...placed.values()].every((names) => !names.includes(undefined));
  return isComplete ? placed : placeBy(HISTORY);
}

function sqlStays(nodes: string[], { start, end }: Span, history: string): string {
  const last = sqlEpochMs(RECORD_TIME);
  const first = sqlEpochMs(`coalesce(first_seen, ${RECORD_TIME})`);
  const pods = `(SELECT * FROM ${WIDER_EVENTS} WHERE kind = 'Pod' AND ${last} >= ${start} AND ${first} <= ${end}) AS pods`;
  const columns = EVENTS.columns.map(({ name }) => name);
  return `SELECT cluster, namespace, workload, node, min(${first}) AS first_ms, max(${last}) AS last_ms
    FROM (${sqlPlaced(columns, pods, history)}) AS placed
    WHERE node IN ${sqlList(nodes)} OR ${IS_UNPLACED}
    GROUP BY cluster, namespace, workload, node, floor(${last} / ${BIN})`;
}

/** Each item under each of its keys. */
export function indexed<T>(items: T[], keysOf: (item: T) => string[]): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      if (!index.has(key)) index.set(key, []);
      index.get(key)?.push(item);
    }
  }
  return index;
}
