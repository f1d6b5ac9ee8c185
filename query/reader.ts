import * as z from 'zod';
import { RECORD_COLUMNS } from '../lambda/archive/columns.js';
import { DERIVED_COLUMNS } from '../lambda/archive/views.js';
import { UsageError } from '../lambda/errors.js';
import { parseOptions } from '../lambda/settings.js';
import { HOUR, SECOND } from '../lambda/time.js';
import type { Coverage } from './coverage.js';
import { callback, type Row } from './engine.js';
import { type Filters, filtersSchema, sqlFilters } from './filters.js';
import { hintsForFilters, hintsForLike } from './hints.js';
import { unplacedPods } from './notes.js';
import { askerOf, rowsOf, whileOpen, withoutNulls } from './rows.js';
import type { OpenRange, Session } from './session.js';
import { savedQuery, sqlEvents, sqlNewEvents, sqlOccurrences, sqlRawOf, sqlSaved } from './statements.js';
import { straddlingCounts } from './straddling.js';
import { isAboutNode } from './subject.js';
import { readChanges } from './summary/changes.js';
import { summaryOf, summaryOptions, withBaseline } from './summary/summary.js';
import type { Summary, SummaryOptions } from './summary/types.js';
import type { ArchiveReader, EventsOptions, Occurrence, Rows, WatchOptions } from './types.js';
import { followLogs } from './watch.js';

const COUNT_RULE = 'must be a whole number, 1 or more';
const count = z.int(COUNT_RULE).min(1).optional();

const RECORD_NAMES = RECORD_COLUMNS.map(({ name }) => name);
const COLUMN_NAMES = [...RECORD_NAMES, ...DERIVED_COLUMNS.map(({ name }) => name)];
const COLUMNS_RULE = `must be a list of one or more of: ${COLUMN_NAMES.join(', ')}`;

const selectionOptions = filtersSchema.extend({
  allVersions: z.boolean('must be true or false').default(false),
  columns: z.array(z.enum(COLUMN_NAMES, COLUMNS_RULE), COLUMNS_RULE).min(1).default(RECORD_NAMES),
});
const eventsOptions = selectionOptions.extend({ tail: count });
const watchOptions = selectionOptions.extend({
  intervalMs: z
    .int(`must be a whole number from 1 to ${HOUR}`)
    .min(1)
    .max(HOUR)
    .default(2 * SECOND),
  onWarning: callback<WatchOptions['onWarning']>(),
});
const occurrencesOptions = filtersSchema.extend({ limit: count });
const queryOptions = z.object({ sql: z.string('must be text') });
const savedOptions = z.object({ like: z.string('must be text').default('%') });

/** Turns each question into SQL for an engine. */
export function createReader(session: Session, own: OpenRange, coverage: Coverage): ArchiveReader {
  const { range } = own;
  const asking = { engine: own.engine, closed: session.closed };
  const askAll = askerOf(asking);

  function filtered<T>(sql: string, filters: Filters, rawOf?: string): Rows<T> {
    const notes = isAboutNode(filters.for) ? () => unplacedPods(askAll, filters) : undefined;
    return rowsOf(asking, { sql, rawOf, shape: withoutNulls, notes, hints: () => hintsForFilters(askAll, filters) });
  }

  function notesOfCounts(sql: string): Rows<unknown>['notes'] | undefined {
    return /\bsum\s*\(\s*occurrences\b/i.test(sql) ? () => straddlingCounts(askAll, range) : undefined;
  }

  return {
    clusters: session.clusters,
    coverage,
    events(options: EventsOptions = {}) {
      const selection = parseOptions(eventsOptions, options);
      return filtered<never>(sqlEvents(selection), selection, sqlRawOf(selection));
    },
    watch(options: WatchOptions = {}) {
      const settings = parseOptions(watchOptions, options);
      const onWarning = settings.onWarning ?? ((message: string) => coverage.warnings.push(message));
      return watch(session, own, { ...settings, onWarning }) as AsyncIterable<never>;
    },
    occurrences(options = {}) {
      const selection = parseOptions(occurrencesOptions, options);
      const rows = filtered<Occurrence>(sqlOccurrences(selection), selection);
      const where = sqlFilters(selection);
      return {
        ...rows,
        notes: async () => [...(await rows.notes()), ...(await straddlingCounts(askAll, range, where))],
      };
    },
    summary: (options = {}) => whileOpen(session.closed, () => summary(session, own, options)),
    changes: () => readChanges(askAll, range),
    query: (sql) => rowsOf(asking, { ...parseOptions(queryOptions, { sql }), notes: notesOfCounts(sql) }),
    savedQuery(name, options = {}) {
      const { like } = parseOptions(savedOptions, options);
      const saved = savedQuery(name);
      const sql = sqlSaved(saved, like, range);
      return rowsOf(asking, {
        sql,
        notes: saved.subject === 'node' ? () => unplacedPods(askAll, {}) : notesOfCounts(sql),
        hints: () => hintsForLike(askAll, saved.subject, like),
      });
    },
    close: session.close,
  };
}

async function summary(session: Session, own: OpenRange, options: SummaryOptions): Promise<Summary> {
  const settings = parseOptions(summaryOptions, options);
  const { selector, closed, openedAt } = session;
  const { range } = own;
  const wider = range.since === undefined ? own : await session.open(withBaseline(range, settings.baseline));
  try {
    const source = { ...wider.coverage, ask: askerOf({ engine: wider.engine, closed }) };
    return await summaryOf(source, { range, selector, now: openedAt }, settings);
  } finally {
    if (wider !== own) await wider.close();
  }
}

function watch(
  session: Session,
  { engine, range }: OpenRange,
  { intervalMs, onWarning, ...selection }: z.output<typeof watchOptions> & { onWarning(message: string): void },
): AsyncIterable<Row[]> {
  const askOfBatch = engine.askOfBatch?.bind(engine);
  if (!askOfBatch) throw new UsageError('a watch reads the log itself, so open the archive without athena.');
  if (range.until !== undefined) throw new UsageError('a watch has no end, so open the archive without until.');
  const { closed } = session;
  const following = { ...session.logs, interval: intervalMs, signal: closed, onWarning, clock: Date.now };
  return {
    async *[Symbol.asyncIterator]() {
      for await (const batch of followLogs(following)) {
        const { blocks } = await whileOpen(closed, () => askOfBatch(sqlNewEvents(selection), batch));
        for await (const rows of blocks) if (rows.length > 0) yield rows.map(withoutNulls);
      }
    },
  };
}
