// The secret in a cluster's log, and in what compaction has made of it.

import pMap from 'p-map';
import { DAY_FILE_COLUMNS } from '../../lambda/catalog/views.js';
import { compactDay } from '../../lambda/compact/day.js';
import { type DayFiles, NOTHING_STORED, readDayFiles, type StoredDay } from '../../lambda/days/files.js';
import { fingerprintOf } from '../../lambda/days/index-file.js';
import { findParts, OPEN_DAY } from '../../lambda/days/parts.js';
import { readRowGroups } from '../../lambda/days/read-rows.js';
import { DamagedError, NewerFormatError } from '../../lambda/errors.js';
import * as keys from '../../lambda/log/keys.js';
import { listObjects } from '../../lambda/log/listing.js';
import { type LogObject, openObject } from '../../lambda/log/objects.js';
import type { StoredObject } from '../../lambda/log/ports.js';
import { sha256 } from '../../lambda/stored.js';
import { daysInRange } from '../../query/plan/days.js';
import { daysOf } from '../../query/plan/range.js';
import type { Copy, Search } from './copy.js';
import { type Found, rewritten, searchObject } from './records.js';
import type { Secret } from './secret.js';

const AT_ONCE = 16;

const TEXT_COLUMNS = DAY_FILE_COLUMNS.filter(
  ({ name, type }) => type === 'string' && !/^(cluster|dt|origin|(object_)?uid|resource_version)$/.test(name),
).map(({ name }) => name);

export async function searchLog(search: Search, cluster: string): Promise<Copy[]> {
  const { storage, range } = search;
  const { archive } = storage;
  const files = await readDayFiles(archive, await storage.openDays(), cluster);
  const { firstDay, lastDay } = daysOf(range);
  const logDays = (await daysInRange(archive, cluster, range)).map(({ day }) => day);
  const derivedDays = [...files.stored.keys()].filter((day) => day >= firstDay && day <= lastDay);
  const days = [...new Set([...logDays, ...derivedDays])].sort();

  const copies: Copy[] = [];
  for (const [index, day] of days.entries()) {
    const objects = await listObjects(archive, keys.dayPrefix(cluster, day));
    const searchOne = (listed: StoredObject, place: number): Promise<Copy[]> => {
      search.onProgress(`${cluster} ${day}`, index + place / objects.length, days.length);
      return searchListed(search, listed);
    };
    const inLog = (await pMap(objects, searchOne, { concurrency: AT_ONCE })).flat();
    copies.push(
      ...inLog,
      ...(await searchDerived(search, { cluster, day, files, objects, isDirty: inLog.length > 0 })),
    );
  }
  return copies;
}

/** Undefined for an object that cannot be read, which is a problem. */
export async function searchReadable(search: Search, object: LogObject): Promise<Found | undefined> {
  try {
    return await searchObject(object, search);
  } catch (error) {
    if (!(error instanceof DamagedError || error instanceof NewerFormatError)) throw error;
    search.problems.add(`It may be in what cannot be read: ${error.message}`);
    return undefined;
  }
}

async function searchListed(search: Search, listed: StoredObject): Promise<Copy[]> {
  const { storage, rewriter, clean, problems } = search;
  if (clean.get(listed.key) === listed.tag) return [];
  const object = await openObject(storage.archive, listed);
  const found = object && (await searchReadable(search, object));
  if (!found) return [];
  if (found.remains)
    problems.add(
      `${object.url} has it in a uid, a time, a number or a field's name, which are never changed. If it is not the secret there, add what stands beside it.`,
    );
  if (found.records === 0) {
    if (!found.remains) clean.set(listed.key, listed.tag);
    return [];
  }
  const rewrite = async (): Promise<void> => {
    const again = await openObject(storage.archive, listed);
    if (again) await rewriter.replace(listed, await rewritten(again, search));
  };
  const { records, examples } = found;
  return [
    {
      kind: keys.placeOfBatchKey(listed.key) ? 'batches' : 'imports',
      where: object.url,
      records,
      examples,
      clean: rewrite,
    },
  ];
}

interface Day {
  cluster: string;
  day: string;
  files: DayFiles;
  objects: StoredObject[];
  /** Its objects in the log hold the secret. */
  isDirty: boolean;
}

/** A file that was made from the day's objects as they now are holds no more than they do. Any other is read. */
async function searchDerived(search: Search, { cluster, day, files, objects, isDirty }: Day): Promise<Copy[]> {
  const { archive } = search.storage;
  const stored = files.stored.get(day) ?? NOTHING_STORED;
  const entry = files.index.get(day);
  const isCurrent = entry?.sources === fingerprintOf(objects) && entry.file?.tag === stored.file?.tag;
  const rollup = entry?.fold && keys.besideDayFileKey(cluster, day, 'rollup', entry.fold.rollup.sha256);
  const parts = findParts(
    stored.hidden,
    objects.filter(({ key }) => keys.placeOfBatchKey(key)),
    OPEN_DAY,
  );
  const known = new Set([...(isCurrent ? [stored.file?.key, rollup] : []), ...parts.map(({ key }) => key)]);

  const holding: StoredObject[] = [];
  for (const object of [stored.file ?? [], stored.hidden.filter(({ key }) => hasText(key))].flat()) {
    const bytes = isDirty || known.has(object.key) ? undefined : await archive.read(object.key);
    if (isDirty || (bytes && (await parquetHolds(bytes, search.secret)))) holding.push(object);
  }
  // Even with no file yet, a compaction may be about to put one.
  if (holding.length === 0 && !(isDirty && files.stored.size > 0)) return [];
  const where = `${archive.url}/${keys.compactedDayPrefix(cluster, day)}`;
  return [
    {
      kind: 'dayFiles',
      where,
      isPrecaution: holding.length === 0,
      clean: () => remake(search, { cluster, day, objects }, stored, holding),
    },
  ];
}

export const hasText = (key: string): boolean => /(events\.parquet|_rollup-\w+|_part_.*(?<!_counts))$/.test(key);

/** One that cannot be read is taken to hold it: it can be made again. */
export async function parquetHolds(bytes: Buffer, { redact }: Secret): Promise<boolean> {
  try {
    for await (const rows of readRowGroups(bytes, TEXT_COLUMNS)) {
      const texts = new Set(
        rows.flatMap(({ labels, ...row }) =>
          [Object.values(row), Object.entries(JSON.parse(String(labels ?? '{}')))].flat(2),
        ),
      );
      if ([...texts].some((text) => typeof text === 'string' && redact(text) !== text)) return true;
    }
    return false;
  } catch {
    return true;
  }
}

/** Athena's view may be reading the day's file, so that is replaced, and never missing. */
async function remake(
  { storage: { archive, openDays } }: Search,
  { cluster, day, objects }: Pick<Day, 'cluster' | 'day' | 'objects'>,
  { file }: StoredDay,
  holding: StoredObject[],
): Promise<void> {
  const days = await openDays();
  const mark = keys.changeMarkKey(cluster, day, sha256(String(Date.now())).slice(0, 32));
  if (objects.length > 0) await archive.putIfAbsent(mark, Buffer.alloc(0));
  for (const { key } of holding) if (key !== file?.key || objects.length === 0) await days.remove(key);
  if (!file || objects.length === 0) return;
  const result = { compacted: [], removed: [], repaired: [], problems: [], waiting: 0, lagSeconds: 0 };
  await compactDay(
    { archive, days, result, clock: Date.now, timeLeft: () => Number.POSITIVE_INFINITY },
    { cluster, day },
  );
}
