// Brings records to this machine as Parquet files, and gives the SQL that reads those.

import { writeFile } from 'node:fs/promises';
import pMap from 'p-map';
import { columnNames, DAY_FILE_COLUMNS } from '../../../lambda/catalog/views.js';
import { readDayFile, readIndex } from '../../../lambda/days/files.js';
import type { DayFile } from '../../../lambda/days/index-file.js';
import { DamagedError, DeniedError, TransientError } from '../../../lambda/errors.js';
import { dayFileKey, placeOfBatchKey } from '../../../lambda/log/keys.js';
import type { StoredObject } from '../../../lambda/log/ports.js';
import { readListed } from '../../../lambda/log/reader.js';
import { sqlText } from '../../../lambda/model/sql.js';
import type { Scope } from '../engine.js';
import { RAW_COLUMNS, sqlUnion, withNullRaw } from '../tables.js';
import type { Cache } from './cache.js';
import type { Database } from './database.js';
import { type Source, segmentName, segmentsOfDay, writeSegment } from './sources.js';

const PARALLEL_SEGMENTS = 3;
const PARALLEL_DAY_FILES = 8;
const READ_AHEAD = 12;

/** A source as a Parquet file on this machine. One that is a day file has no `raw`. */
export interface Fetched extends Source {
  path: string;
}

export interface Fetcher {
  /** A day file that is gone or damaged gives way to its objects in the log. */
  fetch(sources: Source[]): Promise<Fetched[]>;
  /** Resolves when nothing is being written any more. Whoever asked for a round gets its failure. */
  idle(): Promise<unknown>;
}

/** Brings sources into the cache, each once, and one round at a time. */
export function createFetcher(scope: Scope, database: Database, cache: Cache): Fetcher {
  const { archive, onProgress, onFetch, onWarning } = scope;
  const nameOf = (piece: Source): string => piece.file?.sha256 ?? segmentName(archive, piece);
  /** By the name in the cache. Undefined for a day file that cannot be used. */
  const paths = new Map<string, string | undefined>();
  let lastRound: Promise<unknown> = Promise.resolve();

  function fetch(sources: Source[]): Promise<Fetched[]> {
    const round = lastRound.then(() => fetchRound(sources));
    lastRound = round.catch(() => {});
    return round;
  }

  async function fetchRound(sources: Source[]): Promise<Fetched[]> {
    const pieces = sources.flatMap((source) => (source.file ? source : segmentsOfDay(source)));
    await fetchEach(pieces.filter((piece) => !paths.has(nameOf(piece))));
    const fetched = pieces.map((piece) => ({ ...piece, path: paths.get(nameOf(piece)) }));
    if (fetched.every((it): it is Fetched => it.path !== undefined)) return fetched;
    return fetchRound(fetched.map((it) => (it.path === undefined ? { ...it, file: undefined } : it)));
  }

  /** Whether it fails or not, nothing is still being written when it ends. */
  async function fetchEach(pieces: Source[]): Promise<void> {
    if (pieces.length === 0) return;
    const uncached = pieces.filter((piece) => !cache.has(nameOf(piece))).flatMap(sizesOf);
    onFetch?.({ objects: uncached.length, bytes: uncached.reduce((sum, size) => sum + size, 0) });
    const objectsTotal = pieces.flatMap(sizesOf).length;
    let objectsRead = 0;
    const failure = new AbortController();
    const signal = AbortSignal.any([scope.signal, failure.signal]);

    const fetchOne = async (piece: Source): Promise<void> => {
      try {
        signal.throwIfAborted();
        onProgress?.({ objectsRead, objectsTotal });
        const path = await (piece.file ? copyDayFile(piece, piece.file, signal) : convert(piece, signal));
        paths.set(nameOf(piece), path);
        objectsRead += sizesOf(piece).length;
        onProgress?.({ objectsRead, objectsTotal });
      } catch (error) {
        failure.abort(error);
      }
    };
    const [dayFiles, segments] = [pieces.filter(({ file }) => file), pieces.filter(({ file }) => !file)];
    // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
    await database.run('SET threads = 1');
    await Promise.all([
      pMap(dayFiles, fetchOne, { concurrency: PARALLEL_DAY_FILES }),
      pMap(segments, fetchOne, { concurrency: PARALLEL_SEGMENTS }),
    ]);
    await database.run('RESET threads');
    signal.throwIfAborted();
  }

  function convert(segment: Source, signal: AbortSignal): Promise<string> {
    const { cluster, day, objects } = segment;
    const read = () => readListed(archive, objects, { ahead: READ_AHEAD });
    return cache.get(nameOf(segment), (path) => writeSegment(database, { cluster, day, read, signal }, path));
  }

  async function copyDayFile(source: Source, { sha256 }: DayFile, signal: AbortSignal): Promise<string | undefined> {
    const { cluster, day } = source;
    const copy = (path: string): Promise<void> =>
      writeFile(path, readDayFile(archive, dayFileKey(cluster, day), sha256), { signal });
    try {
      return await cache.get(sha256, copy);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof TransientError || error instanceof DeniedError) return undefined;
      if (!(error instanceof DamagedError)) throw error;
      // Compaction may have replaced it since the index was read.
      const isDamaged = (await readIndex(archive, cluster)).index.get(day)?.file?.sha256 === sha256;
      if (isDamaged) onWarning?.(`${cluster}: ${error.message} The day's batches were read in its place.`);
      return undefined;
    }
  }

  return { fetch, idle: () => lastRound };
}

