import { createHash } from 'node:crypto';
import { NOTHING_STORED, readDayFiles, readyEntry, updateIndex } from '../days/files.js';
import { type DayEntry, type DayFile, sourcesOf } from '../days/index-file.js';
import { DamagedError, NewerFormatError } from '../errors.js';
import { dayFileKey, dayPrefix } from '../log/keys.js';
import { listObjects } from '../log/listing.js';
import { formatTime } from '../time.js';
import type { Run } from './context.js';
import { PartJoiner } from './part-writer.js';
import { makeParts, type Part, readParts } from './parts.js';
import type { ClusterDay } from './result.js';

/**
 * Makes a day's file, and says whether the day has stopped waiting. A day is one file, which one put replaces, so no
 * kill and no rival can show it twice or in part. The put expects the file that was there before the log was listed,
 * so an older listing never overwrites a newer one.
 */
export async function compactDay(run: Run, place: ClusterDay): Promise<boolean> {
  const { archive, days, result } = run;
  const { cluster, day } = place;
  const files = await readDayFiles(archive, days, cluster);
  if (readyEntry(files, day)) return true;
  const stored = files.stored.get(day) ?? NOTHING_STORED;
  const objects = await listObjects(archive, dayPrefix(cluster, day));
  if (objects.length === 0) return true;
  const entry = { day, ...sourcesOf(objects), checkedAt: formatTime(run.clock()) };

  let parts: Part[] | undefined;
  try {
    parts = await makeParts(run, place, objects, stored.parts);
  } catch (error) {
    if (error instanceof DamagedError || error instanceof NewerFormatError) {
      await saveEntry(run, place, { ...entry, problem: error.message }, stored.file?.tag);
    }
    throw error;
  }
  const file = parts && (await writeFile(run, place, parts, stored.file?.tag));
  if (!parts || !file) return readyEntry(await readDayFiles(archive, days, cluster), day) !== undefined;

  await saveEntry(run, place, { ...entry, file }, file.tag);
  result.compacted.push({ ...place, records: file.records, bytes: file.size });
  const obsolete = [...stored.marks, ...stored.parts, ...parts.filter(({ bytes }) => !bytes)];
  for (const key of new Set(obsolete.map((it) => it.key))) await days.remove(key);
  return true;
}

/** Undefined where a rival's file came first. */
async function writeFile(run: Run, place: ClusterDay, parts: Part[], expected?: string): Promise<DayFile | undefined> {
  const joiner = new PartJoiner();
  const hash = createHash('sha256');
  let size = 0;
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of joiner.join(readParts(run, parts))) {
      hash.update(chunk);
      size += chunk.length;
      yield chunk;
    }
  }
  const tag = await run.days.replace(dayFileKey(place.cluster, place.day), chunks(), expected);
  if (tag === undefined) return undefined;
  return { tag, size, sha256: hash.digest('hex'), records: joiner.records, times: joiner.times };
}

/** Unless a rival has put another file since, whose entry is the newer one. */
async function saveEntry(
  run: Run,
  { cluster, day }: ClusterDay,
  entry: DayEntry,
  fileTag: string | undefined,
): Promise<void> {
  await updateIndex(run, cluster, ({ index, stored }) => {
    if (stored.get(day)?.file?.tag === fileTag) index.set(day, entry);
  });
}
