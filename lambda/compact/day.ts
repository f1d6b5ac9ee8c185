// Makes a closed day's file. One that is too large for memory, or for one run, is made in parts, which wait in the archive.

import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { NOTHING_STORED, readDayFiles, readyEntry, type StoredDay, updateIndex } from '../days/files.js';
import { type DayEntry, type DayFile, FILE_VERSION, sourcesOf } from '../days/index-file.js';
import { PartJoiner, PartWriter } from '../days/parquet.js';
import { findParts, type Part } from '../days/parts.js';
import { Rollup } from '../days/rollup.js';
import { DamagedError, NewerFormatError, TransientError } from '../errors.js';
import { besideDayFileKey, dayFileKey, dayPrefix } from '../log/keys.js';
import { listObjects } from '../log/listing.js';
import { deletedMeanwhile, type LogObject } from '../log/objects.js';
import type { StoredObject } from '../log/ports.js';
import { readListed } from '../log/reader.js';
import { riseOf, subjectOf } from '../model/fold.js';
import { MIB } from '../sizes.js';
import { sha256 } from '../stored.js';
import { formatTime } from '../time.js';
import type { Run } from './context.js';
import { type CountedDay, countDay } from './count.js';
import { makePart, type PartedDay, READ_AHEAD } from './part.js';
import type { ClusterDay } from './result.js';

/** A day is read twice. Up to this size, it is fetched only once. */
const MAX_HELD_BYTES = 32 * MIB;

/** `bytes` is there for a part that was never stored. */
type DayPart = Part & { bytes?: Buffer };

interface Beside {
  key: string;
  object: Pick<DayFile, 'tag' | 'size' | 'sha256'>;
}

type Counted = Omit<CountedDay, 'counts'> & { counts: Beside & { olderBytes: number } };

type ReadFrom = (start: number) => AsyncIterable<LogObject> | Iterable<LogObject>;

/**
 * Says whether the day has stopped waiting. A day is one file, which one put replaces, so no kill and no rival can show
 * it twice or in part. The put expects the file that was there before the log was listed, so an older listing never
 * overwrites a newer one.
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

  const make = async (): Promise<{ counted: Counted; parts?: DayPart[] }> => {
    const readFrom = await readerOf(run, objects);
    const counted = await countAndStore(run, place, stored, readFrom);
    const basis = JSON.stringify([FILE_VERSION, entry.sources, counted.lookedBack]);
    const parts = await makeParts(run, { ...place, objects, basis }, stored, counted, readFrom);
    counted.previous.free();
    return { counted, parts };
  };
  const { counted, parts } = await make().catch(async (error: unknown) => {
    if (error instanceof DamagedError || error instanceof NewerFormatError) {
      await saveEntry(run, cluster, { ...entry, problem: error.message }, stored.file?.tag);
    }
    throw error;
  });
  const written = parts && (await writeFile(run, place, parts, stored.file?.tag));
  if (!parts || !written) return readyEntry(await readDayFiles(archive, days, cluster), day) !== undefined;

  const joiner = new PartJoiner();
  const rollup = await putBeside(run, place, stored, 'rollup', await buffer(joiner.join(written.rollups)));
  const { counts } = counted;
  const fold = {
    version: FILE_VERSION,
    lookedBack: counted.lookedBack,
    rollup: { ...rollup.object, records: joiner.records, times: joiner.times },
    counts: { ...counts.object, olderBytes: counts.olderBytes },
  };
  const { file } = written;
  await saveEntry(run, cluster, { ...entry, file, fold }, file.tag);
  result.compacted.push({ ...place, records: file.records, bytes: file.size });
  const obsolete = new Set(
    [...stored.marks, ...stored.hidden, ...parts.filter(({ bytes }) => !bytes)].map((it) => it.key),
  );
  for (const key of obsolete) if (key !== rollup.key && key !== counts.key) await days.remove(key);
  return true;
}

/** A large day's counts are tens of megabytes, so they are not held while its parts are made. */
async function countAndStore(run: Run, place: ClusterDay, stored: StoredDay, readFrom: ReadFrom): Promise<Counted> {
  const { counts, ...counted } = await countDay(run.archive, place, readFrom(0));
  const put = await putBeside(run, place, stored, 'counts', counts.bytes);
  return { ...counted, counts: { ...put, olderBytes: counts.olderBytes } };
}

