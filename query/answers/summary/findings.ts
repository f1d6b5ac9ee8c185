// Holding a group's count against its baseline.

import { labelsOf, type RecordColumns } from '../../../lambda/model/record.js';
import type { EvenlySpread } from '../../../lambda/model/spread.js';
import { counted, formatCount } from '../../../lambda/text.js';
import { formatTime, MINUTE, SECOND } from '../../../lambda/time.js';
import type { GroupCounts } from './counts.js';
import type { Covered } from './covered.js';
import { burstsOf, keyOf, PAUSE, riseOf, WORSE_FACTOR } from './onset.js';
import type { Finding, Status } from './types.js';

/** How many occurrences make a burst, where there is a usual rate for them to stand out from, and where there is none. */
const BURST_SIZE = { aboveUsual: 10, alone: 2 };

const WORST_FIRST: readonly Status[] = ['new', 'worse', 'unknown', 'usual'];

export interface Verdict {
  status: Status;
  usual: number | null;
  /** The baseline's, in occurrences a millisecond. */
  rate: number;
}

const UNKNOWN: Verdict = { status: 'unknown', usual: null, rate: 0 };

export function judge(group: GroupCounts, { baseline, range }: Covered): Verdict {
  if (!baseline.isEnough) return UNKNOWN;
  if (group.in_baseline === 0) return { status: 'new', usual: 0, rate: 0 };
  // What is known only from a stretch that is not covered still shows that it is not new.
  const [seen, during] =
    group.in_covered > 0 ? [group.in_covered, baseline.covered] : [group.in_baseline, baseline.length];
  const length = Math.max(SECOND, range.length, Math.min(group.last_ms, range.latestEnd) - range.start);
  const usual = (seen * length) / during;
  const isWorse = group.in_range >= WORSE_FACTOR * usual;
  if (!isWorse && !range.isEnough) return UNKNOWN;
  const rounded = Number(usual < 1 ? usual.toPrecision(2) : usual.toFixed(2));
  return { status: isWorse ? 'worse' : 'usual', usual: rounded, rate: seen / during };
}

/** When it began or got worse, which the usual did not, and when any other burst of it started. */
export function onsetsOf(
  group: GroupCounts,
  { status, rate }: Verdict,
  { series, since }: { series: EvenlySpread[]; since: number },
): { began?: number; bursts: number[] } {
  const began = {
    new: () => group.first_ms,
    worse: () => riseOf(series, since, rate),
    unknown: () => onsetWithoutBaseline(group),
    usual: () => undefined,
  }[status]();
  const inRange = series.filter(({ first }) => first >= since);
  const size = rate > 0 ? BURST_SIZE.aboveUsual : BURST_SIZE.alone;
  const starts = burstsOf(inRange, rate || 1 / PAUSE, size);
  // What was going on as the range began did not start then.
  const isOwnStart = (start: number): boolean => start !== began && !(start === group.first_ms && wasGoingOn(group));
  return { began, bursts: starts.filter(isOwnStart) };
}

function wasGoingOn({ first_ms, baseline_last_ms }: GroupCounts): boolean {
  return baseline_last_ms !== undefined && first_ms - baseline_last_ms <= PAUSE;
}

/** If it ran on into the range: when its oldest Event began, or else the first of the Events before those. */
function onsetWithoutBaseline(group: GroupCounts): number {
  const { version_first_ms, event_first_ms = version_first_ms, baseline_first_ms, baseline_last_ms = 0 } = group;
  if (!wasGoingOn(group)) return version_first_ms;
  return Math.min(version_first_ms, event_first_ms > baseline_last_ms ? (baseline_first_ms as number) : event_first_ms);
}

export function toFinding(group: GroupCounts, { status, usual }: Verdict, began = group.first_ms): Finding {
  const { cluster, namespace = null, workload = null, reason = null, message = null, exit_reason, exit_code } = group;
  const labels = labelsOf({ labels: group.labels } as RecordColumns);
  const team = labels.get('team') ?? [...labels].find(([key]) => key.endsWith('/team'))?.[1];
  return {
    ...{ cluster, namespace, workload, reason, status, occurrences: group.in_range, usual },
    ...{ firstSeen: formatTime(group.first_ms), lastSeen: formatTime(group.last_ms), message, before: [] },
    ...(began !== group.first_ms && { began: formatTime(began) }),
    ...(exit_reason !== undefined && { exitReason: exit_reason }),
    ...(exit_code !== undefined && { exitCode: Number(exit_code) }),
    ...(team !== undefined && { team }),
  };
}

/** An Event that lay still for over a month, or since before the archive began, has no version to be counted from. */
export function aboutUndated(groups: GroupCounts[]): string[] {
  const [worst, ...others] = groups.filter(({ undated }) => undated > 0).sort((a, b) => b.undated - a.undated);
  if (!worst) return [];
  const name = [worst.namespace ?? [], worst.workload ?? []].flat().join('/');
  const more = others.length > 0 ? ` The same goes for ${counted(others.length, 'more finding')}.` : '';
  return [
    `${worst.cluster}: ${worst.reason} of ${name} may have happened up to ${formatCount(worst.undated)} more times in the range. Its Event went on with a count that the archive has no earlier version of, which was spread evenly.${more}`,
  ];
}

/** Only a range with no end holds such occurrences. */
export function aboutFuture(groups: GroupCounts[], now: number): string[] {
  const ahead = groups.filter(({ last_ms }) => last_ms > now + MINUTE);
  if (ahead.length === 0) return [];
  return [
    `Occurrences of ${counted(ahead.length, 'finding')} are dated in the future, probably by a fast clock, and the range goes on to the last of them. Give the range an end to leave them out.`,
  ];
}

/** By status, and then by count. Of the unknown, those that just began lead, and of the usual, those with a burst. */
export function worstFirst(findings: Finding[], since: number): Finding[] {
  const ranked = findings.map((finding) => {
    const { status, occurrences, usual, began, firstSeen, bursts } = finding;
    const isOld = status === 'usual' || (status === 'unknown' && Date.parse(began ?? firstSeen) < since);
    const rank = 2 * WORST_FIRST.indexOf(status) + Number(isOld && !bursts);
    const size = occurrences - (status === 'worse' ? (usual ?? 0) : 0);
    return { finding, rank, size, name: firstSeen + keyOf(finding) };
  });
  ranked.sort((a, b) => a.rank - b.rank || b.size - a.size || (a.name < b.name ? -1 : 1));
  return ranked.map(({ finding }) => finding);
}