/** Of each object that it takes to fetch this. */
function sizesOf({ file, objects }: Source): number[] {
  return (file ? [file] : objects).map(({ size }) => size);
}

/** By cluster and day, the batches whose `raw` is needed. 0 stands for the day's imports. */
export type Wanted = Map<string, Set<number>>;

/** Day files and segments differ in their columns, so each kind has a scan of its own. */
export function sqlRecords(files: Fetched[]): string {
  const kinds = [files.filter(({ file }) => file), files.filter(({ file }) => !file)].filter((it) => it.length > 0);
  const selects = kinds.map((kind) => sqlRead(columnNames(DAY_FILE_COLUMNS), kind));
  return sqlUnion(selects, DAY_FILE_COLUMNS);
}

export function sqlRead(columns: string, files: { path: string }[]): string {
  const paths = files.map(({ path }) => sqlText(path));
  return `SELECT ${columns} FROM read_parquet([${paths.join(', ')}], hive_partitioning = false)`;
}

/** Of each day file, the objects that are wanted come from the log, and the rest from the file. */
export async function sqlRaw(fetcher: Fetcher, files: Fetched[], wanted: Wanted | undefined): Promise<string> {
  const fromLog: Source[] = files.filter(({ file }) => !file);
  const untouched: Fetched[] = [];
  const selects: string[] = [];
  const lessRaw = withNullRaw(RAW_COLUMNS);
  for (const dayFile of files.filter(({ file }) => file)) {
    const batches = wanted?.get(`${dayFile.cluster} ${dayFile.day}`);
    const isWanted = ({ key }: StoredObject): boolean =>
      wanted === undefined || (batches?.has(placeOfBatchKey(key)?.batch ?? 0) ?? false);
    fromLog.push({ ...dayFile, file: undefined, objects: dayFile.objects.filter(isWanted) });
    if (wanted === undefined) continue;
    if (!batches) untouched.push(dayFile);
    else selects.push(`${sqlRead(lessRaw, [dayFile])} WHERE coalesce(batch, 0) NOT IN (${[...batches].join()})`);
  }
  const segments = await fetcher.fetch(fromLog);
  if (untouched.length > 0) selects.push(sqlRead(lessRaw, untouched));
  if (segments.length > 0) selects.push(sqlRead(columnNames(RAW_COLUMNS), segments));
  return sqlUnion(selects, RAW_COLUMNS);
}
