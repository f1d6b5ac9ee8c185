// Sending one message, and what each outcome does to a destination's progress.

import type { Destination, Message, Outcome } from '../archive/destination.js';
import type { Clock } from '../archive/ports.js';
import type { ForwardStore } from '../archive/progress.js';
import { LogbookError } from '../errors.js';
import { HOUR, MINUTE } from '../time.js';
import type { Lease } from './lease.js';
import type { Target } from './routes/compile.js';
import type { DeliverySummary } from './summary.js';
import type { Log } from './tail.js';

/** One destination's turn at one cluster's log. */
export interface Delivery {
  target: Target;
  log: Log;
  store: ForwardStore;
  lease: Lease;
  clock: Clock;
  summary: DeliverySummary;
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

/** After so many doubtful refusals in a row, the fault is more likely the destination's than each message's. */
const MAX_DOUBTFUL = 3;

/** Returns once the message is done with: taken, or skipped and counted. `halves` may replace one that is too large. */
export async function deliver(
  delivery: Delivery,
  message: Message,
  halves: (message: Message) => Message[] = () => [],
): Promise<void> {
  const { lease, summary } = delivery;
  const destination = await delivery.destination();
  await lease.keep();
  const outcome = await destination.send(message);
  if (outcome.kind === 'failed') throw new SendFailure(outcome);

  if (outcome.kind === 'sent') {
    summary.messages += 1;
    summary[message.kind] += message.kind === 'alerts' ? message.alerts.length : message.records.length;
    if (lease.progress.lastSkip) lease.progress.lastSkip.inARow = 0;
    return;
  }
  const parts = outcome.as === 'too-large' ? halves(message) : [];
  for (const part of parts) await deliver(delivery, part, halves);
  if (parts.length === 0) skip(delivery, outcome);
}

function skip({ lease: { progress }, summary, clock }: Delivery, outcome: Extract<Outcome, { kind: 'refused' }>): void {
  const { inARow = 0, at = 0 } = progress.lastSkip ?? {};
  const isDoubtful = outcome.as === 'doubtful';
  // One is still skipped each hour, so that messages that really are bad cannot hold the rest for ever.
  if (isDoubtful && inARow >= MAX_DOUBTFUL && clock() - at < HOUR) {
    throw new SendFailure({
      why: `it has refused the last ${inARow} messages too, so the rest are held back: ${outcome.why}`,
    });
  }
  progress.skipped += 1;
  progress.lastSkip = { why: outcome.why, at: clock(), inARow: isDoubtful ? inARow + 1 : inARow };
  summary.skipped += 1;
  summary.skipReason = outcome.why;
}

export function countLost({ lease, summary }: Delivery, batches: number): void {
  lease.progress.lostBatches += batches;
  summary.lostBatches += batches;
}
