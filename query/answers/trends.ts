// Occurrences by day or week, with how much of each the archive has.

import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { RECORD_TIME, sqlEpochMs, sqlTime } from '../../lambda/model/sql.js';
import { formatCount } from '../../lambda/text.js';
import { DAY, dayOf } from '../../lambda/time.js';
import type { AskAll, Row } from '../engines/engine.js';
import { parseSelector, type Selector, sqlLabel } from '../engines/selector.js';
import type { LogCoverage } from '../plan/coverage.js';
import type { Range } from '../plan/range.js';
import { lengthOf, type Span, within } from '../plan/spans.js';
import { filtersSchema, sqlFilters, suitsRollups } from './filters.js';
import { isAboutNode } from './object-filter.js';
import { type Known, type Sum, seriesOf, sumOf } from './series.js';
import { occurrencesInScope } from './statements.js';
import { timeCovered } from './summary/covered.js';
import type { Trends } from './types.js';

const IN_ROLLUPS = ['cluster', 'namespace', 'workload', 'reason'];
const LABEL = 'labels.';
const BY_RULE = `must be a list of ${IN_ROLLUPS.join(', ')}, node or ${LABEL}<key>`;

const LENGTHS = { day: DAY, week: 7 * DAY };
const A_MONDAY = Date.parse('1970-01-05');
const LONGEST_BY_DAY = 5 * LENGTHS.week;
const MAX_PERIODS = 1000;

/** Of the range, or of its occurrences. */
const NEGLIGIBLE = 0.05;

function isColumn(name: string): boolean {
  if (!name.startsWith(LABEL)) return name === 'node' || IN_ROLLUPS.includes(name);
  const key = name.slice(LABEL.length);
  return parseSelector(key)?.[0]?.key === key;
}

export const trendsOptions = filtersSchema.extend({
  by: z
    .array(z.string(BY_RULE).refine(isColumn, BY_RULE), BY_RULE)
    .min(1, BY_RULE)
    .transform((names) => [...new Set(names)])
    .default(['namespace']),
  per: z.enum(['day', 'week'], 'must be day or week').optional(),
});

type Options = z.output<typeof trendsOptions>;

interface Scope {
  range: Range;
  selector: Selector;
  now: number;
}

export async function trendsOf(
  { ask: askOfRecords, ...coverage }: LogCoverage & { ask: AskAll },
  { range, selector, now }: Scope,
  options: Options,
): Promise<Trends> {
  if (range.since === undefined) throw new UsageError('trends need a start, so open the archive with since.');
  const span = { start: range.since, end: Math.max(range.since, Math.min(range.until ?? now, now)) + 1 };
  const { by, per = span.end - span.start > LONGEST_BY_DAY + DAY ? 'week' : 'day', types = ['Warning'] } = options;
  const periods = periodsOf(span, LENGTHS[per]);

  const mayRollUp = suitsRollups(options, selector) && by.every((it) => IN_ROLLUPS.includes(it));
  const rollups = mayRollUp ? { before: span.end - DAY, cuts: [span.start] } : undefined;
  const ask: AskAll = (statement) => askOfRecords({ rollups, ...statement });

  const cut = startOfLatest(span);
  const sql = sqlSums({ range, selector, now }, { periods, cut }, { ...options, types });
  const rows = await ask({ sql, counts: true, spans: true, history: isAboutNode(options.for) });
  const sums = rows.map((row) => toSum(row, by));
  const covered = await timeCovered((statement) => ask({ ...statement, counts: true }), span, span.end, coverage);
  const knownOf = (spans: Span[]): Known => ({
    shares: periods.map((period) => lengthOf(within(spans, period)) / lengthOf([period])),
    latest: lengthOf(within(spans, { ...span, start: cut })),
    earlier: lengthOf(within(spans, { ...span, end: cut })),
  });
  const known = new Map([...covered].map(([cluster, { spans }]) => [cluster, knownOf(spans)]));
  return {
    per,
    periods: periods.map(({ start }) => dayOf(start)),
    latestSince: dayOf(cut),
    series: seriesOf(sums, known),
    warnings: [...[...known].flatMap(([cluster, it]) => aboutMissing(cluster, it, span)), ...aboutUndated(sums)],
  };
}

/** The last week, or the later half of a shorter range. It starts with a day. */
function startOfLatest({ start, end }: Span): number {
  const length = Math.min(LENGTHS.week, (end - start) / 2);
  return Math.min(Math.round((end - 1 - length) / DAY), Math.floor((end - 1) / DAY)) * DAY;
}

/** Whole days or weeks of UTC. */
function periodsOf({ start, end }: Span, length: number): Span[] {
  const first = A_MONDAY + Math.floor((start - A_MONDAY) / length) * length;
  const count = Math.ceil((end - first) / length);
  if (count > MAX_PERIODS)
    throw new UsageError(`that is over ${formatCount(MAX_PERIODS)} periods. Count per week, or start later.`);
  return Array.from({ length: count }, (_, at) => ({ start: first + at * length, end: first + (at + 1) * length }));
}

function sqlSums(
  scope: Scope,
  { periods, cut }: { periods: Span[]; cut: number },
  { by, per, ...filters }: Options,
): string {
  const [{ start, end }] = periods as [Span];
  const groups = by.map((it, at) => `${it.startsWith(LABEL) ? sqlLabel(it.slice(LABEL.length)) : it} AS by_${at}`);
  const period = `least(floor((${sqlEpochMs(RECORD_TIME)} - ${start}) / ${end - start}), ${periods.length - 1})`;
  // An Event is there in a version after the range only if it has none within. A rollup would hide that it has.
  const { since = start, until } = scope.range;
  const isOnlyLater = `coalesce(NOT (occurrences < count AND counted_from >= ${sqlTime(since)}), true)`;
  return `SELECT cluster, ${period} AS period, ${RECORD_TIME} >= ${sqlTime(cut)} AS is_latest,
      ${groups.join(', ')}, CAST(sum(occurrences) AS bigint) AS total,
      CAST(sum(CASE WHEN span_ms > ${DAY} THEN occurrences ELSE 0 END) AS bigint) AS undated
    FROM ${occurrencesInScope(scope, { isPlaced: isAboutNode(filters.for), subject: filters.for })}
    WHERE occurrences > 0 AND ${sqlFilters(filters)}
      AND ${until === undefined ? 'true' : `(${RECORD_TIME} <= ${sqlTime(until)} OR ${isOnlyLater})`}
    GROUP BY ${Array.from({ length: by.length + 3 }, (_, at) => at + 1)}`;
}

function toSum(row: Row, by: string[]): Sum {
  const group = Object.fromEntries(by.map((name, at) => [name, row[`by_${at}`] ?? null]));
  return { ...row, group, isLatest: row.is_latest } as Sum;
}

function aboutMissing(cluster: string, { latest, earlier }: Known, span: Span): string[] {
  const share = (latest + earlier) / lengthOf([span]);
  if (share >= 1 - NEGLIGIBLE) return [];
  return [`${cluster}: the archive has ${Math.floor(share * 100)}% of the range. The rest is missing, and not quiet.`];
}

function aboutUndated(sums: Sum[]): string[] {
  const undated = sumOf(sums.map((it) => it.undated));
  if (undated <= NEGLIGIBLE * sumOf(sums.map((it) => it.total))) return [];
  return [
    `${formatCount(undated)} occurrences built up over days that nobody saw, as in an import or an outage, and perhaps outside the range. They are in the period nearest to their last one, and are not compared.`,
  ];
}
