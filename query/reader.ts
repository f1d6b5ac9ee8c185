import * as z from 'zod';
import { RECORD_COLUMNS } from '../lambda/archive/columns.js';
import { DERIVED_COLUMNS } from '../lambda/archive/views.js';
import { parseOptions } from '../lambda/settings.js';
import type { Coverage } from './coverage.js';
import type { Engine, Result, Row } from './engine.js';
import { filtersSchema } from './filters.js';
import type { Range } from './range.js';
import { sqlEvents, sqlOccurrences, sqlSaved } from './statements.js';
import type { ArchiveReader, EventsOptions, Occurrence, Rows } from './types.js';

const COUNT_RULE = 'must be a whole number, 1 or more';
const count = z.int(COUNT_RULE).min(1).optional();

const RECORD_NAMES = RECORD_COLUMNS.map(({ name }) => name);
const COLUMN_NAMES = [...RECORD_NAMES, ...DERIVED_COLUMNS.map(({ name }) => name)];
const COLUMNS_RULE = `must be a list of one or more of: ${COLUMN_NAMES.join(', ')}`;

const eventsOptions = filtersSchema.extend({
  allVersions: z.boolean('must be true or false').default(false),
  tail: count,
  columns: z.array(z.enum(COLUMN_NAMES, COLUMNS_RULE), COLUMNS_RULE).min(1).default(RECORD_NAMES),
});
const occurrencesOptions = filtersSchema.extend({ limit: count });
const savedOptions = z.object({ like: z.string('must be text').default('%') });

interface Parts {
  engine: Engine;
  clusters: string[];
  range: Range;
  coverage: Coverage;
  /** Aborted once the archive is closed. */
  closed: AbortSignal;
  close(): Promise<void>;
}

/** Turns each question into SQL for an engine. */
export function createReader({ engine, clusters, range, coverage, closed, close }: Parts): ArchiveReader {
  async function ask(sql: string): Promise<Result> {
    closed.throwIfAborted();
    try {
      return await engine.ask(sql);
    } finally {
      closed.throwIfAborted();
    }
  }

  function rowsOf<T>(sql: string, shape: (row: Row) => Row = (row) => row): Rows<T> {
    let unread: Promise<Result> | undefined;
    return {
      async columns() {
        unread ??= ask(sql);
        return (await unread).columns;
      },
      async *[Symbol.asyncIterator]() {
        const result = unread ?? ask(sql);
        unread = undefined;
        for await (const block of (await result).blocks) {
          for (const row of block) {
            closed.throwIfAborted();
            yield shape(row) as T;
          }
        }
        // An answer that the closing cut short must not pass for a whole one.
        closed.throwIfAborted();
      },
    };
  }

  return {
    clusters,
    coverage,
    events: (options: EventsOptions = {}) =>
      rowsOf<never>(sqlEvents(parseOptions(eventsOptions, options)), withoutNulls),
    occurrences: (options = {}) =>
      rowsOf<Occurrence>(sqlOccurrences(parseOptions(occurrencesOptions, options)), withoutNulls),
    query: (sql) => rowsOf(sql),
    savedQuery: (name, options = {}) => rowsOf(sqlSaved(name, parseOptions(savedOptions, options).like, range)),
    close,
  };
}

/** As in a record, a field that has no value is left out. */
function withoutNulls(row: Row): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}
