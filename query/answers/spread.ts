// A version counts all that happened since the one before it. Where nobody watched, that can cross an end of the range.

import { sqlCountBefore } from '../../lambda/model/spread.js';
import { RECORD_TIME, sqlEpochMs } from '../../lambda/model/sql.js';
import { formatCount } from '../../lambda/text.js';
import type { AskAll, Scope } from '../engines/engine.js';
import { sqlSelected } from '../engines/selector.js';
import { sqlCountsInScope, WIDER_EVENTS, WIDER_OCCURRENCES } from '../engines/tables.js';
import { type LogCoverage, USUAL_LAG } from '../plan/coverage.js';
import { EARLIEST, LATEST } from '../plan/range.js';
import type { Note } from './types.js';

const LAST = sqlEpochMs(RECORD_TIME);

/** On a row of `WIDER_OCCURRENCES`: its `n` occurrences are evenly spaced from `first_ms` to `last_ms`. */
export const SPREAD = `CAST(occurrences AS double) AS n, ${LAST} - span_ms AS first_ms, ${LAST} AS last_ms`;

/** With a version each minute, every range is off by a few. That is not worth a word. */
const MIN_OCCURRENCES = 10;
const MIN_SHARE = 0.1;

/** For an answer that sums `occurrences`, with `where` as a condition on them. It asks nothing where the log has both ends. */
export async function countsAcrossEdges(
  ask: AskAll,
  { range, selector = [], logged }: Pick<Scope, 'range' | 'selector'> & Pick<LogCoverage, 'logged'>,
  where = 'true',
): Promise<Note[]> {
  const isLogged = (time: number | undefined): boolean =>
    time === undefined ||
    [...logged.values()].every((spans) => spans.some(({ start, end }) => start <= time && time <= end + USUAL_LAG));
  if (isLogged(range.since) && isLogged(range.until)) return [];

  const { since = EARLIEST, until = LATEST } = range;
  const within = `${sqlCountBefore(String(until + 1))} - ${sqlCountBefore(String(since))}`;
  const sql = `SELECT is_shown, sum(n) AS total, sum(${within}) AS within FROM (
      SELECT ${SPREAD}, coalesce(${sqlCountsInScope({ range })}, false) AS is_shown
      FROM ${WIDER_OCCURRENCES} WHERE ${where} AND ${sqlSelected(selector, WIDER_EVENTS)}
    ) AS versions GROUP BY is_shown`;
  const rows = await ask({ sql, counts: true, spans: true });
  const sum = (isShown: boolean, name: string): number =>
    Number(rows.find((it) => it.is_shown === isShown)?.[name] ?? 0);

  const total = sum(true, 'total');
  const outside = total - sum(true, 'within');
  const leftOut = sum(false, 'within');
  const matters = (count: number): boolean => count >= Math.max(MIN_OCCURRENCES, total * MIN_SHARE);
  const messages = [
    matters(outside) &&
      `about ${formatCount(outside)} of the range's ${formatCount(total)} occurrences probably happened outside it: their Events were archived with a count that had built up over a longer time. The column counted_from tells which.`,
    matters(leftOut) &&
      `about ${formatCount(leftOut)} more occurrences probably happened within the range, and are counted in versions that come after it. A later end brings them in.`,
  ];
  return messages.flatMap((message) => (message ? { type: 'straddling-counts', message } : []));
}
