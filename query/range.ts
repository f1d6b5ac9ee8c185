import { UsageError } from '../lambda/errors.js';
import type { Naming } from '../lambda/settings.js';
import { DAY, dayOf, formatTime } from '../lambda/time.js';

/** Both ends are included, in milliseconds. An absent one is open. */
export interface Range {
  since?: number;
  until?: number;
}

/** The times that a record can hold. */
export const EARLIEST = Date.parse('0001-01-01T00:00:00Z');
export const LATEST = Date.parse('9999-12-31T23:59:59.999Z');

export function checkRange({ since, until }: Range, name: Naming): void {
  if (since === undefined || until === undefined || since <= until) return;
  throw new UsageError(
    `${name('since')} (${formatTime(since)}) is after ${name('until')} (${formatTime(until)}). Swap them.`,
  );
}

/** `dt` is the day of collection, which can be the one before or after that of the Event's own time. */
export function daysOf({ since = EARLIEST, until = LATEST }: Range): { firstDay: string; lastDay: string } {
  return { firstDay: dayOf(Math.max(EARLIEST, since - DAY)), lastDay: dayOf(Math.min(LATEST, until + DAY)) };
}

/** A record with no time of its own counts from when it was collected. */
export const RECORD_TIME = 'coalesce(last_seen, collected_at)';

/** Each bound is also said of `last_seen` alone, since only that lets DuckDB skip a file by its statistics. */
export function sqlInRange({ since, until }: Range): string {
  const bound = (operator: string, ms: number | undefined): string[] => {
    if (ms === undefined) return [];
    const test = `${operator} TIMESTAMP '${formatTime(ms)}'`;
    return [`(last_seen ${test} OR last_seen IS NULL)`, `${RECORD_TIME} ${test}`];
  };
  return [...bound('>=', since), ...bound('<=', until)].join(' AND ') || 'true';
}
