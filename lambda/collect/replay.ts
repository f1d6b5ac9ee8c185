import { isNewer, revisionOf } from '../archive/event.js';
import type { Patience } from '../archive/ports.js';
import type { Reader } from './context.js';
import { provenUntil } from './coverage.js';
import type { Draft, Found } from './draft.js';

/** A watch is ordered, so the draft holds every version after `from` and up to `revision`. */
export interface Replay {
  readonly from: string;
  readonly head: string;
  readonly draft: Draft;
  revision: string;
}

/** `head`: it has all that was written before the run. `limit`: the run's deadline or its size limit. */
export type End = 'head' | 'limit' | 'quiet' | 'expired';

/** Carries the replay on, as far as one watch goes. */
export async function watch(reader: Reader, replay: Replay, patience?: Patience): Promise<End> {
  try {
    for await (const change of reader.source.watch(replay.revision, patience)) {
      if (change.type === 'EXPIRED') return 'expired';
      const { type, event } = change;
      if (!isNewer(revisionOf(event), replay.revision)) continue;
      // DELETED repeats the old content under a new revision.
      if (type === 'ADDED' || type === 'MODIFIED') await replay.draft.addPage({ events: [event], older: 0 });
      replay.revision = revisionOf(event);
      if (!isNewer(replay.head, replay.revision)) return 'head';
      if (replay.draft.mustEnd) return 'limit';
    }
    return 'quiet';
  } catch (error) {
    const hasSomethingToCommit = replay.revision !== replay.from || patience !== undefined;
    if (reader.timeLeft() > 0 || !hasSomethingToCommit) throw error;
    return 'limit';
  }
}

export function provenSoFar({ checkpoint, at }: Reader, { revision }: Replay): string {
  const { unconfirmed } = checkpoint;
  if (unconfirmed && !isNewer(unconfirmed.head, revision)) return unconfirmed.headAt;
  return provenUntil(checkpoint) ?? at;
}

/**
 * Only a revision that was received counts as read. The run has caught up if it has `proven` so by reaching the head,
 * has `listed` nothing newer, or has `assumed` so from the quiet.
 */
export function replayed(reader: Reader, replay: Replay, state: 'proven' | 'listed' | 'assumed' | 'behind'): Found {
  const { at, checkpoint } = reader;
  const { draft, head, revision: resourceVersion } = replay;
  if (state === 'proven')
    return { draft, position: { resourceVersion, coveredUntil: at }, caughtUp: true, replayedUntil: at };

  const replayedUntil = provenSoFar(reader, replay);
  const unconfirmed = { provenUntil: state === 'listed' ? at : replayedUntil, head, headAt: at };
  const caughtUp = state !== 'behind';
  const coveredUntil = caughtUp ? at : checkpoint.coveredUntil;
  return { draft, position: { resourceVersion, coveredUntil, unconfirmed }, caughtUp, replayedUntil };
}
