import { MINUTE } from '../../time.js';
import type { RecordMessage } from '../destination.js';

/** Loki refuses a line that is an hour behind its stream's newest. */
const MAX_LATE_MS = 45 * MINUTE;

export interface Timed extends Omit<RecordMessage['records'][number], 'json'> {
  /** When it happened, or when it was collected if a log store would refuse that as too old or too new. */
  time: number;
  collectedAt: number;
}

/** Oldest first. */
export function inTimeOrder(lines: RecordMessage['records']): Timed[] {
  // A batch's records have few different times.
  const parsed = new Map<string, number>();
  const parse = (time: string): number => {
    if (!parsed.has(time)) parsed.set(time, Date.parse(time));
    return parsed.get(time) as number;
  };
  const timed = lines.map(({ record, escapedRaw, occurrences }) => {
    const collectedAt = parse(record.collected_at);
    const happenedAt = parse(record.last_seen ?? record.collected_at);
    const isPlausible = happenedAt >= collectedAt - MAX_LATE_MS && happenedAt <= collectedAt + 5 * MINUTE;
    return { record, escapedRaw, occurrences, time: isPlausible ? happenedAt : collectedAt, collectedAt };
  });
  return timed.sort((a, b) => a.time - b.time);
}

/** Whether the stream that gets current records may be too far ahead to take it. */
export function isLate({ time }: Timed, now: number): boolean {
  return time < now - MAX_LATE_MS - 5 * MINUTE;
}

/**
 * Loki before 3.7 keeps one of the lines that share a time and a text, so the last digits of the version are added as
 * nanoseconds. Unlike a hash, they never collide for versions that are close together. A batch's old records all have
 * the time of collection, and versions that lie far apart, so they are spread over a second and not a millisecond.
 */
export function nanosecondsOf({ record, time, collectedAt }: Timed): string {
  const offset = Number(record.resource_version?.slice(time === collectedAt ? -9 : -6)) || 0;
  return `${time + Math.floor(offset / 1e6)}${String(offset % 1e6).padStart(6, '0')}`;
}
