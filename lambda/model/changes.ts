// The Events that tell of a rollout, a scaling, or trouble on a node.

import type { RecordColumns } from './record.js';
import { sqlList } from './sql.js';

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

export function isChange({ kind = '', type = '', reason }: RecordColumns): boolean {
  if (reason === undefined) return false;
  if (kind !== 'Node')
    return Object.hasOwn(WORKLOAD_CHANGES, kind) && WORKLOAD_CHANGES[kind]?.includes(reason) === true;
  return NODE_TROUBLE.includes(reason) || (type.toLowerCase() === 'warning' && !NODE_NOISE.includes(reason));
}

const CHANGES = [
  ...Object.entries(WORKLOAD_CHANGES).map(([kind, reasons]) => `kind = '${kind}' AND reason IN ${sqlList(reasons)}`),
  `kind = 'Node' AND reason IN ${sqlList(NODE_TROUBLE)}`,
  `kind = 'Node' AND lower(type) = 'warning' AND reason NOT IN ${sqlList(NODE_NOISE)}`,
];

/** The same in SQL. */
export const IS_CHANGE = `kind IN ${sqlList(['Node', ...Object.keys(WORKLOAD_CHANGES)])} AND (${CHANGES.join(' OR ')})`;
