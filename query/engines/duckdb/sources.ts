// Where a day's records are best read from: its day file, or its objects in the log, as segments in Parquet.

import { writeFileSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import pMap from 'p-map';
import { EVENTS_RAW } from '../../../lambda/catalog/views.js';
import { readIndex } from '../../../lambda/days/files.js';
import { type DayFile, type DayIndex, matchSources } from '../../../lambda/days/index-file.js';
import { LogbookError } from '../../../lambda/errors.js';
import { groupBy } from '../../../lambda/lists.js';
import { placeOfBatchKey } from '../../../lambda/log/keys.js';
import { type LogObject, unzip } from '../../../lambda/log/objects.js';
import type { Archive, StoredObject } from '../../../lambda/log/ports.js';
import { readRecords } from '../../../lambda/log/record-lines.js';
import { batchesBefore } from '../../../lambda/log/seek.js';
import { sqlText } from '../../../lambda/model/sql.js';
import { FORMAT, sha256 } from '../../../lambda/stored.js';
import { dayOf } from '../../../lambda/time.js';
import {
  aboutStopped,
  type ChooseDays,
  type ChosenDay,
  type ListedDay,
  listChosen,
  PARALLEL_CLUSTERS,
} from '../../plan/days.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import { orWithoutDayFiles } from '../../plan/snapshot.js';
import type { Scope } from '../engine.js';
import { columnsStruct, type Database } from './database.js';

/** Some or all of a day. With a `file`, that holds just these objects' records. */
export interface Source extends ListedDay {
  file?: DayFile;
}

/** A day file counts only while the log still holds the very objects that it was made from. */
export async function listSources(scope: Scope, choose: ChooseDays): Promise<Source[]> {
  const { archive, clusters, range, onWarning } = scope;
  const ofCluster = async (cluster: string): Promise<Source[]> => {
    const [files, days] = await Promise.all([
      orWithoutDayFiles(readIndex(archive, cluster), cluster, onWarning),
      choose(archive, cluster, range).then((chosen) => listChosen(archive, chosen)),
    ]);
    return days.flatMap((day) => sourcesOfDay(scope, day, files?.index));
  };
  return (await pMap(clusters, ofCluster, { concurrency: PARALLEL_CLUSTERS })).flat();
}

function sourcesOfDay({ onWarning }: Scope, listed: ListedDay, index: DayIndex | undefined): Source[] {
  const entry = index?.get(listed.day);
  const match = entry && matchSources(entry, listed.objects);
  if (match && entry.problem !== undefined) onWarning?.(aboutStopped(listed, entry.problem));
  if (!match || !entry.file) return [listed];
  return [
    { ...listed, objects: match.covered, file: entry.file },
    { ...listed, objects: match.added },
  ];
}

/** Leaves out the day files and the batches that hold no record of the range. */
export async function narrowToRange(archive: Archive, sources: Source[], range: Range): Promise<Source[]> {
  const { since } = range;
  const needed = sources.filter(({ file }) => !file || mayHold(file, range));
  if (since === undefined) return needed;

  const findOlder = (cluster: string): Promise<StoredObject[]> => {
    const days = needed.filter((it) => it.cluster === cluster && !it.file && it.day <= dayOf(since));
    const listings = days.map(({ objects }) => objects);
    return batchesBefore(archive, listings, since);
  };
  const clusters = new Set(needed.map(({ cluster }) => cluster));
  const older = new Set((await pMap(clusters, findOlder, { concurrency: PARALLEL_CLUSTERS })).flat());
  return needed.map((source) => ({ ...source, objects: source.objects.filter((it) => !older.has(it)) }));
}

function mayHold({ times }: DayFile, { since = EARLIEST, until = LATEST }: Range): boolean {
  return times !== undefined && Date.parse(times.latest) >= since && Date.parse(times.earliest) <= until;
}

/** Two hours of one-minute batches: all that a new batch makes the next query read again. */
const BATCHES_PER_SEGMENT = 120;

/** DuckDB holds a whole row group in memory as it writes, and by default that is 122,880 rows. */
const ROWS_PER_GROUP = 16_384;

const COLUMNS = columnsStruct(EVENTS_RAW.columns);

/** Neighbouring objects of one day, each group of which is cached as one Parquet file. */
export function segmentsOfDay({ cluster, day, objects: listed }: ListedDay): ListedDay[] {
  const groups = groupBy(listed, ({ key }) => {
    const batch = placeOfBatchKey(key)?.batch;
    // An import may be as large as many batches.
    return batch === undefined ? key : Math.floor(batch / BATCHES_PER_SEGMENT);
  });
  return [...groups.values()].map((objects) => ({ cluster, day, objects }));
}

/** Any object that is added, removed or replaced gives another name, so the cache cannot serve a stale answer. */
export function segmentName(archive: Archive, { objects }: ListedDay): string {
  return sha256(JSON.stringify([COLUMNS, archive.url, objects]));
}

interface Segment extends ChosenDay {
  /** From the first, on each call. */
  read(): Iterable<LogObject> | AsyncIterable<LogObject>;
  signal: AbortSignal;
}

export async function writeSegment(database: Database, segment: Segment, path: string): Promise<void> {
  const { signal } = segment;
  const lines = `${path}.ndjson`;
  try {
    await unzipInto(lines, segment);
    // Trying a dictionary for each column would cost about a sixth of the time.
    await database.run(`COPY (
      SELECT *, ${sqlText(segment.cluster)} AS cluster, ${sqlText(segment.day)} AS dt
      FROM read_json(${sqlText(lines)}, format = 'newline_delimited', columns = ${COLUMNS}, hive_partitioning = false)
      WHERE CASE WHEN format <= ${FORMAT} AND raw IS NOT NULL THEN true ELSE error('a line is not a record') END
    ) TO ${sqlText(path)} (FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0, ROW_GROUP_SIZE ${ROWS_PER_GROUP})`);
  } catch (error) {
    if (error instanceof LogbookError || signal.aborted) throw error;
    // Only the slow way can tell which object it was.
    for await (const object of segment.read()) {
      for await (const _checked of readRecords(object)) signal.throwIfAborted();
    }
    throw error;
  } finally {
    await rm(lines, { force: true });
  }
}

/** DuckDB could unzip them itself, but it looks at neither gzip's checksum nor the header. */
async function unzipInto(path: string, { read, signal }: Segment): Promise<void> {
  const file = await open(path, 'w');
  try {
    for await (const object of read()) {
      for await (const chunk of unzip(object)) {
        signal.throwIfAborted();
        writeFileSync(file.fd, chunk);
      }
    }
  } finally {
    await file.close();
  }
}
