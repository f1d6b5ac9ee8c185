// The dashboard in examples/, for Grafana's Athena data source. Its tables are the saved queries' own SQL.

import { disruptions, imagePulls } from '../lambda/catalog/review-queries.js';

const DATASOURCE = { type: 'grafana-athena-datasource', uid: '$athena' };
const CONNECTION = { region: '__default', catalog: '__default', database: '__default' };
const FORMATS = { timeseries: 0, table: 1 };

/** A variable that takes several values is quoted by the data source. */
const CLUSTERS = 'cluster IN ($cluster)';

/** `dt` is the day of collection, which can be the day after the Event's. */
const DAYS = `dt BETWEEN $__rawTimeFrom('yyyy-MM-dd')
    AND CAST(CAST($__rawTimeTo('yyyy-MM-dd') AS date) + INTERVAL '1' DAY AS varchar)`;

const IN_RANGE = `${CLUSTERS} AND ${DAYS}\n  AND $__timeFilter(last_seen)`;

const WARNINGS = `SELECT $__timeGroup(last_seen, '1h') AS "time", cluster, sum(occurrences) AS warnings
FROM occurrences
WHERE ${IN_RANGE} AND type = 'Warning'
GROUP BY 1, 2
ORDER BY 1`;

const WORKLOADS = `SELECT cluster, namespace, workload, reason, sum(occurrences) AS warnings
FROM occurrences
WHERE ${IN_RANGE} AND type = 'Warning'
GROUP BY 1, 2, 3, 4
ORDER BY 5 DESC, 1, 2, 3, 4
LIMIT 50`;

const GAPS = `SELECT cluster, reason, gap_start, gap_end
FROM gaps
WHERE ${CLUSTERS} AND gap_end >= $__timeFrom() AND gap_start <= $__timeTo()
ORDER BY gap_start`;

/** A rollout scales one ReplicaSet up and another down, which mere scaling does not. */
const ROLLOUTS = `SELECT min(last_seen) AS "time", cluster || '/' || namespace || '/' || name AS text
FROM events
WHERE ${IN_RANGE}
  AND kind IN ('Deployment', 'Rollout') AND reason = 'ScalingReplicaSet'
  AND regexp_like(namespace || name, '^[a-z0-9.-]+$')
GROUP BY cluster, namespace, name, date_trunc('hour', last_seen)
HAVING count(DISTINCT regexp_extract(message, '[Rr]eplica ?[Ss]et ([^ ]+)', 1)) > 1
ORDER BY 1
LIMIT 500`;

const CLUSTER_NAMES = `SELECT DISTINCT cluster FROM events WHERE ${DAYS} ORDER BY 1`;

function target(rawSQL: string, type: keyof typeof FORMATS = 'table'): object {
  return { refId: 'A', datasource: DATASOURCE, connectionArgs: CONNECTION, format: FORMATS[type], rawSQL };
}

function table(title: string, sql: string, at: number): object {
  const gridPos = { x: 12 * (at % 2), y: 9 + 9 * Math.floor(at / 2), w: 12, h: 9 };
  return { id: at + 2, type: 'table', title, gridPos, datasource: DATASOURCE, targets: [target(sql)] };
}

export const DASHBOARD = {
  uid: 'kube-logbook',
  title: 'Kubernetes Events',
  schemaVersion: 39,
  timezone: 'utc',
  time: { from: 'now-7d', to: 'now' },
  templating: {
    list: [
      { name: 'athena', label: 'Data source', type: 'datasource', query: DATASOURCE.type },
      {
        ...{ name: 'cluster', type: 'query', multi: true, includeAll: true, refresh: 1 },
        ...{ current: { text: 'All', value: '$__all' }, datasource: DATASOURCE, query: target(CLUSTER_NAMES) },
      },
    ],
  },
  annotations: {
    list: [{ name: 'Rollouts', enable: true, iconColor: 'blue', datasource: DATASOURCE, target: target(ROLLOUTS) }],
  },
  panels: [
    {
      ...{ id: 1, type: 'timeseries', title: 'Warnings in each hour', gridPos: { x: 0, y: 0, w: 24, h: 9 } },
      ...{ datasource: DATASOURCE, targets: [target(WARNINGS, 'timeseries')] },
      fieldConfig: {
        defaults: { custom: { drawStyle: 'bars', fillOpacity: 80, stacking: { mode: 'normal' } } },
        overrides: [],
      },
    },
    table('Workloads with the most warnings', WORKLOADS, 0),
    table('Disruptions', disruptions(IN_RANGE), 1),
    table('Image pulls', imagePulls(IN_RANGE), 2),
    table('Gaps: Events may be missing', GAPS, 3),
  ],
};
