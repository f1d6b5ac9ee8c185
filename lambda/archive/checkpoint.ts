import * as z from 'zod';
import { dayOf, formatTime, MINUTE, normalizeTime, SECOND } from '../time.js';
import { REVISION } from './event.js';
import { FORMAT, parseStored, type Stored } from './format.js';
import type { BatchPlace } from './keys.js';

/** Where a cluster's log ends, and how recently a run looked. */
export interface Checkpoint {
  format: typeof FORMAT;
  nextBatch: number;
  /** The UTC day under which the next batch goes. */
  day: string;
  createdAt: string;
  /** The UID of the namespace `kube-system`. Absent while no run was allowed to read it. */
  clusterUid?: string;
  /** Versions up to this revision are dealt with. Absent, as is `coveredUntil`, until the first read. */
  resourceVersion?: string;
  coveredUntil?: string;
}

export const storedTime = z.string().refine((time) => normalizeTime(time) === time);

export const storedDay = z.string().refine((day) => normalizeTime(`${day}T00:00:00Z`) !== undefined);

export const checkpointSchema: z.ZodType<Checkpoint> = z
  .object({
    format: z.literal(FORMAT),
    nextBatch: z.int().min(1).max(999_999_999_999),
    day: storedDay,
    createdAt: storedTime,
    clusterUid: z.string().optional(),
    resourceVersion: z.string().regex(REVISION).optional(),
    coveredUntil: storedTime.optional(),
  })
  .refine((it) => it.resourceVersion !== undefined || it.coveredUntil === undefined, { path: ['resourceVersion'] })
  .refine((it) => it.coveredUntil !== undefined || it.resourceVersion === undefined, { path: ['coveredUntil'] });

/** `where` completes "the checkpoint …", and `remove` is what the user would delete to have it rebuilt. */
export function storedCheckpoint(where: string, remove: string): Stored {
  return { what: `the checkpoint ${where}`, fix: `Delete ${remove}: the next run rebuilds it from the archive.` };
}

export function parseCheckpoint(value: unknown, stored: Stored): Checkpoint {
  return parseStored(checkpointSchema, value, stored);
}

export function newCheckpoint(now: number): Checkpoint {
  return { format: FORMAT, nextBatch: 1, day: dayOf(now), createdAt: formatTime(now) };
}

/** The place depends on the checkpoint alone, so every retry and every rival aims at the same key. */
export function nextPlace(checkpoint: Checkpoint): BatchPlace {
  return { day: checkpoint.day, batch: checkpoint.nextBatch };
}

/** The lag past which the alarm fires, in milliseconds. */
export function maxLag(interval: number): number {
  return Math.max(5 * MINUTE, 3 * interval);
}

export function lagSeconds({ coveredUntil, createdAt }: Checkpoint, now: number): number {
  return Math.max(0, Math.round((now - Date.parse(coveredUntil ?? createdAt)) / SECOND));
}
