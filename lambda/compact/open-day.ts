// Keeps the open day's batches in parts, so that a reader fetches only those since the last run.

import { countsKeyOf, findParts, OPEN_DAY, type Part } from '../days/parts.js';
import { eventVersionOf, Versions } from '../days/versions.js';
import { compactedDayPrefix, dayPrefix, placeOfBatchKey } from '../log/keys.js';
import { listObjects } from '../log/listing.js';
import { readListed } from '../log/reader.js';
import { subjectOf } from '../model/fold.js';
import type { Run } from './context.js';
import { isLarge, makePart, type PartedDay, READ_AHEAD } from './part.js';
import type { ClusterDay } from './result.js';

/** Each run makes the last part again until it has this many, so that a day has six, and not one for each run. */
const BATCHES_PER_PART = 240;

/** `hidden` was listed before the log, so none of what it removes is newer than what it writes. */
export async function compactOpenDay(run: Run, { cluster, day }: ClusterDay): Promise<void> {
  const hidden = (await run.archive.list(compactedDayPrefix(cluster, day), '_part')).objects;
  const listed = await listObjects(run.archive, dayPrefix(cluster, day));
  const objects = listed.filter(({ key }) => placeOfBatchKey(key));
  const parted = { cluster, day, objects, basis: OPEN_DAY };
  const parts = findParts(hidden, objects, OPEN_DAY);

  for (let last = parts.at(-1); (last?.end ?? 0) < objects.length && run.timeLeft() > 0; last = parts.at(-1)) {
    const remade = last && last.end - last.start < BATCHES_PER_PART && !isLarge(run, last.size) ? last : undefined;
    const part = await addPart(run, parted, remade?.start ?? last?.end ?? 0);
    if (remade && part.end <= remade.end) break;
    parts.splice(remade ? -1 : parts.length, 1, part);
  }
  const kept = parts.flatMap((part) => [part.key, countsKeyOf(part)]);
  for (const { key } of hidden) if (!kept.includes(key)) await run.days.remove(key);
}

async function addPart(run: Run, day: PartedDay, start: number): Promise<Part> {
  const versions = new Versions();
  const { bytes, ...part } = await makePart(run, day, {
    start,
    read: readListed(run.archive, day.objects.slice(start, start + BATCHES_PER_PART), { ahead: READ_AHEAD }),
    derive(record, previous_run_ms) {
      versions.add(eventVersionOf(record));
      return { ...subjectOf(record), previous_run_ms };
    },
  });
  await run.days.replace(countsKeyOf(part), [versions.latest().encode(Date.parse(day.day)).bytes], undefined);
  await run.days.replace(part.key, [bytes], undefined);
  return part;
}
