import { DAY, HOUR, parseDuration } from '../../../lambda/time.js';
import type { Version } from '../data.js';

const STEPS = '1s 5s 10s 30s 1m 2m 5m 10m 30m 1h 3h 6h 12h 1d 7d 28d'
  .split(' ')
  .map((it) => parseDuration(it) as number);
const MAX_BARS = 150;

/** A time axis, cut into bars. */
export interface Axis {
  start: number;
  end: number;
  step: number;
}

export interface Group {
  versions: Version[];
  occurrences: number;
  warnings: number;
}

export const isWarning = ({ type }: Version): boolean => type.toLowerCase() === 'warning';

/** The shortest round step that cuts `span` into `parts` at most. */
export function stepFor(span: number, parts: number): number {
  return STEPS.find((step) => span / step <= parts) ?? Math.ceil(span / parts);
}

/**
 * An end that is not given follows the records, less any time such as 1970 that would squeeze the rest into one bar.
 * It takes in a gap that comes soon after them, which may be why they end.
 */
export function axisFor(
  versions: Version[],
  from: number | undefined,
  to: number | undefined,
  gaps: { start: number; end: number }[],
): Axis {
  const median = versions[versions.length >> 1]?.time ?? to ?? from ?? gaps[0]?.start ?? Date.now();
  const isNear = ({ time }: Version): boolean => Math.abs(time - median) < 1000 * DAY;
  const first = from ?? versions.find(isNear)?.time ?? median;
  const newest = versions.findLast(isNear)?.time ?? median;
  const last = Math.max(
    first,
    to ?? Math.max(newest, gaps.findLast(({ start }) => start <= newest + HOUR)?.end ?? newest),
  );
  const step = stepFor(last - first, MAX_BARS);
  return { start: Math.floor(first / step) * step, end: (Math.floor(last / step) + 1) * step, step };
}

/** Only the last of a version's occurrences has a known time. The rest are taken to be spread evenly over its span. */
export function occurrencesBetween({ time, span, occurrences }: Version, start: number, end: number): number {
  const since = (moment: number): number => {
    if (moment > time) return 0;
    return span === 0 ? occurrences : Math.min(occurrences, Math.floor(((time - moment) * occurrences) / span) + 1);
  };
  return since(start) - since(end);
}

/** Occurrences by the middle of their bar. */
export function barsOf(versions: Version[], { start, end, step }: Axis): [number, number][] {
  const bars = new Map<number, number>();
  for (const version of versions) {
    const first = Math.max(start, Math.floor((version.time - version.span) / step) * step);
    for (let left = first; left <= version.time && left < end; left += step) {
      const occurrences = occurrencesBetween(version, left, left + step);
      const middle = left + step / 2;
      if (occurrences > 0) bars.set(middle, (bars.get(middle) ?? 0) + occurrences);
    }
  }
  return [...bars];
}

/** Those with the most warnings first. A version whose key is empty is in none. */
export function groupBy(versions: Version[], keyOf: (version: Version) => string): [string, Group][] {
  const groups = new Map<string, Group>();
  for (const version of versions) {
    const key = keyOf(version);
    if (key === '') continue;
    const group = groups.get(key) ?? { versions: [], occurrences: 0, warnings: 0 };
    groups.set(key, group);
    group.versions.push(version);
    group.occurrences += version.occurrences;
    if (isWarning(version)) group.warnings += version.occurrences;
  }
  return [...groups].sort(([, a], [, b]) => b.warnings - a.warnings || b.occurrences - a.occurrences);
}

export function latestOfEach(versions: Version[]): Version[] {
  const latest = new Map(versions.map((version) => [version.event, version]));
  return versions.filter((version) => latest.get(version.event) === version);
}
