export type ColumnType = 'string' | 'bigint' | 'boolean' | 'timestamp';

export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  /** Present in every line. Any other field is left out where it has no value. */
  readonly always?: true;
  readonly about: string;
}

/** What enrichment adds. It comes last in a record and in each view, so that no earlier column has moved. */
export const ENRICHED_COLUMNS = [
  {
    name: 'owner_kind',
    type: 'string',
    about: "Enriched. The topmost controller, such as a Pod's Deployment. The object itself if it has none",
  },
  { name: 'owner_name', type: 'string', about: 'Enriched. The name of that owner' },
  { name: 'node_name', type: 'string', about: "Enriched. A Pod's spec.nodeName" },
  {
    name: 'exit_reason',
    type: 'string',
    about: 'Enriched. On a crash loop or a failed Job, how the container last ended, such as OOMKilled',
  },
  { name: 'exit_code', type: 'bigint', about: 'Enriched. Its exit code, such as 137' },
  {
    name: 'labels',
    type: 'string',
    about: "Enriched. A JSON string. The object's own win over its owners', and theirs over the namespace's",
  },
] as const satisfies readonly Column[];

/** The fields of a record, in the order of the line. The type, the tables and the manual all come from this list. */
export const RECORD_COLUMNS = [
  { name: 'format', type: 'bigint', always: true, about: 'The version of the record format: 1' },
  { name: 'cluster', type: 'string', always: true, about: 'The name of the cluster. In tables it is a partition' },
  {
    name: 'last_seen',
    type: 'timestamp',
    about: 'First present of series.lastObservedTime, lastTimestamp, eventTime, firstTimestamp, creationTimestamp',
  },
  { name: 'first_seen', type: 'timestamp', about: 'First present of firstTimestamp, eventTime, creationTimestamp' },
  {
    name: 'count',
    type: 'bigint',
    always: true,
    about: 'First present of series.count, count; at least 1. Cumulative',
  },
  { name: 'type', type: 'string', about: 'As given: usually Normal or Warning' },
  { name: 'reason', type: 'string', about: 'As given, such as BackOff' },
  { name: 'action', type: 'string', about: 'As given, such as Scheduling' },
  {
    name: 'message',
    type: 'string',
    about: 'Cut to 8,192 characters, where an emoji counts as two. raw keeps it whole',
  },
  { name: 'namespace', type: 'string', about: 'Of the involved object. A Node has none' },
  { name: 'kind', type: 'string', about: 'Of the involved object' },
  { name: 'name', type: 'string', about: 'Of the involved object' },
  { name: 'api_version', type: 'string', about: 'Of the involved object' },
  { name: 'object_uid', type: 'string', about: 'Of the involved object' },
  { name: 'field_path', type: 'string', about: 'The part of the involved object, such as spec.containers{web}' },
  { name: 'component', type: 'string', about: 'source.component, else reportingComponent' },
  { name: 'host', type: 'string', about: 'source.host, else reportingInstance' },
  { name: 'event_name', type: 'string', about: 'The name of the Event' },
  { name: 'uid', type: 'string', about: 'The uid of the Event' },
  { name: 'resource_version', type: 'string', about: 'Of the Event. With uid, it names one version' },
  { name: 'origin', type: 'string', always: true, about: 'How it was read: initial, list, watch, resync or import' },
  { name: 'collected_at', type: 'timestamp', always: true, about: 'When the run began to read' },
  { name: 'batch', type: 'bigint', about: 'The number of the batch. An import has none' },
  { name: 'redacted', type: 'boolean', about: 'true where a rule changed the text' },
  { name: 'raw', type: 'string', always: true, about: 'The Event as a JSON string, without managedFields' },
  ...ENRICHED_COLUMNS,
] as const satisfies readonly Column[];

interface ValueOf {
  string: string;
  bigint: number;
  boolean: boolean;
  timestamp: string;
}

/** The object that one line of a table with these columns holds. */
export type RowOf<Columns extends readonly Column[]> = {
  [C in Columns[number] as C extends { always: true } ? C['name'] : never]: ValueOf[C['type']];
} & {
  [C in Columns[number] as C extends { always: true } ? never : C['name']]?: ValueOf[C['type']];
};
