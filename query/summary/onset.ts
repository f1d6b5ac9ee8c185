// When a warning that always happens now and then got worse.

import { sqlList } from '../../lambda/archive/sql.js';
import { DAY, HOUR, MINUTE } from '../../lambda/time.js';
import type { AskAll } from '../engine.js';
import type { Span } from '../spans.js';
import { type Counting, GROUP, type Part, sqlShares } from './counts.js';

/** Quiet for longer than this, and what follows is another incident. */
export const PAUSE = 30 * MINUTE;

const MAX_BINS_IN_RANGE = 500;

/** It keeps a statement well within the length that Athena takes. */
const GROUPS_AT_ONCE = 500;

/** So many occurrences, evenly spaced from `first` to `last`. */
export interface Run {
  first: number;
  last: number;
  count: number;
}

type Group = Partial<Record<'cluster' | 'namespace' | 'workload' | 'reason', string | null>>;

export function keyOf({ cluster, namespace, workload, reason }: Group): string {
  return JSON.stringify([cluster, namespace, workload, reason]);
}

/** The occurrences of these groups in the baseline and the range, by `keyOf`. */
export async function runsOf(
  ask: AskAll,
  counting: Counting,
  { groups, parts, range }: { groups: Group[]; parts: Part[]; range: Span },
): Promise<Map<string, Run[]>> {
  const width = Math.max(MINUTE, Math.ceil((range.end - range.start) / MAX_BINS_IN_RANGE));
  const bin = (time: string): string =>
    `CASE WHEN ${time} < ${range.start - DAY} THEN -floor(${time} / ${HOUR}) ELSE floor(${time} / ${width}) END`;
  const runs = new Map<string, Run[]>();
  for (let index = 0; index < groups.length; index += GROUPS_AT_ONCE) {
    const chosen = new Map(groups.slice(index, index + GROUPS_AT_ONCE).map((group) => [keyOf(group), group]));
    const among = (column: 'workload' | 'reason'): string =>
      `coalesce(${column}, '') IN ${sqlList([...new Set([...chosen.values()].map((it) => it[column] ?? ''))])}`;
    const rows =
      await ask(`SELECT ${GROUP}, min(share_first_ms) AS first_ms, max(share_last_ms) AS last_ms, sum(share) AS n
      FROM (${sqlShares(counting, parts)}) AS shares
      WHERE part <> 'covered' AND ${among('reason')} AND ${among('workload')}
      GROUP BY ${GROUP}, part, ${bin('share_first_ms')}, ${bin('share_last_ms')}`);
    for (const key of chosen.keys()) runs.set(key, []);
    for (const row of rows) {
      const key = keyOf(row as Group);
      const run = { first: Number(row.first_ms), last: Number(row.last_ms), count: Number(row.n) };
      if (chosen.has(key)) runs.get(key)?.push(run);
    }
  }
  return runs;
}

/**
 * The start from which the range's occurrences are least likely at the usual rate, in occurrences a millisecond. If
 * that is the range's first occurrence, the rise may have begun before the range.
 */
export function onsetOf(runs: Run[], since: number, usualRate: number): number {
  const inRange = runs.filter(({ first }) => first >= since);
  const end = Math.max(...inRange.map(({ last }) => last));
  const starts = [...new Set(inRange.map(({ first }) => first))].sort((a, b) => a - b);
  const rises = starts.map((start) => {
    const count = countBetween(inRange, start, Number.POSITIVE_INFINITY);
    const length = end - start + MINUTE;
    const expected = usualRate * length;
    const surprise = count > expected ? count * Math.log(count / expected) - (count - expected) : 0;
    return { start, rate: count / length, surprise };
  });
  const best = rises.reduce((a, b) => (b.surprise > a.surprise ? b : a));
  if (best !== rises[0] || best.surprise === 0) return best.start;
  // Above this rate, a stretch of time is more likely part of the rise than of the usual.
  return walkBack(runs, best.start, (best.rate - usualRate) / Math.log(best.rate / usualRate));
}

function walkBack(runs: Run[], from: number, rate: number): number {
  let onset = from;
  for (const { first, last } of runs.filter((it) => it.first < from).sort((a, b) => b.last - a.last)) {
    if (last < onset - PAUSE) break;
    if (first < onset && countBetween(runs, first, onset) >= rate * (onset - first)) onset = first;
  }
  return onset;
}

function countBetween(runs: Run[], start: number, end: number): number {
  return runs.reduce((sum, run) => sum + countBefore(run, end) - countBefore(run, start), 0);
}

function countBefore({ first, last, count }: Run, time: number): number {
  if (time <= first) return 0;
  return time > last ? count : Math.ceil(((time - first) * (count - 1)) / (last - first));
}
