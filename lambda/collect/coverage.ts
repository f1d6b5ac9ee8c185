// When a run may say that a time is covered.

import type { Checkpoint } from '../log/checkpoint.js';
import type { Gap, GapReason } from '../log/gap.js';
import { FORMAT } from '../stored.js';
import { formatTime, MINUTE } from '../time.js';
import type { Reader, Run } from './context.js';
import type { Found } from './draft.js';

/** A gap starts this much early, for clocks that differ and for a stalled watch that passed for idle. */
const GAP_MARGIN = 10 * MINUTE;

/** The time before which no Event can still be waiting to be read. Undefined until a first read has begun. */
export function provenUntil({ unconfirmed, coveredUntil, pass }: Checkpoint): string | undefined {
  return unconfirmed?.provenUntil ?? coveredUntil ?? pass?.startedAt;
}

/** Likewise for what was overwritten or deleted, which only a watch shows. */
export function heardUntil(checkpoint: Checkpoint): string | undefined {
  return checkpoint.unconfirmed?.heardUntil ?? provenUntil(checkpoint);
}

/** Whether an Event that was written after `proven` can have expired by `time`. */
export function isPastTtl({ clock, eventTtl }: Run, proven: string | undefined, time: number = clock()): boolean {
  return proven !== undefined && time - Date.parse(proven) > eventTtl;
}

export function gapOf({ cluster, checkpoint, at, clock }: Reader, reason: GapReason): Gap {
  const start = Date.parse(heardUntil(checkpoint) ?? at) - GAP_MARGIN;
  const span = { gap_start: formatTime(start), gap_end: formatTime(clock()) };
  return { format: FORMAT, cluster, batch: checkpoint.nextBatch, reason, ...span };
}

/** The promise, checked before every write: a time that Events may have expired in has a replay or a gap. */
export function assertNoSilentLoss(
  eventTtl: number,
  from: Checkpoint,
  to: Checkpoint,
  { gap, replayedUntil }: Pick<Found, 'replayedUntil'> & { gap?: Gap },
): void {
  const proven = replayedUntil ?? provenUntil(from);
  if (proven === undefined || to.coveredUntil === undefined || gap || from.pass?.gap === 'recorded') return;
  if (Date.parse(to.coveredUntil) - Date.parse(proven) <= eventTtl) return;
  throw new Error(
    `refusing to call ${proven} to ${to.coveredUntil} covered: that is longer than the Event TTL, with neither ` +
      'proof nor a gap. Nothing was written. This is a bug in kube-logbook: please report it.',
  );
}
