// When a version's occurrences happened. Kubernetes keeps only a running count, so they are taken to be evenly spaced.

import { sqlOccurrencesFrom } from '../../lambda/catalog/views.js';
import { EARLIEST_PROJECTED_DAY } from '../../lambda/log/keys.js';
import { OBJECT_SILENCE } from '../../lambda/model/event.js';
import { EVENT_KEY } from '../../lambda/model/identity.js';
import { RECORD_TIME } from '../../lambda/model/sql.js';
import { formatCount } from '../../lambda/text.js';
import type { AskAll } from '../engines/engine.js';
import { WIDER_EVENTS, WIDER_OCCURRENCES } from '../engines/tables.js';
import { EARLIEST, LATEST, type Range, sqlEpochMs, sqlTime } from '../plan/range.js';
import type { Note } from './types.js';

const OBJECT = 'cluster, namespace, kind, name';
const LAST = sqlEpochMs(RECORD_TIME);

/** A time from before Kubernetes existed stands for none. */
export function sqlIsRealTime(time: string): string {
  return `${time} >= ${sqlTime(Date.parse(EARLIEST_PROJECTED_DAY))}`;
}

const RUNS = `SELECT cluster AS run_cluster, collected_at AS run_at,
    ${sqlEpochMs('lag(collected_at) OVER (PARTITION BY cluster ORDER BY collected_at)')} AS previous_run_ms
  FROM (SELECT DISTINCT cluster, collected_at FROM ${WIDER_EVENTS} WHERE origin <> 'import') AS batches`;

const WRITES = `SELECT *, lag(written_ms) OVER (PARTITION BY ${OBJECT} ORDER BY written_ms, collected_at) AS previous_write_ms
  FROM (
    SELECT ${OBJECT}, collected_at, max(${LAST}) AS written_ms FROM ${WIDER_EVENTS}
    WHERE name IN (SELECT name FROM ${WIDER_EVENTS} WHERE count > 2 AND ${LAST} - ${sqlEpochMs('first_seen')} > ${OBJECT_SILENCE})
    GROUP BY ${OBJECT}, collected_at
  ) AS each_run`;

/**
 * To follow a table like `occurrences`. It adds `quiet_ms`: the last run that had found the row's object long silent.
 * An Event can lie still for days and then go on with its count, and none of that rise is from before such a run.
 */
export const JOIN_QUIET = `LEFT JOIN (
    SELECT cluster AS quiet_cluster, namespace AS quiet_namespace, kind AS quiet_kind, name AS quiet_name,
      collected_at AS quiet_run,
      max(CASE WHEN previous_run_ms - previous_write_ms > ${OBJECT_SILENCE} THEN previous_run_ms END)
        OVER (PARTITION BY ${OBJECT} ORDER BY written_ms, collected_at) AS quiet_ms
    FROM (${WRITES}) AS writes LEFT JOIN (${RUNS}) AS runs ON cluster = run_cluster AND collected_at = run_at
  ) AS silences
  ON cluster = quiet_cluster AND coalesce(namespace, '') = coalesce(quiet_namespace, '') AND kind = quiet_kind
    AND name = quiet_name AND collected_at = quiet_run`;

const FROM = sqlEpochMs('counted_from');

/** Only an Event of the newer API has an `action`, and its series is written just twice an hour. */
const RISE_START = `CASE WHEN action IS NULL AND quiet_ms > ${FROM} THEN least(quiet_ms, ${LAST}) ELSE ${FROM} END`;

/**
 * With `JOIN_QUIET`: the milliseconds from a version's first occurrence to its last. An Event's first version began with
 * one. A later version's first came one step after the rise began.
 */
export const SPAN_MS = `CASE
    WHEN occurrences < 2 OR NOT coalesce(${sqlIsRealTime('counted_from')} AND counted_from < ${RECORD_TIME}, false) THEN 0
    WHEN occurrences = count THEN ${LAST} - ${FROM}
    ELSE round((${LAST} - ${RISE_START}) * (occurrences - 1) / occurrences)
  END`;

