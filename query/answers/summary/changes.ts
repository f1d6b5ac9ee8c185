// The rollouts, disruptions and nodes' trouble of a range.

import { groupBy } from '../../../lambda/lists.js';
import type { KnownEvent } from '../../../lambda/model/known-events.js';
import { COMBINED } from '../../../lambda/model/shapes.js';
import { RECORD_TIME, sqlTime } from '../../../lambda/model/sql.js';
import { knownOf, sqlMayBe } from '../../../lambda/model/trouble.js';
import type { AskAll } from '../../engines/engine.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import type { ClusterChange } from './types.js';

/** Times are in milliseconds. */
export interface Lead {
  change: ClusterChange;
  known: KnownEvent;
  time: number;
  /** When a node's trouble ended, if it did within the range. */
  endedAt?: number;
}

export async function readChanges(ask: AskAll, range: Range): Promise<ClusterChange[]> {
  return (await readLeads(ask, range)).map(({ change }) => change);
}

/** Oldest first. */
export async function readLeads(ask: AskAll, range: Range): Promise<Lead[]> {
  const all = await readMoments(ask, range);
  const nodeOf = ({ change }: Lead): string[] => (change.kind === 'Node' ? [`${change.cluster} ${change.name}`] : []);
  for (const own of groupBy(all, nodeOf).values()) {
    for (const lead of own.filter(({ known }) => known.endedBy)) {
      const ends = ({ change, time }: Lead) => time >= lead.time && lead.known.endedBy?.includes(change.reason ?? '');
      lead.endedAt = own.find(ends)?.time;
    }
  }
  return all.filter(({ known }) => known.change);
}

/** An Event that repeats tells when it first happened too, though that version may not be archived. */
async function readMoments(ask: AskAll, { since = EARLIEST, until = LATEST }: Range): Promise<Lead[]> {
  const isInRange = (time: string): string => `${time} BETWEEN ${sqlTime(since)} AND ${sqlTime(until)}`;
  const isBusy = "kind IN ('ReplicaSet', 'ReplicationController', 'Job', 'CronJob')";
  const sql = `SELECT DISTINCT cluster, namespace, workload, kind, name, type, reason, message, count,
      ${RECORD_TIME} AS latest, CASE WHEN count > 1 THEN first_seen END AS earliest
    FROM ${WIDER_EVENTS}
    WHERE (kind = 'Node' OR NOT ${isBusy} AND ${sqlMayBe(({ change }) => change)}) AND name IS NOT NULL
      AND (${isInRange(RECORD_TIME)} OR ${isInRange('first_seen')})`;

  const leads = new Map<string, Lead>();
  for (const { latest, earliest, ...row } of (await ask({ sql, wider: true })) as Record<string, string>[]) {
    const { cluster, namespace = null, workload = null, kind, name, reason = null, message: newest = null } = row;
    const known = knownOf(row);
    const oldest = newest?.startsWith(COMBINED) ? COMBINED : newest;
    for (const [time, message, count] of [
      [latest, newest, Number(row.count)],
      [earliest, oldest, 1],
    ] as const) {
      if (time === undefined || Date.parse(time) < since || Date.parse(time) > until) continue;
      const change = { type: known.change, cluster, namespace, workload, time, kind, name, reason, message, count };
      // Within one second, a rollout scales its new ReplicaSet up before it scales the old one down.
      const key = JSON.stringify([
        time,
        cluster,
        namespace,
        kind,
        name,
        reason,
        message?.includes('Scaled down'),
        message,
      ]);
      if (count <= (leads.get(key)?.change.count ?? 0)) continue;
      leads.set(key, { change: change as ClusterChange, known, time: Date.parse(time) });
    }
  }
  return [...leads.keys()].sort().map((key) => leads.get(key) as Lead);
}
