import { type Column, ENRICHED_COLUMNS, RECORD_COLUMNS } from '../model/columns.js';
import { EVENT_IDENTITY, STANDS_ALONE, VERSION_ORDER } from '../model/identity.js';
import { NODE } from '../model/node.js';
import { WORKLOAD } from '../model/workload.js';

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

export const EVENTS_PARQUET: Table = {
  name: 'events_parquet',
  about: 'The closed days of events_raw that are compacted, without raw. Query events, which has all days',
  columns: EVENTS_RAW.columns.filter(({ name }) => name !== 'raw'),
  partitions: EVENTS_RAW.partitions,
};

/** A day file holds its partition's values too, so it can be read wherever it is copied to. */
export const DAY_FILE_COLUMNS: readonly Column[] = [...EVENTS_PARQUET.columns, ...EVENTS_PARQUET.partitions];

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
  columns: readonly Column[];
  /** Names its source without a schema. */
  sql: string;
}

const CONTAINER = `nullif(regexp_extract(field_path, '[{](.+)[}]', 1), '')`;

export const DERIVED_COLUMNS: readonly (Column & { sql: string })[] = [
  {
    name: 'workload',
    type: 'string',
    sql: WORKLOAD,
    about: 'owner_name, else name less what a controller or the kubelet added to it',
  },
  {
    name: 'node',
    type: 'string',
    sql: NODE,
    about: "node_name, else a Node's name, the node in a Scheduled or Preempted message, or the kubelet's host",
  },
  { name: 'container', type: 'string', sql: CONTAINER, about: 'From field_path' },
];

const isPlain = ({ name }: Column): boolean => name !== 'raw' && !ENRICHED_COLUMNS.some((it) => it.name === name);
const storedColumns = [...EVENTS_RAW.columns.filter(isPlain), ...EVENTS_RAW.partitions];
const plainColumns = [...storedColumns, ...DERIVED_COLUMNS];
const eventsColumns = [...plainColumns, ...ENRICHED_COLUMNS];

export function columnNames(columns: readonly Column[]): string {
  return columns.map(({ name }) => name).join(', ');
}

/** The columns of `events`, from a `source` that has those of a day file. */
export function sqlEventsFrom(source: string): string {
  return `SELECT ${columnNames(storedColumns)},
  ${DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(',\n  ')},
  ${columnNames(ENRICHED_COLUMNS)}
FROM ${source}`;
}

export const EVENTS: View = {
  name: 'events',
  columns: eventsColumns,
  sql: sqlEventsFrom(EVENTS_RAW.name),
};

export const COUNTING_COLUMNS: readonly Column[] = [
  {
    name: 'occurrences',
    type: 'bigint',
    about: "How far count rose since the Event's previous version. Sum this to know how often",
  },
  {
    name: 'counted_from',
    type: 'timestamp',
    about: "The previous version's last_seen, else first_seen. The occurrences happened from then to last_seen",
  },
];

/** `source` has the columns of `events`, and `is_own`: false for a row that is there only to be counted from. */
function sqlCounted(source: string, partition: string): string {
  const continues = `previous_count <= count AND NOT (${STANDS_ALONE} AND previous_seen < last_seen)`;
  const order = [...VERSION_ORDER.slice(0, 2), 'is_own', 'collected_at', ...VERSION_ORDER.slice(2)];
  const versions = `(PARTITION BY ${partition} ORDER BY ${order.join(', ')})`;
  return `SELECT ${columnNames(plainColumns)},
  CASE WHEN continues THEN count - previous_count ELSE count END AS occurrences,
  CASE WHEN continues THEN coalesce(previous_seen, first_seen) ELSE first_seen END AS counted_from,
  ${columnNames(ENRICHED_COLUMNS)}
FROM (
  SELECT *, ${continues} AS continues
  FROM (
    SELECT *,
      lag(count) OVER ${versions} AS previous_count,
      lag(last_seen) OVER ${versions} AS previous_seen
    FROM (${source}) AS days
  ) AS versions
) AS compared
WHERE is_own`;
}

const undated = columnNames(eventsColumns.filter((column) => column !== DT));

/** Trino pushes a filter through the computed `dt` only if the filter names it once, so not two ranges joined by OR. */
const WITH_DAY_BEFORE = `
      SELECT ${undated}, dt, true AS is_own FROM events
      UNION ALL
      SELECT ${undated}, CAST(CAST(CAST(dt AS date) + INTERVAL '1' DAY AS date) AS varchar), false FROM events
    `;

/** The window is cut by day, and each day is fed the day before: a window over all days would read the whole bucket. */
export const OCCURRENCES: View = {
  name: 'occurrences',
  columns: [...plainColumns, ...COUNTING_COLUMNS, ...ENRICHED_COLUMNS],
  sql: sqlCounted(WITH_DAY_BEFORE, `dt, ${EVENT_IDENTITY}`),
};

/** `occurrences` of a table like `events` that holds only chosen days. It follows an Event across any number of them. */
export function sqlOccurrencesFrom(events: string): string {
  return sqlCounted(`SELECT *, true AS is_own FROM ${events}`, EVENT_IDENTITY);
}

/** Each after those that it reads. */
export const VIEWS: readonly View[] = [EVENTS, OCCURRENCES];
