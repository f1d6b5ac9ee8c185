// Athena's catalog: the names of an archive's database, which partitions exist, and how a view is stored.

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

/** On the views of a stack that has no compactor. It makes the deploy that removes the function reset them. */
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

/** The tables and views of one archive's database. */
export interface Catalog {
  /** Undefined where there is none of that name. */
  load(name: string): Promise<CatalogTable | undefined>;
}

export interface CatalogTable {
  location?: string;
  columns?: string[];
  parameters: Record<string, string>;
  /** Of a view. */
  viewText?: string;
  /** Changes these, and keeps all else. `moved` says that the table has changed since it was loaded, and is left so. */
  update(change: Partial<Pick<CatalogTable, 'parameters' | 'viewText'>>): Promise<'written' | 'moved'>;
}