/** The parts that hold the day's objects, in order: stored ones where they fit, else new ones. None if time ran out. */
async function makeParts(
  run: Run,
  day: PartedDay,
  { hidden }: StoredDay,
  counted: Counted,
  readFrom: ReadFrom,
): Promise<DayPart[] | undefined> {
  const { objects } = day;
  const parts: DayPart[] = findParts(hidden, objects, day.basis);
  for (let start = parts.at(-1)?.end ?? 0; start < objects.length; ) {
    const { bytes, ...part } = await makeCountedPart(run, day, counted, start, readFrom);
    if (start === 0 && part.end === objects.length) return [{ ...part, bytes }];
    await run.days.replace(part.key, [bytes], undefined);
    parts.push(part);
    start = part.end;
    if (start < objects.length && run.timeLeft() <= 0) return undefined;
  }
  return parts;
}

async function readerOf({ archive }: Run, objects: StoredObject[]): Promise<ReadFrom> {
  const fetchFrom = (start: number): AsyncIterable<LogObject> =>
    readListed(archive, objects.slice(start), { ahead: READ_AHEAD });
  if (objects.reduce((sum, { size }) => sum + size, 0) > MAX_HELD_BYTES) return fetchFrom;
  const held: LogObject[] = [];
  for await (const object of fetchFrom(0)) held.push(object);
  return (start) => held.slice(start);
}

function makeCountedPart(
  run: Run,
  day: PartedDay,
  { previous, offsets, stops }: Counted,
  start: number,
  readFrom: ReadFrom,
): ReturnType<typeof makePart> {
  const rollup = new Rollup(new PartWriter({ cluster: day.cluster, dt: day.day }), stops);
  let row = offsets[start] as number;
  return makePart(run, day, {
    start,
    read: readFrom(start),
    rollup,
    derive(record, previous_run_ms) {
      const derived = { ...subjectOf(record), ...riseOf(record, previous.at(row), previous_run_ms), previous_run_ms };
      row += 1;
      rollup.add(record, derived);
      return derived;
    },
  });
}

/** Undefined where a rival's file came first. */
async function writeFile(
  run: Run,
  place: ClusterDay,
  parts: DayPart[],
  expected?: string,
): Promise<{ file: DayFile; rollups: Buffer[] } | undefined> {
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
  const { records, times, rollups } = joiner;
  return { file: { tag, size, sha256: hash.digest('hex'), records, times }, rollups };
}

/** A part that is damaged is removed, so that the next run makes it again. */
async function* readParts({ archive, days }: Run, parts: DayPart[]): AsyncGenerator<Buffer> {
  for (const { key, bytes: held, sha256: hash } of parts) {
    const bytes = held ?? (await archive.read(key));
    if (!bytes) throw deletedMeanwhile(archive, key);
    if (!sha256(bytes).startsWith(hash)) {
      await days.remove(key);
      throw new TransientError(`${archive.url}/${key} was damaged, and is removed. The next run makes it again.`);
    }
    yield bytes;
  }
}

/** Where a rival has put the same bytes first, the next review learns their tag. */
async function putBeside(
  { days }: Run,
  { cluster, day }: ClusterDay,
  { hidden }: StoredDay,
  kind: 'rollup' | 'counts',
  bytes: Buffer,
): Promise<Beside> {
  const hash = sha256(bytes);
  const key = besideDayFileKey(cluster, day, kind, hash);
  const tag = await days.replace(key, [bytes], hidden.find((it) => it.key === key)?.tag);
  return { key, object: { tag: tag ?? '', size: bytes.length, sha256: hash } };
}

/** Unless a rival has put another file since, whose entry is the newer one. */
async function saveEntry(run: Run, cluster: string, entry: DayEntry, fileTag: string | undefined): Promise<void> {
  await updateIndex(run, cluster, ({ index, stored }) => {
    if (stored.get(entry.day)?.file?.tag === fileTag) index.set(entry.day, entry);
  });
}
