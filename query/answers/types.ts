// What users of the library see.
import type { EventRecord } from '../../lambda/model/record.js';
import type { Observers, Row } from '../engines/engine.js';
import type { Coverage } from '../plan/coverage.js';
import type { Filters } from './filters.js';
import type { ClusterChange, Summary, SummaryOptions } from './summary/types.js';

export interface OpenOptions extends Observers {
  /** A folder, `s3://bucket` or `s3://bucket/prefix`. */
  archive: string;
  /** A bucket's table of checkpoints, which alone knows of the runs that found nothing new. @default - none */
  table?: string;
  /** @default - every cluster */
  cluster?: string;
  /** Included. @default - from the oldest record */
  since?: Date;
  /** Included. @default - up to the newest record */
  until?: Date;
  /** A label selector as for kubectl, such as `team=shop,tier!=test`. Every answer is held to it. */
  selector?: string;
  /** Closes the archive. Whatever is under way, the opening too, rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Runs the SQL in Athena: in this workgroup, or with `true` in that of the archive's stack. @default - DuckDB */
  athena?: boolean | string;
  /** With `false`, nothing is fetched until a question needs it. That suits `trends`, which needs little. @default true */
  prefetch?: boolean;
  /** Past this, DuckDB spills to disk. @default - 80% of the machine's */
  memoryMb?: number;
}

/** A part of an archive, as it was when it was opened. Any number of its answers can be read at once. */
export interface ArchiveReader {
  readonly clusters: readonly string[];
  /** Look at this before you trust an empty answer. */
  readonly coverage: Coverage;
  /** The records of the matching Events, oldest first. */
  events(options?: EventsOptions): Rows<EventRecord>;
  events<Name extends keyof EventRow>(
    options: EventsOptions & { columns: readonly Name[] },
  ): Rows<Pick<EventRow, Name>>;
  /**
   * The matching records of each batch that is written after those that `events` answers from. It ends when the loop is
   * left, and rejects when the archive is closed.
   */
  watch(options?: WatchOptions): AsyncIterable<EventRecord[]>;
  watch<Name extends keyof EventRow>(
    options: WatchOptions & { columns: readonly Name[] },
  ): AsyncIterable<Pick<EventRow, Name>[]>;
  /** The range's trouble by workload and reason, held against the time before it, which it fetches. */
  summary(options?: SummaryOptions): Promise<Summary>;
  /** Every rollout, scaling, disruption and node's trouble in the range, oldest first. The selector does not apply. */
  changes(): Promise<ClusterChange[]>;
  /** Each matching version once, oldest first, with how often it happened. `limit` keeps the oldest so many. */
  occurrences(options?: SummaryOptions & { limit?: number }): Rows<Occurrence>;
  /** How often warnings, or `types`, happened in each day or week of the range, which must have a start. */
  trends(options?: TrendsOptions): Promise<Trends>;
  /** One SELECT on `events`, `occurrences`, `events_raw` and `gaps`. */
  query<T = Row>(sql: string): Rows<T>;
  /** `like` is a pattern for the query's workload, node or cluster, with `%` for any text. */
  savedQuery<T = Row>(name: string, options?: { like?: string }): Rows<T>;
  /** Ends any answer that is still being read, with an error. It may be called again. */
  close(): Promise<void>;
}

export interface EventsOptions extends Filters {
  /** Every version of an Event, and not just its latest in the range. @default false */
  allVersions?: boolean;
  /** Only the newest so many. */
  tail?: number;
}

export interface WatchOptions extends Omit<EventsOptions, 'tail'> {
  /** The pause between polls. @default 2000 */
  intervalMs?: number;
  /** Gets each gap, long silence and passing fault. @default - they are added to `coverage.warnings` */
  onWarning?(message: string): void;
}

export interface TrendsOptions extends Filters {
  /** Any of `cluster`, `namespace`, `workload`, `reason`, `node` and `labels.<key>`. @default ['namespace'] */
  by?: readonly string[];
  /** In UTC. A week starts on Monday. @default - `day`, up to five weeks */
  per?: 'day' | 'week';
}

export interface Trends {
  per: 'day' | 'week';
  /** The date on which each starts. */
  periods: string[];
  /** For each period, the share of it that the archive has and that is in the range. */
  covered: number[];
  /** What rose most is first. */
  series: Series[];
  /** For people, beyond what `coverage` says. */
  warnings: string[];
}

export interface Series {
  /** Its value of each of `by`. */
  group: Record<string, string | null>;
  total: number;
  /** Of the periods that are at least half covered, each scaled to a whole one: the last, and the mean of the others. */
  latest: number | null;
  earlier: number | null;
  /** For each period. Null where the archive has nothing of it. */
  occurrences: (number | null)[];
  /** For each period, in the clusters that the group is in. */
  covered: number[];
}

/** The columns that `events` can give. One that has no value is left out. */
export interface EventRow extends EventRecord {
  workload?: string;
  node?: string;
  container?: string;
}

export interface Occurrence
  extends Pick<
    EventRow,
    | 'cluster'
    | 'namespace'
    | 'kind'
    | 'name'
    | 'workload'
    | 'node'
    | 'type'
    | 'reason'
    | 'message'
    | 'count'
    | 'first_seen'
    | 'container'
    | 'component'
    | 'host'
    | 'owner_kind'
    | 'owner_name'
    | 'labels'
    | 'exit_reason'
    | 'exit_code'
  > {
  /** `last_seen`, or for a record with none, `collected_at`. */
  time: string;
  /** Within one answer, the same number for all the versions of one Event. */
  event: number;
  /** How far `count` rose since the Event's previous version. */
  occurrences: number;
  /** The occurrences happened from then to `time`. Absent where the Event does not say when it began. */
  counted_from?: string;
  /** The best estimate of the milliseconds from the first of them to the last, which is at `time`. */
  span_ms: number;
}

/** An answer. Its statement runs when it is first asked for rows or columns, and again for each later loop. */
export interface Rows<T> extends AsyncIterable<T> {
  /** Known even where there is no row. */
  columns(): Promise<string[]>;
  /** What this answer may lack, beyond what `coverage` says. */
  notes(): Promise<Note[]>;
  /** For an empty answer: the values that nothing in the range can match. */
  hints(): Promise<Hint[]>;
}

/** Each `message` is for people, and may quote Event text. */
export type Note =
  /** No Event says which node these Pods were on, so theirs are in no node's story. */
  | { type: 'unplaced-pods'; message: string; pods: PodName[] }
  /** A good part of the occurrences lies on the wrong side of an end of the range. */
  | { type: 'straddling-counts'; message: string };

export type PodName = Pick<EventRow, 'cluster' | 'namespace' | 'name'>;

export interface Hint {
  option: keyof Filters | 'like';
  value: string;
  /** What was probably meant. */
  suggestion?: string;
  /** For people. It quotes the value and the suggestion. */
  message: string;
}
