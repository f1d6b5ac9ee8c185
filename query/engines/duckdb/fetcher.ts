import { writeFile } from 'node:fs/promises';
import pMap from 'p-map';
import { readDayFile, readIndex } from '../../../lambda/days/files.js';
import type { DayFile } from '../../../lambda/days/index-file.js';
import { DamagedError, DeniedError, TransientError } from '../../../lambda/errors.js';
import { dayFileKey } from '../../../lambda/log/keys.js';
import { readListed } from '../../../lambda/log/reader.js';
import type { Scope } from '../engine.js';
import type { Cache } from './cache.js';
import type { Database } from './database.js';
import { segmentName, segmentsOfDay, writeSegment } from './segments.js';
import type { Source } from './sources.js';

const PARALLEL_SEGMENTS = 3;
const PARALLEL_DAY_FILES = 8;
const READ_AHEAD = 12;

/** A source as a Parquet file on this machine. One that is a day file has no `raw`. */
export interface Fetched extends Source {
  path: string;
}

/** Brings sources into the cache, each once, and one round at a time. */
export class Fetcher {
  readonly #scope: Scope;
  readonly #database: Database;
  readonly #cache: Cache;
  /** By the name in the cache. Undefined for a day file that cannot be used. */
  readonly #paths = new Map<string, string | undefined>();
  #round: Promise<unknown> = Promise.resolve();

  constructor(scope: Scope, database: Database, cache: Cache) {
    this.#scope = scope;
    this.#database = database;
    this.#cache = cache;
  }

  /** Resolves when nothing is being written any more. Whoever asked for a round gets its failure. */
  get idle(): Promise<unknown> {
    return this.#round;
  }

  /** A day file that is gone or damaged gives way to its objects in the log. */
  fetch(sources: Source[]): Promise<Fetched[]> {
    const round = this.#round.then(() => this.#fetch(sources));
    this.#round = round.catch(() => {});
    return round;
  }

  async #fetch(sources: Source[]): Promise<Fetched[]> {
    const pieces = sources.flatMap((source) => (source.file ? source : segmentsOfDay(source)));
    await this.#fetchEach(pieces.filter((piece) => !this.#paths.has(this.#nameOf(piece))));
    const fetched = pieces.map((piece) => ({ ...piece, path: this.#paths.get(this.#nameOf(piece)) }));
    if (fetched.every((it): it is Fetched => it.path !== undefined)) return fetched;
    return this.#fetch(fetched.map((it) => (it.path === undefined ? { ...it, file: undefined } : it)));
  }

  /** Whether it fails or not, nothing is still being written when it ends. */
  async #fetchEach(pieces: Source[]): Promise<void> {
    if (pieces.length === 0) return;
    const { onProgress, onFetch } = this.#scope;
    const uncached = pieces.filter((piece) => !this.#cache.has(this.#nameOf(piece))).flatMap(sizesOf);
    onFetch?.({ objects: uncached.length, bytes: uncached.reduce((sum, size) => sum + size, 0) });
    const objectsTotal = pieces.flatMap(sizesOf).length;
    let objectsRead = 0;
    const failure = new AbortController();
    const signal = AbortSignal.any([this.#scope.signal, failure.signal]);

    const fetchOne = async (piece: Source): Promise<void> => {
      try {
        signal.throwIfAborted();
        onProgress?.({ objectsRead, objectsTotal });
        const path = await (piece.file ? this.#copyDayFile(piece, piece.file, signal) : this.#convert(piece, signal));
        this.#paths.set(this.#nameOf(piece), path);
        objectsRead += sizesOf(piece).length;
        onProgress?.({ objectsRead, objectsTotal });
      } catch (error) {
        failure.abort(error);
      }
    };
    const [dayFiles, segments] = [pieces.filter(({ file }) => file), pieces.filter(({ file }) => !file)];
    // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
    await this.#database.run('SET threads = 1');
    await Promise.all([
      pMap(dayFiles, fetchOne, { concurrency: PARALLEL_DAY_FILES }),
      pMap(segments, fetchOne, { concurrency: PARALLEL_SEGMENTS }),
    ]);
    await this.#database.run('RESET threads');
    signal.throwIfAborted();
  }

  #convert(segment: Source, signal: AbortSignal): Promise<string> {
    const { cluster, day, objects } = segment;
    const read = () => readListed(this.#scope.archive, objects, { ahead: READ_AHEAD });
    const converter = { database: this.#database, signal };
    return this.#cache.get(this.#nameOf(segment), (path) => writeSegment(converter, { cluster, day, read }, path));
  }

  async #copyDayFile({ cluster, day }: Source, { sha256 }: DayFile, signal: AbortSignal): Promise<string | undefined> {
    const { archive, onWarning } = this.#scope;
    const copy = (path: string): Promise<void> =>
      writeFile(path, readDayFile(archive, dayFileKey(cluster, day), sha256), { signal });
    try {
      return await this.#cache.get(sha256, copy);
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

  #nameOf(piece: Source): string {
    return piece.file?.sha256 ?? segmentName(this.#scope.archive, piece);
  }
}

/** Of each object that it takes to fetch this. */
function sizesOf({ file, objects }: Source): number[] {
  return (file ? [file] : objects).map(({ size }) => size);
}
