import { LogbookError } from '../errors.js';
import type { Archive, CheckpointStore } from '../log/ports.js';
import type { Log } from '../log/reader.js';
import { type Clock, MINUTE } from '../time.js';
import type { Destination, Outcome } from './destination.js';
import type { DeliveryResult } from './result.js';
import type { Routes, Target } from './routes/compile.js';
import type { Lease } from './state/lease.js';
import type { MemoryStore } from './state/memory-store.js';
import type { ForwardStore } from './state/progress.js';

export interface ForwardRequest {
  runId: string;
  routes: Routes;
  /** Names the routes file from run to run, so that a destination that has left it can be noticed. */
  source?: string;
  clusters: string[];
  /** Where a new cursor starts, in milliseconds. Absent: at the end. */
  since?: number;
  /** How long the run may go on beginning new work, in milliseconds. Absent: for ever. */
  timeLeft?(): number;
  /** Whether the run with this id is known to be dead, so that its lease need not be waited out. */
  hasEnded?(runId: string): boolean;
}

export interface ForwardPorts {
  archive: Archive;
  checkpoints: CheckpointStore;
  state: ForwardStore;
  memory: MemoryStore;
  /** It fetches the destination's values, and sends nothing. */
  open(target: Target): Promise<Destination>;
}

/** One destination's turn at one cluster's log. */
export interface Delivery {
  target: Target;
  log: Log;
  memory: MemoryStore;
  lease: Lease;
  clock: Clock;
  result: DeliveryResult;
  hasTime(): boolean;
  /** Its secrets are fetched only when there is something to send. */
  destination(): Promise<Destination>;
}

/** The message must wait for its destination. */
export class SendFailure extends LogbookError {
  override name = 'SendFailure';
  readonly mayHaveArrived: boolean;
  readonly retryAfterMs: number | undefined;

  constructor({ why, mayHaveArrived = false, retryAfterMs }: Omit<Extract<Outcome, { kind: 'failed' }>, 'kind'>) {
    super(why);
    this.mayHaveArrived = mayHaveArrived;
    this.retryAfterMs = retryAfterMs === undefined ? undefined : Math.min(retryAfterMs, 10 * MINUTE);
  }
}

export function countLost({ lease, result }: Delivery, batches: number): void {
  lease.progress.lostBatches += batches;
  result.lostBatches += batches;
}
