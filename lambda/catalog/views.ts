import { type Column, ENRICHED_COLUMNS, RECORD_COLUMNS } from '../model/columns.js';
import { LOOK_BACK_DAYS, NODE } from '../model/node.js';
import { NAMESPACE } from '../model/record.js';
import { sqlList, sqlText } from '../model/sql.js';
import { WORKLOAD } from '../model/workload.js';
import { DAY, dayOf } from '../time.js';
import { sqlCounted } from './counting.js';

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

const CONTAINER = `nullif(regexp_extract(field_path, '[{](.+)[}]', 1), '')`;

export const DERIVED_COLUMNS: readonly (Column & { sql: string })[] = [
  {
    name: 'workload',
    type: 'string',
    sql: WORKLOAD,
    about: "owner_name, else name less what a controller or the kubelet added to it. It has no run's id",
  },
  {
    name: 'node',
    type: 'string',
    sql: NODE,
    about: "node_name, else a Node's name, the node in a Scheduled or Preempted message, or the kubelet's host",
  },
  { name: 'container', type: 'string', sql: CONTAINER, about: 'From field_path' },
];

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

/** No view has these: they come from a batch's header, which Athena cannot read. */
export const TIMING_COLUMNS: readonly Column[] = [
  { name: 'span_ms', type: 'bigint', about: 'The likeliest time from the first of the occurrences to the last' },
  { name: 'previous_run_ms', type: 'bigint', about: 'When the collector last looked before this batch' },
];

const ownColumns = EVENTS_RAW.columns.filter(({ name }) => name !== 'raw');

export const EVENTS_PARQUET: Table = {
  name: 'events_parquet',
  about: 'The closed days of events_raw that are compacted, without raw. Query events, which has all days',
  columns: [...ownColumns, ...DERIVED_COLUMNS, ...COUNTING_COLUMNS, ...TIMING_COLUMNS],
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

/** A cluster's days up to `day` are read as Parquet, but for those in `except`, which have no good file. */
export interface Watermark {
  cluster: string;
  day: string;
  except: string[];
}

export interface View {
  name: string;
  columns: readonly Column[];
  /** It names its tables without a schema, and no other view, so that it is right whatever another's watermarks are. */
  sql(watermarks: readonly Watermark[]): string;
}

export function columnNames(columns: readonly Column[]): string {
  return columns.map(({ name }) => name).join(', ');
}

/** For a SELECT from lines. */
export function sqlLineColumns(columns: readonly Column[]): string {
  return columns.map(({ name }) => (name === 'namespace' ? `${NAMESPACE} AS namespace` : name)).join(', ');
}

const isPlain = ({ name }: Column): boolean => !ENRICHED_COLUMNS.some((it) => it.name === name);
const storedColumns = [...ownColumns.filter(isPlain), ...EVENTS_RAW.partitions];
const plainColumns = [...storedColumns, ...DERIVED_COLUMNS];

/** The columns of `events`, and any `more`, from a `source` that has those of a record and `dt`. */
export function sqlEventsFrom(source: string, ...more: string[]): string {
  return `SELECT ${sqlLineColumns(storedColumns)},
  ${DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(',\n  ')},
  ${[columnNames(ENRICHED_COLUMNS), ...more].join(', ')}
FROM ${source}`;
}

export const EVENTS: View = {
  name: 'events',
  columns: [...plainColumns, ...ENRICHED_COLUMNS],
  sql: (watermarks) => sqlBothTables(EVENTS.columns, watermarks, sqlEventsFrom),
};

/** What an Event's earlier versions are found by. */
const KEY_COLUMNS = storedColumns.filter(({ name }) => !['format', 'api_version', 'action'].includes(name));

export const OCCURRENCES: View = {
  name: 'occurrences',
  columns: [...plainColumns, ...COUNTING_COLUMNS, ...ENRICHED_COLUMNS],
  sql(watermarks) {
    const all = sqlBothTables(
      KEY_COLUMNS,
      watermarks,
      (lines) => `SELECT ${sqlLineColumns(KEY_COLUMNS)} FROM ${lines}`,
    );
    const history = `(${all}) AS history WHERE dt >= ${sqlByCluster(watermarks, earliestLookedOn)}`;
    const counted = (lines: string): string => sqlCounted(`(${sqlEventsFrom(lines)}) AS lines`, history);
    const columns = columnNames(OCCURRENCES.columns);
    return sqlBothTables(OCCURRENCES.columns, watermarks, (it) => `SELECT ${columns} FROM (${counted(it)}) AS counted`);
  },
};

export const VIEWS: readonly View[] = [EVENTS, OCCURRENCES];

/** One condition and its negation part the two tables, so each day is read once, whatever the watermarks are. */
function sqlBothTables(
  columns: readonly Column[],
  watermarks: readonly Watermark[],
  selectFrom: (lines: string) => string,
): string {
  if (watermarks.length === 0) return selectFrom(EVENTS_RAW.name);
  const exceptions = watermarks
    .filter(({ except }) => except.length > 0)
    .map(({ cluster, except }) => `cluster = ${sqlText(cluster)} AND dt IN ${sqlList(except)}`);
  const watermark = sqlByCluster(watermarks, ({ day }) => day);
  const isParquet = [`dt <= ${watermark}`, ...exceptions.map((it) => `NOT (${it})`)].join(' AND ');
  return `SELECT ${columnNames(columns)} FROM ${EVENTS_PARQUET.name} WHERE ${isParquet}
UNION ALL
${selectFrom(`${EVENTS_RAW.name} WHERE NOT (${isParquet})`)}`;
}

/** For a cluster with no watermark, it is before every day. */
function sqlByCluster(watermarks: readonly Watermark[], dayFor: (watermark: Watermark) => string): string {
  const cases = watermarks.map((it) => `WHEN ${sqlText(it.cluster)} THEN ${sqlText(dayFor(it))}`);
  return cases.length > 0 ? `CASE cluster ${cases.join(' ')} ELSE '' END` : "''";
}

/** It bounds the scan even before the engine has learnt which days it needs. */
function earliestLookedOn({ day, except }: Watermark): string {
  return dayOf(Date.parse(except[0] ?? day) - LOOK_BACK_DAYS * DAY);
}
