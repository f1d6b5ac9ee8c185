// The one reading of the log: what a record is about, and what it adds to its Event's previous version. Day files store
// it, and alerts count by it. `catalog/counting.ts` says the same in SQL, for the records that no day file holds yet.

import { DAY, MINUTE } from '../time.js';
import { standsAlone } from './identity.js';
import { LOOK_BACK_DAYS, nodeOf } from './node.js';
import { type RecordColumns, recordTime } from './record.js';
import { workloadOf } from './workload.js';

/** Raise it with any change to what this file, or a guess that it uses, gives. Compaction then makes each day again. */
export const FOLD_VERSION = 4;

/** A time from before Kubernetes existed stands for none. */
export const FIRST_REAL_TIME = Date.parse('2014-01-01');

/** client-go holds an ongoing series back for 30 minutes, and notices its end within 6. */
export const SERIES_SILENCE = 36 * MINUTE;

/** A count that is only a little lower has not begun again: a clock stepped back, or etcd was restored. */
export const FALLEN = 0.9;

/** All that counting needs of an earlier record. */
export interface Version {
  time: number;
  count: number;
}

/** Times are in milliseconds. */
export interface Rise {
  occurrences: number;
  /** None of them is older. Absent where the Event does not say when it began. */
  counted_from?: number;
  /** The last is at the record's time, and the first most likely so long before it. */
  span_ms: number;
}

export type Subject = Partial<Record<'workload' | 'node' | 'container', string>>;

export function subjectOf(record: RecordColumns): Subject {
  const container = /\{(.+)\}/.exec(record.field_path ?? '')?.[1];
  return { workload: workloadOf(record), node: nodeOf(record), container };
}

/** An Event's previous version is the latest that came before: on an earlier day, or earlier in this order. */
export function laterOf<V extends Version>(one: V | undefined, other: V | undefined): V | undefined {
  if (!one || !other) return one ?? other;
  return (one.time - other.time || one.count - other.count) >= 0 ? one : other;
}

/** The start of the earliest day that can hold a version of an Event that has one on `day`. A sender's clock may be fast. */
export function earliestDayOf(firstSeen: number, day: number): number {
  const began = Math.floor(Math.min(firstSeen, day) / DAY) * DAY;
  return Math.max(began - DAY, day - LOOK_BACK_DAYS * DAY);
}

/** `previousRun` is when the collector last looked before it read this record. */
export function riseOf(record: RecordColumns, previous: Version | undefined, previousRun?: number): Rise {
  const time = recordTime(record);
  if (!previous) {
    const began = record.first_seen === undefined ? undefined : Date.parse(record.first_seen);
    return { occurrences: record.count, counted_from: began, span_ms: record.count > 1 ? since(began, time) : 0 };
  }
  const occurrences = addedBy(record, time, previous);
  const from = Math.min(previous.time, time);
  // Only an Event of the newer API has an `action`, and nobody sees what its sender holds back.
  const wasHeldBack = record.action !== undefined && time - from <= SERIES_SILENCE;
  const wasWatched = previousRun !== undefined && record.origin !== 'initial' && !wasHeldBack;
  const unseen = since(wasWatched ? Math.max(from, previousRun) : from, time);
  // The first of them came one step after the rise began.
  const span_ms = occurrences > 1 ? Math.round((unseen * (occurrences - 1)) / occurrences) : 0;
  return { occurrences, counted_from: from, span_ms };
}

function addedBy(record: RecordColumns, time: number, previous: Version): number {
  if (record.count > previous.count) return record.count - previous.count;
  const hasBegunAgain = time > previous.time && (record.count < FALLEN * previous.count || standsAlone(record));
  // Otherwise it is a rewrite, or a copy that a resync or an import has brought.
  return hasBegunAgain ? record.count : 0;
}

function since(start: number | undefined, time: number): number {
  return start !== undefined && start >= FIRST_REAL_TIME ? Math.max(0, time - start) : 0;
}
