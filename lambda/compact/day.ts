// A day that is too large for memory, or for one run, is made in parts. They wait in the archive under hidden names.

import { createHash } from 'node:crypto';
import { NOTHING_STORED, readDayFiles, readyEntry, updateIndex } from '../days/files.js';
import { type DayEntry, type DayFile, fingerprintOf, sourcesOf } from '../days/index-file.js';
import { PartJoiner, PartWriter } from '../days/parquet.js';
import { DamagedError, NewerFormatError, TransientError } from '../errors.js';
import { compactedDayPrefix, dayFileKey, dayPrefix } from '../log/keys.js';
import { listObjects } from '../log/listing.js';
import { deletedMeanwhile } from '../log/objects.js';
import type { StoredObject } from '../log/ports.js';
import { readListed } from '../log/reader.js';
import { readProvenRecords } from '../log/record-lines.js';
import { MIB } from '../sizes.js';
import { formatTime } from '../time.js';
import type { Run } from './context.js';
import type { ClusterDay } from './result.js';

const DEFAULT_PART_BYTES = 8 * MIB;
const READ_AHEAD = 16;

/** A part's name says which of the day's objects it holds, by their positions and fingerprint, and its own hash. */
const PART_NAME = /\/_part-(\d+)-(\d+)-([0-9a-f]{32})-([0-9a-f]{32})$/;

/** `bytes` is there for a part that was never stored. */
interface Part {
  key: string;
  /** The position of the first object that it does not hold. */
  end: number;
  bytes?: Buffer;
}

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
      await saveEntry(run, cluster, { ...entry, problem: error.message }, stored.file?.tag);
    }
    throw error;
  }
  const file = parts && (await writeFile(run, place, parts, stored.file?.tag));
  if (!parts || !file) return readyEntry(await readDayFiles(archive, days, cluster), day) !== undefined;

  await saveEntry(run, cluster, { ...entry, file }, file.tag);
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
async function saveEntry(run: Run, cluster: string, entry: DayEntry, fileTag: string | undefined): Promise<void> {
  await updateIndex(run, cluster, ({ index, stored }) => {
    if (stored.get(entry.day)?.file?.tag === fileTag) index.set(entry.day, entry);
  });
}

/** The parts that hold these objects, in order: `stored` ones where they fit, else new ones. Undefined if time ran out. */
async function makeParts(
  run: Run,
  place: ClusterDay,
  objects: StoredObject[],
  stored: StoredObject[],
): Promise<Part[] | undefined> {
  const parts: Part[] = [];
  for (let start = 0; start < objects.length; ) {
    const found = findPart(stored, objects, start);
    if (!found && run.timeLeft() <= 0) return undefined;
    const part = found ?? (await makePart(run, place, objects, start));
    parts.push(part);
    start = part.end;
  }
  return parts;
}

/** A part that is damaged is removed, so that the next run makes it again. */
async function* readParts({ archive, days }: Run, parts: Part[]): AsyncGenerator<Buffer> {
  for (const { key, bytes: held } of parts) {
    const bytes = held ?? (await archive.read(key));
    if (!bytes) throw deletedMeanwhile(archive, key);
    if (!key.endsWith(shortHash(bytes))) {
      await days.remove(key);
      throw new TransientError(`${archive.url}/${key} was damaged, and is removed. The next run makes it again.`);
    }
    yield bytes;
  }
}

function findPart(stored: StoredObject[], objects: StoredObject[], start: number): Part | undefined {
  for (const { key } of stored) {
    const [, from, to, sources = ''] = PART_NAME.exec(key) ?? [];
    const end = Number(to);
    const isNext = Number(from) === start && end > start;
    if (isNext && fingerprintOf(objects.slice(start, end)).startsWith(sources)) return { key, end };
  }
  return undefined;
}

/** It takes at least one object, so that every run gets somewhere. */
async function makePart(run: Run, place: ClusterDay, objects: StoredObject[], start: number): Promise<Part> {
  const writer = new PartWriter({ cluster: place.cluster, dt: place.day });
  let end = start;
  for await (const object of readListed(run.archive, objects.slice(start), { ahead: READ_AHEAD })) {
    for await (const records of readProvenRecords(object)) {
      for (const record of records) writer.add(record);
    }
    end += 1;
    run.onProgress?.(place, end, objects.length);
    if (writer.size >= (run.partBytes ?? DEFAULT_PART_BYTES) || run.timeLeft() <= 0) break;
  }

  const bytes = writer.finish();
  const sources = fingerprintOf(objects.slice(start, end)).slice(0, 32);
  const key = `${compactedDayPrefix(place.cluster, place.day)}_part-${start}-${end}-${sources}-${shortHash(bytes)}`;
  if (start === 0 && end === objects.length) return { key, bytes, end };
  await run.days.replace(key, [bytes], undefined);
  return { key, end };
}

function shortHash(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 32);
}
