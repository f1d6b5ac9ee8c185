// The one reader of a cluster's log: its batches in order, from a place or from a listing, and what is missing.

import { pMapIterable, pMapSkip } from 'p-map';
import { KIB } from '../sizes.js';
import { type Checkpoint, nextPlace } from './checkpoint.js';
import type { Header } from './header.js';
import { type BatchPlace, batchKey } from './keys.js';
import { listBatches, listDays } from './listing.js';
import { deletedMeanwhile, fetchObject, headerOf, type LogObject, openObject } from './objects.js';
import type { Archive, StoredObject } from './ports.js';
import { type RecordLine, readLines } from './record-lines.js';

export interface Log {
  archive: Archive;
  cluster: string;
  /** Where it ended when the reader looked. */
  end: Checkpoint;
}

export interface BatchStep {
  kind: 'batch';
  place: BatchPlace;
  header: Header;
  object: LogObject;
  /** It gives none before the whole batch is checked. */
  records: AsyncIterable<RecordLine[]>;
  next: BatchPlace;
}

/** So many batches, from `place` up to the one before `next`, are not in the archive. */
export interface Missing {
  kind: 'missing';
  place: BatchPlace;
  batches: number;
  next: BatchPlace;
}

export type Step = BatchStep | Missing;

/** A backlog is many small objects, whose time goes on waiting for S3. Only this much of each is fetched early. */
const READ_AHEAD = 8;
const AHEAD_BYTES = 128 * KIB;

/** Each batch's header names the next key, so nothing is listed unless a batch is missing. */
export async function* readLog({ archive, cluster, end }: Log, from: BatchPlace): AsyncGenerator<Step> {
  const ahead = new Map<number, Promise<LogObject | undefined>>();
  for (let place = from; place.batch < end.nextBatch; ) {
    for (let batch = place.batch; batch < Math.min(end.nextBatch, place.batch + READ_AHEAD); batch++) {
      if (ahead.has(batch)) continue;
      const fetching = fetchObject(archive, batchKey(cluster, { day: place.day, batch }), AHEAD_BYTES);
      // A failure counts only when its batch's turn comes.
      fetching.catch(() => {});
      ahead.set(batch, fetching);
    }
    const object = await ahead.get(place.batch);
    ahead.delete(place.batch);
    const step = object && stepOf(place, object);
    const next = step?.next ?? (await firstBatchFrom(archive, cluster, place)) ?? nextPlace(end);
    if (next.batch === place.batch && next.day === place.day) throw deletedMeanwhile(archive, batchKey(cluster, place));
    if (!step || next.day !== place.day) ahead.clear();
    yield* step ? [step] : missingBetween(place, next);
    place = next;
  }
}

/** For a log whose end is not known: its batches until one is not there yet. Each is one request, and is held whole. */
export async function* pollLog(archive: Archive, cluster: string, from: BatchPlace): AsyncGenerator<BatchStep> {
  for (let place = from; ; ) {
    const object = await fetchObject(archive, batchKey(cluster, place));
    if (!object) return;
    const step = stepOf(place, object);
    yield step;
    place = step.next;
  }
}

/** Objects that were listed, imports too, with so many fetched `ahead`. */
export function readListed(
  archive: Archive,
  objects: StoredObject[],
  { ahead, skipDeleted = false }: { ahead: number; skipDeleted?: boolean },
): AsyncIterable<LogObject> {
  const open = async (listed: StoredObject): Promise<LogObject | typeof pMapSkip> => {
    const object = await openObject(archive, listed);
    if (!object && !skipDeleted) throw deletedMeanwhile(archive, listed.key);
    return object ?? pMapSkip;
  };
  return pMapIterable(objects, open, { concurrency: ahead });
}

/** A list of one or none. A batch should be at `expected`, and the first that is there is `found`. */
export function missingBetween(expected: BatchPlace, found: BatchPlace): Missing[] {
  const batches = found.batch - expected.batch;
  return batches > 0 ? [{ kind: 'missing', place: expected, batches, next: found }] : [];
}

/** Where the log goes on, if nothing is at `place`. It is deleted, or is the first batch, whose day no header tells. */
export async function firstBatchFrom(
  archive: Archive,
  cluster: string,
  place: BatchPlace,
): Promise<BatchPlace | undefined> {
  for (const day of await listDays(archive, cluster)) {
    if (day < place.day && place.batch > 1) continue;
    const found = (await listBatches(archive, cluster, day)).find(({ batch }) => batch >= place.batch);
    if (found) return found;
  }
  return undefined;
}

function stepOf(place: BatchPlace, object: LogObject): BatchStep {
  const header = headerOf(object);
  return { kind: 'batch', place, header, object, records: readLines(object), next: nextPlace(header.checkpoint) };
}
