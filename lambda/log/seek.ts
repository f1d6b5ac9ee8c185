// Where a time falls in a log. It is in the order of collection, so a dozen batches show that among thousands.

import { DamagedError } from '../errors.js';
import { recordTime } from '../model/record.js';
import { DAY, dayOf } from '../time.js';
import { MAX_LEAD, nextPlace, runTimeOf } from './checkpoint.js';
import { type BatchPlace, placeOfBatchKey } from './keys.js';
import { findBatch, listBatches, listDays } from './listing.js';
import { openObject } from './objects.js';
import type { Archive, StoredObject } from './ports.js';
import type { Log } from './reader.js';
import { readRecords } from './record-lines.js';

/** The first batch that was collected at `since` or later, or the end of the log. */
export async function placeAt({ archive, cluster, end }: Log, since: number): Promise<BatchPlace> {
  const isEarlier = async (place: BatchPlace): Promise<boolean> => {
    const batch = await findBatch(archive, cluster, place);
    return !batch || runTimeOf(batch.header.checkpoint) < since;
  };
  // A run that begins before midnight files its batch under that day.
  for (const day of (await listDays(archive, cluster)).filter((it) => it >= dayOf(Math.max(0, since - DAY)))) {
    const places = await listBatches(archive, cluster, day);
    const found = places[await bisect(places, isEarlier)];
    if (found) return found;
  }
  return nextPlace(end);
}

/** Of these days' objects, the batches that are sure to hold no Event of `since` or later. */
export async function batchesBefore(archive: Archive, days: StoredObject[][], since: number): Promise<StoredObject[]> {
  const byDay = days.map(batchesAmong);
  // The batch that ends a day is empty, and would tell nothing.
  const probes = byDay.flatMap((batches, index) => (index < byDay.length - 1 ? batches.slice(0, -1) : batches));
  const count = await bisect(probes, async (probe) => (await latestTimeUpTo(archive, probe)) < since);
  const batches = byDay.flat();
  return batches.slice(0, batches.indexOf(probes[count - 1] as StoredObject) + 1);
}

/**
 * Whether the log had read all that was written by this time when the day ended. The last header tells, but by the
 * collector's clock, which may be fast. So the day's last Events, which have the cluster's, must agree.
 */
export async function endsAfter(archive: Archive, day: StoredObject[], time: number): Promise<boolean> {
  for (const listed of batchesAmong(day).reverse()) {
    const batch = await openObject(archive, listed);
    const coveredUntil = batch?.header?.checkpoint.coveredUntil;
    if (!batch || coveredUntil === undefined || Date.parse(coveredUntil) < time) return false;
    for await (const records of readRecords(batch)) {
      if (records.some((record) => recordTime(record) >= time)) return true;
    }
    if (batch.header?.count !== 0) return false;
  }
  return false;
}

/** No record of this batch or an earlier one is later. Infinite where the batch does not tell. */
async function latestTimeUpTo(archive: Archive, listed: StoredObject): Promise<number> {
  const batch = await openObject(archive, listed);
  if (!batch?.header) return Number.POSITIVE_INFINITY;
  const { aheadUntil } = batch.header.checkpoint;
  try {
    for await (const records of readRecords(batch)) {
      if (records.length === 0) continue;
      // The Events' own times stand in for a collector's clock that is slow.
      const now = records.reduce((latest, it) => Math.max(latest, recordTime(it), Date.parse(it.collected_at)), 0);
      return Math.max(now + MAX_LEAD, aheadUntil === undefined ? 0 : Date.parse(aheadUntil));
    }
  } catch (error) {
    if (!(error instanceof DamagedError)) throw error;
  }
  return Number.POSITIVE_INFINITY;
}

/** How many of the items are earlier, where those come first. */
async function bisect<T>(items: T[], isEarlier: (item: T) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await isEarlier(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function batchesAmong(objects: StoredObject[]): StoredObject[] {
  return objects.filter(({ key }) => placeOfBatchKey(key));
}
