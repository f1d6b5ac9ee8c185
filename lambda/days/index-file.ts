// What compaction records of a cluster's days. An entry states a fact that stays true: this file holds those objects.

import * as z from 'zod';
import { columnNames, DAY_FILE_COLUMNS } from '../catalog/views.js';
import { storedDay, storedTime } from '../log/checkpoint.js';
import { nameOfKey, placeOfBatchKey } from '../log/keys.js';
import type { StoredObject } from '../log/ports.js';
import { FOLD_VERSION } from '../model/fold.js';
import { FORMAT, parseWithChecksum, type Stored, sha256, withChecksum } from '../stored.js';

const SHA256 = z.string().regex(/^[0-9a-f]{64}$/);

const timesSchema = z.object({ earliest: storedTime, latest: storedTime });

const objectSchema = z.object({ tag: z.string(), size: z.int().min(0), sha256: SHA256 });

const dayFileSchema = objectSchema.extend({
  records: z.int().min(0),
  /** From the earliest `first_seen` or record's time, to the latest record's time. Absent with no record. */
  times: timesSchema.optional(),
});

/** What the fold made of a day. */
const foldSchema = z.object({
  version: z.string(),
  /** The earliest day that it searched for previous versions, and the fingerprint of each one since that the log had. */
  lookedBack: z.object({ from: z.string(), days: z.record(storedDay, z.string()) }),
  /** Its `times` are those of its occurrences. */
  rollup: dayFileSchema,
  /** The Events that began before the day are in its first `olderBytes`. */
  counts: objectSchema.extend({ olderBytes: z.int().min(0) }),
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
  /** A file with none, or with one of another version, is out of date. */
  fold: foldSchema.optional(),
});

const indexSchema = z.object({ format: z.literal(FORMAT), days: z.array(entrySchema) });

export type Times = z.output<typeof timesSchema>;
export type LookedBack = z.output<typeof foldSchema>['lookedBack'];
export type DayFile = z.output<typeof dayFileSchema>;
export type DayEntry = z.output<typeof entrySchema>;
export type Sources = Pick<DayEntry, 'sources' | 'batches' | 'imports'>;

/** That of a day whose file this release can use. */
export type FoldedEntry = DayEntry & Required<Pick<DayEntry, 'file' | 'fold'>>;

/** A new column changes it too, so that neither it nor a better guess needs a migration. */
export const FILE_VERSION = `${FOLD_VERSION}.${sha256(columnNames(DAY_FILE_COLUMNS)).slice(0, 8)}`;

export function folded(entry: DayEntry | undefined): FoldedEntry | undefined {
  return entry?.file && entry.fold?.version === FILE_VERSION ? (entry as FoldedEntry) : undefined;
}

/** Enough of a fingerprint for `lookedBack`. */
export const shortened = (fingerprint: string): string => fingerprint.slice(0, 12);

/** The days of the log that an entry's counts rest on. */
export function daysLookedOn({ day, fold }: FoldedEntry, logDays: string[]): string[] {
  return logDays.filter((it) => it >= fold.lookedBack.from && it < day);
}

/**
 * Whether the days that it looked back on are as they were. Those that retention has since taken from the start of the
 * log do not count: the file is the truer for having seen them.
 */
export function hasSamePast(
  entry: FoldedEntry,
  logDays: string[],
  sourcesOf: (day: string) => string | undefined,
): boolean {
  const { days } = entry.fold.lookedBack;
  const hasLostDay = Object.keys(days).some((day) => day > (logDays[0] ?? '') && !logDays.includes(day));
  return !hasLostDay && daysLookedOn(entry, logDays).every((day) => days[day] === shortened(sourcesOf(day) ?? ''));
}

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
