// The ways of reading by a list, and the gap that each leaves.

import type { Pass } from '../archive/checkpoint.js';
import { isNewer } from '../archive/event.js';
import type { GapReason } from '../archive/gap.js';
import type { ListRequest } from '../archive/ports.js';
import type { Origin } from '../archive/record.js';
import type { Reader } from './context.js';
import { isPastTtl, provenUntil } from './coverage.js';
import { Draft, type Found } from './draft.js';
import { type Pages, readFromStart, readRest, unsureOfRestore } from './pages.js';

type Listed = Pages & { revision: string };

export async function firstRead(reader: Reader): Promise<Found> {
  if (reader.startFrom === 'oldest') return begun(reader, 'initial', await listOrFail(reader, 'initial', {}));
  const position = { resourceVersion: await reader.source.head(), coveredUntil: reader.at };
  return { draft: new Draft(reader, 'initial'), position, caughtUp: true };
}

export async function resync(reader: Reader, reason: GapReason): Promise<Found> {
  return begun(reader, 'resync', await listOrFail(reader, 'resync', {}), reason);
}

export async function listNew(reader: Reader, from: string, reason?: GapReason): Promise<Found> {
  const reached = reader.checkpoint.unconfirmed?.head ?? from;
  const request = { snapshot: { match: 'NotOlderThan', revision: reached }, newerThan: from } as const;
  const outcome = await readFromStart(reader, 'list', request);
  if (outcome.kind === 'read') return listedNew(reader, outcome.pages, reason);
  if (isNewer(reached, await reader.source.head())) return resync(reader, 'revision-rewound');
  throw unsureOfRestore(reached);
}

/** After an outage longer than the TTL, that is the gap, whatever else went wrong. */
export function listedNew(reader: Reader, pages: Listed, reason?: GapReason): Found {
  const eventsExpired = isPastTtl(reader, provenUntil(reader.checkpoint));
  return begun(reader, 'list', pages, eventsExpired ? 'events-expired' : reason);
}

/** Carries on with the list that an earlier run began. */
export async function resume(reader: Reader, pass: Pass): Promise<Found> {
  const outcome = await readRest(reader, pass).catch(async (error: unknown) => {
    // Not every server says why a token from before a restore fails.
    const isRewound = reader.timeLeft() > 0 && isNewer(pass.revision, await reader.source.head());
    if (!isRewound) throw error;
    return { kind: 'ahead' } as const;
  });
  // The server no longer knows where the list stood, and only a resync may store its first pages again.
  if (outcome.kind !== 'read') return resync(reader, 'revision-rewound');
  return found(reader, pass, outcome.pages, gapInRest(reader, pass, outcome.pages));
}

/** The head is below `revision`. It takes a second sign to call that a restore. */
export async function resyncIfRewound(reader: Reader, revision: string): Promise<Found> {
  const request = { snapshot: { match: 'NotOlderThan', revision }, newerThan: revision } as const;
  const outcome = await reader.source.list(request, () => Promise.reject(unsureOfRestore(revision)));
  if (outcome.kind !== 'ahead') throw unsureOfRestore(revision);
  return resync(reader, 'revision-rewound');
}

export async function listOrFail(reader: Reader, origin: Origin, request: ListRequest): Promise<Listed> {
  const outcome = await readFromStart(reader, origin, request);
  if (outcome.kind === 'ahead') throw unsureOfRestore(request.snapshot?.revision ?? 'its own head');
  return outcome.pages;
}

/** Nothing expires within a snapshot, however long it takes to read. */
function gapInRest(reader: Reader, pass: Pass, { draft, isFromLaterSnapshot }: Listed): GapReason | undefined {
  if (pass.gap === 'recorded') return undefined;
  const snapshotTime = isFromLaterSnapshot ? reader.clock() : Date.parse(pass.startedAt);
  if (isPastTtl(reader, provenUntil(reader.checkpoint), snapshotTime)) return 'events-expired';
  const mayHaveMissed = draft.newest !== undefined || isFromLaterSnapshot;
  return pass.gap === 'if-new' && mayHaveMissed ? 'history-expired' : undefined;
}

function begun(reader: Reader, origin: Pass['origin'], pages: Listed, reason?: GapReason): Found {
  return found(reader, { origin, startedAt: reader.at }, pages, reason);
}

/** Only the last page moves the revision and the time that is covered. */
function found(
  { checkpoint }: Reader,
  pass: Omit<Pass, 'revision' | 'next'>,
  { draft, revision, next }: Listed,
  reason?: GapReason,
): Found {
  if (!next) {
    return { draft, position: { resourceVersion: revision, coveredUntil: pass.startedAt }, caughtUp: true, reason };
  }
  const { resourceVersion, coveredUntil, unconfirmed } = checkpoint;
  const unfinished: Pass = { ...pass, revision, next, gap: reason ? 'recorded' : pass.gap };
  return { draft, position: { resourceVersion, coveredUntil, unconfirmed, pass: unfinished }, caughtUp: false, reason };
}
