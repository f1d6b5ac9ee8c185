import type { Checkpoint } from '../archive/checkpoint.js';
import { isNewer, revisionOf, revisionsBetween } from '../archive/event.js';
import { FORMAT } from '../archive/format.js';
import type { Gap, GapReason } from '../archive/gap.js';
import type { ListRequest } from '../archive/ports.js';
import type { Origin } from '../archive/record.js';
import { TransientError } from '../errors.js';
import { formatTime, MINUTE } from '../time.js';
import type { Run } from './context.js';
import { Draft, type Tally } from './draft.js';

/** etcd's cost to replay a watch grows with the square of the backlog. Past this, a list is kinder. */
const MAX_REPLAY_REVISIONS = 50_000n;

/** A stalled watch leaves the revision behind `coveredUntil`, by as much as etcd keeps history. */
const GAP_MARGIN = 10 * MINUTE;

const LIST_ATTEMPTS = 3;

export interface Identity {
  clusterUid: string | undefined;
  replaced: boolean;
  /** When the read began. Everything written before then is in it. */
  at: string;
}

export interface Reading extends Tally {
  position: Pick<Checkpoint, 'clusterUid' | 'resourceVersion' | 'coveredUntil'>;
  gap?: Gap;
}

/** What one way of reading found, and the revision up to which that is all. */
interface Found {
  draft: Draft;
  revision: string;
  reason?: GapReason;
}

interface Reader extends Run {
  draft(origin: Origin): Draft;
}

/** Step 4. */
export async function read(run: Run, checkpoint: Checkpoint, identity: Identity): Promise<Reading> {
  const { cluster } = run;
  const { nextBatch: batch, resourceVersion: from, coveredUntil } = checkpoint;
  const draft = (origin: Origin): Draft => new Draft(run, { cluster, origin, collectedAt: identity.at, batch });
  const reader: Reader = { ...run, draft };

  let found: Found;
  if (from === undefined || coveredUntil === undefined) found = await firstRead(reader);
  else if (identity.replaced) found = await resync(reader, 'cluster-replaced');
  else if (run.mode === 'follow') found = await follow(reader, from, coveredUntil);
  else found = await listNew(reader, from, coveredUntil);

  const reading: Reading = {
    ...(await found.draft.finish()),
    position: { clusterUid: identity.clusterUid, resourceVersion: found.revision, coveredUntil: identity.at },
  };
  if (found.reason === undefined || coveredUntil === undefined) return reading;
  const span = { gap_start: formatTime(Date.parse(coveredUntil) - GAP_MARGIN), gap_end: formatTime(run.clock()) };
  return { ...reading, gap: { format: FORMAT, cluster, batch, reason: found.reason, ...span } };
}

async function firstRead(reader: Reader): Promise<Found> {
  if (reader.startFrom === 'now') return { draft: reader.draft('initial'), revision: await reader.source.head() };
  return listOrFail(reader, 'initial', {});
}

async function resync(reader: Reader, reason: GapReason): Promise<Found> {
  return { ...(await listOrFail(reader, 'resync', {})), reason };
}

async function listNew(reader: Reader, from: string, coveredUntil: string, reason?: GapReason): Promise<Found> {
  const found = await list(reader, 'list', { snapshot: { match: 'NotOlderThan', revision: from }, newerThan: from });
  if (found === 'ahead') {
    if (isNewer(from, await reader.source.head())) return resync(reader, 'revision-rewound');
    throw unsureOfRestore(from);
  }
  const eventsExpired = reader.clock() - Date.parse(coveredUntil) > reader.eventTtl;
  return { ...found, reason: eventsExpired ? 'events-expired' : reason };
}

async function follow(reader: Reader, from: string, coveredUntil: string): Promise<Found> {
  const head = await reader.source.head();
  if (isNewer(from, head)) {
    const found = await listNew(reader, from, coveredUntil);
    if (found.reason === 'revision-rewound') return found;
    throw unsureOfRestore(from);
  }
  const draft = reader.draft('watch');
  if (head === from) return { draft, revision: head };

  const tooFarBehind = revisionsBetween(from, head) > MAX_REPLAY_REVISIONS;
  const replayed = tooFarBehind ? 'expired' : await replay(reader, draft, from, head);
  if (replayed === 'expired') return listNew(reader, from, coveredUntil, 'history-expired');
  if (replayed === 'silent') return confirmIdle(reader, from, head);
  return { draft, revision: replayed.revision };
}

/** Nothing tells a watch that it has caught up, so only a revision that was received counts as read. */
async function replay(
  { source }: Reader,
  draft: Draft,
  from: string,
  head: string,
): Promise<{ revision: string } | 'expired' | 'silent'> {
  let revision = from;
  for await (const change of source.watch(from)) {
    if (change.type === 'EXPIRED') return 'expired';
    if (!isNewer(revisionOf(change.event), revision)) continue;
    revision = revisionOf(change.event);
    // DELETED repeats the old content under a new revision.
    if (change.type === 'ADDED' || change.type === 'MODIFIED')
      await draft.addPage({ events: [change.event], older: 0 });
    if (!isNewer(head, revision)) break;
  }
  return revision === from ? 'silent' : { revision };
}

/** A silent watch is idle or slow. The head moves with every resource, so only a list can tell which. */
async function confirmIdle(reader: Reader, from: string, head: string): Promise<Found> {
  const found = await listOrFail(reader, 'list', { snapshot: { match: 'Exact', revision: head }, newerThan: from });
  if (found.draft.isEmpty) return found;
  throw new TransientError(
    'the watch sent nothing, though there are new Events. The next run tries again. If this lasts, look for an ' +
      'overloaded API server or a proxy that buffers replies, or use list mode.',
  );
}

async function list(reader: Reader, origin: Origin, request: ListRequest): Promise<Found | 'ahead'> {
  for (let attempt = 0; attempt < LIST_ATTEMPTS; attempt++) {
    const draft = reader.draft(origin);
    const outcome = await reader.source.list(request, (page) => draft.addPage(page));
    if (outcome.kind === 'complete') return { draft, revision: outcome.revision };
    if (outcome.kind === 'ahead') return 'ahead';
  }
  throw new TransientError(
    `the list of Events expired before its last page (410), ${LIST_ATTEMPTS} times in a row. The next run tries ` +
      'again. If this lasts, etcd is compacted faster than a list can be read: check its compaction interval.',
  );
}

async function listOrFail(reader: Reader, origin: Origin, request: ListRequest): Promise<Found> {
  const found = await list(reader, origin, request);
  if (found === 'ahead') throw unsureOfRestore(request.snapshot?.revision ?? 'its own head');
  return found;
}

function unsureOfRestore(revision: string): TransientError {
  return new TransientError(
    `the API server's answers disagree on whether it has reached revision ${revision}. The next run tries again. ` +
      'If this lasts, check that every API server behind the endpoint uses the same etcd.',
  );
}
