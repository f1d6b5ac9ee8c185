import * as z from 'zod';
import type { Gap } from '../../lambda/archive/gap.js';
import { DAY, formatDuration, formatTime, MINUTE, parseDuration, SECOND } from '../../lambda/time.js';
import type { AskAll } from '../engine.js';
import { filtersSchema } from '../filters.js';
import { EARLIEST, LATEST, type Range } from '../range.js';
import type { Selector } from '../selector.js';
import { lengthOf, type Span, within } from '../spans.js';
import { whatChanged } from './before.js';
import { countGroups, type GroupCounts, type Part } from './counts.js';
import { type Covered, coveredIn } from './covered.js';
import { judge, onsetWithoutBaseline, toFinding, type Verdict, worstFirst } from './findings.js';
import { keyOf, onsetOf, runsOf } from './onset.js';
import type { Summary } from './types.js';

/** With less of the baseline than this, what seems new may only have been missed. */
const MIN_COVERED = 0.5;

/** Above this, what is missing is not worth a word. */
const NEARLY_ALL = 0.99;

const BASELINE_RULE = 'must be a duration from 1m to 366d, such as 12h or 7d';

/** In milliseconds. */
export const baselineSetting = z
  .union([z.string().transform((text) => parseDuration(text) ?? 0), z.int()], BASELINE_RULE)
  .refine((ms) => ms >= MINUTE && ms <= 366 * DAY, BASELINE_RULE)
  .default(7 * DAY);

export const summaryOptions = filtersSchema.extend({ baseline: baselineSetting });

/** The archive from the start of the baseline to the end of the range. */
export interface SummarySource {
  ask: AskAll;
  gaps: Gap[];
  /** By cluster, the time that its log is known to hold. */
  logged: Map<string, Span[]>;
}

/** What a summary must read. */
export function withBaseline({ since, until }: Range, baseline: number): Range {
  return { since: since === undefined ? undefined : Math.max(EARLIEST, since - baseline), until };
}

export async function summaryOf(
  { ask, gaps, logged }: SummarySource,
  { range: asked, selector, now }: { range: Range; selector: Selector; now: number },
  { baseline: baselineLength, ...filters }: z.output<typeof summaryOptions>,
): Promise<Summary> {
  const since = asked.since ?? EARLIEST;
  const until = asked.until ?? Math.max(since, now);
  const baseline = { start: withBaseline(asked, baselineLength).since ?? since, end: since };
  // With no end, the range also holds what a fast clock has dated ahead.
  const range = { start: since, end: (asked.until ?? LATEST) + 1 };
  const elapsed = { start: since, end: Math.max(since, Math.min(until, now)) };
  const covered = await coveredIn(ask, { baseline, elapsed }, logged);

  const counting = { filters: { ...filters, types: filters.types ?? ['Warning'] }, selector };
  const parts = [...covered].flatMap(([cluster, { spans }]): Part[] => [
    { cluster, name: 'range', ...range },
    { cluster, name: 'baseline', ...baseline },
    ...within(spans, baseline).map((span): Part => ({ cluster, name: 'covered', ...span })),
  ]);
  const groups = await countGroups(ask, counting, parts);
  const judged = groups.map((group) => {
    const lengths = lengthsFor(group, covered.get(group.cluster) as Covered, { baseline, elapsed });
    return { group, verdict: judge(group, lengths) };
  });

  const worse = judged.flatMap(({ group, verdict }) => (verdict.status === 'worse' ? group : []));
  const runs = await runsOf(ask, counting, { groups: worse, parts, range: elapsed });
  const onset = (group: GroupCounts, { status, rate }: Verdict): number => {
    if (status === 'worse') return onsetOf(runs.get(keyOf(group)) ?? [], since, rate);
    return status === 'unknown' ? onsetWithoutBaseline(group) : group.first_ms;
  };
  const findings = judged.map(({ group, verdict }) => toFinding(group, verdict, onset(group, verdict)));
  const unusual = findings.filter(({ status }) => status !== 'usual');
  const { before, warnings } = await whatChanged(ask, unusual);

  const start = asked.since ?? groups.reduce((first, { first_ms }) => Math.min(first, first_ms), until);
  const explained = findings.map((finding) => ({ ...finding, before: before.get(finding) ?? [] }));
  return {
    since: formatTime(start),
    until: formatTime(until),
    gaps,
    findings: worstFirst(explained, since),
    baseline: { since: formatTime(asked.since === undefined ? start : baseline.start), until: formatTime(start) },
    warnings: [...aboutBaseline(covered, baseline), ...warnings],
  };
}

/** A range that runs past the archive's end is held against the baseline only as far as that. */
function lengthsFor(
  group: GroupCounts,
  { spans }: Covered,
  { baseline, elapsed }: { baseline: Span; elapsed: Span },
): { covered?: number; range: number } {
  const covered = lengthOf(within(spans, baseline));
  const end = Math.min(elapsed.end, Math.max(spans.at(-1)?.end ?? 0, group.last_ms));
  const isEnough = covered > 0 && covered >= MIN_COVERED * lengthOf([baseline]);
  return { covered: isEnough ? covered : undefined, range: Math.max(SECOND, end - elapsed.start) };
}

function aboutBaseline(clusters: Map<string, Covered>, baseline: Span): string[] {
  const length = lengthOf([baseline]);
  if (length === 0) return ['The range has no start, so there is no earlier time to compare it with.'];
  return [...clusters].flatMap(([cluster, { spans, inferred }]) => {
    const covered = lengthOf(within(spans, baseline));
    const share = `${cluster}: the archive covers ${covered > 0 ? formatDuration(covered) : 'none'} of the ${formatDuration(length)} before the range`;
    if (covered < MIN_COVERED * length) {
      return `${share}, too little to tell what is new.${covered > 0 ? ' A shorter baseline may do.' : ''}`;
    }
    const remarks = [
      covered < NEARLY_ALL * length && `${share}. What is called new may have happened in the rest.`,
      inferred > (1 - NEARLY_ALL) * length &&
        `${cluster}: ${formatDuration(inferred)} of the baseline is from before the collector ran, or from imports. It is taken as complete wherever their Events have no long silence.`,
    ];
    return remarks.filter((remark) => remark !== false);
  });
}
