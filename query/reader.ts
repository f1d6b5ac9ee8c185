import * as z from 'zod';
import { DERIVED_COLUMNS } from '../lambda/catalog/views.js';
import { UsageError } from '../lambda/errors.js';
import { RECORD_COLUMNS } from '../lambda/model/columns.js';
import { parseOptions } from '../lambda/settings.js';
import { HOUR, SECOND } from '../lambda/time.js';
import { type Filters, filtersSchema, sqlFilters } from './answers/filters.js';
import { hintsForFilters, hintsForLike, unplacedPods } from './answers/hints.js';
import { isAboutNode } from './answers/object-filter.js';
import { askerOf, rowsOf, whileOpen, withoutNulls } from './answers/rows.js';
import { countsAcrossEdges } from './answers/spread.js';
import {
  eventsStatement,
  occurrencesStatement,
  savedQuery,
  savedStatement,
  usersStatement,
} from './answers/statements.js';
import { readChanges } from './answers/summary/changes.js';
import { summaryOf, summaryOptions, withBaseline } from './answers/summary/summary.js';
import { trendsOf, trendsOptions } from './answers/trends.js';
import type { ArchiveReader, EventsOptions, Note, Occurrence, Rows, WatchOptions } from './answers/types.js';
import { type Following, followLogs } from './answers/watch.js';
import { callback, type Engine, type Result } from './engines/engine.js';
import type { Selector } from './engines/selector.js';
import type { LogCoverage } from './plan/coverage.js';
import type { Range } from './plan/range.js';

const COUNT_RULE = 'must be a whole number, 1 or more';
const count = z.int(COUNT_RULE).min(1).optional();

const RECORD_NAMES = RECORD_COLUMNS.map(({ name }) => name);
const COLUMN_NAMES = [...RECORD_NAMES, ...DERIVED_COLUMNS.map(({ name }) => name)];
const COLUMNS_RULE = `must be a list of one or more of: ${COLUMN_NAMES.join(', ')}`;

export const columnList = z.array(z.enum(COLUMN_NAMES, COLUMNS_RULE), COLUMNS_RULE).min(1, COLUMNS_RULE);

const selectionOptions = filtersSchema.extend({
  allVersions: z.boolean('must be true or false').default(false),
  columns: columnList.default(RECORD_NAMES),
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
const occurrencesOptions = summaryOptions.extend({ limit: count });
const queryOptions = z.object({ sql: z.string('must be text') });
const savedOptions = z.object({ like: z.string('must be text').default('%') });

/** One opening of an archive. */
interface Session extends Pick<ArchiveReader, 'clusters' | 'close'> {
  selector: Selector;
  openedAt: number;
  /** The engines add to them. */
  warnings: string[];
  logs: Pick<Following, 'archive' | 'seen' | 'takesNewClusters'>;
  closed: AbortSignal;
  /** Every range is read from the same listings. The time before `baselineEnd` is only compared with. */
  open(range: Range, baselineEnd?: number): Promise<OpenRange>;
}

export interface OpenRange {
  range: Range;
  coverage: LogCoverage;
  engine: Engine;
}

/** Turns each question into SQL for an engine. */
export function createReader(session: Session, own: OpenRange): ArchiveReader {
  const { clusters, selector, warnings, closed } = session;
  const { range, engine } = own;
  const askAll = askerOf(engine, closed);
  const baselines = new Map<number | undefined, Promise<OpenRange>>();

  /** The range with so much time before it. It is opened when it is first needed. */
  async function withEarlier(baseline: number | undefined): Promise<OpenRange> {
    if (range.since === undefined) return own;
    const opening = baselines.get(baseline) ?? session.open(withBaseline(range, baseline), range.since);
    baselines.set(baseline, opening);
    // A later question tries again.
    opening.catch(() => baselines.delete(baseline));
    return opening;
  }

  function filtered<T>(run: () => Promise<Result>, filters: Filters): Rows<T> {
    const notes = isAboutNode(filters.for) ? () => unplacedPods(askAll, filters) : undefined;
    return rowsOf(run, closed, { shape: withoutNulls, notes, hints: () => hintsForFilters(askAll, filters) });
  }

  const straddling = (where?: string): Promise<Note[]> =>
    countsAcrossEdges(askAll, { range, selector, logged: own.coverage.logged }, where);

  return {
    clusters,
    coverage: { gaps: own.coverage.gaps, warnings },
    events(options: EventsOptions = {}) {
      const selection = parseOptions(eventsOptions, options);
      return filtered<never>(() => engine.ask(eventsStatement(selection)), selection);
    },
    watch(options: WatchOptions = {}) {
      const settings = parseOptions(watchOptions, options);
      const { intervalMs, onWarning = (message: string) => warnings.push(message), ...selection } = settings;
      const { askOfBatch } = engine;
      if (!askOfBatch) throw new UsageError('a watch reads the log itself, so open the archive without athena.');
      if (range.until !== undefined) throw new UsageError('a watch has no end, so open the archive without until.');
      const following = { ...session.logs, clusters, interval: intervalMs, signal: closed, onWarning, clock: Date.now };
      return {
        async *[Symbol.asyncIterator]() {
          for await (const batch of followLogs(following)) {
            const { blocks } = await whileOpen(closed, () =>
              askOfBatch(eventsStatement(selection, { fromRaw: true }), batch),
            );
            for await (const rows of blocks) if (rows.length > 0) yield rows.map(withoutNulls) as never;
          }
        },
      };
    },
    occurrences(options = {}) {
      const selection = parseOptions(occurrencesOptions, options);
      const statement = occurrencesStatement(selection, { range, selector });
      const rows = filtered<Occurrence>(() => engine.ask(statement), selection);
      return { ...rows, notes: async () => [...(await rows.notes()), ...(await straddling(sqlFilters(selection)))] };
    },
    summary: (options = {}) =>
      whileOpen(closed, async () => {
        const settings = parseOptions(summaryOptions, options);
        const wider = await withEarlier(settings.baseline);
        const source = { ...wider.coverage, ask: askerOf(wider.engine, closed) };
        return summaryOf(source, { range, selector, now: session.openedAt }, settings);
      }),
    trends: (options = {}) =>
      whileOpen(closed, () => {
        const scope = { range, selector, now: session.openedAt };
        return trendsOf({ ...own.coverage, ask: askAll }, scope, parseOptions(trendsOptions, options));
      }),
    changes: () => readChanges(askAll, range),
    query(text) {
      const { sql } = parseOptions(queryOptions, { sql: text });
      const notes = /\bsum\s*\(\s*occurrences\b/i.test(sql) ? () => straddling() : undefined;
      return rowsOf(() => engine.ask(usersStatement(sql)), closed, { notes });
    },
    savedQuery(name, options = {}) {
      const { like } = parseOptions(savedOptions, options);
      const saved = savedQuery(name);
      const notesOfCounts = saved.needs.counts && (() => straddling());
      return rowsOf(() => engine.ask(savedStatement(saved, like, range)), closed, {
        notes: saved.subject === 'node' ? () => unplacedPods(askAll, {}) : notesOfCounts,
        hints: () => hintsForLike(askAll, saved.subject, like),
      });
    },
    close: session.close,
  };
}
