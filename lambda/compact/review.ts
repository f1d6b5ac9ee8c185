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
import {
  type DayEntry,
  daysLookedOn,
  type FoldedEntry,
  fingerprintOf,
  folded,
  hasSamePast,
} from '../days/index-file.js';
import { DamagedError } from '../errors.js';
import { besideDayFileKey, dayPrefix } from '../log/keys.js';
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
  open: ClusterDay[];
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
  const reviewed = await withChangedPasts(run, cluster, await pMap(all, reviewOne, { concurrency: PARALLEL_DAYS }));
  await saveEntries(run, cluster, files, reviewed);

  const found: Review = { waiting: [], open: [], withdrawn: [] };
  for (const { day, state, entry } of reviewed) {
    const stored = files.stored.get(day) ?? NOTHING_STORED;
    const { file, strays } = stored;
    for (const { key } of obsoleteIn(state, stored, keysBeside(cluster, entry))) await days.remove(key);
    for (const { key } of strays) {
      result.repaired.push({ cluster, day, message: `${archive.url}/${key} was not ours, and is removed.` });
    }
    if (state === 'open') found.open.push({ cluster, day });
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
function obsoleteIn(state: State, { file, marks, strays, hidden }: StoredDay, inUse: string[]): StoredObject[] {
  if (state === 'open') return [...marks, ...strays];
  if (state === 'needs-file' || state === 'stopped') return strays;
  const unused = hidden.filter(({ key }) => !inUse.includes(key));
  return [...(state === 'gone' && file ? [file] : []), ...marks, ...strays, ...unused];
}

/** Those of the rollup and of the counts. */
function keysBeside(cluster: string, entry: DayEntry | undefined): string[] {
  const { day = '', fold } = entry ?? {};
  return fold ? (['rollup', 'counts'] as const).map((it) => besideDayFileKey(cluster, day, it, fold[it].sha256)) : [];
}

/** A day also needs a new file once a day that it looked back on has changed. */
async function withChangedPasts({ archive }: Run, cluster: string, reviewed: Reviewed[]): Promise<Reviewed[]> {
  const logDays = reviewed.flatMap(({ day, state }) => (state === 'gone' ? [] : day));
  const sources = new Map(reviewed.map(({ day, entry }) => [day, entry?.sources]));
  const entries = reviewed.flatMap(({ entry }) => folded(entry) ?? []);
  for (const day of entries.flatMap((entry) => daysLookedOn(entry, logDays))) {
    sources.set(day, sources.get(day) ?? fingerprintOf(await listObjects(archive, dayPrefix(cluster, day))));
  }
  const outdated = entries.filter((entry) => !hasSamePast(entry, logDays, (day) => sources.get(day)));
  return reviewed.map((it) => (outdated.some(({ day }) => day === it.day) ? { day: it.day, state: 'needs-file' } : it));
}

async function reviewClosed(run: Run, place: ClusterDay, files: DayFiles, mayCheck: () => boolean): Promise<Reviewed> {
  const { cluster, day } = place;
  const stored = files.stored.get(day) ?? NOTHING_STORED;
  const indexed = files.index.get(day);
  const entry = indexed?.file ? await withSoundFiles(run, place, folded(indexed), stored) : indexed;
  if (!entry) return { day, state: 'needs-file' };

  const now = run.clock();
  const isDue = run.checkAll || (Math.abs(now - Date.parse(entry.checkedAt)) > CHECK_EVERY && mayCheck());
  if (entry.file && stored.marks.length === 0 && !isDue) return { day, state: 'ready', entry };

  const objects = await listObjects(run.archive, dayPrefix(cluster, day));
  if (objects.length === 0) return { day, state: 'gone' };
  if (fingerprintOf(objects) !== entry.sources) return { day, state: 'needs-file' };
  if (!entry.file) return { day, state: isDue ? 'needs-file' : 'stopped', entry };
  return { day, state: 'ready', entry: { ...entry, checkedAt: formatTime(now) } };
}

/** The entry, unless one of its files is missing or damaged. A new tag alone, as after a copy, is no damage. */
async function withSoundFiles(
  { archive, result }: Run,
  place: ClusterDay,
  indexed: FoldedEntry | undefined,
  { file, hidden }: StoredDay,
): Promise<DayEntry | undefined> {
  if (!indexed) return undefined;
  const entry = structuredClone(indexed);
  const listed = [file, ...keysBeside(place.cluster, entry).map((key) => hidden.find((it) => it.key === key))];
  for (const [index, written] of [entry.file, entry.fold.rollup, entry.fold.counts].entries()) {
    const found = listed[index];
    if (!found) return undefined;
    try {
      if (found.tag !== written.tag) for await (const _ of readDayFile(archive, found.key, written.sha256));
      written.tag = found.tag;
    } catch (error) {
      if (!(error instanceof DamagedError)) throw error;
      result.repaired.push({ ...place, message: error.message });
      return undefined;
    }
  }
  return entry;
}

/** An entry that another run has written meanwhile is newer than this review, and stays. */
async function saveEntries(run: Run, cluster: string, before: DayFiles, reviewed: Reviewed[]): Promise<void> {
  const changed = reviewed.filter(({ day, entry }) => !isDeepStrictEqual(entry, before.index.get(day)));
  if (changed.length === 0 && !before.damage) return;
  await updateIndex(run, cluster, ({ index }) => {
    for (const { day, entry } of changed) {
      if (!isDeepStrictEqual(index.get(day), before.index.get(day))) continue;
      if (entry) index.set(day, entry);
      else index.delete(day);
    }
  });
}
