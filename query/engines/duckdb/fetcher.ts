// Brings records to this machine as Parquet files, and gives the SQL that reads those.

import { writeFile } from 'node:fs/promises';
import pMap from 'p-map';
import { sqlLineColumns } from '../../../lambda/catalog/views.js';
import { readDayFile, readIndex } from '../../../lambda/days/files.js';
import { DamagedError, DeniedError, TransientError } from '../../../lambda/errors.js';
import { groupBy } from '../../../lambda/lists.js';
import { placeOfBatchKey } from '../../../lambda/log/keys.js';
import type { StoredObject } from '../../../lambda/log/ports.js';
import { readListed } from '../../../lambda/log/reader.js';
import { sqlText } from '../../../lambda/model/sql.js';
import type { ListedDay } from '../../plan/days.js';
import type { Scope } from '../engine.js';
import { RAW_COLUMNS, type Scan, sqlUnion } from '../tables.js';
import type { Cache } from './cache.js';
import type { Database } from './database.js';
import { segmentName, segmentsOfDay, writeSegment } from './segments.js';
import { type FileSource, isFile, type Source } from './sources.js';

const PARALLEL_SEGMENTS = 3;
const PARALLEL_DAY_FILES = 16;
const READ_AHEAD = 12;

/** A source as a Parquet file on this machine. Only a segment has `raw`. */
export type Fetched = Source & { path: string };

export interface Fetcher {
  /** A file that is gone or damaged gives way to what it was made from. */
  fetch(sources: Source[]): Promise<Fetched[]>;
  /** Resolves when nothing is being written any more. Whoever asked for a round gets its failure. */
  idle(): Promise<unknown>;
}

/** Brings sources into the cache, each once, and one round at a time. */
export function createFetcher(scope: Scope, database: Database, cache: Cache): Fetcher {
  const { archive, onProgress, onFetch, onWarning } = scope;
  const nameOf = (piece: Source): string => (isFile(piece) ? piece.file.sha256 : segmentName(archive, piece));
  /** By the name in the cache. Undefined for a day file that cannot be used. */
  const paths = new Map<string, string | undefined>();
  let lastRound: Promise<unknown> = Promise.resolve();

  function fetch(sources: Source[]): Promise<Fetched[]> {
    const round = lastRound.then(() => fetchRound(sources));
    lastRound = round.catch(() => {});
    return round;
  }

  async function fetchRound(sources: Source[]): Promise<Fetched[]> {
    const pieces = sources.flatMap((source) => (isFile(source) ? [source] : segmentsOfDay(source)) as Source[]);
    await fetchEach(pieces.filter((piece) => !paths.has(nameOf(piece))));
    const fetched = pieces.map((piece) => ({ ...piece, path: paths.get(nameOf(piece)) }));
    if (fetched.every((it): it is Fetched => it.path !== undefined)) return fetched;
    const usable = async (piece: Source): Promise<Source> => {
      if (!isFile(piece) || paths.get(nameOf(piece)) !== undefined) return piece;
      return piece.whole ?? { cluster: piece.cluster, day: piece.day, objects: await piece.list() };
    };
    return fetchRound(await pMap(pieces, usable, { concurrency: PARALLEL_DAY_FILES }));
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
        const path = await (isFile(piece) ? copyFile(piece, signal) : convert(piece, signal));
        paths.set(nameOf(piece), path);
        objectsRead += sizesOf(piece).length;
        onProgress?.({ objectsRead, objectsTotal });
      } catch (error) {
        failure.abort(error);
      }
    };
    const [dayFiles, segments] = [pieces.filter(isFile), pieces.filter((it) => !isFile(it))];
    // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
    await database.run('SET threads = 1');
    await Promise.all([
      pMap(dayFiles, fetchOne, { concurrency: PARALLEL_DAY_FILES }),
      pMap(segments, fetchOne, { concurrency: PARALLEL_SEGMENTS }),
    ]);
    await database.run('RESET threads');
    signal.throwIfAborted();
  }

  function convert(segment: ListedDay, signal: AbortSignal): Promise<string> {
    const { cluster, day, objects } = segment;
    const read = () => readListed(archive, objects, { ahead: READ_AHEAD });
    return cache.get(nameOf(segment), (path) => writeSegment(database, { cluster, day, read, signal }, path));
  }

  async function copyFile({ cluster, day, file }: FileSource, signal: AbortSignal): Promise<string | undefined> {
    const { key, sha256 } = file;
    const copy = (path: string): Promise<void> => writeFile(path, readDayFile(archive, key, sha256), { signal });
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
function sizesOf(piece: Source): number[] {
  return (isFile(piece) ? [piece.file] : piece.objects).map(({ size }) => size);
}

/** By cluster and day, the batches whose `raw` is needed. 0 stands for the day's imports. */
export type Wanted = Map<string, Set<number>>;

export function scansOf(files: Fetched[]): Scan[] {
  const kindOf = (it: Fetched): Scan['kind'] => (isFile(it) ? (it.isCounted ? 'counted' : 'uncounted') : 'lines');
  return [...groupBy(files, kindOf)].map(([kind, own]) => ({ kind, from: sqlFiles(own) }));
}

export function sqlFiles(files: { path: string }[]): string {
  return `read_parquet([${files.map(({ path }) => sqlText(path)).join(', ')}], hive_partitioning = false)`;
}

/** The records of the batches that are `wanted`, or of all, and perhaps more. */
export async function sqlRaw(fetcher: Fetcher, files: Fetched[], wanted?: Wanted): Promise<string> {
  const fromLog = async (piece: Fetched): Promise<Source[]> => {
    const { cluster, day } = piece;
    const batches = wanted?.get(`${cluster} ${day}`);
    if (wanted && !batches) return [];
    if (!isFile(piece)) return [piece];
    const isWanted = ({ key }: StoredObject): boolean => batches?.has(placeOfBatchKey(key)?.batch ?? 0) ?? true;
    return [{ cluster, day, objects: (await piece.list()).filter(isWanted) }];
  };
  const segments = await fetcher.fetch((await pMap(files, fromLog, { concurrency: PARALLEL_DAY_FILES })).flat());
  const selects = segments.length > 0 ? [`SELECT ${sqlLineColumns(RAW_COLUMNS)} FROM ${sqlFiles(segments)}`] : [];
  return sqlUnion(selects, RAW_COLUMNS);
}
