import { type DayFiles, readIndex } from '../../lambda/days/files.js';
import { type DayIndex, type FoldedEntry, folded } from '../../lambda/days/index-file.js';
import { DeniedError, ignoringErrors, NewerFormatError } from '../../lambda/errors.js';
import type { Checkpoint } from '../../lambda/log/checkpoint.js';
import { type BatchPlace, compactedPrefix, isChangeMarkKey } from '../../lambda/log/keys.js';
import { listBatches, listDays } from '../../lambda/log/listing.js';
import type { Archive, Listing } from '../../lambda/log/ports.js';
import { isBucket, type Storage } from '../../lambda/stores/open.js';
import { DAY } from '../../lambda/time.js';

/** Compaction holds each day against the log a little more often than this. */
const TRUSTED_FOR = DAY;

type OnWarning = ((message: string) => void) | undefined;

/** An archive as one reader sees it. Its coverage and its answers rest on the same listings. */
export interface Snapshot {
  archive: Archive;
  /** By cluster. Each was read before any listing, so every batch that it counts is listed, or is missing. */
  checkpoints: Map<string, Checkpoint | undefined>;
  indexOf(cluster: string): Promise<DayIndex | undefined>;
  /** Those that an import has marked since they were compacted. */
  markedDays(cluster: string): Promise<string[] | undefined>;
}

export async function takeSnapshot(storage: Storage, clusters: string[], onWarning?: OnWarning): Promise<Snapshot> {
  const { archive, checkpoints, openDays } = storage;
  const loaded = await Promise.all(
    clusters.map(async (cluster) => [cluster, await checkpoints?.load(cluster)] as const),
  );
  const indexOf = async (cluster: string): Promise<DayIndex | undefined> =>
    (await orWithoutDayFiles(readIndex(archive, cluster), cluster, onWarning))?.index;
  const markedDays = async (cluster: string): Promise<string[] | undefined> => {
    const objects = await (await openDays()).listAll(compactedPrefix(cluster)).catch(ignoringErrors(DeniedError));
    return objects?.flatMap(({ key }) => (isChangeMarkKey(key) ? (/dt=([\d-]+)/.exec(key)?.[1] ?? []) : []));
  };
  return {
    archive: listedOnce(archive),
    checkpoints: new Map(loaded),
    indexOf: once(indexOf),
    markedDays: once(markedDays),
  };
}

function once<T>(read: (cluster: string) => T): (cluster: string) => T {
  const results = new Map<string, T>();
  return (cluster) => {
    if (!results.has(cluster)) results.set(cluster, read(cluster));
    return results.get(cluster) as T;
  };
}

/** The entry of a day whose batches need no listing. A folder's always do: that is cheap, and people move its files. */
export async function trustedEntry(
  { archive, indexOf }: Pick<Snapshot, 'archive' | 'indexOf'>,
  cluster: string,
  day: string,
): Promise<FoldedEntry | undefined> {
  if (!isBucket(archive.url)) return undefined;
  const [index, days] = await Promise.all([indexOf(cluster), listDays(archive, cluster)]);
  const entry = day === days.at(-1) ? undefined : folded(index?.get(day));
  return entry && Math.abs(Date.now() - Date.parse(entry.checkedAt)) < TRUSTED_FOR ? entry : undefined;
}

/** The batches of a day that answers are made from, in order. */
export async function batchesOf(snapshot: Snapshot, cluster: string, day: string): Promise<BatchPlace[]> {
  const entry = await trustedEntry(snapshot, cluster, day);
  const { first, last, count } = entry?.batches ?? { first: 1, last: 0, count: 0 };
  if (!entry || count !== last - first + 1) return listBatches(snapshot.archive, cluster, day);
  return Array.from({ length: count }, (_, index) => ({ day, batch: first + index }));
}

/** The log alone gives the same answers. A role may have the right to read `events/` and not `days/`. */
export async function orWithoutDayFiles<Files extends Pick<DayFiles, 'damage'>>(
  reading: Promise<Files>,
  cluster: string,
  onWarning: OnWarning,
): Promise<Files | undefined> {
  const files = await reading.catch(ignoringErrors(DeniedError, NewerFormatError));
  if (files?.damage)
    onWarning?.(`${cluster}: ${files.damage.message} The batches were read in place of the day files.`);
  return files;
}

function listedOnce(archive: Archive): Archive {
  const listings = new Map<string, Promise<Listing>>();
  return {
    url: archive.url,
    putIfAbsent: archive.putIfAbsent.bind(archive),
    read: archive.read.bind(archive),
    stream: archive.stream.bind(archive),
    list(prefix, nameStart = '') {
      const listing = listings.get(prefix + nameStart) ?? archive.list(prefix, nameStart);
      listings.set(prefix + nameStart, listing);
      return listing;
    },
  };
}
