import { IS_CHANGE } from '../../../lambda/model/changes.js';
import { RECORD_TIME, sqlTime } from '../../../lambda/model/sql.js';
import type { AskAll } from '../../engines/engine.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import type { ClusterChange } from './types.js';

/** Such an Event's message is that of its latest occurrence alone. */
const COMBINED = '(combined from similar events)';

/** Oldest first. An Event that repeats tells when it first happened too, though that version may not be archived. */
export async function readChanges(ask: AskAll, { since = EARLIEST, until = LATEST }: Range): Promise<ClusterChange[]> {
  const isInRange = (time: string): string => `${time} BETWEEN ${sqlTime(since)} AND ${sqlTime(until)}`;
  const sql = `SELECT DISTINCT cluster, namespace, workload, kind, name, reason, message, count,
      ${RECORD_TIME} AS latest, CASE WHEN count > 1 THEN first_seen END AS earliest
    FROM ${WIDER_EVENTS}
    WHERE ${IS_CHANGE} AND name IS NOT NULL
      AND (${isInRange(RECORD_TIME)} OR ${isInRange('first_seen')})`;
  const rows = await ask({ sql, wider: true });

  const changes = new Map<string, ClusterChange>();
  for (const { latest, earliest, ...row } of rows as Record<string, string>[]) {
    const { cluster, namespace = null, workload = null, kind, name, reason = null, message: newest = null } = row;
    const oldest = newest?.startsWith(COMBINED) ? COMBINED : newest;
    for (const [time, message, count] of [
      [latest, newest, Number(row.count)],
      [earliest, oldest, 1],
    ] as const) {
      if (time === undefined || Date.parse(time) < since || Date.parse(time) > until) continue;
      const type = kind === 'Node' ? 'node' : 'workload';
      const change = { type, cluster, namespace, workload, time, kind, name, reason, message, count } as ClusterChange;
      // Within one second, a rollout scales its new ReplicaSet up before it scales the old one down.
      const order = [time, cluster, namespace, kind, name, reason, message?.includes('Scaled down'), message];
      const key = JSON.stringify(order);
      if (count > (changes.get(key)?.count ?? 0)) changes.set(key, change);
    }
  }
  return [...changes.keys()].sort().map((key) => changes.get(key) as ClusterChange);
}
