// What compaction records of a cluster's days. An entry states a fact that stays true: this file holds those objects.

import * as z from 'zod';
import { storedDay, storedTime } from '../log/checkpoint.js';
import { nameOfKey, placeOfBatchKey } from '../log/keys.js';
import type { StoredObject } from '../log/ports.js';
import { FORMAT, parseWithChecksum, type Stored, sha256, withChecksum } from '../stored.js';

const SHA256 = z.string().regex(/^[0-9a-f]{64}$/);

const dayFileSchema = z.object({
  tag: z.string(),
  size: z.int().min(0),
  sha256: SHA256,
  records: z.int().min(0),
  /** From the earliest `first_seen` or record's time, to the latest record's time. Absent with no record. */
  times: z.object({ earliest: storedTime, latest: storedTime }).optional(),
});

const entrySchema = z.object({
  day: storedDay,
  /** The fingerprint of the day's objects in the log. */
  sources: SHA256,
  batches: z.object({ first: z.int(), last: z.int(), count: z.int() }).optional(),
  /** The names of the objects that are not batches. */
  imports: z.array(z.string()),
  /** When the log was last seen to hold just those objects. */
  checkedAt: storedTime,
  /** An entry has either the file that was made from them, or the problem that stopped that. */
  file: dayFileSchema.optional(),
  problem: z.string().optional(),
});

const indexSchema = z.object({ format: z.literal(FORMAT), days: z.array(entrySchema) });

export type DayFile = z.output<typeof dayFileSchema>;
export type DayEntry = z.output<typeof entrySchema>;
export type Sources = Pick<DayEntry, 'sources' | 'batches' | 'imports'>;

/** By day. */
export type DayIndex = Map<string, DayEntry>;

/** Names something under `days/` in an error. */
export function derivedObject(what: string): Stored {
  return { what, fix: 'Compaction makes it again. Should it not, delete it: all under days/ comes from the log.' };
}

export function encodeIndex(index: DayIndex): Buffer {
  const fields = { format: FORMAT, days: [...index.values()].sort((a, b) => (a.day < b.day ? -1 : 1)) };
  return Buffer.from(`${withChecksum(fields)}\n`);
}

export function decodeIndex(bytes: Buffer, url: string): DayIndex {
  const { days } = parseWithChecksum(indexSchema, bytes.toString(), derivedObject(url));
  return new Map(days.map((entry) => [entry.day, entry]));
}

/** Any object that is added, removed or replaced gives another. */
export function fingerprintOf(objects: readonly StoredObject[]): string {
  return sha256(objects.map(({ key, size, tag }) => `${key} ${size} ${tag}\n`).join(''));
}

export function sourcesOf(objects: readonly StoredObject[]): Sources {
  const numbers = objects.flatMap(({ key }) => placeOfBatchKey(key)?.batch ?? []);
  const [first, last] = [numbers[0], numbers.at(-1)];
  return {
    sources: fingerprintOf(objects),
    batches: first === undefined || last === undefined ? undefined : { first, last, count: numbers.length },
    imports: objects.flatMap(({ key }) => (placeOfBatchKey(key) ? [] : nameOfKey(key))),
  };
}

/** Parts a day's objects into those that an entry speaks of, and later imports. Undefined if the former have changed. */
export function matchSources(
  { sources, imports }: Sources,
  objects: readonly StoredObject[],
): { covered: StoredObject[]; added: StoredObject[] } | undefined {
  const known = new Set(imports);
  const isCovered = ({ key }: StoredObject): boolean => placeOfBatchKey(key) !== undefined || known.has(nameOfKey(key));
  const covered = objects.filter(isCovered);
  return fingerprintOf(covered) === sources ? { covered, added: objects.filter((it) => !isCovered(it)) } : undefined;
}
