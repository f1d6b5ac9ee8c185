// A segment is some neighbouring objects of the log, turned into one Parquet file for the cache.

import { writeFileSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { EVENTS_RAW } from '../../../lambda/catalog/views.js';
import { LogbookError } from '../../../lambda/errors.js';
import { groupBy } from '../../../lambda/lists.js';
import { previousRunOf } from '../../../lambda/log/header.js';
import { placeOfBatchKey } from '../../../lambda/log/keys.js';
import { type LogObject, unzip } from '../../../lambda/log/objects.js';
import type { Archive } from '../../../lambda/log/ports.js';
import { readRecords } from '../../../lambda/log/record-lines.js';
import { sqlText } from '../../../lambda/model/sql.js';
import { FORMAT, sha256 } from '../../../lambda/stored.js';
import type { ChosenDay, ListedDay } from '../../plan/days.js';
import { columnsStruct, type Database } from './database.js';

/** Two hours of one-minute batches: all that a new batch makes the next query read again. */
const BATCHES_PER_SEGMENT = 120;

/** DuckDB holds a whole row group in memory as it writes, and by default that is 122,880 rows. */
const ROWS_PER_GROUP = 16_384;

const COLUMNS = columnsStruct(EVENTS_RAW.columns);
const PREVIOUS_RUN = 'previous_run_ms';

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
  return sha256(JSON.stringify([COLUMNS, PREVIOUS_RUN, archive.url, objects]));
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
    const previousRuns = await unzipInto(lines, segment);
    // Trying a dictionary for each column would cost about a sixth of the time.
    await database.run(`COPY (
      SELECT *, ${sqlText(segment.cluster)} AS cluster, ${sqlText(segment.day)} AS dt,
        CAST([${previousRuns.map((it) => it ?? 'NULL')}] AS bigint[])[batch % ${BATCHES_PER_SEGMENT} + 1] AS ${PREVIOUS_RUN}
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

/**
 * DuckDB could unzip them itself, but it looks at neither gzip's checksum nor the header. Gives each batch's previous
 * run, by its place in the segment.
 */
async function unzipInto(path: string, { read, signal }: Segment): Promise<(number | undefined)[]> {
  const previousRuns = Array.from<number | undefined>({ length: BATCHES_PER_SEGMENT });
  const file = await open(path, 'w');
  try {
    for await (const object of read()) {
      const batch = placeOfBatchKey(object.key)?.batch;
      if (batch !== undefined) previousRuns[batch % BATCHES_PER_SEGMENT] = previousRunOf(object.header);
      for await (const chunk of unzip(object)) {
        signal.throwIfAborted();
        writeFileSync(file.fd, chunk);
      }
    }
    return previousRuns;
  } finally {
    await file.close();
  }
}
