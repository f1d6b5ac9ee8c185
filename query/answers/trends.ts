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
import { filtersSchema, sqlFilters } from './filters.js';
import { isAboutNode } from './object-filter.js';
import { occurrencesInScope } from './statements.js';
import { coveredIn } from './summary/covered.js';
import type { Series, Trends } from './types.js';

const IN_ROLLUPS = ['cluster', 'namespace', 'workload', 'reason'];
const LABEL = 'labels.';
const BY_RULE = `must be a list of ${IN_ROLLUPS.join(', ')}, node or ${LABEL}<key>`;

const LENGTHS = { day: DAY, week: 7 * DAY };
const A_MONDAY = Date.parse('1970-01-05');
const LONGEST_BY_DAY = 5 * LENGTHS.week;
const MAX_PERIODS = 1000;

/** Of all occurrences, so many may be counted later than they happened before that is worth a word. */
const MIN_LATE_SHARE = 0.1;

function isColumn(name: string): boolean {
  if (!name.startsWith(LABEL)) return name === 'node' || IN_ROLLUPS.includes(name);
  const key = name.slice(LABEL.length);
  return parseSelector(key)?.[0]?.key === key;
}

export const trendsOptions = filtersSchema.extend({
  by: z.array(z.string(BY_RULE).refine(isColumn, BY_RULE), BY_RULE).min(1, BY_RULE).default(['namespace']),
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

  // A rollup keeps the hour of a warning, and no object, text, node or label.
  const needsRecords = options.for !== undefined || options.grep !== undefined || selector.length > 0;
  const isOfWarnings = types.every((it) => it.toLowerCase() === 'warning');
  const mayRollUp = isOfWarnings && !needsRecords && by.every((it) => IN_ROLLUPS.includes(it));
  const rollups = mayRollUp ? { before: span.end - DAY, cuts: [span.start] } : undefined;
  const ask: AskAll = (statement) => askOfRecords({ rollups, ...statement });

  const sql = sqlSums({ range, selector, now }, periods, { ...options, types });
  const sums = await ask({ sql, counts: true, spans: true, history: isAboutNode(options.for) });
  const asBaseline = { baseline: span, elapsed: { start: span.end, end: span.end }, isChosen: true };
  const covered = await coveredIn((statement) => ask({ ...statement, counts: true }), asBaseline, coverage);
  const shares = new Map(
    [...covered].map(([cluster, { baseline }]) => [cluster, periods.map((it) => shareOf(baseline.spans, it))]),
  );
  return {
    per,
    periods: periods.map(({ start }) => dayOf(start)),
    covered: meanOf([...shares.values()]),
    series: seriesOf(sums, by, shares),
    warnings: aboutLate(sums),
  };
}

/** Whole days or weeks of UTC. */
function periodsOf({ start, end }: Span, length: number): Span[] {
  const first = A_MONDAY + Math.floor((start - A_MONDAY) / length) * length;
  const count = Math.ceil((end - first) / length);
  if (count > MAX_PERIODS)
    throw new UsageError(`that is over ${formatCount(MAX_PERIODS)} periods. Count per week, or start later.`);
  return Array.from({ length: count }, (_, at) => ({ start: first + at * length, end: first + (at + 1) * length }));
}

function sqlSums(scope: Scope, periods: Span[], { by, per, ...filters }: Options): string {
  const [{ start, end }] = periods as [Span];
  const groups = by.map((it, at) => `${it.startsWith(LABEL) ? sqlLabel(it.slice(LABEL.length)) : it} AS by_${at}`);
  const period = `least(floor((${sqlEpochMs(RECORD_TIME)} - ${start}) / ${end - start}), ${periods.length - 1})`;
  // An Event is there in a version after the range only if it has none within. A rollup would hide that it has.
  const { since = start, until } = scope.range;
  const isOnlyLater = `coalesce(NOT (occurrences < count AND counted_from >= ${sqlTime(since)}), true)`;
  return `SELECT cluster, ${period} AS period, ${groups.join(', ')}, CAST(sum(occurrences) AS bigint) AS total,
      CAST(sum(CASE WHEN span_ms > ${DAY} THEN occurrences ELSE 0 END) AS bigint) AS late
    FROM ${occurrencesInScope(scope, { isPlaced: isAboutNode(filters.for), subject: filters.for })}
    WHERE occurrences > 0 AND ${sqlFilters(filters)}
      AND ${until === undefined ? 'true' : `(${RECORD_TIME} <= ${sqlTime(until)} OR ${isOnlyLater})`}
    GROUP BY ${Array.from({ length: by.length + 2 }, (_, at) => at + 1)}`;
}

const shareOf = (spans: Span[], period: Span): number => lengthOf(within(spans, period)) / lengthOf([period]);

function meanOf(shares: number[][]): number[] {
  const meanAt = (at: number): number => shares.reduce((sum, own) => sum + (own[at] ?? 0), 0) / shares.length;
  return (shares[0] ?? []).map((_, at) => Math.round(meanAt(at) * 1000) / 1000);
}

/** A group's coverage is that of the clusters which it is in. */
function seriesOf(sums: Row[], by: string[], shares: Map<string, number[]>): Series[] {
  const groups = new Map<string, { clusters: Set<string>; totals: number[] }>();
  for (const row of sums) {
    const key = JSON.stringify(by.map((_, at) => row[`by_${at}`] ?? null));
    const group = groups.get(key) ?? { clusters: new Set(), totals: [] };
    groups.set(key, group);
    group.clusters.add(String(row.cluster));
    group.totals[Number(row.period)] = (group.totals[Number(row.period)] ?? 0) + Number(row.total);
  }
  const series = [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, { clusters, totals }]): Series => {
      const values: (string | null)[] = JSON.parse(key);
      const covered = meanOf([...clusters].map((cluster) => shares.get(cluster) ?? []));
      const occurrences = covered.map((share, at) => totals[at] ?? (share > 0 ? 0 : null));
      const total = totals.reduce((sum, count) => sum + count, 0);
      const group = Object.fromEntries(by.map((name, at) => [name, values[at] ?? null]));
      return { group, total, ...compare(occurrences, covered), occurrences, covered };
    });
  const riseOf = ({ latest, earlier }: Series): number => (earlier === null ? 0 : (latest ?? 0) - earlier);
  return series.sort((a, b) => riseOf(b) - riseOf(a) || b.total - a.total);
}

/** With less of a period than this, its count says nothing of a trend. */
export const MIN_COVERED = 0.5;

function compare(occurrences: (number | null)[], covered: number[]): Pick<Series, 'latest' | 'earlier'> {
  const rates = covered.flatMap((share, at) => (share >= MIN_COVERED ? (occurrences[at] ?? 0) / share : []));
  const [latest, before] = [rates.at(-1), rates.slice(0, -1)];
  const earlier = before.reduce((sum, rate) => sum + rate, 0) / before.length;
  return {
    latest: latest === undefined ? null : Math.round(latest),
    earlier: before.length === 0 ? null : Number(earlier.toFixed(2)),
  };
}

function aboutLate(sums: Row[]): string[] {
  const sumOf = (name: string): number => sums.reduce((sum, row) => sum + Number(row[name]), 0);
  if (sumOf('late') <= MIN_LATE_SHARE * sumOf('total')) return [];
  return [
    `${formatCount(sumOf('late'))} occurrences built up over more than a day that nobody saw, as in an import or an outage. They count when they were last seen.`,
  ];
}
