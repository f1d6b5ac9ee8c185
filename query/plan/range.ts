import { UsageError } from '../../lambda/errors.js';
import { EVENT_KEY } from '../../lambda/model/identity.js';
import { RECORD_TIME, sqlTime } from '../../lambda/model/sql.js';
import type { Naming } from '../../lambda/settings.js';
import { DAY, dayOf, formatTime } from '../../lambda/time.js';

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

/** The days that a range always needs. `dt` is the day of collection, and `days.ts` finds the later ones that count. */
export function daysOf({ since = EARLIEST, until = LATEST }: Range): { firstDay: string; lastDay: string } {
  return { firstDay: dayOf(Math.max(EARLIEST, since - DAY)), lastDay: dayOf(Math.min(LATEST, until + DAY)) };
}

/** It is also said of `last_seen` alone, since only that lets DuckDB skip a file by its statistics. */
function sqlSince(since: number | undefined): string {
  if (since === undefined) return 'true';
  return `(last_seen >= ${sqlTime(since)} OR last_seen IS NULL) AND ${RECORD_TIME} >= ${sqlTime(since)}`;
}

/**
 * A version is in the range if its time is. A repeating Event that had begun by the end of the range, and has no such
 * version, is there in its first later one. `records` is a table with all the days that the range needs.
 */
export function sqlInRange({ since, until }: Range, records: string): string {
  if (until === undefined) return sqlSince(since);
  const end = sqlTime(until);
  const firstLater = `SELECT event_key || CAST(min(seen) AS varchar)
    FROM (SELECT ${EVENT_KEY} AS event_key, ${RECORD_TIME} AS seen FROM ${records}
      WHERE ${sqlSince(since)} AND first_seen <= ${end} AND (count > 1 OR ${RECORD_TIME} <= ${end})) AS begun
    GROUP BY event_key HAVING min(seen) > ${end}`;
  return `${sqlSince(since)} AND (${RECORD_TIME} <= ${end}
    OR first_seen <= ${end} AND ${EVENT_KEY} || CAST(${RECORD_TIME} AS varchar) IN (${firstLater}))`;
}
