// Whether retention accounts for the batches that a log lacks, and what to say of them where it does not.

import { DAY, dayOf } from '../time.js';
import { type BatchPlace, batchKey } from './keys.js';
import { listBatches, listDays } from './listing.js';
import type { Archive } from './ports.js';
import type { Missing } from './reader.js';

/** Of a longer run of missing batches, the rest are named as a range. */
const MAX_NAMED = 100;

/**
 * The last of the days that retention may be in the middle of deleting, or '' for none. S3 expires a day's objects in
 * any order, two days after it at the soonest. The batch that ends a day was put on a later one, and goes with that.
 */
export async function lastExpiringDay(archive: Archive, cluster: string, now: number): Promise<string> {
  const oldest: BatchPlace[][] = [];
  for (const day of await listDays(archive, cluster)) {
    const batches = await listBatches(archive, cluster, day);
    if (batches.length > 0) oldest.push(batches);
    if (oldest.length === 3) break;
  }
  const [first = []] = oldest;
  const isRemnant = first.length === 1 && first[0]?.batch !== 1;
  // The newest day is still open, whatever its age.
  const closed = oldest.slice(0, -1).flatMap((batches) => batches[0]?.day ?? []);
  const candidates = closed.slice(0, isRemnant ? 2 : 1);
  return candidates.findLast((day) => day <= dayOf(now - 2 * DAY)) ?? '';
}

export function describeMissing(
  archive: Archive,
  cluster: string,
  { place, batches, next }: Missing,
): { key: string; message: string }[] {
  return Array.from({ length: Math.min(batches, MAX_NAMED) }, (_, index) => {
    // Only a missing header could say where the day turned.
    const day = index === 0 || place.day === next.day ? place.day : '*';
    const key = batchKey(cluster, { day, batch: place.batch + index });
    const isRange = index === MAX_NAMED - 1 && batches > MAX_NAMED;
    const rest = isRange ? `, and so is each batch up to ${next.batch - 1}` : '';
    return {
      key,
      message: `${archive.url}/${key} is missing${rest}. Restore from a copy, or count the records as lost.`,
    };
  });
}
