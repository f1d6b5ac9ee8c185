// Nothing tells a watch that it has caught up. The list beside it says whether a silence is worth sitting out.

import { isNewer, revisionsBetween } from '../model/event.js';
import { MINUTE, SECOND } from '../time.js';
import type { Reader } from './context.js';
import { isPastTtl } from './coverage.js';
import type { Pages } from './pages.js';
import { type Evidence, hasMoved, heardSoFar, provenSoFar, type Replay } from './replay.js';

/** For a change that is known to be on its way. A busy etcd takes several seconds to the first. */
const MAX_WAIT = 30 * SECOND;

/** For an Event that came and went, which no list shows. Only a silence this long is taken to mean that there is none. */
const LISTEN = 3 * SECOND;

/** Mostly enough to get such an Event at once: etcd serves a watch from the past every 100 ms. */
const GLANCE = SECOND / 4;

/** For the rest of a burst of lines. */
const BURST = 20;

/** etcd keeps five minutes of history at least. */
const SAFE_HISTORY = 4.5 * MINUTE;

/** As when a namespace is torn down. So many take etcd longer than a glance. */
const MANY_REVISIONS = 1000n;

/** How long a silence ends the watch, where the replay now stands, and what such a silence shows. */
export function patienceOf(reader: Reader, replay: Replay, pages: Pages): { ms: number; shows: Evidence } {
  const withinTtl = (ms: number): number => Math.min(ms, reader.eventTtl / 4);
  if (isShort(reader, replay, pages)) return { ms: withinTtl(MAX_WAIT), shows: 'behind' };
  if (mustListen(reader, replay, pages)) return { ms: withinTtl(LISTEN), shows: 'silent' };
  // A run leaves what follows its newest Event to the next run, so only every second one of an idle cluster waits.
  const isOwed = isNewer(replay.lastHead, replay.revision) && !reader.checkpoint.unconfirmed?.hasWaited;
  if (isOwed) return { ms: GLANCE, shows: 'glanced' };
  return { ms: hasMoved(replay) ? BURST : 0, shows: 'listed' };
}

/** Whether the replay lacks something that it should have. */
export function isShort(reader: Reader, replay: Replay, { draft: { newest } }: Pages): boolean {
  // Nothing that was written after a live Event can have expired.
  if (newest !== undefined) return isNewer(newest, replay.revision);
  // What has expired is in no list. A replay that has it all ends with the last expiry.
  return isPastTtl(reader, provenSoFar(reader, replay)) && (!hasMoved(replay) || replay.endsWithVersion);
}

/** Whether what no watch has sent yet could be gone before the next run, or be slow to come. */
function mustListen(reader: Reader, replay: Replay, pages: Pages): boolean {
  const { mode, at, checkpoint } = reader;
  const isOnlyWitness = pages.draft.newest === undefined && isPastTtl(reader, provenSoFar(reader, replay));
  if (mode === 'follow' || isOnlyWitness) return true;
  const interval = Date.parse(at) - Date.parse(checkpoint.coveredUntil ?? at);
  const unheardFor = Date.parse(at) - Date.parse(heardSoFar(reader, replay));
  if (unheardFor + interval > SAFE_HISTORY) return true;
  const heard = [replay.revision, checkpoint.unconfirmed?.silentUntil ?? replay.revision];
  return heard.every((revision) => revisionsBetween(revision, replay.head) > MANY_REVISIONS);
}
