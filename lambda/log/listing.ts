import { DamagedError, ignoringErrors } from '../errors.js';
import { decodeGap, type Gap } from './gap.js';
import { type Header, MAX_HEADER_BYTES } from './header.js';
import * as keys from './keys.js';
import { fetchObject, headerOf } from './objects.js';
import type { Archive, StoredObject } from './ports.js';

export interface Batch {
  place: keys.BatchPlace;
  header: Header;
}

/** Gap records outlive the retention of batches, so a cluster can have only those. */
export async function listClusters(archive: Archive): Promise<string[]> {
  const listings = await Promise.all([archive.list(keys.EVENTS_PREFIX), archive.list(keys.GAPS_PREFIX)]);
  const clusters = listings.flatMap(({ prefixes }) => prefixes.flatMap((prefix) => keys.clusterOfPrefix(prefix) ?? []));
  return [...new Set(clusters)].sort();
}

/** Oldest first. */
export async function listDays(archive: Archive, cluster: string): Promise<string[]> {
  const { prefixes } = await archive.list(keys.eventsPrefix(cluster));
  return prefixes.flatMap((prefix) => keys.dayOfPrefix(prefix) ?? []);
}

/** The objects under a prefix that Athena would read. */
export async function listObjects(archive: Archive, prefix: string): Promise<StoredObject[]> {
  const { objects } = await archive.list(prefix);
  return objects.filter(({ key }) => keys.isVisible(key));
}

/** It costs one request, however many batches the day has. */
export async function listImports(archive: Archive, cluster: string, day: string): Promise<StoredObject[]> {
  return (await archive.list(keys.dayPrefix(cluster, day), keys.IMPORT_START)).objects;
}

/** One day's batches, in order. Imports are not batches. */
export async function listBatches(archive: Archive, cluster: string, day: string): Promise<keys.BatchPlace[]> {
  const { objects } = await archive.list(keys.dayPrefix(cluster, day));
  return objects.flatMap(({ key }) => keys.placeOfBatchKey(key) ?? []);
}

/** The batches of the first of these days that has any. A day may hold only imports. */
export async function nearestBatches(
  archive: Archive,
  cluster: string,
  days: string[],
  list = (day: string): Promise<keys.BatchPlace[]> => listBatches(archive, cluster, day),
): Promise<keys.BatchPlace[]> {
  for (const day of days) {
    const batches = await list(day);
    if (batches.length > 0) return batches;
  }
  return [];
}

export async function findBatch(archive: Archive, cluster: string, place: keys.BatchPlace): Promise<Batch | undefined> {
  const object = await fetchObject(archive, keys.batchKey(cluster, place), MAX_HEADER_BYTES);
  return object && { place, header: headerOf(object) };
}

/**
 * For placing a batch in time. A batch that was zipped again has all its records and no header, so it stops no
 * answer: its time is unknown, and the caller takes the cautious side.
 */
export async function readableHeader(
  archive: Archive,
  cluster: string,
  place: keys.BatchPlace,
): Promise<Header | undefined> {
  return (await findBatch(archive, cluster, place).catch(ignoringErrors(DamagedError)))?.header;
}

/** The batches of the newest day that has any. */
export async function newestBatches(archive: Archive, cluster: string): Promise<keys.BatchPlace[]> {
  return nearestBatches(archive, cluster, (await listDays(archive, cluster)).reverse());
}

export async function newestBatch(archive: Archive, cluster: string): Promise<Batch | undefined> {
  const place = (await newestBatches(archive, cluster)).at(-1);
  return place && findBatch(archive, cluster, place);
}

/** Oldest first. */
export async function readGaps(archive: Archive, cluster: string): Promise<Gap[]> {
  const { objects } = await archive.list(keys.gapsPrefix(cluster));
  const gaps: Gap[] = [];
  for (const { key } of objects) {
    const bytes = keys.placeOfGapKey(key) && (await archive.read(key));
    if (bytes) gaps.push(decodeGap(bytes, `${archive.url}/${key}`));
  }
  return gaps;
}
