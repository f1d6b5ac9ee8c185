// Which of a cluster's objects can hold the Events of a range.

import pMap from 'p-map';
import type { GapReason } from '../lambda/archive/gap.js';
import { type BatchPlace, dayPrefix, placeOfBatchKey } from '../lambda/archive/keys.js';
import { listDays, listObjects, readGaps } from '../lambda/archive/log.js';
import { LOOK_BACK_DAYS } from '../lambda/archive/node.js';
import { openObject, readRecords } from '../lambda/archive/objects.js';
import type { Archive, StoredObject } from '../lambda/archive/ports.js';
import { recordTime } from '../lambda/archive/record.js';
import { DAY, HOUR } from '../lambda/time.js';
import { readableHeader } from './headers.js';
import { daysOf, LATEST, type Range } from './range.js';

export const PARALLEL_LISTINGS = 8;

/** Clients write a series up to half an hour late. */
const LATE_WRITES = HOUR;

/** The batch that comes with such a gap holds every live Event again, however old. */
const RESYNCS: readonly GapReason[] = ['revision-rewound', 'cluster-replaced'];

export interface ListedDay {
  cluster: string;
  day: string;
  objects: StoredObject[];
}

export type ChooseDays = (archive: Archive, cluster: string, range: Range) => Promise<ListedDay[]>;

/**
 * The range's own days, and of the later ones what can still hold its Events: the log until it has caught up with the
 * range, a resync, and every import, which is filed by when its Events ended and has no header to say when they began.
 */
export const daysInRange: ChooseDays = async (archive, cluster, range) => {
  const { firstDay, lastDay } = daysOf(range);
  const names = (await listDays(archive, cluster)).filter((day) => day >= firstDay);
  const listed = await listEach(archive, cluster, names);
  const chosen = listed.filter(({ day }) => day <= lastDay);
  const later = listed.slice(chosen.length);
  if (later.length === 0) return chosen;

  const end = (range.until ?? LATEST) + LATE_WRITES;
  const resyncs = (await readGaps(archive, cluster)).flatMap((gap) => (RESYNCS.includes(gap.reason) ? gap.batch : []));
  const newest = chosen.findLast((day) => batchesOf(day).length > 0);
  let hasCaughtUp = newest !== undefined && (await endsAfter(archive, newest, end));
  for (const day of later) {
    const isWhole = !hasCaughtUp || batchesOf(day).some(({ place }) => resyncs.includes(place.batch));
    chosen.push(isWhole ? day : { ...day, objects: day.objects.filter(({ key }) => !placeOfBatchKey(key)) });
    hasCaughtUp ||= await endsAfter(archive, day, end);
  }
  return chosen;
};

/** The days before those of `daysInRange` that can tell which node a Pod was on. */
export const daysBefore: ChooseDays = async (archive, cluster, { since }) => {
  if (since === undefined) return [];
  const from = daysOf({ since: since - LOOK_BACK_DAYS * DAY }).firstDay;
  const to = daysOf({ since }).firstDay;
  const names = (await listDays(archive, cluster)).filter((day) => day >= from && day < to);
  return listEach(archive, cluster, names);
};

function listEach(archive: Archive, cluster: string, days: string[]): Promise<ListedDay[]> {
  const list = async (day: string): Promise<ListedDay> => {
    return { cluster, day, objects: await listObjects(archive, dayPrefix(cluster, day)) };
  };
  return pMap(days, list, { concurrency: PARALLEL_LISTINGS });
}

function batchesOf({ objects }: ListedDay): { place: BatchPlace; object: StoredObject }[] {
  return objects.flatMap((object) => {
    const place = placeOfBatchKey(object.key);
    return place ? { place, object } : [];
  });
}

/**
 * Whether the log had read all that was written by this time when the day ended. The last header tells, but by the
 * collector's clock, which may be fast. So the day's last Events, which have the cluster's, must agree.
 */
async function endsAfter(archive: Archive, day: ListedDay, time: number): Promise<boolean> {
  for (const { place, object } of batchesOf(day).reverse()) {
    const header = await readableHeader(archive, day.cluster, place);
    const coveredUntil = header?.checkpoint.coveredUntil;
    if (coveredUntil === undefined || Date.parse(coveredUntil) < time) return false;
    if (header?.count !== 0) return holdsEventAfter(archive, object, time);
  }
  return false;
}

async function holdsEventAfter(archive: Archive, listed: StoredObject, time: number): Promise<boolean> {
  const object = await openObject(archive, listed);
  if (!object) return false;
  for await (const records of readRecords(object)) {
    if (records.some((record) => recordTime(record) >= time)) return true;
  }
  return false;
}
