import { DamagedError } from '../errors.js';
import { decodeGap, type Gap } from './gap.js';
import { decodeHeader, type Header, MAX_HEADER_BYTES } from './header.js';
import {
  type BatchPlace,
  batchKey,
  clusterOfPrefix,
  dayOfPrefix,
  dayPrefix,
  EVENTS_PREFIX,
  eventsPrefix,
  GAPS_PREFIX,
  gapsPrefix,
  IMPORT_START,
  isVisible,
  nameOfKey,
  placeOfBatchKey,
  placeOfGapKey,
} from './keys.js';
import type { Archive, StoredObject } from './ports.js';

export interface Batch {
  place: BatchPlace;
  header: Header;
}

/** Gap records outlive the retention of batches, so a cluster can have only those. */
export async function listClusters(archive: Archive): Promise<string[]> {
  const listings = await Promise.all([archive.list(EVENTS_PREFIX), archive.list(GAPS_PREFIX)]);
  const clusters = listings.flatMap(({ prefixes }) => prefixes.flatMap((prefix) => clusterOfPrefix(prefix) ?? []));
  return [...new Set(clusters)].sort();
}

/** Oldest first. */
export async function listDays(archive: Archive, cluster: string): Promise<string[]> {
  const { prefixes } = await archive.list(eventsPrefix(cluster));
  return prefixes.flatMap((prefix) => dayOfPrefix(prefix) ?? []);
}

/** The objects under a prefix that Athena would read. */
export async function listObjects(archive: Archive, prefix: string): Promise<StoredObject[]> {
  const { objects } = await archive.list(prefix);
  return objects.filter(({ key }) => isVisible(key));
}

/** It costs one request, however many batches the day has. */
export async function listImports(archive: Archive, cluster: string, day: string): Promise<StoredObject[]> {
  const { objects } = await archive.list(dayPrefix(cluster, day), IMPORT_START);
  return objects.filter(({ key }) => nameOfKey(key).startsWith(IMPORT_START));
}

/** One day's batches, in order. Imports are not batches. */
export async function listBatches(archive: Archive, cluster: string, day: string): Promise<BatchPlace[]> {
  const { objects } = await archive.list(dayPrefix(cluster, day));
  return objects.flatMap(({ key }) => placeOfBatchKey(key) ?? []);
}

/** The batches of the first of these days that has any. A day may hold only imports. */
export async function nearestBatches(archive: Archive, cluster: string, days: string[]): Promise<BatchPlace[]> {
  for (const day of days) {
    const batches = await listBatches(archive, cluster, day);
    if (batches.length > 0) return batches;
  }
  return [];
}

/** The first batch of these days whose number is at least `batch`. */
export async function firstBatchFrom(
  archive: Archive,
  cluster: string,
  days: string[],
  batch: number,
): Promise<BatchPlace | undefined> {
  for (const day of days) {
    const found = (await listBatches(archive, cluster, day)).find((place) => place.batch >= batch);
    if (found) return found;
  }
  return undefined;
}

export async function findBatch(archive: Archive, cluster: string, place: BatchPlace): Promise<Batch | undefined> {
  const key = batchKey(cluster, place);
  const start = await archive.read(key, MAX_HEADER_BYTES);
  return start && { place, header: decodeHeader(start, place.batch, `${archive.url}/${key}`) };
}

/**
 * For placing a batch in time. A batch that was zipped again has all its records and no header, so it stops no
 * answer: its time is unknown, and the caller takes the cautious side.
 */
export async function readableHeader(
  archive: Archive,
  cluster: string,
  place: BatchPlace,
): Promise<Header | undefined> {
  try {
    return (await findBatch(archive, cluster, place))?.header;
  } catch (error) {
    if (error instanceof DamagedError) return undefined;
    throw error;
  }
}

export async function newestBatch(archive: Archive, cluster: string): Promise<Batch | undefined> {
  const newestFirst = (await listDays(archive, cluster)).reverse();
  const place = (await nearestBatches(archive, cluster, newestFirst)).at(-1);
  return place && findBatch(archive, cluster, place);
}

/** Oldest first. */
export async function readGaps(archive: Archive, cluster: string): Promise<Gap[]> {
  const { objects } = await archive.list(gapsPrefix(cluster));
  const gaps: Gap[] = [];
  for (const { key } of objects) {
    const bytes = placeOfGapKey(key) && (await archive.read(key));
    if (bytes) gaps.push(decodeGap(bytes, `${archive.url}/${key}`));
  }
  return gaps;
}
