import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { pMapIterable } from 'p-map';
import { FORMAT } from '../../lambda/archive/format.js';
import { dayPrefix, placeOfBatchKey } from '../../lambda/archive/keys.js';
import { listObjects } from '../../lambda/archive/log.js';
import { countRecords } from '../../lambda/archive/objects.js';
import type { Archive, StoredObject } from '../../lambda/archive/ports.js';
import { EVENTS_RAW, sqlText } from '../../lambda/archive/views.js';
import { LogbookError } from '../../lambda/errors.js';
import { columnsStruct, type Database } from './database.js';

/** Two hours of one-minute batches: all that a new batch makes the next query read again. */
const BATCHES_PER_SEGMENT = 120;
const PARALLEL_READS = 12;
const COLUMNS = columnsStruct(EVENTS_RAW.columns);

/** Neighbouring objects of one day, which are cached as one Parquet file. */
export interface Segment {
  cluster: string;
  day: string;
  objects: StoredObject[];
}

export async function listSegments(archive: Archive, cluster: string, day: string): Promise<Segment[]> {
  const groups = new Map<number | string, StoredObject[]>();
  for (const object of await listObjects(archive, dayPrefix(cluster, day))) {
    const batch = placeOfBatchKey(object.key)?.batch;
    // An import may be as large as many batches.
    const group = batch === undefined ? object.key : Math.floor(batch / BATCHES_PER_SEGMENT);
    if (!groups.get(group)?.push(object)) groups.set(group, [object]);
  }
  return [...groups.values()].map((objects) => ({ cluster, day, objects }));
}

/** Any object that is added, removed or replaced gives another name, so the cache cannot serve a stale answer. */
export function segmentName(archive: Archive, { objects }: Segment): string {
  const madeFrom = JSON.stringify([COLUMNS, archive.url, objects]);
  return `${createHash('sha256').update(madeFrom).digest('hex')}.parquet`;
}

export async function writeSegment(
  database: Database,
  archive: Archive,
  segment: Segment,
  path: string,
): Promise<void> {
  const lines = `${path}.ndjson`;
  try {
    await unzipInto(lines, archive, segment.objects);
    // Trying a dictionary for each column would cost about a sixth of the time.
    await database.run(`COPY (
      SELECT *, ${sqlText(segment.cluster)} AS cluster, ${sqlText(segment.day)} AS dt
      FROM read_json(${sqlText(lines)}, format = 'newline_delimited', columns = ${COLUMNS}, hive_partitioning = false)
      WHERE CASE WHEN format <= ${FORMAT} AND raw IS NOT NULL THEN true ELSE error('a line is not a record') END
    ) TO ${sqlText(path)} (FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0)`);
  } catch (error) {
    if (error instanceof LogbookError) throw error;
    // Only the slow way can tell which object it was.
    for (const { key } of segment.objects) await countRecords(await read(archive, key), `${archive.url}/${key}`);
    throw error;
  } finally {
    await rm(lines, { force: true });
  }
}

/** DuckDB could unzip them itself, but it does not look at gzip's checksum. */
async function unzipInto(path: string, archive: Archive, objects: StoredObject[]): Promise<void> {
  const unzip = async ({ key }: StoredObject): Promise<Buffer> => {
    const bytes = await read(archive, key);
    // gzip ends with the unzipped length, and one buffer of that size saves a copy.
    return gunzipSync(bytes, { chunkSize: Math.min(2 ** 24, 64 + bytes.readUInt32LE(bytes.length - 4)) });
  };
  const file = await open(path, 'w');
  try {
    for await (const lines of pMapIterable(objects, unzip, { concurrency: PARALLEL_READS }))
      writeFileSync(file.fd, lines);
  } finally {
    await file.close();
  }
}

async function read(archive: Archive, key: string): Promise<Buffer> {
  const bytes = await archive.read(key);
  if (!bytes) throw new LogbookError(`${archive.url}/${key} was deleted while it was being read. Run this again.`);
  return bytes;
}
