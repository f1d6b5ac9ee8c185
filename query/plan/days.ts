// Which of a cluster's days can hold the Events of a range.

import pMap, { pMapIterable } from 'p-map';
import { type DayEntry, matchSources } from '../../lambda/days/index-file.js';
import { groupBy } from '../../lambda/lists.js';
import { isResync } from '../../lambda/log/gap.js';
import { dayPrefix, gapsPrefix, placeOfGapKey } from '../../lambda/log/keys.js';
import { listDays, listImports, listObjects, nearestBatches, readGaps } from '../../lambda/log/listing.js';
import type { Archive, StoredObject } from '../../lambda/log/ports.js';
import { endsAfter } from '../../lambda/log/seek.js';
import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';
import { DAY, dayOf, HOUR } from '../../lambda/time.js';
import { daysOf, LATEST, type Range } from './range.js';

export const PARALLEL_LISTINGS = 16;
export const PARALLEL_CLUSTERS = 4;

/** Clients write a series up to half an hour late. */
const LATE_WRITES = HOUR;

export interface ChosenDay {
  cluster: string;
  day: string;
  importsOnly?: true;
}

export interface ListedDay extends ChosenDay {
  objects: StoredObject[];
}

export type ChooseDays = (archive: Archive, cluster: string, range: Range) => Promise<ChosenDay[]>;

/**
 * The range's own days, and of the later ones what can still hold its Events: the log until it has caught up with the
 * range, a resync, and every import, which is filed by when its Events ended and has no header to say when they began.
 */
export const daysInRange: ChooseDays = async (archive, cluster, range) => {
  const { firstDay, lastDay } = daysOf(range);
  const days = (await listDays(archive, cluster)).filter((day) => day >= firstDay);
  const own = days.filter((day) => day <= lastDay);
  const later = days.slice(own.length);
  const whole = new Set(own);
  if (later.length > 0) {
    const end = (range.until ?? LATEST) + LATE_WRITES;
    for (const day of await daysOfCatchingUp(archive, cluster, { own, later }, end)) whole.add(day);
    for (const day of await daysOfResyncs(archive, cluster)) whole.add(day);
  }
  const choose = async (day: string): Promise<ChosenDay[]> => {
    if (whole.has(day)) return [{ cluster, day }];
    return (await listImports(archive, cluster, day)).length > 0 ? [{ cluster, day, importsOnly: true }] : [];
  };
  return (await pMap(days, choose, { concurrency: PARALLEL_LISTINGS })).flat();
};

/** The days before those of `daysInRange` that can tell which node a Pod was on. */
export const daysBefore: ChooseDays = async (archive, cluster, { since }) => {
  if (since === undefined) return [];
  const from = daysOf({ since: since - LOOK_BACK_DAYS * DAY }).firstDay;
  const to = daysOf({ since }).firstDay;
  return (await listDays(archive, cluster)).filter((day) => day >= from && day < to).map((day) => ({ cluster, day }));
};

/** For each cluster in turn. */
export async function chooseDays(
  { archive, clusters, range }: { archive: Archive; clusters: string[]; range: Range },
  choose: ChooseDays,
): Promise<ChosenDay[]> {
  return (await pMap(clusters, (it) => choose(archive, it, range), { concurrency: PARALLEL_CLUSTERS })).flat();
}

/** An import is counted among the batches of its day. */
export const asWhole = ({ cluster, day }: ChosenDay): ChosenDay => ({ cluster, day });

/** The previous versions of a day's records may lie as far back as the day `from`. */
export interface Reach extends ChosenDay {
  from: string;
}

export function reachingBack(days: ChosenDay[], count: number): Reach[] {
  return days.map(({ cluster, day }) => ({ cluster, day, from: dayOf(Date.parse(day) - count * DAY) }));
}

/** The days of the log that any of these reaches. */
export async function daysReached(archive: Archive, reaches: Reach[]): Promise<ChosenDay[]> {
  const reached: ChosenDay[] = [];
  for (const [cluster, own] of groupBy(reaches, (it) => it.cluster)) {
    const days = (await listDays(archive, cluster)).filter((day) => own.some((it) => it.from <= day && day < it.day));
    reached.push(...days.map((day) => ({ cluster, day })));
  }
  return reached;
}

/** The objects of a day whose file was taken on trust, for when that will not do. Coverage has told of no loss in it. */
export async function listCompacted(
  { archive, onWarning }: { archive: Archive; onWarning?(message: string): void },
  { cluster, day }: ChosenDay,
  entry: DayEntry | undefined,
): Promise<StoredObject[]> {
  const { objects } = await listDay(archive, { cluster, day });
  if (!entry || !matchSources(entry, objects)) {
    onWarning?.(
      `${cluster}: Events of ${day} may be missing: its batches are needed, and some are gone or changed since it was compacted. Run "kube-logbook verify".`,
    );
  }
  return objects;
}

export function listChosen(archive: Archive, chosen: ChosenDay[]): Promise<ListedDay[]> {
  return pMap(chosen, (day) => listDay(archive, day), { concurrency: PARALLEL_LISTINGS });
}

async function listDay(archive: Archive, chosen: ChosenDay): Promise<ListedDay> {
  const { cluster, day, importsOnly } = chosen;
  const listing = importsOnly ? listImports(archive, cluster, day) : listObjects(archive, dayPrefix(cluster, day));
  return { ...chosen, objects: await listing };
}

/** Those of the `later` days that it took the log to read all that was written by `end`. */
async function daysOfCatchingUp(
  archive: Archive,
  cluster: string,
  { own, later }: { own: string[]; later: string[] },
  end: number,
): Promise<string[]> {
  const list = (day: string): Promise<ListedDay> => listDay(archive, { cluster, day });
  const [newest] = await nearestBatches(archive, cluster, own.toReversed());
  if (newest && (await endsAfter(archive, (await list(newest.day)).objects, end))) return [];
  const days: string[] = [];
  for await (const listed of pMapIterable(later, list, { concurrency: PARALLEL_LISTINGS })) {
    days.push(listed.day);
    if (await endsAfter(archive, listed.objects, end)) break;
  }
  return days;
}

async function daysOfResyncs(archive: Archive, cluster: string): Promise<string[]> {
  const batches = (await readGaps(archive, cluster)).filter(isResync).map(({ batch }) => batch);
  const places = (await archive.list(gapsPrefix(cluster))).objects.flatMap(({ key }) => placeOfGapKey(key) ?? []);
  return places.filter(({ batch }) => batches.includes(batch)).map(({ day }) => day);
}

/** What a reader says of a day whose compaction met damage. It may be of a kind that only a batch's header shows. */
export function aboutStopped({ cluster, day }: ChosenDay, problem: string): string {
  return `${cluster}: Events of ${day} may be wrong or missing: ${problem}`;
}
