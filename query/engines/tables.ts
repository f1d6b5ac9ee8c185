// The tables that a reader's SQL can name. They are the same on every engine, which only supplies their records.

import {
  columnNames,
  EVENTS,
  EVENTS_RAW,
  GAPS,
  OCCURRENCES,
  sqlEventsFrom,
  sqlOccurrencesFrom,
} from '../../lambda/catalog/views.js';
import type { Gap } from '../../lambda/log/gap.js';
import type { Column } from '../../lambda/model/columns.js';
import { sqlText } from '../../lambda/model/sql.js';
import { sqlInRange, sqlTime } from '../plan/range.js';
import type { Scope } from './engine.js';
import { sqlSelected } from './selector.js';

/** These also hold the rest of the days around the range, and pay the selector no heed. */
export const WIDER_EVENTS = 'wider_events';
export const WIDER_OCCURRENCES = 'wider_occurrences';

/** Like `WIDER_EVENTS`, with the `LOOK_BACK_DAYS` before the range too. That can cost a month of reading. */
export const HISTORY = 'history_events';

const RECORDS = 'scope_records';
const RAW_RECORDS = 'scope_raw_records';

export const RAW_COLUMNS: readonly Column[] = [...EVENTS_RAW.columns, ...EVENTS_RAW.partitions];

/** What must be read for a statement. */
export interface Needs {
  /** Not only the range's records but its whole days, which tell an Event's previous version, labels and node. */
  wider: boolean;
  history: boolean;
  raw: boolean;
}

/** A name in a comment or a string counts too, which costs only time. */
export function needsOf(sql: string, { selector = [] }: Pick<Scope, 'selector'>): Needs {
  const history = mentions(sql, HISTORY);
  const wider = [OCCURRENCES.name, WIDER_EVENTS, WIDER_OCCURRENCES].some((name) => mentions(sql, name));
  return { wider: wider || history || selector.length > 0, history, raw: mentions(sql, EVENTS_RAW.name) };
}

export function mentions(sql: string, name: string): boolean {
  return new RegExp(`\\b${name}\\b`, 'i').test(sql);
}

/** Each is a SELECT of a day file's columns. `raw` has those of `events_raw`. */
export interface RecordSources {
  records: string;
  raw?: string;
  history?: string;
}

export interface TableDefinition {
  name: string;
  sql: string;
}

/** Each after those that it reads. A table whose records were not fetched is left out, so it cannot answer in part. */
export function defineTables(scope: Scope, { wider }: Needs, sources: RecordSources): TableDefinition[] {
  const inScope = (table: string): string => sqlInScope(table, scope);
  const tables = {
    [RECORDS]: sources.records,
    [RAW_RECORDS]: sources.raw,
    [WIDER_EVENTS]: wider && sqlEventsFrom(RECORDS),
    [WIDER_OCCURRENCES]: wider && sqlOccurrencesFrom(WIDER_EVENTS),
    [HISTORY]: sources.history && sqlEventsFrom(`(${sources.history}) AS records`),
    [EVENTS_RAW.name]: sources.raw && inScope(RAW_RECORDS),
    [EVENTS.name]: sqlEventsFrom(`(${inScope(RECORDS)}) AS records`),
    [OCCURRENCES.name]: wider && inScope(WIDER_OCCURRENCES),
    [GAPS.name]: sqlGaps(scope.gaps),
  };
  return Object.entries(tables).flatMap(([name, sql]) => (sql ? { name, sql } : []));
}

export function sqlInScope(table: string, { range, selector = [] }: Pick<Scope, 'range' | 'selector'>): string {
  return `SELECT * FROM ${table} WHERE ${sqlInRange(range, RECORDS)} AND ${sqlSelected(selector, RECORDS)}`;
}

/** For the records of a day file, which has no `raw`. */
export function withNullRaw(columns: readonly Column[]): string {
  return columns.map(({ name }) => (name === 'raw' ? 'CAST(NULL AS varchar) AS raw' : name)).join(', ');
}

/** With no SELECT, it still has these columns with their types. */
export function sqlUnion(selects: string[], columns: readonly Column[]): string {
  const cell = ({ name, type }: Column): string => `CAST(NULL AS ${type === 'string' ? 'varchar' : type}) AS ${name}`;
  return selects.join(' UNION ALL ') || `SELECT ${columns.map(cell).join(', ')} WHERE false`;
}

function sqlGaps(gaps: Gap[]): string {
  const columns = [...GAPS.columns, ...GAPS.partitions];
  if (gaps.length === 0) return sqlUnion([], columns);
  const cell = ({ type }: Column, value: unknown): string => {
    if (type === 'timestamp') return sqlTime(Date.parse(String(value)));
    return type === 'bigint' ? `CAST(${Number(value)} AS bigint)` : sqlText(String(value));
  };
  const rows = gaps.map((gap) => `(${columns.map((it) => cell(it, gap[it.name as keyof Gap])).join(', ')})`);
  return `SELECT * FROM (VALUES ${rows.join(', ')}) AS listed (${columnNames(columns)})`;
}
