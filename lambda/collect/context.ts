import type { Checkpoint } from '../archive/checkpoint.js';
import type { Trigger } from '../archive/header.js';
import type { Clock, Ports } from '../archive/ports.js';
import type { Rules } from '../rules/apply.js';
import type { Mode, StartFrom } from './settings.js';
import type { RunSummary } from './summary.js';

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
  /** The largest size of a batch, compressed. 512 MiB if absent. */
  maxBatchBytes?: number;
}

export interface RunObserver {
  /** The checkpoint was loaded, and the cluster has not been asked anything yet. */
  onLoad?(checkpoint: Checkpoint): void;
  /** The read has come this far. */
  onProgress?(seen: number): void;
}

/** What the steps of one run share. Each step notes in `summary` what it has stored. */
export interface Run extends RunRequest, Ports {
  clock: Clock;
  observer: RunObserver;
  summary: RunSummary;
}
