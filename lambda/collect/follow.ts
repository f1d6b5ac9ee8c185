// Reading by a watch. Nothing tells a watch that it has caught up, so its silence is checked against a list.

import { isNewer, revisionsBetween } from '../archive/event.js';
import { SECOND } from '../time.js';
import type { Reader } from './context.js';
import { isPastTtl } from './coverage.js';
import { Draft, type Found } from './draft.js';
import { listedNew, listNew, listOrFail, resyncIfRewound } from './list.js';
import { provenSoFar, type Replay, replayed, watch } from './replay.js';

/** etcd's cost to replay a watch grows with the square of the backlog. Past this, a list is kinder. */
const MAX_REPLAY_REVISIONS = 50_000n;

/** The longest wait for a change that is known to be on its way. A busy etcd takes several seconds to the first. */
const MAX_WAIT = 30 * SECOND;

/** The wait where a list shows nothing new. An Event may have been made and deleted, but every idle run pays this. */
const IDLE_WAIT = 3 * SECOND;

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
  return isYoung(reader, unconfirmed?.headAt ?? coveredUntil);
}

/** Whether what was written since then will outlast the next run too, which comes within half the TTL. */
function isYoung({ clock, eventTtl }: Reader, time: string): boolean {
  return clock() - Date.parse(time) <= eventTtl / 3;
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
  const { newest } = pages.draft;
  const wasSilent = replay.revision === from;
  // What has expired is in no list, but may still be in the watch.
  const isExpected = newest === undefined ? wasSilent && isTooLate : isNewer(newest, replay.revision);

  if (isExpected || wasSilent) {
    const until = newest ?? String(BigInt(from) + 1n);
    const ms = Math.min(isExpected ? MAX_WAIT : IDLE_WAIT, reader.eventTtl / 4);
    const end = await watch(reader, replay, { until, ms });
    if (end === 'head') return replayed(reader, replay, 'proven');
    const mayWaitAgain = isExpected && isYoung(reader, provenSoFar(reader, replay));
    if (end === 'limit' && (replay.revision !== from || mayWaitAgain)) return replayed(reader, replay, 'behind');
    const neverCame = end === 'expired' || (isExpected && isNewer(until, replay.revision));
    if (neverCame) return listedNew(reader, pages, 'history-expired');
  }
  if (replay.revision !== from) return replayed(reader, replay, pages.next || isTooLate ? 'behind' : 'listed');

  const idle = listedNew(reader, pages);
  if (idle.position.pass) idle.position.pass.gap ??= 'if-new';
  return idle;
}
