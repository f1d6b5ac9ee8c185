import { LogbookError } from '../errors.js';
import type { Log } from '../log/reader.js';
import { type Clock, MINUTE } from '../time.js';
import type { Destination, Outcome } from './destination.js';
import type { DeliveryResult } from './result.js';
import type { Target } from './routes/compile.js';
import type { Lease } from './state/lease.js';
import type { ForwardStore } from './state/progress.js';

/** One destination's turn at one cluster's log. */
export interface Delivery {
  target: Target;
  log: Log;
  store: ForwardStore;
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
