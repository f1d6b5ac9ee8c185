// The statements behind a reader's methods. They run on both Trino and DuckDB.

import { SAVED_QUERIES, type SavedQuery } from '../../lambda/catalog/saved-queries.js';
import { DERIVED_COLUMNS, EVENTS, EVENTS_PARQUET, EVENTS_RAW, OCCURRENCES } from '../../lambda/catalog/views.js';
import { UsageError } from '../../lambda/errors.js';
import { EVENT_IDENTITY, STANDS_ALONE, VERSION_ORDER } from '../../lambda/model/identity.js';
import { IS_UNPLACED, sqlPlaced } from '../../lambda/model/node.js';
import { RECORD_TIME, sqlText } from '../../lambda/model/sql.js';
import { didYouMean } from '../../lambda/settings.js';
import type { Latest, Scope, Statement } from '../engines/engine.js';
import { HISTORY, sqlCountsInScope, WIDER_EVENTS, WIDER_OCCURRENCES } from '../engines/tables.js';
import { daysOf, type Range } from '../plan/range.js';
import { type Filters, sqlFilters } from './filters.js';
import { isAboutNode } from './object-filter.js';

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
const OCCURRENCES_SOURCE: Source = {
  table: WIDER_OCCURRENCES,
  columns: [...OCCURRENCES.columns.map(({ name }) => name), 'span_ms'],
};
const RECORDS_SOURCE: Source = {
  table: `(SELECT *, ${DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(', ')} FROM events_raw) AS records`,
  columns: [...EVENTS_SOURCE.columns, 'raw'],
};

/** Only a question about a node looks back for its Pods. Any other places them by the days that are at hand. */
function withNodes({ table, columns }: Source, subject: string | undefined): string {
  return `(${sqlPlaced(columns, table, isAboutNode(subject) ? HISTORY : WIDER_EVENTS)}) AS placed`;
}

/** `occurrences` of all the days at hand, with what it takes to apply a filter on this subject. */
export function widerOccurrences(subject: string | undefined): Statement {
  const history = isAboutNode(subject);
  const sql = history ? withNodes(OCCURRENCES_SOURCE, subject) : WIDER_OCCURRENCES;
  return { sql, counts: true, spans: true, history };
}

/** The latest row of each partition. A resync or an import can repeat a version: `amongCopies` picks one. */
function sqlLatest({ matches, by, tail }: Latest, amongCopies: string): string {
  return `SELECT * FROM (
      SELECT *, row_number() OVER (PARTITION BY ${by} ORDER BY ${descending(VERSION_ORDER)}, ${amongCopies}) AS place
      FROM ${matches}
    ) AS ranked WHERE place = 1 ${tail ? `ORDER BY ${descending(OLDEST_FIRST)} LIMIT ${tail}` : ''}`;
}

export interface Selection extends Filters {
  allVersions: boolean;
  tail?: number;
  columns: readonly string[];
}

/** For `askOfBatch`, whose records only `events_raw` holds, it is `fromRaw` whatever the columns. */
export function eventsStatement(selection: Selection, { fromRaw = selection.columns.includes('raw') } = {}): Statement {
  const matches = sqlLatest(latestOf(fromRaw ? RECORDS_SOURCE : EVENTS_SOURCE, selection), 'dt, collected_at');
  const sql = `SELECT ${selection.columns.join(', ')} FROM (${matches}) AS matches ORDER BY ${OLDEST_FIRST.join(', ')}`;
  const needs = { wider: selection.columns.includes('node'), history: isAboutNode(selection.for) };
  const rawOf = latestOf(EVENTS_SOURCE, { ...selection, columns: [] });
  return { sql, ...needs, ...(fromRaw && { raw: true, rawOf }) };
}

function latestOf(source: Source, { allVersions, tail, columns, ...filters }: Selection): Latest {
  const needsNodes = isAboutNode(filters.for) || columns.includes('node');
  const table = needsNodes ? withNodes(source, filters.for) : source.table;
  return { matches: `${table} WHERE ${sqlFilters(filters)}`, by: allVersions ? VERSION : EVENT, tail };
}

