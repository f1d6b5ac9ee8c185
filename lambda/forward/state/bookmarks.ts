// A copy of a destination's cursors for records, kept apart from its state. Without it, a cluster whose state was deleted would look
// like one that has just joined, and be sent from its first batch.

import * as z from 'zod';
import { type ForwardStore, type Progress, readState, recordCursor, type StateKey } from './progress.js';

/** In a key, where no cluster can have this name. */
const ANY_CLUSTER = '_any';

const bookmarkSchema = z.object({
  cluster: z.string(),
  log: z.string(),
  records: recordCursor.omit({ parts: true, offered: true }).optional(),
});

const bookmarksSchema = z.object({
  format: z.literal(1),
  /** When the destination first ran, for any cluster. */
  firstRunAt: z.number(),
  clusters: z.array(bookmarkSchema).default([]),
});

export type Bookmark = z.output<typeof bookmarkSchema>;
export type Bookmarks = z.output<typeof bookmarksSchema>;

export function bookmarkOf(cluster: string, { log, records }: Progress): Bookmark {
  return bookmarkSchema.parse({ cluster, log, records });
}

/** A destination's first run stores them. */
export async function openBookmarks(store: ForwardStore, destination: string, now: number): Promise<Bookmarks> {
  const { state: found } = await readState(store, keyOf(destination), bookmarksSchema);
  if (found) return found;
  const bookmarks: Bookmarks = { format: 1, firstRunAt: now, clusters: [] };
  await store.write(keyOf(destination), { version: 1, text: JSON.stringify(bookmarks) });
  return bookmarks;
}

/** Writes only where one has moved. If another run's write comes between, the next run makes up for it. */
export async function saveBookmarks(store: ForwardStore, destination: string, latest: Bookmark[]): Promise<void> {
  const { version, state: bookmarks } = await readState(store, keyOf(destination), bookmarksSchema);
  if (!bookmarks) return;
  const byCluster = new Map([...bookmarks.clusters, ...latest].map((it) => [it.cluster, it]));
  const text = JSON.stringify({ ...bookmarks, clusters: [...byCluster.values()] });
  if (text !== JSON.stringify(bookmarks)) await store.write(keyOf(destination), { version: version + 1, text });
}

const keyOf = (destination: string): StateKey => ({ cluster: ANY_CLUSTER, destination });
