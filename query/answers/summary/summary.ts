import * as z from 'zod';
import { DAY, formatTime, MINUTE, parseDuration } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import type { Selector } from '../../engines/selector.js';
import type { LogCoverage } from '../../plan/coverage.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import { filtersSchema } from '../filters.js';
import { withChanges } from './before.js';
import { countGroups, type Part } from './counts.js';
import { aboutCovered, type Covered, coveredIn } from './covered.js';
import { aboutFuture, aboutUndated, judge, onsetsOf, toFinding, worstFirst } from './findings.js';
import { keyOf, seriesOf } from './onset.js';
import type { Summary } from './types.js';

const BASELINE_RULE = 'must be a duration from 1m to 366d, such as 12h or 7d';

/** In milliseconds. */
const baselineLength = z
  .union([z.string().transform((text) => parseDuration(text) ?? 0), z.int()], BASELINE_RULE)
  .refine((ms) => ms >= MINUTE && ms <= 366 * DAY, BASELINE_RULE);

export const baselineSetting = baselineLength.default(7 * DAY);

/** What a summary counts unless it is told otherwise. */
export const DEFAULT_TYPES = ['Warning'];

export const summaryOptions = filtersSchema.extend({ baseline: baselineSetting });

/** What a summary must read. */
export function withBaseline({ since, until }: Range, baseline: number): Range {
  return { since: since === undefined ? undefined : Math.max(EARLIEST, since - baseline), until };
}

/** `ask` and the coverage reach from the start of the baseline to the end of the range. */
export async function summaryOf(
  { ask: askOfRecords, gaps, logged }: LogCoverage & { ask: AskAll },
  { range: asked, selector, now }: { range: Range; selector: Selector; now: number },
  { baseline: length, ...filters }: z.output<typeof summaryOptions>,
): Promise<Summary> {
  const since = asked.since ?? EARLIEST;
  const until = asked.until ?? Math.max(since, now);
  const baseline = { start: withBaseline(asked, length).since ?? since, end: since };
  // With no end, the range also holds what a fast clock has dated ahead.
  const range = { start: since, end: (asked.until ?? LATEST) + 1 };
  const elapsed = { start: since, end: Math.max(since, Math.min(until, now)) };
  // A rollup has no object, message or label to filter by, and no more than hours to tell an onset by.
  const mayRollUp = filters.for === undefined && filters.grep === undefined && selector.length === 0;
  const askerFor = (cuts: number[]): AskAll => {
    const rollups = mayRollUp ? { before: since - DAY, cuts } : undefined;
    return (statement) => askOfRecords({ rollups, ...statement });
  };
  const covered = await coveredIn(askerFor([baseline.start]), { baseline, elapsed }, { logged, gaps });

  const counting = { filters: { ...filters, types: filters.types ?? DEFAULT_TYPES }, selector };
  const parts = [...covered].flatMap(([cluster, { baseline: known }]): Part[] => [
    { cluster, name: 'range', ...range },
    { cluster, name: 'baseline', ...baseline },
    ...known.spans.map((span): Part => ({ cluster, name: 'covered', ...span })),
  ]);
  const ask = askerFor(parts.flatMap(({ start, end }) => [start, end]));
  const groups = await countGroups(ask, counting, parts);
  const judged = groups.map((group) => ({ group, verdict: judge(group, covered.get(group.cluster) as Covered) }));
  const start = asked.since ?? groups.reduce((first, { first_ms }) => Math.min(first, first_ms), until);

  const worse = judged.flatMap(({ group, verdict }) => (verdict.status === 'worse' ? group : []));
  const end = groups.reduce((last, { last_ms }) => Math.max(last, Math.min(last_ms, elapsed.end)), start);
  const series = groups.length > 0 ? await seriesOf(ask, counting, { worse, parts, range: { start, end } }) : undefined;
  const dated = judged.map(({ group, verdict }) => {
    const onsets = onsetsOf(group, verdict, { series: series?.get(keyOf(group)) ?? [], since });
    return { finding: toFinding(group, verdict, onsets.began), ...onsets };
  });
  const { findings, warnings } = await withChanges(ask, dated);

  return {
    since: formatTime(start),
    until: formatTime(groups.reduce((last, { last_ms }) => Math.max(last, last_ms), until)),
    gaps,
    findings: worstFirst(findings, since),
    baseline: { since: formatTime(asked.since === undefined ? start : baseline.start), until: formatTime(start) },
    warnings: [...aboutCovered(covered), ...aboutUndated(groups), ...aboutFuture(groups, now), ...warnings],
  };
}
