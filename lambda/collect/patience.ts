// Nothing tells a watch that it has caught up. The list beside it says whether a silence is worth sitting out.

import { isNewer } from '../model/event.js';
import { SECOND } from '../time.js';
import type { Reader } from './context.js';
import { isPastTtl } from './coverage.js';
import type { Pages } from './pages.js';
import { hasMoved, provenSoFar, type Replay } from './replay.js';

/** For a change that is known to be on its way. A busy etcd takes several seconds to the first. */
const MAX_WAIT = 30 * SECOND;

/** For an Event that came and went, which no list shows. etcd serves a watch from the past every 100 ms. */
export const LISTEN = SECOND / 4;

/** `follow` mode takes a lost history for a gap, so it listens for longer. */
const FOLLOW_LISTEN = 3 * SECOND;

/** For the rest of a burst of lines. */
const BURST = 20;

/** With runs this far apart, the history may not last until the run after the next. */
const RARE_RUNS = 90 * SECOND;

/** How long a silence ends the watch, where the replay now stands. */
export function patienceOf(reader: Reader, replay: Replay, pages: Pages): number {
  if (isShort(reader, replay, pages)) return Math.min(MAX_WAIT, reader.eventTtl / 4);
  const isOnlyWitness = pages.draft.newest === undefined && isPastTtl(reader, provenSoFar(reader, replay));
  if (reader.mode === 'follow' || isOnlyWitness) return Math.min(FOLLOW_LISTEN, reader.eventTtl / 4);
  if (mustListen(reader, replay)) return LISTEN;
  return hasMoved(replay) ? BURST : 0;
}

/** Whether the replay lacks something that it should have. */
export function isShort(reader: Reader, replay: Replay, { draft: { newest } }: Pages): boolean {
  // Nothing that was written after a live Event can have expired.
  if (newest !== undefined) return isNewer(newest, replay.revision);
  // What has expired is in no list. A replay that has it all ends with the last expiry.
  return isPastTtl(reader, provenSoFar(reader, replay)) && (!hasMoved(replay) || replay.endsWithVersion);
}

/** A run leaves what follows its newest Event to the next run. That one listens, unless its replay has passed it. */
function mustListen({ checkpoint, at }: Reader, { lastHead, revision }: Replay): boolean {
  const { unconfirmed, coveredUntil = at } = checkpoint;
  if (Date.parse(at) - Date.parse(coveredUntil) > RARE_RUNS) return true;
  return isNewer(lastHead, revision) && unconfirmed?.silentUntil !== lastHead;
}