/** A table like `occurrences`, with `span_ms`. If it `isPlaced`, a Pod's node is also taken from its other Events. */
export function occurrencesInScope(
  scope: Pick<Scope, 'range' | 'selector'>,
  { isPlaced, subject }: { isPlaced: boolean; subject: string | undefined },
): string {
  const table = `(SELECT * FROM ${WIDER_OCCURRENCES} WHERE ${sqlCountsInScope(scope)}) AS in_scope`;
  return isPlaced ? withNodes({ ...OCCURRENCES_SOURCE, table }, subject) : table;
}

export function occurrencesStatement(
  { limit, ...filters }: Filters & { limit?: number },
  scope: Pick<Scope, 'range' | 'selector'>,
): Statement {
  const source = occurrencesInScope(scope, { isPlaced: true, subject: filters.for });
  // Of a version that is there twice, the copy that carries its occurrences is the one to keep.
  const matches = sqlLatest({ matches: `${source} WHERE ${sqlFilters(filters)}`, by: VERSION }, 'occurrences DESC');
  const sql = `SELECT ${RECORD_TIME} AS "time", dense_rank() OVER (ORDER BY ${EVENT}) AS event, count, occurrences,
      cluster, namespace, kind, name, workload, node, type, reason, message, counted_from,
      first_seen, container, component, host, owner_kind, owner_name, labels, exit_reason, exit_code, span_ms
    FROM (${matches}) AS matches
    ORDER BY ${OLDEST_FIRST.join(', ')} ${limit ? `LIMIT ${limit}` : ''}`;
  return { ...widerOccurrences(filters.for), sql };
}

/** At least so many `versions` match. It sorts nothing and places no Pod, so it is quick. */
export function sqlCountVersions(filters: Filters): string {
  return `SELECT count(*) AS versions FROM (SELECT DISTINCT ${VERSION} FROM events WHERE ${sqlFilters(filters)}) AS matches`;
}

/** The Pods whose Events would be in a node's story, had they been on it. */
export function unplacedStatement(filters: Filters): Statement {
  const sql = `SELECT DISTINCT cluster, namespace, name
    FROM (${sqlPlaced(EVENTS_SOURCE.columns, EVENTS_SOURCE.table, HISTORY)}) AS placed
    WHERE ${IS_UNPLACED} AND ${sqlFilters({ ...filters, for: undefined })}
    ORDER BY 1, 2, 3`;
  return { sql, history: true };
}

/** The engine holds the tables to the range, and a record of the range can be under any later day. */
export function savedStatement(saved: SavedQuery, like: string, { since }: Range): Statement {
  const { firstDay, lastDay } = daysOf({ since });
  const sql = saved.sql({ firstDay: sqlText(firstDay), lastDay: sqlText(lastDay), like, history: HISTORY });
  return { sql, ...saved.needs };
}

const TEXT_OR_NAME = /'[^']*'|--[^\n]*|\/\*[\s\S]*?\*\/|("[^"]*")/g;

/** A user's SQL declares nothing, so it is searched for the tables' names, outside its strings and comments. */
export function usersStatement(sql: string): Statement {
  const code = sql.replace(TEXT_OR_NAME, (_, quotedName?: string) => quotedName ?? ' ');
  const names = ({ name }: { name: string }): boolean => new RegExp(`\\b${name}\\b`, 'i').test(code);
  return { sql, isUsers: true, counts: names(OCCURRENCES), raw: names(EVENTS_RAW), parquet: names(EVENTS_PARQUET) };
}

export function savedQuery(name: string): SavedQuery {
  const saved = SAVED_QUERIES.find((query) => query.name === name);
  if (saved) return saved;
  const names = SAVED_QUERIES.map((query) => query.name);
  throw new UsageError(`there is no saved query "${name}". ${didYouMean(name, names)}`);
}
