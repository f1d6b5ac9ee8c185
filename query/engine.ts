import type { Gap } from '../lambda/archive/gap.js';
import type { Archive } from '../lambda/archive/ports.js';
import { LogbookError } from '../lambda/errors.js';
import type { Range } from './range.js';
import type { Selector } from './selector.js';

/** Times are spelt as in the records. An integer that a JavaScript number would round is text. */
export type Row = Record<string, unknown>;

/** Rows that come in blocks, and can be read once. */
export interface Result {
  columns: string[];
  blocks: AsyncIterable<Row[]>;
}

/** All the rows of a small answer, less their NULLs. `looksBack` is for SQL that reads `HISTORY`. */
export type AskAll = (sql: string, looksBack?: boolean) => Promise<Row[]>;

/** Runs SQL on `events_raw`, `events`, `occurrences` and `gaps`, which hold only what is in its scope. */
export interface Engine {
  /** Calls may overlap. A statement that fails rejects with a QueryError, before any row is given. */
  ask(sql: string): Promise<Result>;
  /** Makes `HISTORY` ready to be asked. It can cost a month of reading, so only a question about a node calls it. */
  lookBack(): Promise<void>;
  /** Stops what is under way, and frees all that the engine holds. */
  close(): Promise<void>;
}

/** The part of an archive that an engine answers from. */
export interface Scope {
  archive: Archive;
  clusters: string[];
  range: Range;
  /** The tables hold only the records that it selects. */
  selector?: Selector;
  /** Those that overlap the range. */
  gaps: Gap[];
  /** Gives up the opening. An engine that fails to open leaves nothing behind. */
  signal: AbortSignal;
  onProgress?(progress: Progress): void;
}

export interface Progress {
  objectsRead: number;
  objectsTotal: number;
}

export type OpenEngine = (scope: Scope) => Promise<Engine>;

/** The engine refused a statement, or failed to run it. The message is the engine's own, and may have several lines. */
export class QueryError extends LogbookError {
  override name = 'QueryError';
}

/** The schema whose tables also hold the days before and after the range. */
export const WIDER_SCHEMA = 'wider';

/** The schema whose `events` also holds the `LOOK_BACK_DAYS` before the range. */
export const HISTORY_SCHEMA = 'history';
export const HISTORY = `${HISTORY_SCHEMA}.events`;
