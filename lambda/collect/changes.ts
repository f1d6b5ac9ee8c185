// Reading what has changed since the checkpoint: a watch replays every version, and a list shows that none is missing.

import { messageOf } from '../errors.js';
import { isNewer } from '../model/event.js';
import { cut } from '../text.js';
import type { Reader } from './context.js';
import type { Found } from './draft.js';
import { keepIdleList, keepList, listNewer, resync } from './list.js';
import { type Pages, unsureOfRestore } from './pages.js';
import { isShort, patienceOf } from './patience.js';
import { type End, hasMoved, keepReplay, provenSoFar, type Replay, startReplay, watch } from './replay.js';

/** How the watch beside a list ended. */
type Watched = End | { error: unknown };

const STALLED = 'the watch did not send the changes in time. Check for a proxy that buffers replies, or an overload.';

const WHY_NOT_REPLAYED: Partial<Record<End, string>> = {
  expired: 'etcd had compacted its history, which lasts 5 to 10 minutes. Keep runs closer together than that.',
  'too-long': 'over 50,000 revisions had passed since the previous run. Shorten the interval.',
  unanswered: STALLED,
};

export async function readNew(reader: Reader, from: string): Promise<Found> {
  const replay = await startReplay(reader, from);
  if (isNewer(replay.lastHead, replay.head)) return resyncIfRewound(reader, replay);
  if (reader.mode === 'list') return listBesideWatch(reader, replay);

  const end = await watch(reader, replay);
  if (end === 'head') return keepReplay(reader, replay, 'proven');
  if (end === 'limit') return keepReplay(reader, replay, 'behind');
  if (end === 'quiet' && mayTrustQuiet(reader, replay)) return keepReplay(reader, replay, 'assumed');
  return listBesideWatch(reader, replay);
}

async function resyncIfRewound(reader: Reader, { lastHead }: Replay): Promise<Found> {
  if ((await listNewer(reader, lastHead, lastHead)) !== 'rewound') throw unsureOfRestore(lastHead);
  return resync(reader, 'revision-rewound');
}

/** Only where the watch has come past the last run's head, and the next run has ample time to find a stall. */
function mayTrustQuiet(reader: Reader, replay: Replay): boolean {
  const { unconfirmed, coveredUntil = reader.at } = reader.checkpoint;
  if (!hasMoved(replay) || isNewer(replay.lastHead, replay.revision)) return false;
  return isYoung(reader, unconfirmed?.headAt ?? coveredUntil);
}

/** Whether what was written since then will outlast the next run too, which comes within half the TTL. */
function isYoung({ clock, eventTtl }: Reader, time: string): boolean {
  return clock() - Date.parse(time) <= eventTtl / 3;
}

async function listBesideWatch(reader: Reader, replay: Replay): Promise<Found> {
  const listing = listNewer(reader, replay.from, replay.lastHead);
  const listed = listing.catch(() => 'failed' as const);
  const patience = async (): Promise<number> => {
    const pages = await listed;
    return typeof pages === 'string' ? 0 : patienceOf(reader, replay, pages).ms;
  };
  const watchOn = (): Promise<End> => watch(reader, replay, patience);
  // A second watch goes on from where a broken one stopped.
  const end: Watched = await watchOn()
    .catch(watchOn)
    .catch((error: unknown) => ({ error }));

  const isOutOfTime = (await listed) === 'failed' && reader.timeLeft() <= 0;
  if (isOutOfTime && hasMoved(replay)) return keepReplay(reader, replay, end === 'head' ? 'proven' : 'behind');
  const pages = await listing;
  if (pages === 'rewound' || (await isRewoundMeanwhile(reader, replay, pages)))
    return resync(reader, 'revision-rewound');
  replay.draft.older = pages.draft.older;
  return choose(reader, replay, pages, end);
}

/** A server that caches Events may list an older snapshot too, but its head never goes back. */
async function isRewoundMeanwhile({ source }: Reader, { head }: Replay, { revision }: Pages): Promise<boolean> {
  return isNewer(head, revision) && isNewer(head, await source.head());
}

/** A replay that is not short holds every version that the list has, so the batch is one draft or the other. */
function choose(reader: Reader, replay: Replay, pages: Pages, end: Watched): Found {
  if (end === 'head') return keepReplay(reader, replay, 'proven');
  if (end === 'limit' && hasMoved(replay)) return keepReplay(reader, replay, 'behind');
  const short = isShort(reader, replay, pages);
  if (reader.mode === 'follow') {
    // The list would cost a gap, and the next run may still get the replay.
    if (typeof end === 'object') throw end.error;
    if (end === 'limit' && short && isYoung(reader, provenSoFar(reader, replay))) {
      return keepReplay(reader, replay, 'behind');
    }
  }
  const failure = typeof end === 'object' ? cut(messageOf(end.error), 300) : WHY_NOT_REPLAYED[end];
  const isGone = end === 'too-long' || (end === 'expired' && !hasMoved(replay));
  if (short || isGone) return keepList(reader, pages, failure ?? STALLED);
  if (pages.next) return hasMoved(replay) ? keepReplay(reader, replay, 'behind') : keepIdleList(reader, pages);

  const found = keepReplay(reader, replay, end === 'quiet' ? patienceOf(reader, replay, pages).shows : 'listed');
  return hasMoved(replay) ? found : { ...found, whyNotReplayed: failure };
}
