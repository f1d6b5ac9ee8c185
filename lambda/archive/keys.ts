/** A cluster's name goes into object keys and SQL, so it is held to characters that mean nothing in either. */
export const CLUSTER_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$/;

export const EVENTS_PREFIX = 'events/';
export const GAPS_PREFIX = 'gaps/';

/** The first day that Athena looks at, unless the stack says otherwise. */
export const DEFAULT_FIRST_DAY = '2026-01-01';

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
  return `${dayPrefix(cluster, day)}import-${hash}.ndjson.gz`;
}

export function isImportKey(key: string): boolean {
  return /\/import-[0-9a-f]+\.ndjson\.gz$/.test(key);
}

export function gapKey(cluster: string, { day, batch }: BatchPlace): string {
  return `${gapsPrefix(cluster)}${day}-${padded(batch)}.json`;
}

export function clusterOfPrefix(prefix: string): string | undefined {
  const cluster = /^(?:events|gaps)\/cluster=([^/]+)\/$/.exec(prefix)?.[1];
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
