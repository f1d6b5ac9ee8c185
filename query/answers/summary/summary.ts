import * as z from 'zod';
import { BASELINE } from '../../../lambda/model/status.js';
import { DAY, formatTime, MINUTE, parseDuration } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import type { Selector } from '../../engines/selector.js';
import type { LogCoverage } from '../../plan/coverage.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import { filtersSchema, suitsRollups } from '../filters.js';
import { judge, type Verdict } from './baseline.js';
import { withLeads } from './before.js';
import type { Part } from './counts.js';
import { aboutCovered, type Covered, coveredIn } from './covered.js';
import { aboutFuture, aboutUndated, toDated } from './findings.js';
import { readGroups } from './groups.js';
import { inIncidents } from './incidents.js';
import type { Summary } from './types.js';

const BASELINE_RULE = 'must be a duration from 1m to 366d, such as 12h or 7d';

/** In milliseconds. */
const baselineLength = z
  .union([z.string().transform((text) => parseDuration(text) ?? 0), z.int()], BASELINE_RULE)
  .refine((ms) => ms >= MINUTE && ms <= 366 * DAY, BASELINE_RULE);

export const baselineSetting = baselineLength.optional();

export const summaryOptions = filtersSchema.extend({ baseline: baselineSetting });

/** What a summary must read. */
export function withBaseline({ since, until }: Range, baseline = BASELINE): Range {
  return { since: since === undefined ? undefined : Math.max(EARLIEST, since - baseline), until };
}

/** `ask` and the coverage reach from the start of the baseline to the end of the range. */
export async function summaryOf(
  { ask: askOfRecords, ...coverage }: LogCoverage & { ask: AskAll },
  { range: asked, selector, now }: { range: Range; selector: Selector; now: number },
  { baseline: length, ...filters }: z.output<typeof summaryOptions>,
): Promise<Summary> {
  const since = asked.since ?? EARLIEST;
  const until = asked.until ?? Math.max(since, now);
  const baseline = { start: withBaseline(asked, length).since ?? since, end: since };
  // With no end, the range also holds what a fast clock has dated ahead.
  const range = { start: since, end: (asked.until ?? LATEST) + 1 };
  const elapsed = { start: since, end: Math.max(since, Math.min(until, now)) };
  const mayRollUp = suitsRollups(filters, selector);
  // A rollup has no more than hours to tell an onset by.
  const askerFor = (cuts: number[]): AskAll => {
    const rollups = mayRollUp ? { before: since - DAY, cuts } : undefined;
    return (statement) => askOfRecords({ rollups, ...statement });
  };
  const times = { baseline, elapsed, isChosen: length !== undefined };
  const covered = await coveredIn(askerFor([baseline.start]), times, coverage);

  const counting = { filters, selector };
  const parts = [...covered].flatMap(([cluster, { baseline: known }]): Part[] => [
    { cluster, name: 'range', ...range },
    { cluster, name: 'baseline', ...baseline },
    ...known.spans.map((span): Part => ({ cluster, name: 'covered', ...span })),
  ]);
  const ask = askerFor(parts.flatMap(({ start, end }) => [start, end]));
  // Imports end with their newest record, unless the range says that they go further.
  const endOf = ({ until, range }: Covered): number =>
    Math.min(elapsed.end, Math.max(until ?? since, asked.until === undefined ? since : since + range.length));
  const ends = new Map([...covered].map(([cluster, it]) => [cluster, endOf(it)]));
  const groups = await readGroups(ask, counting, { range, baselineStart: baseline.start, ends });
  const symptoms = groups.flat();
  const start = asked.since ?? symptoms.reduce((first, { first_ms }) => Math.min(first, first_ms), until);
  const last = symptoms.reduce((latest, { last_ms }) => Math.max(latest, last_ms), start);

  const verdicts = await judge(ask, counting, groups, { parts, range: { start, end: Math.min(last, until) }, covered });
  const dated = groups.map((own, index) => toDated(own, verdicts[index] as Verdict));
  const { explained, warnings } = await withLeads(ask, dated, Math.max(last, until));
  const findings = inIncidents(explained, since);

  const all = [...covered.values()];
  const coveredUntil = Math.min(...all.map((it) => it.until ?? Number.NaN));
  return {
    since: formatTime(start),
    until: formatTime(Math.max(last, until)),
    gaps: coverage.gaps,
    findings,
    baseline: {
      since: formatTime(asked.since === undefined ? start : Math.min(...all.map((it) => it.baseline.start))),
      until: formatTime(start),
    },
    coveredUntil: Number.isNaN(coveredUntil) ? null : formatTime(coveredUntil),
    isCovered: all.every((it) => it.range.isWhole),
    warnings: [...aboutCovered(covered), ...aboutUndated(groups), ...aboutFuture(findings, now), ...warnings],
  };
}
