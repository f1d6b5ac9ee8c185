// The ways of reading by a list, and the gap that each leaves.

import type { Pass } from '../log/checkpoint.js';
import type { GapReason } from '../log/gap.js';
import { isNewer } from '../model/event.js';
import type { Origin } from '../model/record.js';
import type { Reader } from './context.js';
import { isPastTtl, provenUntil } from './coverage.js';
import { Draft, type Found } from './draft.js';
import { type Pages, readFromStart, readRest, unsureOfRestore } from './pages.js';

const LONG_LIST = 'one list took several runs. Give the run more time or memory.';

export async function firstRead(reader: Reader): Promise<Found> {
  if (reader.startFrom === 'oldest') return begun(reader, 'initial', await listAll(reader, 'initial'));
  const position = { resourceVersion: await reader.source.head(), coveredUntil: reader.at };
  return { draft: new Draft(reader, 'initial'), position, caughtUp: true };
}

export async function resync(reader: Reader, reason: GapReason): Promise<Found> {
  const pages = await listAll(reader, 'resync');
  return { ...begun(reader, 'resync', pages, reason), whyNotReplayed: 'the cluster was restored or replaced.' };
}

/** The live Events that are newer than `from`, in a snapshot no older than `reached`. */
export async function listNewer(reader: Reader, from: string, reached: string): Promise<Pages | 'rewound'> {
  const request = { snapshot: { match: 'NotOlderThan', revision: reached }, newerThan: from } as const;
  const pages = await readFromStart(reader, 'list', request);
  if (pages !== 'ahead') return pages;
  // It takes two signs to call it a restore.
  if (isNewer(reached, await reader.source.head())) return 'rewound';
  throw unsureOfRestore(reached);
}

/** The list stands in for the replay. Past the TTL that is a gap, and in `follow` mode it always is. */
export function keepList(reader: Reader, pages: Pages, whyNotReplayed: string): Found {
  const historyExpired = reader.mode === 'follow' ? 'history-expired' : undefined;
  const reason = isPastTtl(reader, provenUntil(reader.checkpoint)) ? 'events-expired' : historyExpired;
  return { ...begun(reader, 'list', pages, reason), whyNotReplayed };
}

/** An unfinished list with nothing new so far. The next run carries on with it. */
export function keepIdleList(reader: Reader, pages: Pages): Found {
  const gap = reader.mode === 'follow' ? 'if-new' : undefined;
  return { ...found(reader, { origin: 'list', startedAt: reader.at, gap }, pages), whyNotReplayed: LONG_LIST };
}

/** Carries on with the list that an earlier run began. */
export async function resume(reader: Reader, pass: Pass): Promise<Found> {
  const pages = await readRest(reader, pass).catch(async (error: unknown) => {
    // Not every server says why a token from before a restore fails.
    const isRewound = reader.timeLeft() > 0 && isNewer(pass.revision, await reader.source.head());
    if (!isRewound) throw error;
    return 'ahead' as const;
  });
  // The server no longer knows where the list stood, and only a resync may store its first pages again.
  if (typeof pages === 'string') return resync(reader, 'revision-rewound');
  const rest = found(reader, pass, pages, gapInRest(reader, pass, pages));
  return pass.origin === 'initial' ? rest : { ...rest, whyNotReplayed: LONG_LIST };
}

async function listAll(reader: Reader, origin: Origin): Promise<Pages> {
  const pages = await readFromStart(reader, origin, {});
  if (pages === 'ahead') throw unsureOfRestore('its own head');
  return pages;
}

/** Nothing expires within a snapshot, however long it takes to read. */
function gapInRest(reader: Reader, pass: Pass, { draft, isFromLaterSnapshot }: Pages): GapReason | undefined {
  if (pass.gap === 'recorded') return undefined;
  const snapshotTime = isFromLaterSnapshot ? reader.clock() : Date.parse(pass.startedAt);
  if (isPastTtl(reader, provenUntil(reader.checkpoint), snapshotTime)) return 'events-expired';
  const mayHaveMissed = draft.newest !== undefined || isFromLaterSnapshot;
  return pass.gap === 'if-new' && mayHaveMissed ? 'history-expired' : undefined;
}

function begun(reader: Reader, origin: Pass['origin'], pages: Pages, reason?: GapReason): Found {
  return found(reader, { origin, startedAt: reader.at }, pages, reason);
}

/** Only the last page moves the revision and the time that is covered. */
function found(
  { checkpoint }: Reader,
  pass: Omit<Pass, 'revision' | 'next'>,
  { draft, revision, next }: Pages,
  reason?: GapReason,
): Found {
  if (!next) {
    return { draft, position: { resourceVersion: revision, coveredUntil: pass.startedAt }, caughtUp: true, reason };
  }
  const { resourceVersion, coveredUntil, unconfirmed } = checkpoint;
  const unfinished: Pass = { ...pass, revision, next, gap: reason ? 'recorded' : pass.gap };
  return { draft, position: { resourceVersion, coveredUntil, unconfirmed, pass: unfinished }, caughtUp: false, reason };
}
