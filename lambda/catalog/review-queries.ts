// The SQL of the saved queries for a weekly review. Each takes a condition that picks its days and its subject.

import { KNOWN_EVENTS } from '../model/known-events.js';
import { LONGEST_STOP } from '../model/planned.js';
import { COMBINED } from '../model/shapes.js';
import { RECORD_TIME, sqlEpochMs, sqlList, sqlText } from '../model/sql.js';

/** With no match, DuckDB gives an empty text and Trino NULL. */
const extract = (text: string, pattern: string): string =>
  `nullif(regexp_extract(${text}, ${sqlText(pattern)}, 1), '')`;

/** To the hundredth, in a way that both engines round alike. */
const seconds = (ms: string): string => `floor(CAST(${ms} AS double) / 10 + 0.5) / 100`;

const whole = (count: string): string => `CAST(${count} AS bigint)`;

const NUMBER = '[0-9]{1,9}(?:[.][0-9]{1,9})?';

/** Go's, such as 850ms or 1m2.5s. What is under a millisecond counts as none. */
const DURATION = `(?:[0-9]{1,4}h)?(?:[0-9]{1,2}m)?${NUMBER}[mµun]?s`;

function sqlMilliseconds(duration: string): string {
  const part = (unit: string, ms: number): string =>
    `coalesce(CAST(${extract(duration, `(${NUMBER})${unit}`)} AS double), 0) * ${ms}`;
  const sum = [part('h', 3_600_000), part('m[0-9]', 60_000), part('s', 1000), part('ms', 1)].join('\n      + ');
  return `CASE WHEN ${duration} IS NOT NULL THEN floor(${sum} + 0.5) END`;
}

/** An Event that combines several has only the last one's message. */
const DESCRIBED = `CASE WHEN message LIKE '${COMBINED}%' THEN 1 ELSE occurrences END`;

export const imagePulls = (where: string): string => `SELECT image,
  ${whole('sum(CASE WHEN ms IS NOT NULL THEN described ELSE 0 END)')} AS pulls,
  ${seconds('sum(ms * described) / sum(CASE WHEN ms IS NOT NULL THEN described END)')} AS mean_seconds,
  ${seconds('max(ms)')} AS max_seconds,
  max(size_bytes) AS size_bytes,
  ${whole('sum(CASE WHEN is_cached THEN described ELSE 0 END)')} AS cached,
  ${whole('sum(occurrences - CASE WHEN ms IS NOT NULL OR is_cached THEN described ELSE 0 END)')} AS unparsed
FROM (
  SELECT *, ${sqlMilliseconds('took')} AS ms
  FROM (
    SELECT occurrences, ${DESCRIBED} AS described,
      ${extract('message', 'image "([^"]+)"')} AS image,
      ${extract('message', `pulled image "[^"]+" in (${DURATION})`)} AS took,
      CAST(${extract('message', 'Image size: ([0-9]{1,15}) bytes')} AS bigint) AS size_bytes,
      message LIKE '%" already present on machine%' AS is_cached
    FROM occurrences
    WHERE ${where}
      AND reason = 'Pulled' AND occurrences > 0
  ) AS parsed
) AS timed
GROUP BY 1
ORDER BY 3 DESC NULLS LAST, 1 NULLS LAST`;

/** A container's first start, and not its restarts. A Pod has started when its last container has. */
export const startTimes = (where: string): string => `SELECT cluster, namespace, workload,
  count(ms) AS started, ${seconds('avg(ms)')} AS mean_seconds, ${seconds('max(ms)')} AS max_seconds,
  count(*) - count(ms) AS not_started
