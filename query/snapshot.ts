import type { Checkpoint } from '../lambda/archive/checkpoint.js';
import type { Archive, Listing } from '../lambda/archive/ports.js';
import type { Storage } from './storage.js';

/** An archive as one reader sees it. Its coverage and its answers rest on the same listings. */
export interface Snapshot {
  archive: Archive;
  /** By cluster. Each was read before any listing, so every batch that it counts is listed, or is missing. */
  checkpoints: Map<string, Checkpoint | undefined>;
}

export async function takeSnapshot({ archive, checkpoints }: Storage, clusters: string[]): Promise<Snapshot> {
  const loaded = await Promise.all(
    clusters.map(async (cluster) => [cluster, await checkpoints?.load(cluster)] as const),
  );
  return { archive: listedOnce(archive), checkpoints: new Map(loaded) };
}

function listedOnce(archive: Archive): Archive {
  const listings = new Map<string, Promise<Listing>>();
  return {
    url: archive.url,
    putIfAbsent: archive.putIfAbsent.bind(archive),
    read: archive.read.bind(archive),
    stream: archive.stream?.bind(archive),
    list(prefix) {
      const listing = listings.get(prefix) ?? archive.list(prefix);
      listings.set(prefix, listing);
      return listing;
    },
  };
}
