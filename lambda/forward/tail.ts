// Reading a cluster's log onwards from a place.

import { type Checkpoint, nextPlace } from '../log/checkpoint.js';
import { decodeHeader, type Header } from '../log/header.js';
import { type BatchPlace, batchKey } from '../log/keys.js';
import { findBatch, firstBatchFrom, listBatches, listDays } from '../log/listing.js';
import { deletedMeanwhile } from '../log/objects.js';
import type { Archive } from '../log/ports.js';
import { type RecordLine, readLines } from '../log/record-lines.js';
import { KIB } from '../sizes.js';
import { DAY, dayOf } from '../time.js';
import { runTimeOf } from './state/progress.js';

export interface Log {
  archive: Archive;
  cluster: string;
  /** Where it ended when this run looked. */
  end: Checkpoint;
}

export type Step = { next: BatchPlace } & (
  | { kind: 'batch'; batch: number; header: Header; records: AsyncIterable<RecordLine[]> }
  /** So many batches are no longer in the archive. */
  | { kind: 'lost'; batches: number }
);

/** A backlog is many small objects, whose time goes on waiting for S3. Only this much of each is fetched early. */
const READ_AHEAD = 8;
const SMALL_BYTES = 128 * KIB;

const AT_ONCE_BYTES = 16 * KIB;

export async function* tail(log: Log, from: BatchPlace): AsyncGenerator<Step> {
  const { archive, cluster, end } = log;
  const ahead = new Map<string, Promise<Buffer | undefined>>();
  for (let place = from; place.batch < end.nextBatch; ) {
    for (let batch = place.batch; batch < Math.min(end.nextBatch, place.batch + READ_AHEAD); batch++) {
      const key = batchKey(cluster, { day: place.day, batch });
      if (ahead.has(key)) continue;
      const reading = archive.read(key, SMALL_BYTES);
      // A failure counts only when its batch's turn comes.
      reading.catch(() => {});
      ahead.set(key, reading);
    }
    const key = batchKey(cluster, place);
    const start = await ahead.get(key);
    ahead.delete(key);
    const step = start ? await open(log, place, start) : await skipHole(log, place);
    if (step.next.day !== place.day || step.kind === 'lost') ahead.clear();
    if (step.kind === 'batch' || step.batches > 0) yield step;
    place = step.next;
  }
}

async function open({ archive, cluster }: Log, place: BatchPlace, start: Buffer): Promise<Step> {
  const key = batchKey(cluster, place);
  const url = `${archive.url}/${key}`;
  const bytes = start.length < SMALL_BYTES ? start : await archive.read(key);
  if (!bytes) throw deletedMeanwhile(archive, key);
  const header = decodeHeader(bytes, place.batch, url);
  // Of all but a small batch only a part is called its start, so that zlib works on another thread, a piece at a time.
  const object = { url, size: bytes.length, start: bytes.subarray(0, AT_ONCE_BYTES), chunks: [bytes] };
  const records = readLines(object, header.sha256);
  return { kind: 'batch', batch: place.batch, header, records, next: nextPlace(header.checkpoint) };
}

/** Retention has deleted the batch, or it is the first, whose day no header tells. */
async function skipHole({ archive, cluster, end }: Log, place: BatchPlace): Promise<Step> {
  const days = (await listDays(archive, cluster)).filter((day) => day >= place.day || place.batch === 1);
  const found = await firstBatchFrom(archive, cluster, days, place.batch);
  if (found?.batch === place.batch && found.day === place.day)
    throw deletedMeanwhile(archive, batchKey(cluster, place));
  const next = found ?? nextPlace(end);
  return { kind: 'lost', batches: next.batch - place.batch, next };
}

/** The first batch that was collected at `since` or later, or the end of the log. */
export async function placeAt({ archive, cluster, end }: Log, since: number): Promise<BatchPlace> {
  // A run that begins before midnight files its batch under that day.
  for (const day of (await listDays(archive, cluster)).filter((it) => it >= dayOf(Math.max(0, since - DAY)))) {
    const places = await listBatches(archive, cluster, day);
    let [low, high] = [0, places.length];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const batch = await findBatch(archive, cluster, places[middle] as BatchPlace);
      if (batch && runTimeOf(batch.header.checkpoint) >= since) high = middle;
      else low = middle + 1;
    }
    const found = places[low];
    if (found) return found;
  }
  return nextPlace(end);
}
