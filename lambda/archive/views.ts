import { type Column, RECORD_COLUMNS } from './columns.js';

// All SQL here and in queries.ts runs unchanged on Athena (Trino) and on DuckDB.

/** The alphabet of the suffixes that Kubernetes generates. */
export const GENERATED = '[bcdfghjklmnpqrstvwxz2456789]';

/** What controllers add to a name: a Pod template's hash, five random characters, a CronJob's time, an ordinal. */
export const HASH = `-${GENERATED}{6,10}`;
export const SUFFIX = `-${GENERATED}{5}`;
export const CRON_TIME = '-[0-9]{8,}';
export const ORDINAL = '-[0-9]+';

const DT: Column = { name: 'dt', type: 'string', about: 'The UTC day of collection. Filter on it in every query' };
const CLUSTER = RECORD_COLUMNS[1];

export interface Table {
  name: string;
  about: string;
  /** Those in the lines. */
  columns: readonly Column[];
  /** Those in the path. */
  partitions: readonly Column[];
}

export const EVENTS_RAW: Table = {
  name: 'events_raw',
  about: 'One row for each archived version of an Event',
  columns: RECORD_COLUMNS.filter((column) => column !== CLUSTER),
  partitions: [CLUSTER, DT],
};

export const GAPS: Table = {
  name: 'gaps',
  about: 'Spans of time from which versions may be missing',
  columns: [
    { name: 'format', type: 'bigint', about: 'The version of the gap format: 1' },
    { name: 'batch', type: 'bigint', about: 'The batch that was committed with the gap' },
    { name: 'reason', type: 'string', about: 'events-expired, history-expired, revision-rewound or cluster-replaced' },
    { name: 'gap_start', type: 'timestamp', about: 'Ten minutes before the last time that was covered' },
    { name: 'gap_end', type: 'timestamp', about: 'The end of the read that found the gap' },
  ],
  partitions: [CLUSTER],
};

export interface View {
  name: string;
  about: string;
  columns: readonly Column[];
  /** Names its source without a schema. */
  sql: string;
}

/** A Deployment's Pod ends in a hash and a suffix, a CronJob's in a time and a suffix, a StatefulSet's in a number. */
const WORKLOAD = `CASE
    WHEN kind = 'Pod' AND length(name) = 63 AND regexp_like(name, '-${GENERATED}{6,15}$')
      THEN regexp_replace(name, '-${GENERATED}+$', '')
    WHEN kind = 'Pod' THEN regexp_replace(name, '(${HASH}|${CRON_TIME})?${SUFFIX}$|${ORDINAL}$', '')
    WHEN kind = 'ReplicaSet' THEN regexp_replace(name, '${HASH}$', '')
    WHEN kind = 'Job' THEN regexp_replace(name, '${CRON_TIME}$|${SUFFIX}$', '')
    ELSE name
  END`;

const NODE = `CASE
    WHEN kind = 'Node' THEN name
    WHEN reason = 'Scheduled' THEN nullif(regexp_extract(message, '^Successfully assigned [^ ]+ to ([^ ]+)', 1), '')
    WHEN component = 'kubelet' THEN host
  END`;

const CONTAINER = `nullif(regexp_extract(field_path, '[{](.+)[}]', 1), '')`;

export const DERIVED_COLUMNS: readonly (Column & { sql: string })[] = [
  { name: 'workload', type: 'string', sql: WORKLOAD, about: "name, less a Pod's, ReplicaSet's or Job's suffixes" },
  {
    name: 'node',
    type: 'string',
    sql: NODE,
    about: "A Node's name, a Scheduled message's target, or the kubelet's host",
  },
  { name: 'container', type: 'string', sql: CONTAINER, about: 'From field_path' },
];

const storedColumns = [...EVENTS_RAW.columns.filter(({ name }) => name !== 'raw'), ...EVENTS_RAW.partitions];
const eventsColumns = [...storedColumns, ...DERIVED_COLUMNS];
const names = (columns: readonly Column[]): string => columns.map(({ name }) => name).join(', ');

const EVENTS: View = {
  name: 'events',
  about: 'events_raw without raw, and with workload, node and container',
  columns: eventsColumns,
  sql: `SELECT ${names(storedColumns)},
  ${DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(',\n  ')}
FROM events_raw`,
};

export const OCCURRENCES_COLUMN: Column = {
  name: 'occurrences',
  type: 'bigint',
  about: "How far count rose since the Event's previous version. Sum this to know how often",
};

const undated = names(eventsColumns.filter((column) => column !== DT));

/**
 * An Event is followed by its name, since client-go recreates an expired one with its running count. The window is
 * cut by day, and each day is fed the day before, because a window over all days would read the whole bucket.
 */
const OCCURRENCES: View = {
  name: 'occurrences',
  about: 'events, with how often each version happened',
  columns: [...eventsColumns, OCCURRENCES_COLUMN],
  sql: `SELECT ${names(eventsColumns)},
  CASE WHEN previous <= count THEN count - previous ELSE count END AS occurrences
FROM (
  SELECT *, lag(count) OVER (
    PARTITION BY cluster, dt, namespace, event_name ORDER BY last_seen, count, is_own, collected_at, resource_version
  ) AS previous
  FROM (
    SELECT ${undated}, dt, true AS is_own FROM events
    UNION ALL
    SELECT ${undated}, CAST(CAST(CAST(dt AS date) + INTERVAL '1' DAY AS date) AS varchar), false FROM events
  ) AS days
) AS versions
WHERE is_own`,
};

/** Each after those that it reads. */
export const VIEWS: readonly View[] = [EVENTS, OCCURRENCES];

/** Text as an SQL literal. Neither engine gives a backslash any meaning. */
export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
