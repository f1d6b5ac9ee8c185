// What lies under `days/` for one cluster, and which of it can be trusted.

import { createHash } from 'node:crypto';
import { DamagedError, TransientError } from '../errors.js';
import * as keys from '../log/keys.js';
import type { Archive, Chunks, StoredObject } from '../log/ports.js';
import { damaged } from '../stored.js';
import {
  type DayIndex,
  daysLookedOn,
  decodeIndex,
  derivedObject,
  encodeIndex,
  type FoldedEntry,
  folded,
  shortened,
} from './index-file.js';

/** The part of an archive in which objects are replaced and removed. `Archive` reads them. */
export interface DayStore {
  /** Every object under a prefix, at any depth, in the order of the keys. */
  listAll(prefix: string): Promise<StoredObject[]>;
  /**
   * Atomic: nobody sees a part of the object, and a failure leaves what was there. It writes only if the key holds the
   * object with the `expected` tag, or with no tag, none. Gives the new tag, or undefined where it did not write.
   */
  replace(key: string, chunks: Chunks, expected: string | undefined): Promise<string | undefined>;
  /** An object that is not there counts as removed. */
  remove(key: string): Promise<void>;
}

export interface DayFiles {
  index: DayIndex;
  /** Why the index counts as empty. */
  damage?: DamagedError;
  indexTag?: string;
  /** By day. */
  stored: Map<string, StoredDay>;
}

/** The objects in one day's folder under `days/`. */
export interface StoredDay {
  file?: StoredObject;
  /** Left by imports. */
  marks: StoredObject[];
  /** What Athena would read beside the file. */
  strays: StoredObject[];
  /** What Athena passes over: the rollup, the counts, and parts. */
  hidden: StoredObject[];
}

const INDEX_ATTEMPTS = 10;

export const NOTHING_STORED: StoredDay = { marks: [], strays: [], hidden: [] };

export async function readIndex(archive: Archive, cluster: string): Promise<Pick<DayFiles, 'index' | 'damage'>> {
  const key = keys.dayIndexKey(cluster);
  const bytes = await archive.read(key);
  try {
    return { index: bytes ? decodeIndex(bytes, `${archive.url}/${key}`) : new Map() };
  } catch (error) {
    if (error instanceof DamagedError) return { index: new Map(), damage: error };
    throw error;
  }
}

/** The listing comes first, so that `indexTag` is never that of a newer index than the one that was read. */
export async function readDayFiles(archive: Archive, days: DayStore, cluster: string): Promise<DayFiles> {
  const objects = await days.listAll(keys.compactedPrefix(cluster));
  const stored = new Map<string, StoredDay>();
  for (const object of objects) {
    const { key } = object;
    const day = /^[^/]+\/[^/]+\/dt=(\d{4}-\d\d-\d\d)\//.exec(key)?.[1];
    if (day === undefined) continue;
    const found = stored.get(day) ?? { marks: [], strays: [], hidden: [] };
    stored.set(day, found);
    if (key === keys.dayFileKey(cluster, day)) found.file = object;
    else if (keys.isChangeMarkKey(key)) found.marks.push(object);
    else if (keys.isVisible(key)) found.strays.push(object);
    else if (key === keys.compactedDayPrefix(cluster, day) + keys.nameOfKey(key)) found.hidden.push(object);
  }
  const indexTag = objects.find(({ key }) => key === keys.dayIndexKey(cluster))?.tag;
  return { ...(indexTag === undefined ? { index: new Map() } : await readIndex(archive, cluster)), indexTag, stored };
}

/** Lets `change` edit the newest index, and stores that unless another run was quicker. Then it begins again. */
export async function updateIndex(
  { archive, days }: { archive: Archive; days: DayStore },
  cluster: string,
  change: (files: DayFiles) => void,
): Promise<void> {
  const key = keys.dayIndexKey(cluster);
  for (let attempt = 0; attempt < INDEX_ATTEMPTS; attempt++) {
    const files = await readDayFiles(archive, days, cluster);
    change(files);
    const tag = await days.replace(key, [encodeIndex(files.index)], files.indexTag);
    if (tag !== undefined) return;
  }
  throw new TransientError(`${archive.url}/${key} keeps changing. Run fewer compactions at once.`);
}

/**
 * The entry of a day that Athena may read as Parquet: its file stands alone, as it was written, and neither it nor a day
 * that it looked back on has a newer import.
 */
export function readyEntry({ index, stored }: DayFiles, day: string): FoldedEntry | undefined {
  const entry = folded(index.get(day));
  const { file, marks, strays } = stored.get(day) ?? NOTHING_STORED;
  if (!entry || file?.tag !== entry.file.tag || marks.length + strays.length > 0) return undefined;
  const hasChanged = (earlier: string): boolean => {
    const sources = index.get(earlier)?.sources;
    const isOther = sources !== undefined && shortened(sources) !== entry.fold.lookedBack.days[earlier];
    return isOther || (stored.get(earlier)?.marks.length ?? 0) > 0;
  };
  return daysLookedOn(entry, [...stored.keys()]).some(hasChanged) ? undefined : entry;
}

/** The file's bytes. After the last of them, it throws if they are not those of `sha256`, or of its start. */
export async function* readDayFile(archive: Archive, key: string, sha256: string): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const chunk of archive.stream(key)) {
    hash.update(chunk);
    yield chunk;
  }
  if (!hash.digest('hex').startsWith(sha256)) throw damagedDayFile(archive, key);
}

export function damagedDayFile(archive: Archive, key: string): DamagedError {
  return damaged(derivedObject(`the day file ${archive.url}/${key}`), 'it is not the file that compaction wrote');
}
