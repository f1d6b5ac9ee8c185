import { LogbookError, messageOf } from '../errors.js';
import type { Gap } from '../log/gap.js';
import type { Trigger } from '../log/header.js';
import type { EnrichmentCounts } from './enrich/enricher.js';
import type { Mode } from './settings.js';

/** What a run did: its log line, and the output of `collect --json`. */
export interface RunResult {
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
  /** Whether this run made the cluster's first read, or a part of it. */
  initialSync: boolean;
  /** False where the run left a backlog for the next one. */
  caughtUp: boolean;
  /** False where it had only a list. Absent for a first read, and for a run that failed or that a rival overtook. */
  replayed?: boolean;
  whyNotReplayed?: string;
  /** How far the run's clock was ahead of the API server's. Absent where the server did not tell its time. */
  clockSkewSeconds?: number;
  /** With enrichment on: how the records that this run read came out. */
  enrichment?: EnrichmentCounts;
  resourceVersion: string | null;
  coveredUntil: string | null;
}

export type RunInfo = Pick<RunResult, 'cluster' | 'runId' | 'trigger' | 'mode'>;

export function emptyResult({ cluster, runId, trigger, mode }: RunInfo): RunResult {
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
    caughtUp: false,
    resourceVersion: null,
    coveredUntil: null,
  };
}

/** A failed run, with what it had stored by then. */
export class RunFailure extends LogbookError {
  override name = 'RunFailure';
  readonly summary: RunResult;

  constructor(result: RunResult, cause: unknown) {
    // No `cause`: Lambda would log it whole, and an SDK's error can hold the signed request.
    super(`${result.cluster}: ${messageOf(cause)}`);
    this.summary = result;
    if (cause instanceof Error && !(cause instanceof LogbookError)) this.stack = cause.stack;
  }

  /** The run's log line. */
  toJSON(): RunResult & { error: string } {
    return { ...this.summary, error: this.message };
  }
}

/** A run that failed before its first step, say for want of credentials, is still a run. */
export function asRunFailure(error: unknown, info: RunInfo): RunFailure {
  return error instanceof RunFailure ? error : new RunFailure(emptyResult(info), error);
}
