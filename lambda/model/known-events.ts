// What is known of each kind of Event: how bad it is, what ends it, and what it disrupts. The first row that fits counts.

import { MINUTE } from '../time.js';
import { SERIES_SILENCE } from './fold.js';

export const HARM = { none: 0, probe: 1, other: 2, retrying: 3, cannotRun: 4, nodeLost: 5 } as const;

/** Patterns must mean the same to Java, RE2 and JavaScript. */
export interface KnownEvent {
  /** With none, any kind. */
  kinds?: string[];
  /** With none, any reason. */
  reasons?: string[];
  warningsOnly?: true;
  /** A pattern for a part of the message. */
  message?: string;

  /** It is trouble, whatever its type. A warning with none has `HARM.other`. */
  harm?: number;
  /** The reasons that show, on the same object, that it is over. */
  endedBy?: string[];
  /** The reasons that show, on the same object, that it is tried again. The spam filter may let only those through. */
  retriedBy?: string[];
  /** How long its sender may say nothing while it lasts. */
  silence?: number;
  /** A pattern for a cause that many workloads can share. */
  sharedCause?: RegExp;
  /** After a planned stop of its object, it is no trouble. */
  followsStop?: true;

  /** It is a lead for what follows it: in its workload, or in the Pods of its node. */
  change?: 'workload' | 'node';
  /** For so long only. @default - half an hour */
  leadsFor?: number;
  /** What follows it on its node is one incident with it. */
  disrupts?: true;
  /** It is a lead for a Pod with no node too, if the scheduler says this. */
  blocks?: RegExp;
  /** What it tells of a stop of its object. */
  stop?: 'planned' | 'forced' | 'over';
  /** Its object is gone, or the one that this pattern's group names. */
  removes?: true | string;
}

/** It is written once for each transition. */
const FOREVER = Number.POSITIVE_INFINITY;

/** The kubelet backs off for five minutes, and its spam filter can drop a write. */
const KUBELET = 11 * MINUTE;

/** A controller's queue backs off for 1,000 seconds. It is also the silence of a warning that has no row. */
export const CONTROLLER = 18 * MINUTE;

const POD = ['Pod'];
const NODE = ['Node'];
const RUNNING = ['Pulling', 'Pulled', 'Started'];

const ofPods = (reasons: string[], more: KnownEvent): KnownEvent => ({
  kinds: POD,
  reasons,
  silence: KUBELET,
  ...more,
});
const ofNodes = (reasons: string[], more: KnownEvent): KnownEvent => ({
  kinds: NODE,
  reasons,
  change: 'node',
  ...more,
});
const changes = (kinds: string[], ...reasons: string[]): KnownEvent => ({ kinds, reasons, change: 'workload' });

const pressure = (reason: string, end: string): KnownEvent =>
  ofNodes([reason], { harm: HARM.cannotRun, endedBy: [end], silence: FOREVER, disrupts: true });

