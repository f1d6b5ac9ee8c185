// Reading by a watch. Nothing tells a watch that it has caught up, so its silence is checked against a list.

import { isNewer, revisionOf, revisionsBetween } from '../archive/event.js';
import type { Patience } from '../archive/ports.js';
import { SECOND } from '../time.js';
import type { Reader } from './context.js';
import { isPastTtl, provenUntil } from './coverage.js';
import { Draft, type Found } from './draft.js';
import { listedNew, listNew, listOrFail, resyncIfRewound } from './list.js';

/** etcd's cost to replay a watch grows with the square of the backlog. Past this, a list is kinder. */
const MAX_REPLAY_REVISIONS = 50_000n;

/** The longest wait for a change that is known to be on its way. A busy etcd takes several seconds to the first. */
const MAX_WAIT = 30 * SECOND;

/** A watch is ordered, so the draft holds every version after `from` and up to `revision`. */
interface Replay {
  readonly from: string;
  readonly head: string;
  readonly draft: Draft;
  revision: string;
}

/** `head`: it has all that was written before the run. `limit`: the run's deadline or its size limit. */
type End = 'head' | 'limit' | 'quiet' | 'expired';

export async function follow(reader: Reader, from: string): Promise<Found> {
  const head = await reader.source.head();
  const lastHead = reader.checkpoint.unconfirmed?.head ?? from;
  if (isNewer(lastHead, head)) return resyncIfRewound(reader, lastHead);
  const replay = { from, head, draft: new Draft(reader, 'watch'), revision: from };
  if (head === from) return replayed(reader, replay, 'proven');

  // A quiet watch leaves the checkpoint at the last Event. What came between that and its head is no backlog.
  if (revisionsBetween(lastHead, head) > MAX_REPLAY_REVISIONS) return listNew(reader, from, 'history-expired');

  const end = await watch(reader, replay);
  if (end === 'expired') return listNew(reader, from, 'history-expired');
  if (end === 'head') return replayed(reader, replay, 'proven');
  if (end === 'limit') return replayed(reader, replay, 'behind');
  return mayTrustQuiet(reader, replay) ? replayed(reader, replay, 'assumed') : checkAgainstList(reader, replay);
}

/** Only where the watch has come past the last run's head, and the next run has ample time to find a stall. */
function mayTrustQuiet(reader: Reader, { from, revision }: Replay): boolean {
  const { unconfirmed, coveredUntil = reader.at } = reader.checkpoint;
  if (revision === from || isNewer(unconfirmed?.head ?? from, revision)) return false;
  return reader.clock() - Date.parse(unconfirmed?.headAt ?? coveredUntil) <= reader.eventTtl / 3;
}

/** A quiet watch is idle or slow. The head moves with every resource, so only a list can tell which. */
async function checkAgainstList(reader: Reader, replay: Replay): Promise<Found> {
  const { from, head } = replay;
  const request = { snapshot: { match: 'Exact', revision: head }, newerThan: from } as const;
  const pages = await listOrFail(reader, 'list', request).catch((error: unknown) => {
    if (reader.timeLeft() > 0 || replay.revision === from) throw error;
  });
  if (!pages) return replayed(reader, replay, 'behind');
  const isTooLate = isPastTtl(reader, provenSoFar(reader, replay));
  // What has expired is in no list, but may still be in the watch.
  const until = pages.draft.newest ?? (isTooLate ? String(BigInt(from) + 1n) : from);

  if (isNewer(until, replay.revision)) {
    const ms = Math.min(MAX_WAIT, reader.eventTtl / 4);
    const end = await watch(reader, replay, { until, ms });
    if (end === 'head') return replayed(reader, replay, 'proven');
    if (end === 'limit' && replay.revision !== from) return replayed(reader, replay, 'behind');
    if (isNewer(until, replay.revision)) return listedNew(reader, pages, 'history-expired');
  }
  if (replay.revision !== from) return replayed(reader, replay, pages.next || isTooLate ? 'behind' : 'listed');

  const idle = listedNew(reader, pages);
  if (idle.position.pass) idle.position.pass.gap ??= 'if-new';
  return idle;
}

async function watch(reader: Reader, replay: Replay, patience?: Patience): Promise<End> {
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

function provenSoFar({ checkpoint, at }: Reader, { revision }: Replay): string {
  const { unconfirmed } = checkpoint;
  if (unconfirmed && !isNewer(unconfirmed.head, revision)) return unconfirmed.headAt;
  return provenUntil(checkpoint) ?? at;
}

/**
 * Only a revision that was received counts as read. The run has caught up if it has `proven` so by reaching the head,
 * has `listed` nothing newer, or has `assumed` so from the quiet.
 */
function replayed(reader: Reader, replay: Replay, state: 'proven' | 'listed' | 'assumed' | 'behind'): Found {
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
