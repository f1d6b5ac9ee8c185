// Holding a group's count against its baseline.

import { labelsOf } from '../../lambda/archive/record-fields.js';
import type { RecordColumns } from '../../lambda/archive/record-lines.js';
import { formatTime } from '../../lambda/time.js';
import type { GroupCounts } from './counts.js';
import { keyOf, PAUSE } from './onset.js';
import type { Finding, Status } from './types.js';

const WORSE_FACTOR = 3;

const WORST_FIRST: readonly Status[] = ['new', 'worse', 'unknown', 'usual'];

export interface Verdict {
  status: Status;
  usual: number | null;
  /** The baseline's, in occurrences a millisecond. */
  rate: number;
}

/** Lengths are in milliseconds. With no `covered`, too little of the baseline is. */
export function judge(group: GroupCounts, { covered, range }: { covered?: number; range: number }): Verdict {
  if (covered === undefined) return { status: 'unknown', usual: null, rate: 0 };
  if (group.in_baseline === 0) return { status: 'new', usual: 0, rate: 0 };
  // What is known only from a stretch that is not covered still shows that it is not new.
  const seen = group.in_covered || group.in_baseline;
  const usual = (seen * range) / covered;
  const status = group.in_range >= WORSE_FACTOR * usual ? 'worse' : 'usual';
  return { status, usual: Number(usual < 1 ? usual.toPrecision(2) : usual.toFixed(2)), rate: seen / covered };
}

/** With no rate to hold it against: when its oldest Event began, or the first of those that ran on into the range. */
export function onsetWithoutBaseline(group: GroupCounts): number {
  const { first_ms, oldest_ms, baseline_first_ms = first_ms, baseline_last_ms } = group;
  const wasGoingOn = baseline_last_ms !== undefined && first_ms - baseline_last_ms <= PAUSE;
  return wasGoingOn && oldest_ms > baseline_last_ms ? baseline_first_ms : oldest_ms;
}

export function toFinding(group: GroupCounts, { status, usual }: Verdict, onset: number): Finding {
  const { cluster, namespace = null, workload = null, reason = null, message = null, exit_reason, exit_code } = group;
  const labels = labelsOf({ labels: group.labels } as RecordColumns);
  const team = labels.get('team') ?? [...labels].find(([key]) => key.endsWith('/team'))?.[1];
  return {
    ...{ cluster, namespace, workload, reason, status, occurrences: group.in_range, usual },
    ...{ firstSeen: formatTime(group.first_ms), lastSeen: formatTime(group.last_ms), message, before: [] },
    ...(onset !== group.first_ms && { began: formatTime(onset) }),
    ...(exit_reason !== undefined && { exitReason: exit_reason }),
    ...(exit_code !== undefined && { exitCode: Number(exit_code) }),
    ...(team !== undefined && { team }),
  };
}

/** By status, and then by how many occurrences are beyond the usual. Of the unknown, those that just began lead. */
export function worstFirst(findings: Finding[], since: number): Finding[] {
  const ranked = findings.map((finding) => {
    const { status, occurrences, usual, began, firstSeen } = finding;
    const isOld = status === 'unknown' && Date.parse(began ?? firstSeen) < since;
    const size = occurrences - (status === 'worse' ? (usual ?? 0) : 0);
    return { finding, rank: 2 * WORST_FIRST.indexOf(status) + Number(isOld), size, name: firstSeen + keyOf(finding) };
  });
  ranked.sort((a, b) => a.rank - b.rank || b.size - a.size || (a.name < b.name ? -1 : 1));
  return ranked.map(({ finding }) => finding);
}
