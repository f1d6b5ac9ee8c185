import type { Checkpoint } from '../archive/checkpoint.js';
import type { Gap } from '../archive/gap.js';
import type { Trigger } from '../archive/header.js';
import type { Clock, Ports } from '../archive/ports.js';
import type { Rules } from '../rules/apply.js';
import type { Mode, StartFrom } from './settings.js';

export interface RunRequest {
  cluster: string;
  /** Unique to this run. It tells a batch of ours from a rival's. */
  runId: string;
  trigger: Trigger;
  mode: Mode;
  startFrom: StartFrom;
  /** How long the cluster keeps an Event, in milliseconds. */
  eventTtl: number;
  /** Whether another cluster under this name is archived after a gap, or refused. */
  acceptReplacedCluster: boolean;
  /** Absent: every version is kept, with the default redaction. */
  rules?: Rules;
  /** The most that a batch may weigh, zipped. 512 MiB if absent. */
  maxBatchBytes?: number;
}

export interface RunObserver {
  /** The checkpoint was loaded, and the cluster has not been asked anything yet. */
  onLoad?(checkpoint: Checkpoint): void;
  /** The read has come this far. */
  onProgress?(seen: number): void;
}

export interface RunSummary {
  cluster: string;
  runId: string;
  trigger: Trigger;
  mode: Mode;
  /** The sum of `archived`, `alreadyArchived` and `filtered`. */
  seen: number;
  archived: number;
  alreadyArchived: number;
  filtered: number;
  /** The keys that this run put. */
  batches: string[];
  /** The gap records that this run put. */
  gaps: Gap[];
  /** Whether this run made the cluster's first read. */
  initialSync: boolean;
  resourceVersion: string | null;
  coveredUntil: string | null;
}

/** What the steps of one run share. Each step notes in `summary` what it has stored. */
export interface Run extends RunRequest, Ports {
  clock: Clock;
  observer: RunObserver;
  summary: RunSummary;
}

export type RunLabels = Pick<RunRequest, 'cluster' | 'runId' | 'trigger' | 'mode'>;

export function emptySummary({ cluster, runId, trigger, mode }: RunLabels): RunSummary {
  return {
    cluster,
    runId,
    trigger,
    mode,
    seen: 0,
    archived: 0,
    alreadyArchived: 0,
    filtered: 0,
    batches: [],
    gaps: [],
    initialSync: false,
    resourceVersion: null,
    coveredUntil: null,
  };
}
