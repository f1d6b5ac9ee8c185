// `riseOf` of `model/fold.ts` in SQL, for the records that no day file has counted. A property test holds it to that.

import { FALLEN, FIRST_REAL_TIME, SERIES_SILENCE } from '../model/fold.js';
import { EVENT_IDENTITY, EVENT_KEY, STANDS_ALONE, VERSION_ORDER } from '../model/identity.js';
import { LOOK_BACK_DAYS } from '../model/node.js';
import { RECORD_TIME, sqlEpochMs, sqlTime } from '../model/sql.js';

/** Of two copies of a version, the collector's comes first, since it knows when the rise was not there yet. */
const DAY_ORDER = [...VERSION_ORDER.slice(0, 2), "origin = 'import'", 'collected_at', ...VERSION_ORDER.slice(2)];

const EACH_DAY_BACK = Array.from({ length: LOOK_BACK_DAYS }, (_, index) => `(${index + 1})`).join(', ');

const daysBack = (days: string): string => `CAST(CAST(dt AS date) - (${days}) * INTERVAL '1' DAY AS date)`;

/**
 * Each row of `records`, with `found_time` and `found_count` of its Event's latest version on an earlier day of
 * `history`, and `lag_time` and `lag_count` of the one before it on its own day.
 *
 * A window over all days would read the whole bucket. So each is cut by day, and an Event's first version of the day is
 * joined to each day that it may look back on. From that join the engine learns which days of `history` to read.
 */
export function sqlWithEarlier(records: string, history: string): string {
  const inDay = `(PARTITION BY dt, ${EVENT_IDENTITY} ORDER BY ${DAY_ORDER.join(', ')})`;
  const latestFirst = `(PARTITION BY dt, ${EVENT_IDENTITY} ORDER BY place, earlier_time DESC NULLS LAST, earlier_count DESC)`;
  return `SELECT * FROM (
    SELECT *, row_number() OVER ${latestFirst} AS nth,
      first_value(earlier_time) OVER ${latestFirst} AS found_time,
      first_value(earlier_count) OVER ${latestFirst} AS found_count
    FROM (
      SELECT cluster AS earlier_cluster, dt AS earlier_dt, ${EVENT_KEY} AS earlier_key,
        ${RECORD_TIME} AS earlier_time, count AS earlier_count
      FROM ${history}
    ) AS earlier
    RIGHT JOIN (
      SELECT *, ${EVENT_KEY} AS own_key, CASE WHEN place = 1 THEN CAST(${daysBack('days_back')} AS varchar) END AS back_dt
      FROM (
        SELECT *, row_number() OVER ${inDay} AS place,
          lag(${RECORD_TIME}) OVER ${inDay} AS lag_time, lag(count) OVER ${inDay} AS lag_count
        FROM ${records}
      ) AS ordered CROSS JOIN (VALUES ${EACH_DAY_BACK}) AS back (days_back)
      WHERE CASE WHEN days_back = 1 THEN true
        WHEN place = 1 THEN coalesce(CAST(first_seen AS date) <= ${daysBack('days_back - 1')}, true) ELSE false END
    ) AS own ON earlier_cluster = cluster AND earlier_dt = back_dt AND earlier_key = own_key
  ) AS joined
  WHERE place > 1 OR nth = 1`;
}

const IS_LAG_LATER =
  'found_time IS NULL OR lag_time > found_time OR lag_time = found_time AND lag_count >= found_count';

/** Each row of `records`, with `occurrences` and `counted_from`. Both tables have the columns of a record, and `dt`. */
export function sqlCounted(records: string, history: string): string {
  return `SELECT *,
  CASE WHEN previous_count IS NULL THEN count
    WHEN count > previous_count THEN count - previous_count
    WHEN ${RECORD_TIME} > previous_time AND (count < ${FALLEN}e0 * previous_count OR ${STANDS_ALONE}) THEN count
    ELSE 0 END AS occurrences,
  CASE WHEN previous_count IS NULL THEN first_seen ELSE least(previous_time, ${RECORD_TIME}) END AS counted_from
FROM (
  SELECT *,
    CASE WHEN ${IS_LAG_LATER} THEN lag_time ELSE found_time END AS previous_time,
    CASE WHEN ${IS_LAG_LATER} THEN lag_count ELSE found_count END AS previous_count
  FROM (${sqlWithEarlier(records, history)}) AS with_earlier
) AS with_previous`;
}

export function sqlIsRealTime(time: string): string {
  return `${time} >= ${sqlTime(FIRST_REAL_TIME)}`;
}

const FROM_MS = sqlEpochMs('counted_from');
const UNSEEN_FROM = `CASE WHEN previous_count IS NOT NULL AND origin <> 'initial' AND previous_run_ms > ${FROM_MS}
  AND (action IS NULL OR ${sqlEpochMs(RECORD_TIME)} - ${FROM_MS} > ${SERIES_SILENCE})
  THEN previous_run_ms ELSE ${FROM_MS} END`;

/** On the rows of `sqlCounted`, if its `records` have `previous_run_ms`. */
export const SPAN_MS = `CAST(CASE WHEN occurrences > 1 AND ${UNSEEN_FROM} >= ${FIRST_REAL_TIME}
  THEN round(greatest(0, ${sqlEpochMs(RECORD_TIME)} - ${UNSEEN_FROM})
    * CASE WHEN previous_count IS NULL THEN occurrences ELSE occurrences - 1 END / occurrences)
  ELSE 0 END AS bigint)`;
