import * as z from 'zod';
import { LogbookError } from '../../lambda/errors.js';
import type { Gap } from '../../lambda/log/gap.js';
import type { LogObject } from '../../lambda/log/objects.js';
import type { Archive } from '../../lambda/log/ports.js';
import type { Range } from '../plan/range.js';
import type { Selector } from './selector.js';

/** Times are spelt as in the records. An integer that a JavaScript number would round is text. */
export type Row = Record<string, unknown>;

/** Rows that come in blocks, and can be read once. */
export interface Result {
  columns: string[];
  blocks: AsyncIterable<Row[]>;
}

/** All the rows of a small answer, less their NULLs. */
export type AskAll = (sql: string) => Promise<Row[]>;

/** Runs SQL on the tables of `tables.ts`, which hold only what is in its scope. It reads what a statement names. */
export interface Engine {
  /**
   * Calls may overlap. A statement that fails rejects with a QueryError, before any row is given.
   *
   * `raw` is only in the batches, which are dear to read. `rawOf` is a statement that gives the `cluster`, `dt` and
   * `batch` of the records whose `raw` is needed. In other rows of `events_raw` it may then be NULL.
   */
  ask(sql: string, rawOf?: string): Promise<Result>;
  /**
   * As `ask`, for a batch that is newer than the engine. `events_raw` holds only its records. They join the other
   * tables, for this call and its like. Athena has no such method.
   */
  askOfBatch?(sql: string, batch: NewBatch): Promise<Result>;
  /** Stops what is under way, and frees all that the engine holds. */
  close(): Promise<void>;
}

export interface NewBatch extends LogObject {
  cluster: string;
  day: string;
}

/** The part of an archive that an engine answers from. */
export interface Scope extends Observers {
  archive: Archive;
  clusters: string[];
  range: Range;
  /** The tables hold only the records that it selects. */
  selector?: Selector;
  /** Those that overlap the range. */
  gaps: Gap[];
  /** Gives up the opening. An engine that fails to open leaves nothing behind. */
  signal: AbortSignal;
  /** For what a person should know of the archive, such as a damaged day file. */
  onWarning?(message: string): void;
}

export interface Observers {
  /** Called now and then while objects are fetched: as the archive opens, and when a question needs more. */
  onProgress?(progress: Progress): void;
  /** Called before each such round, with what is not in the cache. */
  onFetch?(size: FetchSize): void;
  /** Called each time that Athena is asked how a query is doing. */
  onAthena?(progress: AthenaProgress): void;
}

/** @internal */
export const callback = <T>() => z.custom<T>((it) => typeof it === 'function', 'must be a function').optional();

export interface Progress {
  objectsRead: number;
  objectsTotal: number;
}

export interface FetchSize {
  objects: number;
  bytes: number;
}

export interface AthenaProgress {
  queryId: string;
  /** `QUEUED`, `RUNNING`, `SUCCEEDED`, `FAILED` or `CANCELLED`. */
  state: string;
  bytesScanned: number;
}

/** The engine refused a statement, or failed to run it. The message is the engine's own, and may have several lines. */
export class QueryError extends LogbookError {
  override name = 'QueryError';
}
