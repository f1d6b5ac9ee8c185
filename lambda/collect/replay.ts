// Reading a watch into a draft, and where that leaves the checkpoint.

import { isNewer, revisionOf, revisionsBetween } from '../model/event.js';
import type { Reader } from './context.js';
import { heardUntil, provenUntil } from './coverage.js';
import { Draft, type Found } from './draft.js';
import type { Patience } from './event-source.js';

/** etcd's cost to replay a watch grows with the square of the backlog. Past this, a list alone is kinder. */
const MAX_REVISIONS = 50_000n;

/** A watch is ordered, so the draft holds every version after `from` and up to `revision`. */
export interface Replay {
  from: string;
  revision: string;
  /** The newest revision when the read began, and when the previous one did. */
  readonly head: string;
  readonly lastHead: string;
  readonly draft: Draft;
  /** Whether the last change left an Event alive. */
  endsWithVersion: boolean;
}

/** `head`: it has all that was written before the run. `limit`: the run's deadline or its size limit. */
export type End = 'head' | 'limit' | 'quiet' | 'expired' | 'unanswered' | 'too-long';

export async function startReplay(reader: Reader, from: string): Promise<Replay> {
  const head = await reader.source.head();
  const lastHead = reader.checkpoint.unconfirmed?.head ?? from;
  // In `list` mode the list tells the progress.
  const draft = new Draft(reader.mode === 'list' ? { ...reader, observer: {} } : reader, 'watch');
  const replay = { from, revision: from, head, lastHead, draft, endsWithVersion: false };
  if (revisionsBetween(from, head) > MAX_REVISIONS) skipSilence(reader, replay);
  return replay;
}

export const hasMoved = ({ from, revision }: Replay): boolean => revision !== from;

/** Carries the replay on, as far as a watch goes. */
export async function watch(reader: Reader, replay: Replay, patience?: Patience): Promise<End> {
  if (!isNewer(replay.head, replay.revision)) return 'head';
  // A quiet watch leaves the checkpoint at the last Event. What came between that and its head is no backlog.
  if (revisionsBetween(replay.lastHead, replay.head) > MAX_REVISIONS) return 'too-long';
  const end = await watchOnce(reader, replay, patience);
  if (end !== 'expired') return end;
  const hasSkipped = skipSilence(reader, replay);
  return hasSkipped ? watch(reader, replay, patience) : end;
}

async function watchOnce(reader: Reader, replay: Replay, patience?: Patience): Promise<End> {
  try {
    for await (const change of reader.source.watch(replay.revision, patience)) {
      if (change.type === 'EXPIRED') return 'expired';
      if (change.type === 'UNANSWERED') return 'unanswered';
      const { type, event } = change;
      if (!isNewer(revisionOf(event), replay.revision)) continue;
      // DELETED repeats the old content under a new revision.
      replay.endsWithVersion = type === 'ADDED' || type === 'MODIFIED';
      if (replay.endsWithVersion) await replay.draft.addPage({ events: [event], older: 0 });
      replay.revision = revisionOf(event);
      if (!isNewer(replay.head, replay.revision)) return 'head';
      if (replay.draft.mustEnd) return 'limit';
    }
    return 'quiet';
  } catch (error) {
    const hasSomethingToCommit = hasMoved(replay) || patience !== undefined;
    if (reader.timeLeft() > 0 || !hasSomethingToCommit) throw error;
    return 'limit';
  }
}

/** On an idle cluster the checkpoint stays at the last Event, until etcd forgets that time or it is too far back. */
function skipSilence({ checkpoint }: Reader, replay: Replay): boolean {
  const silentUntil = checkpoint.unconfirmed?.silentUntil;
  if (silentUntil === undefined || !isNewer(silentUntil, replay.revision) || hasMoved(replay)) return false;
  replay.from = silentUntil;
  replay.revision = silentUntil;
  return true;
}

/** When the previous run read its head, if the replay has come past that. */
function timePassed({ checkpoint: { unconfirmed } }: Reader, { revision }: Replay): string | undefined {
  return unconfirmed && !isNewer(unconfirmed.head, revision) ? unconfirmed.headAt : undefined;
}

export function provenSoFar(reader: Reader, replay: Replay): string {
  return timePassed(reader, replay) ?? provenUntil(reader.checkpoint) ?? reader.at;
}

export function heardSoFar(reader: Reader, replay: Replay): string {
  return timePassed(reader, replay) ?? heardUntil(reader.checkpoint) ?? reader.at;
}

/** How a run knows that it has caught up. */
export type Evidence =
  /** The watch reached the head. */
  | 'proven'
  /** A list has nothing newer. */
  | 'listed'
  /** Nor had the watch, in a short wait. */
  | 'glanced'
  /** Nor had the watch, in a wait that is long enough to trust. */
  | 'silent'
  /** The watch fell quiet, and there was no list. */
  | 'assumed'
  | 'behind';

/** Only a revision that was received counts as read. */
export function keepReplay(reader: Reader, replay: Replay, evidence: Evidence): Found {
  const { at, checkpoint } = reader;
  const { draft, head, revision: resourceVersion } = replay;
  if (evidence === 'proven') {
    return { draft, position: { resourceVersion, coveredUntil: at }, caughtUp: true, replayedUntil: at };
  }
  const isListed = evidence !== 'assumed' && evidence !== 'behind';
  const replayedUntil = isListed ? at : provenSoFar(reader, replay);
  const heard =
    evidence === 'silent'
      ? { silentUntil: head, heardUntil: at }
      : { silentUntil: checkpoint.unconfirmed?.silentUntil, heardUntil: heardSoFar(reader, replay) };
  const hasWaited = evidence === 'silent' || evidence === 'glanced';
  const unconfirmed = { provenUntil: replayedUntil, head, headAt: at, ...heard, hasWaited };
  const caughtUp = evidence !== 'behind';
  const coveredUntil = caughtUp ? at : checkpoint.coveredUntil;
  return { draft, position: { resourceVersion, coveredUntil, unconfirmed }, caughtUp, replayedUntil };
}
