import { countBefore } from '../../../query/answers/evenly-spread.js';
import type { Span } from '../../../query/plan/spans.js';
import type { Version } from '../data.js';
import { isWarning } from './report.js';

/** A version, with as many of its occurrences as lie in the time shown. */
export interface Counted {
  version: Version;
  occurrences: number;
}

export interface Group {
  key: string;
  /** Oldest first. */
  members: Counted[];
  latest: Version;
  occurrences: number;
  warnings: number;
}

export function occurrencesIn(version: Version, { start, end }: Span): number {
  return occurrencesBefore(version, end) - occurrencesBefore(version, start);
}

function occurrencesBefore({ time, span, occurrences }: Version, moment: number): number {
  return countBefore({ first: time - span, last: time, count: occurrences }, moment);
}

/** Of a count that went on past the end of the time shown, it is an estimate. */
export function lastOccurrence(list: Counted[], { end }: Span): number {
  const lastOf = ({ version }: Counted): number => {
    const later = version.occurrences - occurrencesBefore(version, end);
    return version.time - (later * version.span) / Math.max(1, version.occurrences - 1);
  };
  return list.reduce((last, it) => (it.occurrences > 0 ? Math.max(last, Math.round(lastOf(it))) : last), -Infinity);
}

export function total(list: { occurrences: number }[]): number {
  return list.reduce((sum, { occurrences }) => sum + occurrences, 0);
}

/** Those with the most warnings first. */
export function rank(list: Counted[], field: 'workloadKey' | 'nodeKey' | 'reason'): Group[] {
  const groups = new Map<string, Group>();
  for (const counted of list) {
    const { version, occurrences } = counted;
    const key = version[field];
    const group = groups.get(key) ?? { key, members: [], latest: version, occurrences: 0, warnings: 0 };
    groups.set(key, group);
    group.members.push(counted);
    group.latest = version;
    group.occurrences += occurrences;
    if (isWarning(version)) group.warnings += occurrences;
  }
  return [...groups.values()].sort((a, b) => b.warnings - a.warnings || b.occurrences - a.occurrences);
}

/** Each Event in its latest version, with the occurrences of all its versions. Oldest first. */
export function latestOfEach(list: Counted[]): Counted[] {
  const events = new Map<number, Counted>();
  for (const { version, occurrences } of list.toReversed()) {
    const latest = events.get(version.event);
    if (latest) latest.occurrences += occurrences;
    else events.set(version.event, { version, occurrences });
  }
  return [...events.values()].reverse();
}
