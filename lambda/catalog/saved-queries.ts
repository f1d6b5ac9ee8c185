import { EVENT_IDENTITY, VERSION_ORDER } from '../model/identity.js';
import { IS_UNPLACED, LOOK_BACK_DAYS, sqlPlaced } from '../model/node.js';
import { sqlText } from '../model/sql.js';
import { disruptions, imagePulls, startTimes } from './review-queries.js';

/** What a saved query looks at. */
export interface Scope {
  /** SQL for the first and the last day, each as text such as 2026-12-25. */
  firstDay: string;
  lastDay: string;
  /** A LIKE pattern for the query's subject. */
  like: string;
  /** SQL for a table like `events` that begins `LOOK_BACK_DAYS` before the first day. */
  history: string;
}

export interface SavedQuery {
  name: string;
  about: string;
  /** The column that `like` is held against. */
  subject: 'workload' | 'node' | 'cluster';
  /** Whether it reads `occurrences`, and `history`. */
  needs: { counts?: true; history?: true };
  sql(scope: Scope): string;
}

const days = ({ firstDay, lastDay }: Scope): string => `dt BETWEEN ${firstDay} AND ${lastDay}`;
const subject = (column: string, { like }: Scope): string =>
  `coalesce(${column}, '') LIKE ${sqlText(like)} -- the ${column}'s name; % is any`;

const TOTALS =
  'CAST(sum(occurrences) AS bigint) AS occurrences, min(first_seen) AS first_seen, max(last_seen) AS last_seen';

function podsBy(column: string, condition: string): SavedQuery['sql'] {
  return (scope) => `SELECT cluster, namespace, workload, ${column}, count(DISTINCT name) AS pods, ${TOTALS}
FROM occurrences
WHERE ${days(scope)}
  AND ${condition}
  AND ${subject('workload', scope)}
GROUP BY 1, 2, 3, 4
ORDER BY 6 DESC, 1, 2, 3, 4`;
}

const TRACKED = ['count', 'message', 'action', 'component', 'host', 'last_seen', 'uid'];

const TIMELINE = ['last_seen', 'cluster', 'node', 'namespace', 'kind', 'name', 'type', 'reason', 'count', 'message'];

const placed = (scope: Scope): string =>
  sqlPlaced([...TIMELINE, 'event_name'], `(SELECT * FROM events WHERE ${days(scope)}) AS asked`, scope.history);

const VERSIONS = `(PARTITION BY ${EVENT_IDENTITY} ORDER BY ${VERSION_ORDER.join(', ')})`;

export const SAVED_QUERIES: readonly SavedQuery[] = [
  {
    name: 'workload-timeline',
    about: 'What happened to a workload, its ReplicaSets, Jobs and Pods, in order',
    subject: 'workload',
    needs: {},
    sql: (scope) => `SELECT last_seen, cluster, namespace, kind, name, type, reason, count, message
FROM events
WHERE ${days(scope)}
  AND ${subject('workload', scope)}
ORDER BY last_seen, cluster, namespace, event_name, count`,
  },
  {
    name: 'top-warnings',
    about: 'The warnings that happened most often',
    subject: 'workload',
    needs: { counts: true },
    sql: (scope) => `SELECT cluster, namespace, workload, reason, ${TOTALS}
FROM occurrences
WHERE ${days(scope)}
  AND type = 'Warning'
  AND ${subject('workload', scope)}
GROUP BY 1, 2, 3, 4
ORDER BY 5 DESC, 1, 2, 3, 4
LIMIT 50`,
  },
  {
    name: 'node-timeline',
    about: 'What happened on a node and to the Pods on it, in order. It lacks those in unplaced-pods',
    subject: 'node',
    needs: { history: true },
    sql: (scope) => `SELECT ${TIMELINE.join(', ')}
FROM (
  ${placed(scope)}
) AS placed
WHERE node IS NOT NULL -- the saved query unplaced-pods shows the Pods whose node is unknown
  AND ${subject('node', scope)}
ORDER BY last_seen, cluster, namespace, event_name, count`,
  },
  {
    name: 'unplaced-pods',
    about: `Pods that have Events, and whose node no Event of the ${LOOK_BACK_DAYS} days before names`,
    subject: 'cluster',
    needs: { history: true },
    sql: (scope) => `SELECT cluster, namespace, name, max(last_seen) AS last_seen
FROM (
  ${placed(scope)}
) AS placed
WHERE ${IS_UNPLACED}
  AND ${subject('cluster', scope)}
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3`,
  },
  {
    name: 'crash-loops',
    about: 'Containers that the kubelet backed off from restarting',
    subject: 'workload',
    needs: { counts: true },
    sql: podsBy('container', "reason = 'BackOff' AND message LIKE '%restarting failed container%'"),
  },
  {
    name: 'scheduling-failures',
    about: 'Workloads whose Pods could not be scheduled, and why',
    subject: 'workload',
    needs: { counts: true },
    sql: podsBy('message', "reason = 'FailedScheduling'"),
  },
  {
    name: 'version-changes',
    about: "Which fields changed from each of an Event's versions to the next",
    subject: 'workload',
    needs: {},
    sql: (scope) => `SELECT last_seen, cluster, namespace, event_name, resource_version, changed,
  previous_count, count, previous_message, message
FROM (
  SELECT *,
    lag(count) OVER ${VERSIONS} AS previous_count,
    lag(message) OVER ${VERSIONS} AS previous_message,
    concat_ws(', ',
      ${TRACKED.map((it) => `CASE WHEN ${it} IS DISTINCT FROM lag(${it}) OVER ${VERSIONS} THEN '${it}' END`).join(',\n      ')}
    ) AS changed
  FROM events
  WHERE ${days(scope)}
    AND ${subject('workload', scope)}
) AS compared
WHERE previous_count IS NOT NULL
ORDER BY cluster, namespace, event_name, last_seen, count, length(resource_version), resource_version`,
  },
  {
    name: 'image-pulls',
    about: 'How long each image took to pull, less any wait, and its size. unparsed counts the messages with no time',
    subject: 'workload',
    needs: { counts: true },
    sql: (scope) => imagePulls(`${days(scope)}\n      AND ${subject('workload', scope)}`),
  },
  {
    name: 'start-times',
    about: "How long each workload's Pods took from being scheduled until their last container started",
    subject: 'workload',
    needs: {},
    sql: (scope) => startTimes(`${days(scope)}\n        AND ${subject('workload', scope)}`),
  },
  {
    name: 'disruptions',
    about: 'Evictions, preemptions and lost nodes by cause, which is unparsed for a message of another form',
    subject: 'cluster',
    needs: { counts: true },
    sql: (scope) => disruptions(`${days(scope)}\n      AND ${subject('cluster', scope)}`),
  },
  {
    name: 'gaps',
    about: 'The gaps that touch these days: an empty answer from inside one proves nothing',
    subject: 'cluster',
    needs: {},
    sql: (scope) => `SELECT cluster, reason, gap_start, gap_end, batch
FROM gaps
WHERE CAST(gap_end AS date) >= CAST(${scope.firstDay} AS date)
  AND CAST(gap_start AS date) <= CAST(${scope.lastDay} AS date)
  AND ${subject('cluster', scope)}
ORDER BY gap_start, cluster, batch`,
  },
];
