import type { Checkpoint } from '../log/checkpoint.js';
import type { Trigger } from '../log/header.js';
import type { Archive, CheckpointStore } from '../log/ports.js';
import type { Rules } from '../rules/apply.js';
import type { Clock } from '../time.js';
import type { Enricher, EnrichOptions } from './enrich/enricher.js';
import type { EventSource } from './event-source.js';
import type { RunResult } from './result.js';
import type { Mode, StartFrom } from './settings.js';

export interface Ports {
  source: EventSource;
  archive: Archive;
  checkpoints: CheckpointStore;
}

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
  /** The compressed size at which a run stops reading, and commits what it has. 512 MiB if absent. */
  maxBatchBytes?: number;
  /** Milliseconds until the run must stop reading, and commit what it has. A source should give up by then too. */
  timeLeft?(): number;
  /**
   * For a machine whose clock may be wrong. Past this many milliseconds from the server's time, the run writes nothing.
   * Within it, the run goes by the server's time. Absent: the clock is trusted.
   */
  maxClockSkew?: number;
  /** @internal */
  enrich?: EnrichOptions;
}

export interface RunObserver {
  /** The checkpoint was loaded, and the cluster has not been asked anything yet. */
  onLoad?(checkpoint: Checkpoint): void;
  /** The newest checkpoint that the run knows of. */
  onCheckpoint?(checkpoint: Checkpoint): void;
  /** The read has come this far. */
  onProgress?(seen: number): void;
}

/** What the steps of one run share. Each step notes in `result` what it has stored. */
export interface Run extends RunRequest, Ports {
  clock: Clock;
  timeLeft(): number;
  /** @internal */
  enricher?: Enricher;
  observer: RunObserver;
  result: RunResult;
}

/** What one read starts from. */
export interface Reader extends Run {
  checkpoint: Checkpoint;
  /** When the read began. Everything written before then is in it. */
  at: string;
}
