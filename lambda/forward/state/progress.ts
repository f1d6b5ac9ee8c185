// How far one destination has come in one cluster's log, and the port that stores it.

import * as z from 'zod';
import { type Checkpoint, runTimeOf, storedDay } from '../../log/checkpoint.js';
import type { Header } from '../../log/header.js';
import type { BatchPlace } from '../../log/keys.js';
import { findBatch } from '../../log/listing.js';
import type { Archive } from '../../log/ports.js';
import type { Log } from '../../log/reader.js';
import { parseStored, parseStoredJson, type Stored } from '../../stored.js';

/** In format 1, a destination's state held its own alerts. */
export const PROGRESS_FORMAT = 2;

export const DESTINATION_NAME = /^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$/;

/** Of every key in DynamoDB and in the archive. No cluster's name starts so. */
export const FORWARD_KEY_PREFIX = '_forward/';

export interface StateKey {
  cluster: string;
  destination: string;
}

export interface Versioned {
  /** It rises by one with each write. */
  version: number;
  text: string;
}

/** For each key, a short text that changes often. */
export interface ForwardStore {
  /** Where a user finds the state of this key. */
  describe(key: StateKey): string;
  /** A consistent read. */
  read(key: StateKey): Promise<Versioned | undefined>;
  /** The alerts that an earlier release stored beside the text. They stay until a write brings other `bytes`, or empty ones. */
  readBytes(key: StateKey): Promise<Buffer | undefined>;
  /** Atomic. It lands only on `next.version - 1`, where 0 is no state. A write that lands may still report `moved`. */
  write(key: StateKey, next: Versioned, bytes?: Buffer): Promise<'written' | 'moved'>;
  /** It scans, so it is for `status` alone. */
  keys(): Promise<StateKey[]>;
}

const count = z.int().min(0);
export const storedPlace = z.object({ day: storedDay, batch: z.int().min(1) });

/** By id, the messages from the cursor on that go as two halves, and those that are done ahead of it. */
const parts = z.record(z.string(), z.enum(['split', 'done']));

export type Parts = z.output<typeof parts>;

/** It lies after the first `sent` messages of the batch `next`. */
const position = z.object({
  next: storedPlace,
  sent: count,
  /** The start of that batch's hash. One that was redacted since is cut into other messages. */
  of: z.string().optional(),
});

export type Position = z.output<typeof position>;

export const recordCursor = position.extend({
  /** The hash of the routes that cut the batches into messages. */
  routes: z.string(),
  createdAt: z.number().optional(),
  parts: parts.optional(),
  /** How far later messages have been offered to a destination that refuses the one at the cursor. */
  offered: position.optional(),
});

/** Times are in milliseconds. */
export const progressSchema = z.object({
  format: z.literal([1, PROGRESS_FORMAT]),
  /** The `createdAt` of the log that the cursors point into. */
  log: z.string(),
  records: recordCursor.optional(),
  notices: z
    .object({
      /** The `createdAt` of the memory whose notices these numbers count. */
      memory: z.number(),
      done: count,
      /** The last notice of each round that has begun. `sent` of their messages are done, and `unsure` more may be. */
      rounds: z.array(count),
      sent: count,
      unsure: count,
      parts: parts.optional(),
    })
    .optional(),
  /** Of format 1, until a cluster's memory has taken over. */
  alerts: z
    .object({
      next: storedPlace,
      start: storedPlace.optional(),
      sent: count,
      parts: parts.optional(),
      isNewLog: z.boolean().optional(),
    })
    .optional(),
  lease: z.object({ holder: z.string(), until: z.number() }).optional(),
  failure: z
    .object({
      why: z.string(),
      since: z.number(),
      notBefore: z.number().optional(),
      /** The run ended while it was looking for a message that the destination accepts. */
      ranOutOfTime: z.boolean().optional(),
    })
    .optional(),
  /** How many more refusals prove nothing, since the destination accepted a message that it had just refused. */
  doubts: count.optional(),
  /** Messages that the destination refused, in whole or in part. */
  skipped: count,
  lastSkip: z.object({ why: z.string(), at: z.number() }).optional(),
  /** Batches that were gone from the archive before they were read. */
  lostBatches: count,
});

export type Progress = z.output<typeof progressSchema>;

export function storedState(store: ForwardStore, key: StateKey): Stored {
  return {
    what: `the state of ${key.destination} for ${key.cluster}`,
    fix: `Delete ${store.describe(key)}: the next run rebuilds it.`,
  };
}

/** The version is 0 where there is none. */
export async function readState<T>(
  store: ForwardStore,
  key: StateKey,
  schema: z.ZodType<T>,
): Promise<{ version: number; state?: T }> {
  const found = await store.read(key);
  if (!found) return { version: 0 };
  const stored = storedState(store, key);
  return {
    version: found.version,
    state: parseStored(schema, parseStoredJson(found.text, stored), stored, PROGRESS_FORMAT),
  };
}

/** When the batch at a cursor was collected, so that the collector's own lag is no part of the cursor's. */
export async function waitingSince({ archive, cluster, end }: Log, next: BatchPlace): Promise<number | undefined> {
  return next.batch < end.nextBatch ? collectedAt(archive, cluster, next, end) : undefined;
}

/** A batch that is gone or damaged is dated by what follows it, or failing that by its day. */
async function collectedAt(archive: Archive, cluster: string, place: BatchPlace, end: Checkpoint): Promise<number> {
  const headerOf = async (batch: number): Promise<Header | undefined> =>
    (await findBatch(archive, cluster, { ...place, batch }).catch(() => undefined))?.header;
  const own = await headerOf(place.batch);
  if (own) return runTimeOf(own.checkpoint);
  if (place.batch + 1 === end.nextBatch) return runTimeOf(end);
  const following = await headerOf(place.batch + 1);
  if (!following) return Date.parse(place.day);
  return following.quietUntil ? Date.parse(following.quietUntil) : runTimeOf(following.checkpoint);
}
