/** A cluster's name goes into object keys and SQL, so it is held to characters that mean nothing in either. */
export const CLUSTER_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;

export const EVENTS_PREFIX = 'events/';
export const GAPS_PREFIX = 'gaps/';
export const DAYS_PREFIX = 'days/';
export const REDACTIONS_PREFIX = 'redactions/';

/** How the name of an import begins. */
export const IMPORT_START = 'import-';

/** The first day that Athena looks at, unless the stack says otherwise. */
export const DEFAULT_FIRST_DAY = '2026-01-01';

/** Kubernetes is no older. An earlier day holds imports with no time, and to reach it Athena would list each day since. */
export const EARLIEST_PROJECTED_DAY = '2014-01-01';

/** Where a batch stands in its cluster's log. */
export interface BatchPlace {
  day: string;
  batch: number;
}

export function eventsPrefix(cluster: string): string {
  return `${EVENTS_PREFIX}cluster=${cluster}/`;
}

export function dayPrefix(cluster: string, day: string): string {
  return `${eventsPrefix(cluster)}dt=${day}/`;
}

export function gapsPrefix(cluster: string): string {
  return `${GAPS_PREFIX}cluster=${cluster}/`;
}

export function batchKey(cluster: string, { day, batch }: BatchPlace): string {
  return `${dayPrefix(cluster, day)}${padded(batch)}.ndjson.gz`;
}

/** `hash` is of the Events in it, in hex. */
export function importKey(cluster: string, day: string, hash: string): string {
  return `${dayPrefix(cluster, day)}${IMPORT_START}${hash}.ndjson.gz`;
}

export function isImportKey(key: string): boolean {
  return /\/import-[0-9a-f]+\.ndjson\.gz$/.test(key);
}

export function gapKey(cluster: string, { day, batch }: BatchPlace): string {
  return `${gapsPrefix(cluster)}${day}-${padded(batch)}.json`;
}

/** All that compaction keeps for a cluster. */
export function compactedPrefix(cluster: string): string {
  return `${DAYS_PREFIX}cluster=${cluster}/`;
}

/** Athena reads every object in it whose name does not start with a dot or an underscore. */
export function compactedDayPrefix(cluster: string, day: string): string {
  return `${compactedPrefix(cluster)}dt=${day}/`;
}

export function dayFileKey(cluster: string, day: string): string {
  return `${compactedDayPrefix(cluster, day)}events.parquet`;
}

/** Its hash is in its name, so that an entry of the index never leads to another's. */
export function besideDayFileKey(cluster: string, day: string, kind: 'rollup' | 'counts', sha256: string): string {
  return `${compactedDayPrefix(cluster, day)}_${kind}-${sha256.slice(0, 32)}`;
}

export function dayIndexKey(cluster: string): string {
  return `${compactedPrefix(cluster)}_index.json`;
}

/** An empty object that tells compaction that an import or a redaction has changed a day. */
export function changeMarkKey(cluster: string, day: string, hash: string): string {
  return `${compactedDayPrefix(cluster, day)}_changed-${hash}`;
}

export function isChangeMarkKey(key: string): boolean {
  return /\/_changed-[0-9a-f]+$/.test(key);
}

/** Compaction replaces and removes nothing else. */
export function assertDerived(key: string): void {
  if (!key.startsWith(DAYS_PREFIX)) throw new Error(`refusing to change ${key}, which is not under ${DAYS_PREFIX}`);
}

export function nameOfKey(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}

/** Whether Athena would read an object that is in one of its partitions. */
export function isVisible(key: string): boolean {
  return /^[^._]/.test(nameOfKey(key));
}

export function clusterOfPrefix(prefix: string): string | undefined {
  const cluster = /^(?:events|gaps|days)\/cluster=([^/]+)\/$/.exec(prefix)?.[1];
  return cluster !== undefined && CLUSTER_NAME.test(cluster) ? cluster : undefined;
}

export function dayOfPrefix(prefix: string): string | undefined {
  return /\/dt=(\d{4}-\d\d-\d\d)\/$/.exec(prefix)?.[1];
}

/** Undefined for any object that is not a batch, such as an import. */
export function placeOfBatchKey(key: string): BatchPlace | undefined {
  return place(/\/dt=(\d{4}-\d\d-\d\d)\/(\d{12})\.ndjson\.gz$/.exec(key));
}

export function placeOfGapKey(key: string): BatchPlace | undefined {
  return place(/\/(\d{4}-\d\d-\d\d)-(\d{12})\.json$/.exec(key));
}

function place(match: RegExpExecArray | null): BatchPlace | undefined {
  return match ? { day: match[1] as string, batch: Number(match[2]) } : undefined;
}

/** Twelve digits, so that keys list in the order of their numbers. */
export function padded(number: number): string {
  return String(number).padStart(12, '0');
}