export const KNOWN_EVENTS: readonly KnownEvent[] = [
  ofPods(['FailedScheduling'], { harm: HARM.cannotRun, endedBy: ['Scheduled', ...RUNNING], silence: SERIES_SILENCE }),
  ofPods(['Failed'], {
    message: 'Image|pull',
    harm: HARM.cannotRun,
    endedBy: ['Pulled'],
    retriedBy: ['Pulling', 'BackOff'],
  }),
  ofPods(['BackOff'], {
    message: 'pulling image',
    harm: HARM.retrying,
    endedBy: ['Pulled'],
    retriedBy: ['Pulling', 'Failed'],
  }),
  // Each retry writes Started, so nothing ends a crash loop.
  ofPods(['BackOff'], { harm: HARM.cannotRun, retriedBy: ['Pulled'] }),
  ofPods(['Failed', 'InspectFailed', 'ErrImageNeverPull'], {
    harm: HARM.cannotRun,
    endedBy: ['Started'],
    retriedBy: ['Pulled'],
  }),
  ofPods(['FailedMount', 'FailedCreatePodSandBox', 'NetworkNotReady'], { harm: HARM.cannotRun, endedBy: RUNNING }),
  ofPods(['FailedAttachVolume'], { harm: HARM.cannotRun, endedBy: ['SuccessfulAttachVolume', ...RUNNING] }),
  ofPods(['FailedToRetrieveImagePullSecret'], { harm: HARM.probe, endedBy: ['Pulled'] }),
  ofPods(['Unhealthy', 'ProbeWarning'], { harm: HARM.probe, followsStop: true }),
  ofPods(['NodeNotReady'], { harm: HARM.retrying, followsStop: true }),
  ofPods(['Killing'], { message: '^Stopping container', stop: 'planned', removes: true }),
  ofPods(['Started'], { stop: 'over' }),
  ofPods(['Evicted'], { warningsOnly: true, harm: HARM.retrying, change: 'workload', stop: 'forced' }),
  ofPods(['TaintManagerEviction'], { message: '^Cancelling' }),
  ofPods(['Preempted', 'TaintManagerEviction'], { change: 'workload', stop: 'forced', removes: true }),
  ofPods(['PodEviction', 'SpotInterrupted'], { change: 'workload', stop: 'forced' }),
  changes(POD, 'Evicted', 'Disrupted', 'ScaleDown', 'EvictedByVPA', 'InPlaceResizedByVPA'),

  ofNodes(['NodeNotReady'], {
    ...{ harm: HARM.nodeLost, endedBy: ['NodeReady'], silence: FOREVER },
    ...{ disrupts: true, followsStop: true, blocks: /not-ready|unreachable/ },
  }),
  pressure('NodeHasInsufficientMemory', 'NodeHasSufficientMemory'),
  pressure('NodeHasDiskPressure', 'NodeHasNoDiskPressure'),
  pressure('NodeHasInsufficientPID', 'NodeHasSufficientPID'),
  ofNodes(['NodeNotSchedulable'], { endedBy: ['NodeSchedulable'], stop: 'planned', blocks: /unschedulable/ }),
  { kinds: NODE, reasons: ['NodeSchedulable'], stop: 'over' },
  ofNodes(['CordonAndDrain', 'ScaleDown', 'DisruptionTerminating'], { disrupts: true, stop: 'planned' }),
  ofNodes(['RemovingNode', 'DeletingNode'], { disrupts: true, removes: true }),
  ofNodes(['SpotInterrupted', 'SpotInterruption', 'InstanceStopping', 'InstanceTerminating'], { disrupts: true }),
  ofNodes(['InstanceUnhealthy', 'TerminatingOnInterruption', 'SQSTermination', 'ASGLifecycle'], { disrupts: true }),
  ofNodes(['Shutdown', 'ScheduledEvent', 'EvictionThresholdMet'], { disrupts: true }),
  ofNodes(['SpotRebalanceRecommendation', 'RebalanceRecommendation'], {}),
  // It is one container's trouble, and which is not said.
  ofNodes(['OOMKilling'], { message: 'cgroup', leadsFor: MINUTE, harm: HARM.probe }),
  ofNodes(['FailedDraining'], { followsStop: true }),
  ofNodes(['Rebooted'], { silence: 0 }),
  // A healthy kubelet says these of its own set-up.
  {
    kinds: NODE,
    reasons: ['InvalidDiskCapacity', 'CgroupV1', 'PossibleMemoryBackedVolumesOnDisk', 'CheckLimitsForResolvConf'],
    ...{ harm: HARM.none, silence: 0 },
  },
  { kinds: NODE, warningsOnly: true, change: 'node' },
  { kinds: ['NodeClaim'], warningsOnly: true, change: 'node', disrupts: true },

  {
    reasons: ['FailedCreate'],
    harm: HARM.cannotRun,
    endedBy: ['SuccessfulCreate'],
    sharedCause: /(?:exceeded|failed) quota: [^\s,:]+|webhook "[^"]+"/,
  },
  { kinds: ['Job'], reasons: ['BackoffLimitExceeded', 'DeadlineExceeded'], harm: HARM.cannotRun },
  {
    kinds: ['PersistentVolumeClaim'],
    reasons: ['ProvisioningFailed', 'FailedBinding'],
    ...{ harm: HARM.retrying, endedBy: ['ProvisioningSucceeded'], silence: KUBELET },
  },
  {
    kinds: ['HorizontalPodAutoscaler'],
    reasons: ['FailedGetResourceMetric', 'FailedComputeMetricsReplicas'],
    harm: HARM.probe,
  },
  { reasons: ['ReconciliationFailed', 'BuildFailed', 'HealthCheckFailed'], endedBy: ['ReconciliationSucceeded'] },

  // A StatefulSet and a DaemonSet tell of a rollout only by the Pods that they replace.
  { ...changes(['StatefulSet', 'DaemonSet'], 'SuccessfulDelete'), removes: '[Pp]od:? ([^ ]+)' },
  { kinds: ['ReplicaSet', 'ReplicationController', 'Job'], reasons: ['SuccessfulDelete'], removes: '[Pp]od:? ([^ ]+)' },
  { ...changes(['Deployment', 'Rollout'], 'ScalingReplicaSet'), removes: '[Rr]eplica ?[Ss]et ([^ ]+) (?:.* )?to 0' },
  changes(['StatefulSet', 'DaemonSet'], 'SuccessfulCreate'),
  changes(['Deployment'], 'DeploymentRollback'),
  changes(['Rollout'], 'RolloutUpdated', 'RolloutAborted'),
  changes(['DeploymentConfig'], 'DeploymentCreated', 'ReplicationControllerScaled'),
  changes(['HorizontalPodAutoscaler'], 'SuccessfulRescale'),
  changes(['ScaledObject'], 'KEDAScaleTargetActivated', 'KEDAScaleTargetDeactivated'),
  changes(['Application'], 'OperationStarted'),
  { ...changes(['Kustomization'], 'Progressing'), message: ' (?:configured|created|deleted)' },
  { ...changes(['HelmRelease'], 'UpgradeFailed'), endedBy: ['UpgradeSucceeded', 'RollbackSucceeded'] },
  changes(['HelmRelease'], 'InstallSucceeded', 'UpgradeSucceeded', 'RollbackSucceeded'),
  // Database operators, whose kinds are many.
  { reasons: ['FailingOver', 'FailoverTarget', 'Failover', 'SwitchingOver', 'Switchover'], change: 'workload' },
];
