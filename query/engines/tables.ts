// The tables that a reader's SQL can name. They are the same on every engine, which only supplies their records.

import { SPAN_MS, sqlCounted } from '../../lambda/catalog/counting.js';
import { columnNames, EVENTS, EVENTS_RAW, GAPS, OCCURRENCES, sqlEventsFrom } from '../../lambda/catalog/views.js';
import type { Gap } from '../../lambda/log/gap.js';
import type { Column } from '../../lambda/model/columns.js';
import { RECORD_TIME, sqlEpochMs, sqlText, sqlTime } from '../../lambda/model/sql.js';
import { sqlInRange } from '../plan/range.js';
import type { Needs, Scope, TableDefinition } from './engine.js';
import { sqlSelected } from './selector.js';

/** These also hold the rest of the days around the range, and pay the selector no heed. */
export const WIDER_EVENTS = 'wider_events';
/** It has `span_ms` too. */
export const WIDER_OCCURRENCES = 'wider_occurrences';

/** Like `WIDER_EVENTS`, with the `LOOK_BACK_DAYS` before the range too. That can cost a month of reading. */
export const HISTORY = 'history_events';

const RECORDS = 'scope_records';
const RAW_RECORDS = 'scope_raw_records';

export const RAW_COLUMNS: readonly Column[] = [...EVENTS_RAW.columns, ...EVENTS_RAW.partitions];

const SPAN: Column = { name: 'span_ms', type: 'bigint', about: '' };
const COUNTED_COLUMNS = [...OCCURRENCES.columns, SPAN];

/** A selector goes by an Event's other versions too. */
export function isWider({ wider, counts, history }: Needs, { selector = [] }: Pick<Scope, 'selector'>): boolean {
  return Boolean(wider || counts || history) || selector.length > 0;
}

export interface Scan {
  /** What follows FROM. */
  from: string;
  /** Lines have a record's columns. The `uncounted` have the fold's too, but no counts that still hold. */
  kind: 'counted' | 'uncounted' | 'lines';
  /** SQL for `previous_run_ms`, where that is no column. */
  previousRun?: string;
}

export interface RecordSources {
  records: Scan[];
  /** The days that hold the previous versions of the `records` that are not counted. */
  earlier?: Scan[];
  history?: Scan[];
  /** A SELECT of the columns of `events_raw`. */
  raw?: string;
}

/** Each after those that it reads. A table whose records were not fetched is left out, so it cannot answer in part. */
export function defineTables(scope: Scope, needs: Needs, sources: RecordSources): TableDefinition[] {
  const { records, earlier, history, raw } = sources;
  const tables = {
    [RECORDS]: sqlEvents(records),
    [RAW_RECORDS]: raw,
    [WIDER_EVENTS]: isWider(needs, scope) && `SELECT * FROM ${RECORDS}`,
    [WIDER_OCCURRENCES]: earlier && sqlOccurrences(records, earlier),
    [HISTORY]: history && sqlEvents(history),
    [EVENTS_RAW.name]: raw && `SELECT * FROM ${RAW_RECORDS} WHERE ${sqlInScope(scope)}`,
    [EVENTS.name]: `SELECT * FROM ${RECORDS} WHERE ${sqlInScope(scope)}`,
    [OCCURRENCES.name]:
      earlier &&
      `SELECT ${columnNames(OCCURRENCES.columns)} FROM ${WIDER_OCCURRENCES} WHERE ${sqlCountsInScope(scope)}`,
    [GAPS.name]: sqlGaps(scope.gaps),
  };
  return Object.entries(tables).flatMap(([name, sql]) => (sql ? { name, sql } : []));
}

/** The columns of `events`, and `more`. */
export function sqlEvents(scans: Scan[], more: (scan: Scan) => string[] = () => []): string {
  const select = (scan: Scan): string =>
    scan.kind === 'lines'
      ? sqlEventsFrom(scan.from, ...more(scan))
      : `SELECT ${[columnNames(EVENTS.columns), ...more(scan)].join(', ')} FROM ${scan.from}`;
  return sqlUnion(scans.map(select), EVENTS.columns);
}

function sqlOccurrences(records: Scan[], earlier: Scan[]): string {
  const stored = records.filter(({ kind }) => kind === 'counted');
  const selects = stored.map(({ from }) => `SELECT ${columnNames(COUNTED_COLUMNS)} FROM ${from}`);
  const rest = records.filter((scan) => !stored.includes(scan));
  if (rest.length > 0) {
    const uncounted = sqlEvents(rest, ({ previousRun = 'previous_run_ms' }) => [`${previousRun} AS previous_run_ms`]);
    const counted = sqlCounted(`(${uncounted}) AS uncounted`, `(${sqlEvents(earlier)}) AS history`);
    selects.push(`SELECT ${columnNames(OCCURRENCES.columns)}, ${SPAN_MS} AS span_ms FROM (${counted}) AS counted`);
  }
  return sqlUnion(selects, COUNTED_COLUMNS);
}

function sqlInScope({ range, selector = [] }: Pick<Scope, 'range' | 'selector'>): string {
  return `${sqlInRange(range, RECORDS)} AND ${sqlSelected(selector, RECORDS)}`;
}

/** A condition on `WIDER_OCCURRENCES`. An Event's version from after the range is out if all of its rise is. */
export function sqlCountsInScope(scope: Pick<Scope, 'range' | 'selector'>): string {
  const { until } = scope.range;
  return sqlInScope(scope) + (until === undefined ? '' : ` AND ${sqlEpochMs(RECORD_TIME)} - span_ms <= ${until}`);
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
