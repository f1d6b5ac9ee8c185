// How often something happened, from the running counts of an Event's versions.

import { OBJECT_SILENCE } from '../../model/event.js';
import type { RecordColumns } from '../../model/record.js';
import { MINUTE } from '../../time.js';
import { hashOf } from '../destination.js';

/** So many occurrences, the last at `to` and the others some time since `from`. */
export type Hit = [from: number, to: number, count: number];

/** An Event's newest version, and when it was collected. */
export type LastVersion = [count: number, lastSeen: number, collectedAt: number];

/** Of an object: the last run that had found it long silent, or 0, and when any Event of it was last collected. */
export type LastWrite = [silentUntil: number, collectedAt: number];

/** Tells Events apart as the `occurrences` view does. */
export function eventKey(record: RecordColumns): string {
  const { namespace, kind, name, type, reason, first_seen } = record;
  return hashOf([namespace, kind, name, type, reason, record.event_name ?? record.uid, first_seen]).slice(0, 16);
}

export function objectKey({ namespace, kind, name }: RecordColumns): string {
  return hashOf([namespace, kind, name]).slice(0, 16);
}

/** `quietUntil` is when the collector last looked before this record. */
export function lastWriteOf(record: RecordColumns, previous: LastWrite | undefined, quietUntil = 0): LastWrite {
  const [silentUntil, writtenAt] = previous ?? [0, quietUntil];
  return [quietUntil - writtenAt > OBJECT_SILENCE ? quietUntil : silentUntil, Date.parse(record.collected_at)];
}

/** A sender's clock may be fast, and nothing happened after it was collected. */
export function lastVersionOf(record: RecordColumns): LastVersion {
  const collectedAt = Date.parse(record.collected_at);
  const lastSeen = record.last_seen === undefined ? collectedAt : Math.min(Date.parse(record.last_seen), collectedAt);
  return [record.count, lastSeen, collectedAt];
}

/** An Event reaches the API server a little after the time that it names. */
const WRITE_DELAY = MINUTE;

/**
 * What this version adds to the one before, or undefined for a rewrite that adds nothing. `quietUntil` is when the
 * collector last looked before it.
 */
export function hitOf(
  record: RecordColumns,
  [count, to]: LastVersion,
  previous: LastVersion | undefined,
  { within, quietUntil, silentUntil }: { within: number; quietUntil?: number; silentUntil: number },
): Hit | undefined {
  if (previous && previous[0] <= count) {
    const added = count - previous[0];
    if (added === 0) return undefined;
    // Only an Event of the newer API has an `action`, and its series goes on unwritten for half an hour.
    const from = Math.min(record.action === undefined ? Math.max(previous[1], silentUntil) : previous[1], to);
    // They are taken to be evenly spread, so the first came one step after the rise began.
    return [Math.round(to - ((to - from) * (added - 1)) / added), to, added];
  }
  const firstSeen = Math.min(Date.parse(record.first_seen ?? ''), to);
  const isNew = quietUntil !== undefined && firstSeen >= quietUntil - WRITE_DELAY;
  // Of an older count that began before the window, only the last occurrence is known to lie in it.
  return count > 1 && (isNew || firstSeen >= to - within) ? [firstSeen, to, count] : [to, to, 1];
}

/** The part of a hit from `start` on, as a list of one or none. */
export function partSince([from, to, count]: Hit, start: number): Hit[] {
  if (to < start) return [];
  if (from >= start) return [[from, to, count]];
  const step = (to - from) / (count - 1);
  const steps = Math.floor((to - start) / step);
  return [[Math.round(to - steps * step), to, steps + 1]];
}

export function total(hits: readonly Hit[]): number {
  return hits.reduce((sum, [, , count]) => sum + count, 0);
}
