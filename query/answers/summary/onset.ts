// When within a range a group of warnings began, got worse, or came back.

import { groupBy } from '../../../lambda/lists.js';
import { countBefore, type EvenlySpread } from '../../../lambda/model/spread.js';
import { sqlList } from '../../../lambda/model/sql.js';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import type { Span } from '../../plan/spans.js';
import { askOfShares, type Counting, GROUP, type Part, sqlShares } from './counts.js';

/** Quiet for longer than this, and what follows is another incident. */
export const PAUSE = 30 * MINUTE;

export const WORSE_FACTOR = 3;

const MAX_BINS_IN_RANGE = 500;

/** It keeps a statement well within the length that Athena takes. */
const MAX_LISTED = 500;

type Group = Partial<Record<'cluster' | 'namespace' | 'workload' | 'reason', string | null>>;

export function keyOf({ cluster, namespace, workload, reason }: Group): string {
  return JSON.stringify([cluster, namespace, workload, reason]);
}

/** By `keyOf`, in order: each group's occurrences in the range, and for the `worse` ones in the baseline too. */
export async function seriesOf(
  ask: AskAll,
  counting: Counting,
  { worse, parts, range }: { worse: Group[]; parts: Part[]; range: Span },
): Promise<Map<string, EvenlySpread[]>> {
  const width = Math.max(MINUTE, Math.ceil((range.end - range.start) / MAX_BINS_IN_RANGE));
  const bin = (time: string): string =>
    `CASE WHEN ${time} < ${range.start - DAY} THEN -floor(${time} / ${HOUR}) ELSE floor(${time} / ${width}) END`;
  const among = (column: 'workload' | 'reason'): string => {
    const values = [...new Set(worse.map((it) => it[column] ?? ''))];
    if (values.length > MAX_LISTED) return 'true';
    return values.length > 0 ? `coalesce(${column}, '') IN ${sqlList(values)}` : 'false';
  };
  const rows = await askOfShares(
    ask,
    counting,
    `SELECT ${GROUP},
      min(share_first_ms) AS "first", max(share_last_ms) AS "last", sum(share) AS "count"
    FROM (${sqlShares(counting, parts)}) AS shares
    WHERE part = 'range' OR part = 'baseline' AND ${among('reason')} AND ${among('workload')}
    GROUP BY ${GROUP}, part, ${bin('share_first_ms')}, ${bin('share_last_ms')}
    ORDER BY 5, 6, 7`,
  );
  return groupBy(rows as unknown as (Group & EvenlySpread)[], keyOf);
}

/** Where the rate rose above the usual one, which is in occurrences a millisecond. That can be before the range. */
export function riseOf(series: EvenlySpread[], since: number, usualRate: number): number {
  const inRange = series.filter(({ first }) => first >= since);
  const { start, rate } = likeliestRise(inRange, usualRate);
  if (start !== inRange[0]?.first || rate <= usualRate) return start;
  // Above this rate, a stretch of time is more likely part of the rise than of the usual.
  return walkBack(series, start, (rate - usualRate) / Math.log(rate / usualRate));
}

/** The start of each stretch that has at least `size` more occurrences than `WORSE_FACTOR` times the usual rate gives. */
export function burstsOf(series: EvenlySpread[], usualRate: number, size: number): number[] {
  const stretches: { series: EvenlySpread[]; end: number; excess: number; peak: number }[] = [];
  const allowed = (length: number): number => WORSE_FACTOR * usualRate * Math.max(0, length);
  for (const spaced of series) {
    let stretch = stretches.at(-1);
    const silence = spaced.first - (stretch?.end ?? spaced.first);
    if (!stretch || silence > PAUSE || stretch.excess < allowed(silence)) {
      stretch = { series: [], end: spaced.first, excess: 0, peak: 0 };
      stretches.push(stretch);
    }
    stretch.series.push(spaced);
    stretch.excess = Math.max(0, stretch.excess + spaced.count - allowed(spaced.last - stretch.end));
    stretch.end = Math.max(stretch.end, spaced.last);
    stretch.peak = Math.max(stretch.peak, stretch.excess);
  }
  return stretches.filter(({ peak }) => peak >= size).map((it) => likeliestRise(it.series, usualRate).start);
}

/** The start from which these occurrences are least likely at the usual rate, and their rate from then on. */
function likeliestRise(series: EvenlySpread[], usualRate: number): { start: number; rate: number } {
  const end = series.reduce((latest, { last }) => Math.max(latest, last), Number.NEGATIVE_INFINITY);
  const rises = [...new Set(series.map(({ first }) => first))].map((start) => {
    const count = countBetween(series, start, Number.POSITIVE_INFINITY);
    const length = end - start + MINUTE;
    const expected = usualRate * length;
    const surprise = count > expected ? count * Math.log(count / expected) - (count - expected) : 0;
    return { start, rate: count / length, surprise };
  });
  return rises.reduce((best, rise) => (rise.surprise > best.surprise ? rise : best));
}

function walkBack(series: EvenlySpread[], from: number, rate: number): number {
  let onset = from;
  for (const { first, last } of series.filter((it) => it.first < from).sort((a, b) => b.last - a.last)) {
    if (last < onset - PAUSE) break;
    if (first < onset && countBetween(series, first, onset) >= rate * (onset - first)) onset = first;
  }
  return onset;
}

function countBetween(series: EvenlySpread[], start: number, end: number): number {
  return series.reduce((sum, spaced) => sum + countBefore(spaced, end) - countBefore(spaced, start), 0);
}