/** With a version each minute, every range is off by a few. That is not worth a word. */
const MIN_OCCURRENCES = 10;
const MIN_SHARE = 0.1;

/**
 * For an answer that sums `occurrences`, with `where` as a condition on them. A version counts all that happened since
 * the one before it, and that span can cross an end of the range.
 */
export async function countsAcrossEdges(ask: AskAll, range: Range, where = 'true'): Promise<Note[]> {
  if (range.since === undefined && range.until === undefined) return [];
  const [bounds = {}] = await ask(sqlBounds(range, where));
  if (!matters(Number(bounds.most_misplaced ?? 0), Number(bounds.least_total))) return [];

  const within = sqlWithin(range);
  const sums = `SELECT CAST(sum(occurrences) AS double) AS total, sum(${within}) AS within FROM`;
  const [shown = {}] = await ask(`${sums} occurrences WHERE ${where}`);
  // What a later version adds is left out of the range, if its Event has a version within it.
  const sameEvents = `${EVENT_KEY} IN (SELECT ${EVENT_KEY} FROM events)`;
  const [all = shown] =
    range.until === undefined ? [] : await ask(`${sums} ${WIDER_OCCURRENCES} WHERE ${sameEvents} AND ${where}`);

  const total = Number(shown.total ?? 0);
  const outside = total - Number(shown.within ?? 0);
  const leftOut = Number(all.within ?? 0) - Number(shown.within ?? 0);
  const about = (count: number): string => `about ${formatCount(Math.round(count))}`;
  const messages = [
    matters(outside, total) &&
      `${about(outside)} of the range's ${formatCount(total)} occurrences probably happened outside it: their Events were archived with a count that had built up over a longer time. The column counted_from tells which.`,
    matters(leftOut, total) &&
      `${about(leftOut)} more occurrences probably happened within the range, and are counted in versions that come after it. A later end brings them in.`,
  ];
  return messages.flatMap((message) => (message ? { type: 'straddling-counts', message } : []));
}

function matters(count: number, total: number): boolean {
  return count >= Math.max(MIN_OCCURRENCES, total * MIN_SHARE);
}

/**
 * To count every occurrence of a long range costs more than most questions do. The few Events that cross an end bound
 * what can be misplaced, and each Event that began within the range adds at least one to the total.
 */
function sqlBounds({ since = EARLIEST, until = LATEST }: Range, where: string): string {
  const [start, end] = [sqlTime(since), sqlTime(until)];
  const crosses = (from: string): string =>
    `(${RECORD_TIME} >= ${start} AND coalesce(${from} < ${start}, true) OR ${RECORD_TIME} > ${end} AND coalesce(${from} <= ${end}, true))`;
  const crossing = `(SELECT * FROM ${WIDER_EVENTS}
    WHERE ${EVENT_KEY} IN (SELECT ${EVENT_KEY} FROM ${WIDER_EVENTS} WHERE ${crosses('first_seen')})) AS crossing`;
  return `SELECT
    (SELECT sum(occurrences) FROM (${sqlOccurrencesFrom(crossing)}) AS counted WHERE ${crosses('counted_from')}) AS most_misplaced,
    (SELECT count(DISTINCT first_seen) FROM events WHERE first_seen >= ${start} AND ${where}) AS least_total`;
}

/** How many of a row's occurrences fall within the range, if they were evenly spread. */
function sqlWithin({ since = EARLIEST, until = LATEST }: Range): string {
  const span = (from: string, to: string): string => `CAST(date_diff('second', ${from}, ${to}) AS double)`;
  const overlap = span(`greatest(counted_from, ${sqlTime(since)})`, `least(last_seen, ${sqlTime(until)})`);
  const whole = span('counted_from', 'last_seen');
  return `occurrences * CASE WHEN ${whole} > 0 THEN greatest(${overlap}, 0) / ${whole}
    WHEN ${RECORD_TIME} BETWEEN ${sqlTime(since)} AND ${sqlTime(until)} THEN 1 ELSE 0 END`;
}
