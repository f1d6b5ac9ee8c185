// The SQL behind a reader's methods. It runs on both Trino and DuckDB.

import { SAVED_QUERIES, type SavedQuery } from '../../lambda/catalog/saved-queries.js';
import { DERIVED_COLUMNS, EVENTS, OCCURRENCES } from '../../lambda/catalog/views.js';
import { UsageError } from '../../lambda/errors.js';
import { EVENT_IDENTITY, STANDS_ALONE, VERSION_ORDER } from '../../lambda/model/identity.js';
import { IS_UNPLACED, sqlPlaced } from '../../lambda/model/node.js';
import { RECORD_TIME, sqlText } from '../../lambda/model/sql.js';
import { didYouMean } from '../../lambda/settings.js';
import type { Scope } from '../engines/engine.js';
import { HISTORY, sqlInScope, WIDER_EVENTS, WIDER_OCCURRENCES } from '../engines/tables.js';
import { daysOf, type Range } from '../plan/range.js';
import { type Filters, sqlFilters } from './filters.js';
import { isAboutNode } from './object-filter.js';
import { JOIN_QUIET, SPAN_MS } from './spread.js';

const EVENT = `${EVENT_IDENTITY}, CASE WHEN ${STANDS_ALONE} THEN last_seen END`;
const VERSION = [EVENT, 'uid', ...VERSION_ORDER].join(', ');

/** The names settle a tie among imports with no revision, so that the order does not hang on how they were read. */
const OLDEST_FIRST = [
  RECORD_TIME,
  'cluster',
  ...VERSION_ORDER.slice(2),
  'count',
  'namespace',
  'name',
  'reason',
  'event_name',
];

const descending = (order: readonly string[]): string => order.map((it) => `${it} DESC`).join(', ');

interface Source {
  table: string;
  columns: readonly string[];
}

const EVENTS_SOURCE: Source = { table: EVENTS.name, columns: EVENTS.columns.map(({ name }) => name) };
const OCCURRENCES_SOURCE: Source = { table: OCCURRENCES.name, columns: OCCURRENCES.columns.map(({ name }) => name) };
const RECORDS_SOURCE: Source = {
  table: `(SELECT *, ${DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(', ')} FROM events_raw) AS records`,
  columns: [...EVENTS_SOURCE.columns, 'raw'],
};

/** Only a question about a node looks back for its Pods. Any other places them by the days that are at hand. */
function withNodes({ table, columns }: Source, subject: string | undefined): string {
  return `(${sqlPlaced(columns, table, isAboutNode(subject) ? HISTORY : WIDER_EVENTS)}) AS placed`;
}

/** `occurrences` of all the days at hand, with what it takes to apply a filter on this subject. */
export function sqlWiderOccurrences(subject: string | undefined): string {
  const source = { ...OCCURRENCES_SOURCE, table: WIDER_OCCURRENCES };
  return isAboutNode(subject) ? withNodes(source, subject) : source.table;
}

/** The latest matching row of each partition. A resync or an import can repeat a version: `amongCopies` picks one. */
function sqlLatest(table: string, filters: Filters, partition: string, amongCopies: string): string {
  return `SELECT * FROM (
      SELECT *, row_number() OVER (PARTITION BY ${partition} ORDER BY ${descending(VERSION_ORDER)}, ${amongCopies}) AS place
      FROM ${table} WHERE ${sqlFilters(filters)}
    ) AS ranked WHERE place = 1`;
}

export interface Selection extends Filters {
  allVersions: boolean;
  tail?: number;
  columns: readonly string[];
}

/** For `askOfBatch`, whose records only `events_raw` holds, it is `fromRaw` whatever the columns. */
export function sqlEvents(selection: Selection, { fromRaw = selection.columns.includes('raw') } = {}): string {
  const matches = sqlMatches(fromRaw ? RECORDS_SOURCE : EVENTS_SOURCE, selection);
  return `SELECT ${selection.columns.join(', ')} FROM (${matches}) AS matches ORDER BY ${OLDEST_FIRST.join(', ')}`;
}

/** Where the records of `sqlEvents` are stored, if it needs their `raw`. */
export function sqlRawOf(selection: Selection): string | undefined {
  if (!selection.columns.includes('raw')) return undefined;
  return `SELECT DISTINCT cluster, dt, batch FROM (${sqlMatches(EVENTS_SOURCE, { ...selection, columns: [] })}) AS matches`;
}

function sqlMatches(source: Source, { allVersions, tail, columns, ...filters }: Selection): string {
  const needsNodes = isAboutNode(filters.for) || columns.includes('node');
  const table = needsNodes ? withNodes(source, filters.for) : source.table;
  const matches = sqlLatest(table, filters, allVersions ? VERSION : EVENT, 'dt, collected_at');
  return tail ? `${matches} ORDER BY ${descending(OLDEST_FIRST)} LIMIT ${tail}` : matches;
}

/** `scope` is for an engine whose own range is wider. */
export function sqlOccurrences(
  { limit, ...filters }: Filters & { limit?: number },
  scope?: Pick<Scope, 'range' | 'selector'>,
): string {
  const table = scope ? `(${sqlInScope(WIDER_OCCURRENCES, scope)}) AS in_scope` : OCCURRENCES.name;
  const source = withNodes({ ...OCCURRENCES_SOURCE, table }, filters.for);
  // Of a version that is there twice, the copy that carries its occurrences is the one to keep.
  const matches = sqlLatest(source, filters, VERSION, 'occurrences DESC');
  return `SELECT ${RECORD_TIME} AS "time", dense_rank() OVER (ORDER BY ${EVENT}) AS event, count, occurrences,
      cluster, namespace, kind, name, workload, node, type, reason, message, counted_from,
      first_seen, container, component, host, owner_kind, owner_name, labels, exit_reason, exit_code, ${SPAN_MS} AS span_ms
    FROM (${matches}) AS matches ${JOIN_QUIET}
    ORDER BY ${OLDEST_FIRST.join(', ')} ${limit ? `LIMIT ${limit}` : ''}`;
}

/** The Pods whose Events would be in a node's story, had they been on it. */
export function sqlUnplaced(filters: Filters): string {
  return `SELECT DISTINCT cluster, namespace, name
    FROM (${sqlPlaced(EVENTS_SOURCE.columns, EVENTS_SOURCE.table, HISTORY)}) AS placed
    WHERE ${IS_UNPLACED} AND ${sqlFilters({ ...filters, for: undefined })}
    ORDER BY 1, 2, 3`;
}

/** The engine holds the tables to the range, and a record of the range can be under any later day. */
export function sqlSaved(saved: SavedQuery, like: string, { since }: Range): string {
  const { firstDay, lastDay } = daysOf({ since });
  return saved.sql({ firstDay: sqlText(firstDay), lastDay: sqlText(lastDay), like, history: HISTORY });
}

export function savedQuery(name: string): SavedQuery {
  const saved = SAVED_QUERIES.find((query) => query.name === name);
  if (saved) return saved;
  const names = SAVED_QUERIES.map((query) => query.name);
  throw new UsageError(`there is no saved query "${name}". ${didYouMean(name, names)}`);
}
