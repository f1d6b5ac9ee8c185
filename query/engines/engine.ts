import * as z from 'zod';
import { LogbookError } from '../../lambda/errors.js';
import type { Gap } from '../../lambda/log/gap.js';
import type { LogObject } from '../../lambda/log/objects.js';
import type { Range } from '../plan/range.js';
import type { Snapshot } from '../plan/snapshot.js';
import type { Selector } from './selector.js';

/** Times are spelt as in the records. An integer that a JavaScript number would round is text. */
export type Row = Record<string, unknown>;

/** Rows that come in blocks, and can be read once. */
export interface Result {
  columns: string[];
  blocks: AsyncIterable<Row[]>;
}

/** What must be read for a statement. With none of these it has `events` and `gaps`. See `tables.ts` for the rest. */
export interface Needs {
  /** The range's whole days, which tell an Event's labels and node. */
  wider?: boolean;
  /** `occurrences`, and the whole days too. */
  counts?: boolean;
  /** With `counts`: it reads `span_ms`. */
  spans?: boolean;
  /** The month before the range, and the whole days too. */
  history?: boolean;
  /** `events_raw`. */
  raw?: boolean;
  /** With `raw`, which is only in the batches, and those are dear to read: the only records whose `raw` is needed. */
  rawOf?: Latest;
  /** Of the time `before` this, it needs only what a rollup keeps, and tells apart only what these `cuts` part. */
  rollups?: { before: number; cuts: number[] };
  /** `events_parquet`, which no engine gives. */
  parquet?: boolean;
}

/** Of the `matches` that are alike `by` some columns, the latest. A statement that has this gives them oldest first. */
export interface Latest {
  /** A table like `events`, and a WHERE. */
  matches: string;
  by: string;
  /** Only the newest so many. */
  tail?: number;
}

export interface Statement extends Needs {
  sql: string;
  /** A user wrote it, so it may only read. */
  isUsers?: boolean;
  /** A table of its own, which a later statement with the same needs will read too. */
  shared?: TableDefinition;
}

export interface TableDefinition {
  name: string;
  sql: string;
}

/** All the rows of a small answer, less their NULLs. */
export type AskAll = (statement: Statement) => Promise<Row[]>;

/** Runs SQL on the tables of `tables.ts`, which hold only what is in its scope. It reads what a statement needs. */
export interface Engine {
  /** Fetches the range now, and not for the first statement. Athena has no such method. */
  load?(): Promise<void>;
  /** Calls may overlap. A statement that fails rejects with a QueryError, before any row is given. */
  ask(statement: Statement): Promise<Result>;
  /**
   * As `ask`, for a batch that is newer than the engine. `events_raw` holds only its records. They join the other
   * tables, for this call and its like. Athena has no such method.
   */
  askOfBatch?(statement: Statement, batch: NewBatch): Promise<Result>;
  /** Stops what is under way, and frees all that the engine holds. */
  close(): Promise<void>;
}

export interface NewBatch extends LogObject {
  cluster: string;
  day: string;
}

/** The part of an archive that an engine answers from. */
export interface Scope extends Observers, Pick<Snapshot, 'archive' | 'indexOf' | 'markedDays'> {
  clusters: string[];
  range: Range;
  /** Before this, a day is taken to have no import that its index and the imports' marks do not know. */
  baselineEnd?: number;
  /** The tables hold only the records that it selects. */
  selector?: Selector;
  /** Those that overlap the range. */
  gaps: Gap[];
  /** For DuckDB. */
  memoryMb?: number;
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
