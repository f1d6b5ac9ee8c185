// What Athena's catalog says of an archive: which partitions exist, and which days the view `events` reads as Parquet.

import { sqlList, sqlText } from '../model/sql.js';
import { columnNames, DAY_FILE_COLUMNS, EVENTS, EVENTS_PARQUET, EVENTS_RAW, sqlEventsFrom } from './views.js';

/** How a stack's workgroup begins. The rest has no underscore, so a workgroup and its database give each other. */
export const ATHENA_NAME_START = 'kube-logbook-';

export function databaseOf(workgroup: string): string {
  return workgroup.replaceAll('-', '_');
}

export function workgroupOf(database: string): string {
  return database.replaceAll('_', '-');
}

export const CLUSTERS_PARAMETER = 'projection.cluster.values';
export const DAYS_PARAMETER = 'projection.dt.range';

/** On the view of a stack that has no compactor. It makes the deploy that removes the function reset the view. */
export const UNCOMPACTED_PARAMETER = 'kube-logbook.uncompacted';

/** An enum cannot be empty, and no cluster can be named so. */
const NO_CLUSTER = '_';

export function clustersParameter(clusters: readonly string[]): string {
  return [...new Set(clusters)].sort().join(',') || NO_CLUSTER;
}

export function daysParameter(firstDay: string): string {
  return `${firstDay},NOW+1DAYS`;
}

/** Athena gives no rows, and no error, for any other cluster or an earlier day. `gaps` has no days. */
export function projectionOf(parameters: Record<string, string>): { clusters: string[]; firstDay?: string } {
  const clusters = (parameters[CLUSTERS_PARAMETER] ?? NO_CLUSTER).split(',').filter((it) => it !== NO_CLUSTER);
  return { clusters, firstDay: parameters[DAYS_PARAMETER]?.split(',')[0] };
}

export interface ViewDefinition {
  originalSql: string;
  columns: { name: string; type: string }[];
}

export function encodeView(definition: ViewDefinition): string {
  return `/* Presto View: ${Buffer.from(JSON.stringify(definition)).toString('base64')} */`;
}

/** It keeps the fields that it does not know, as in a view that Athena itself has made. */
export function decodeView(text: string): ViewDefinition | undefined {
  const encoded = /^\/\* Presto View: (\S+) \*\/$/.exec(text)?.[1];
  return encoded === undefined ? undefined : JSON.parse(Buffer.from(encoded, 'base64').toString());
}

/** A cluster's days up to `day` are read as Parquet, but for those in `except`, which have no good file. */
export interface Watermark {
  cluster: string;
  day: string;
  except: string[];
}

/** One condition and its negation part the two tables, so each day is read once, whatever the watermarks are. */
export function sqlEventsView(watermarks: readonly Watermark[]): string {
  if (watermarks.length === 0) return EVENTS.sql;
  const cases = watermarks.map(({ cluster, day }) => `WHEN ${sqlText(cluster)} THEN ${sqlText(day)}`);
  const exceptions = watermarks
    .filter(({ except }) => except.length > 0)
    .map(({ cluster, except }) => `cluster = ${sqlText(cluster)} AND dt IN ${sqlList(except)}`);
  const watermark = `CASE cluster ${cases.join(' ')} ELSE '' END`;
  const isParquet = [`dt <= ${watermark}`, ...exceptions.map((it) => `NOT (${it})`)].join(' AND ');
  const columns = columnNames(DAY_FILE_COLUMNS);
  return sqlEventsFrom(`(
  SELECT ${columns} FROM ${EVENTS_PARQUET.name} WHERE ${isParquet}
  UNION ALL
  SELECT ${columns} FROM ${EVENTS_RAW.name} WHERE NOT (${isParquet})
) AS records`);
}

/** The tables and views of one archive's database. */
export interface Catalog {
  /** Undefined where there is none of that name. */
  load(name: string): Promise<CatalogTable | undefined>;
}

export interface CatalogTable {
  location?: string;
  parameters: Record<string, string>;
  /** Of a view. */
  viewText?: string;
  /** Changes these, and keeps all else. `moved` says that the table has changed since it was loaded, and is left so. */
  update(change: Partial<Pick<CatalogTable, 'parameters' | 'viewText'>>): Promise<'written' | 'moved'>;
}
