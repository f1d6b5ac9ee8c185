import { type DayFiles, readyEntry } from '../../lambda/days/files.js';
import { DeniedError, ignoringErrors, NewerFormatError } from '../../lambda/errors.js';
import type { Checkpoint } from '../../lambda/log/checkpoint.js';
import type { BatchPlace } from '../../lambda/log/keys.js';
import { listBatches } from '../../lambda/log/listing.js';
import type { Archive, Listing } from '../../lambda/log/ports.js';
import type { Storage } from '../../lambda/stores/open.js';

/** An archive as one reader sees it. Its coverage and its answers rest on the same listings. */
export interface Snapshot {
  archive: Archive;
  /** By cluster. Each was read before any listing, so every batch that it counts is listed, or is missing. */
  checkpoints: Map<string, Checkpoint | undefined>;
  /** By cluster, for an engine that takes day files on trust, with no look at the log's day. */
  trusted?: Map<string, DayFiles | undefined>;
}

export async function takeSnapshot({ archive, checkpoints }: Storage, clusters: string[]): Promise<Snapshot> {
  const loaded = await Promise.all(
    clusters.map(async (cluster) => [cluster, await checkpoints?.load(cluster)] as const),
  );
  return { archive: listedOnce(archive), checkpoints: new Map(loaded) };
}

/** The batches of a day that answers are made from, in order. */
export async function batchesOf({ archive, trusted }: Snapshot, cluster: string, day: string): Promise<BatchPlace[]> {
  const files = trusted?.get(cluster);
  const batches = files && readyEntry(files, day)?.batches;
  if (!batches || batches.count !== batches.last - batches.first + 1) return listBatches(archive, cluster, day);
  return Array.from({ length: batches.count }, (_, index) => ({ day, batch: batches.first + index }));
}

/** The log alone gives the same answers. A role may have the right to read `events/` and not `days/`. */
export async function orWithoutDayFiles<Files extends Pick<DayFiles, 'damage'>>(
  reading: Promise<Files>,
  cluster: string,
  onWarning: ((message: string) => void) | undefined,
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