FROM (
  SELECT cluster, namespace, workload, CASE WHEN started < scheduled THEN 0 ELSE started - scheduled END AS ms
  FROM (
    SELECT cluster, namespace, max(CASE WHEN reason = 'Scheduled' THEN workload END) AS workload,
      min(CASE WHEN reason = 'Scheduled' THEN first_ms END) AS scheduled,
      max(CASE WHEN reason = 'Started' THEN first_ms END) AS started
    FROM (
      SELECT cluster, namespace, name, object_uid, reason, min(workload) AS workload,
        min(${sqlEpochMs(`coalesce(first_seen, ${RECORD_TIME})`)}) AS first_ms
      FROM events
      WHERE ${where}
        AND kind = 'Pod' AND reason IN ('Scheduled', 'Started')
        AND NOT regexp_like(coalesce(field_path, ''), '(init|ephemeral)Containers')
      GROUP BY 1, 2, 3, 4, 5, container
    ) AS containers
    GROUP BY cluster, namespace, name, object_uid
  ) AS pods
  WHERE scheduled IS NOT NULL
) AS timed
GROUP BY 1, 2, 3
ORDER BY 5 DESC NULLS LAST, 1, 2, 3`;

const KINDS = `CASE WHEN kind = 'Node' THEN 'lost node'
      WHEN reason IN ('Preempted', 'Preempting') THEN 'preemption' ELSE 'eviction' END`;

const CAUSES = `CASE
      WHEN reason = 'NodeNotReady' THEN 'not ready'
      WHEN reason IN ('SpotInterrupted', 'SpotInterruption') THEN 'spot interruption'
      WHEN reason IN ('InstanceStopping', 'InstanceTerminating') THEN 'instance stopped'
      WHEN reason IN ('Preempted', 'Preempting') THEN 'higher priority'
      WHEN reason = 'TaintManagerEviction' THEN 'node tainted'
      WHEN reason = 'ScaleDown' THEN 'cluster autoscaler'
      WHEN reason = 'EvictedByVPA' THEN 'vertical autoscaler'
      WHEN reason = 'PodEviction' THEN 'termination handler'
      WHEN regexp_like(message, 'local storage usage|local ephemeral storage limit|Usage of EmptyDir')
        THEN 'over its storage limit'
      ELSE coalesce(
        'node low on ' || ${extract('message', 'low on resource: \\[?([A-Za-z-]+)')},
        'node had ' || ${extract('message', 'had condition: \\[([A-Za-z]+)')},
        'drain' || coalesce(': ' || ${extract('message', '^Evicted pod: ([A-Za-z ]{1,40})$')}, CASE WHEN message LIKE 'Evicted pod%' THEN '' END),
        'unparsed')
      END`;

const ofNodes = (stop: 'planned' | 'over'): string[] =>
  KNOWN_EVENTS.flatMap((it) => (it.kinds?.includes('Node') && it.stop === stop ? (it.reasons ?? []) : []));

const NOTICES = ['SpotInterrupted', 'SpotInterruption', 'InstanceStopping', 'InstanceTerminating'];
const EVICTIONS = ['Evicted', 'Preempted', 'Preempting', 'ScaleDown', 'EvictedByVPA', 'PodEviction'];

const lastTimeOf = (reasons: string[]): string =>
  `max(CASE WHEN reason IN ${sqlList(reasons)} THEN ${sqlEpochMs(RECORD_TIME)} END)
        OVER (PARTITION BY cluster, kind, name ORDER BY ${RECORD_TIME})`;

/** A Node that stops answering after its drain was not lost, and one that had a notice is counted by that. */
export const disruptions = (where: string): string => `SELECT cluster, disruption, cause,
  count(DISTINCT coalesce(namespace, '') || '/' || name) AS objects,
  ${whole('sum(occurrences)')} AS occurrences, min(last_seen) AS first_seen, max(last_seen) AS last_seen
FROM (
  SELECT cluster, namespace, name, occurrences, last_seen,
    ${KINDS} AS disruption,
    ${CAUSES} AS cause
  FROM (
    SELECT *, ${sqlEpochMs(RECORD_TIME)} AS seen_ms,
      ${lastTimeOf([...ofNodes('planned'), ...NOTICES])} AS stopped_ms,
      ${lastTimeOf(ofNodes('over'))} AS resumed_ms
    FROM occurrences
    WHERE ${where}
      AND occurrences > 0
      AND (kind = 'Node' OR kind = 'Pod' AND reason IN ${sqlList([...EVICTIONS, 'TaintManagerEviction'])})
  ) AS chosen
  WHERE CASE
    WHEN kind = 'Pod' THEN coalesce(message, '') NOT LIKE 'Cancelling%'
    WHEN reason = 'NodeNotReady'
      THEN NOT coalesce(stopped_ms > greatest(coalesce(resumed_ms, 0), seen_ms - ${LONGEST_STOP}), false)
    ELSE reason IN ${sqlList(NOTICES)} END
) AS classed
GROUP BY 1, 2, 3
ORDER BY 5 DESC, 1, 2, 3`;
