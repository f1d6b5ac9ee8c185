// What the fold's rises are to an alert.

import { riseOf, type Version } from '../../model/fold.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { countBefore, timeOfOccurrence } from '../../model/spread.js';
import { formatTime, MINUTE } from '../../time.js';

/** So many occurrences, evenly spaced from `from` to `to`. */
export type Hit = [from: number, to: number, count: number];

/** An Event's newest version, and when it was collected. */
export type LastVersion = [count: number, lastSeen: number, collectedAt: number];

/** A sender's clock may be fast, and nothing happened after it was collected. */
export function lastVersionOf(record: RecordColumns): LastVersion {
  const collectedAt = Date.parse(record.collected_at);
  return [record.count, Math.min(recordTime(record), collectedAt), collectedAt];
}

/** An Event reaches the API server a little after the time that it names. */
const WRITE_DELAY = MINUTE;

/** Whether the Event began since the collector last looked, so that it has no earlier version. */
export function isNew({ first_seen = '' }: RecordColumns, previousRun: number | undefined): boolean {
  return previousRun !== undefined && Date.parse(first_seen) >= previousRun - WRITE_DELAY;
}

/** Undefined for a version that adds nothing. `within` is the route's window. */
export function hitOf(
  record: RecordColumns,
  previous: Version | undefined,
  { within, previousRun }: { within: number; previousRun?: number },
): Hit | undefined {
  const [, to] = lastVersionOf(record);
  const {
    occurrences,
    counted_from = 0,
    span_ms,
  } = riseOf({ ...record, last_seen: formatTime(to) }, previous, previousRun);
  if (occurrences === 0) return undefined;
  // A count that began before the window, unseen, is no rise. Only its last occurrence is known to lie in it.
  const isRise = previous !== undefined || isNew(record, previousRun) || counted_from >= to - within;
  return isRise ? [to - span_ms, to, occurrences] : [to, to, 1];
}

/** The part of a hit from `start` on, as a list of one or none. */
export function partSince([first, last, count]: Hit, start: number): Hit[] {
  const earlier = countBefore({ first, last, count }, start);
  return earlier < count ? [[timeOfOccurrence({ first, last, count }, earlier), last, count - earlier]] : [];
}

export function total(hits: readonly Hit[]): number {
  return hits.reduce((sum, [, , count]) => sum + count, 0);
}
