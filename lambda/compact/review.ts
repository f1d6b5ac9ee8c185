// Holds what is under `days/` against the log, and finds the days that need a file.

import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import {
  type DayFiles,
  NOTHING_STORED,
  readDayFile,
  readDayFiles,
  type StoredDay,
  updateIndex,
} from '../days/files.js';
import { type DayEntry, fingerprintOf } from '../days/index-file.js';
import { DamagedError } from '../errors.js';
import { dayPrefix } from '../log/keys.js';
import { listDays, listObjects, nearestBatches, readableHeader } from '../log/listing.js';
import type { StoredObject } from '../log/ports.js';
import { DAY, dayOf, formatTime, HOUR } from '../time.js';
import type { Run } from './context.js';
import type { ClusterDay } from './result.js';

/** Only listing a day shows what retention, a person or an import that left no mark has done to it. */
const CHECK_EVERY = 20 * HOUR;

const PARALLEL_DAYS = 8;

/** `stopped`: its objects are still those that could not be read. */
type State = 'open' | 'gone' | 'ready' | 'needs-file' | 'stopped';

interface Reviewed {
  day: string;
  state: State;
  /** What the index should say of it now. */
  entry?: DayEntry;
}

export interface Review {
  /** Closed days with no good file, oldest first. */
  waiting: (ClusterDay & { isStopped: boolean })[];
  /** The files of stopped days. They may hold what the log no longer does, and go once no view reads them. */
  withdrawn: StoredObject[];
}

/** `mayCheck` says whether there is time for the checks that could wait for a later run. */
export async function review(run: Run, cluster: string, mayCheck: () => boolean): Promise<Review> {
  const { archive, days, result } = run;
  // An import's mark follows its object, so a day whose mark is seen here is in the listing below.
  const files = await readDayFiles(archive, days, cluster);
  const logDays = await listDays(archive, cluster);
  const openDay = await firstOpenDay(run, cluster, logDays);
  if (files.damage) result.repaired.push({ cluster, message: files.damage.message });

  const all = [...new Set([...logDays, ...files.stored.keys(), ...files.index.keys()])].sort();
  const reviewOne = (day: string): Promise<Reviewed> | Reviewed => {
    if (!logDays.includes(day)) return { day, state: 'gone' };
    if (day >= openDay && !files.stored.get(day)?.file) return { day, state: 'open' };
    return reviewClosed(run, { cluster, day }, files, mayCheck);
  };
  const reviewed = await pMap(all, reviewOne, { concurrency: PARALLEL_DAYS });
  await saveEntries(run, cluster, files, reviewed);

  const found: Review = { waiting: [], withdrawn: [] };
  for (const { day, state, entry } of reviewed) {
    const stored = files.stored.get(day) ?? NOTHING_STORED;
    const { file, strays } = stored;
    for (const { key } of obsoleteIn(state, stored)) await days.remove(key);
    for (const { key } of strays) {
      result.repaired.push({ cluster, day, message: `${archive.url}/${key} was not ours, and is removed.` });
    }
    if (state === 'gone' && file) result.removed.push({ cluster, day });
    if (state === 'stopped') result.problems.push({ cluster, day, message: entry?.problem ?? '' });
    if (file && entry && !entry.file) found.withdrawn.push(file);
    if (state === 'stopped' || state === 'needs-file') {
      found.waiting.push({ cluster, day, isStopped: state === 'stopped' });
    }
  }
  return found;
}

/** The first day that may still get a batch. A log of imports alone has no header to turn it, so the clock does. */
async function firstOpenDay({ archive, clock }: Run, cluster: string, logDays: string[]): Promise<string> {
  const newest = (await nearestBatches(archive, cluster, logDays.toReversed())).at(-1);
  if (!newest) return dayOf(clock() - DAY);
  return (await readableHeader(archive, cluster, newest))?.checkpoint.day ?? newest.day;
}

/** What can be removed once the index tells of the day's state. */
function obsoleteIn(state: State, { file, marks, strays, parts }: StoredDay): StoredObject[] {
  if (state === 'open') return [...marks, ...strays];
  if (state === 'needs-file' || state === 'stopped') return strays;
  return [...(state === 'gone' && file ? [file] : []), ...marks, ...strays, ...parts];
}

async function reviewClosed(run: Run, place: ClusterDay, files: DayFiles, mayCheck: () => boolean): Promise<Reviewed> {
  const { cluster, day } = place;
  const { file, marks } = files.stored.get(day) ?? NOTHING_STORED;
  const entry = await withSoundFile(run, place, files.index.get(day), file);
  if (!entry) return { day, state: 'needs-file' };

  const now = run.clock();
  const isDue = run.checkAll || (Math.abs(now - Date.parse(entry.checkedAt)) > CHECK_EVERY && mayCheck());
  if (entry.file && marks.length === 0 && !isDue) return { day, state: 'ready', entry };

  const objects = await listObjects(run.archive, dayPrefix(cluster, day));
  if (objects.length === 0) return { day, state: 'gone' };
  if (fingerprintOf(objects) !== entry.sources) return { day, state: 'needs-file' };
  if (!entry.file) return { day, state: isDue ? 'needs-file' : 'stopped', entry };
  return { day, state: 'ready', entry: { ...entry, checkedAt: formatTime(now) } };
}

/** The entry, unless its file is missing or damaged. A new tag alone, as after a copy, is no damage. */
async function withSoundFile(
  { archive, result }: Run,
  place: ClusterDay,
  entry: DayEntry | undefined,
  listed: StoredObject | undefined,
): Promise<DayEntry | undefined> {
  if (!entry?.file || entry.file.tag === listed?.tag) return entry;
  if (!listed) return undefined;
  try {
    for await (const _ of readDayFile(archive, listed.key, entry.file.sha256));
    return { ...entry, file: { ...entry.file, tag: listed.tag } };
  } catch (error) {
    if (!(error instanceof DamagedError)) throw error;
    result.repaired.push({ ...place, message: error.message });
    return undefined;
  }
}

/** An entry that another run has written meanwhile is newer than this review, and stays. */
async function saveEntries(run: Run, cluster: string, before: DayFiles, reviewed: Reviewed[]): Promise<void> {
  const changed = reviewed.filter(({ day, entry }) => entry !== before.index.get(day));
  if (changed.length === 0 && !before.damage) return;
  await updateIndex(run, cluster, ({ index }) => {
    for (const { day, entry } of changed) {
      if (!isDeepStrictEqual(index.get(day), before.index.get(day))) continue;
      if (entry) index.set(day, entry);
      else index.delete(day);
    }
  });
}
