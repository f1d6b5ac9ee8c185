// The Events that tell of a rollout, a scaling, or trouble on a node.

import { RECORD_TIME, sqlList } from '../../../lambda/model/sql.js';
import type { AskAll } from '../../engines/engine.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import { EARLIEST, LATEST, type Range, sqlTime } from '../../plan/range.js';
import type { ClusterChange } from './types.js';

/** By kind. A StatefulSet and a DaemonSet tell of a rollout only by the Pods that they replace. */
const WORKLOAD_CHANGES: Record<string, string[]> = {
  Deployment: ['ScalingReplicaSet', 'DeploymentRollback'],
  StatefulSet: ['SuccessfulCreate', 'SuccessfulDelete'],
  DaemonSet: ['SuccessfulCreate', 'SuccessfulDelete'],
  HorizontalPodAutoscaler: ['SuccessfulRescale'],
  Rollout: ['RolloutUpdated', 'ScalingReplicaSet', 'RolloutAborted'],
  DeploymentConfig: ['DeploymentCreated', 'ReplicationControllerScaled'],
};

/** What Kubernetes and the autoscalers report of a Node as Normal, though it costs the node's Pods. */
const NODE_TROUBLE = [
  'NodeNotReady',
  'NodeHasDiskPressure',
  'NodeHasInsufficientMemory',
  'NodeHasInsufficientPID',
  'NodeNotSchedulable',
  'RemovingNode',
  'DeletingNode',
  'Shutdown',
  'ScaleDown',
  'DisruptionTerminating',
];

/** Warnings that a healthy kubelet gives about its own set-up. */
const NODE_NOISE = ['InvalidDiskCapacity', 'CgroupV1', 'PossibleMemoryBackedVolumesOnDisk', 'CheckLimitsForResolvConf'];

const IS_CHANGE = [
  ...Object.entries(WORKLOAD_CHANGES).map(([kind, reasons]) => `kind = '${kind}' AND reason IN ${sqlList(reasons)}`),
  `kind = 'Node' AND reason IN ${sqlList(NODE_TROUBLE)}`,
  `kind = 'Node' AND lower(type) = 'warning' AND reason NOT IN ${sqlList(NODE_NOISE)}`,
].join(' OR ');

/** Such an Event's message is that of its latest occurrence alone. */
const COMBINED = '(combined from similar events)';

/** Oldest first. An Event that repeats tells when it first happened too, though that version may not be archived. */
export async function readChanges(ask: AskAll, { since = EARLIEST, until = LATEST }: Range): Promise<ClusterChange[]> {
  const isInRange = (time: string): string => `${time} BETWEEN ${sqlTime(since)} AND ${sqlTime(until)}`;
  const rows = await ask(`SELECT DISTINCT cluster, namespace, workload, kind, name, reason, message, count,
      ${RECORD_TIME} AS latest, CASE WHEN count > 1 THEN first_seen END AS earliest
    FROM ${WIDER_EVENTS}
    WHERE kind IN ${sqlList(['Node', ...Object.keys(WORKLOAD_CHANGES)])} AND (${IS_CHANGE}) AND name IS NOT NULL
      AND (${isInRange(RECORD_TIME)} OR ${isInRange('first_seen')})`);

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
