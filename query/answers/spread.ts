// When a version's occurrences happened. Kubernetes keeps only a running count, so they are taken to be evenly spaced.

import { EARLIEST_PROJECTED_DAY } from '../../lambda/log/keys.js';
import { OBJECT_SILENCE } from '../../lambda/model/event.js';
import { RECORD_TIME } from '../../lambda/model/sql.js';
import { WIDER_EVENTS } from '../engines/tables.js';
import { sqlEpochMs, sqlTime } from '../plan/range.js';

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
