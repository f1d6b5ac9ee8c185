import * as z from 'zod';
import { REVISION } from '../model/event.js';
import { FORMAT, PASS_FORMAT, parseStored, type Stored } from '../stored.js';
import { printable } from '../text.js';
import { dayOf, formatTime, MINUTE, normalizeTime, SECOND } from '../time.js';
import type { BatchPlace } from './keys.js';

/** How far a record's time may be ahead of its collection, unless `aheadUntil` says more. Readers skip batches by it. */
export const MAX_LEAD = 30 * MINUTE;

export const storedTime = z.string().refine((time) => normalizeTime(time) === time);

export const storedDay = z.string().refine((day) => normalizeTime(`${day}T00:00:00Z`) !== undefined);

const revision = z.string().regex(REVISION);

const nextPageSchema = z.object({
  /** The API server's `continue` token. */
  token: z.string().min(1),
  /** How many Events to ask for. */
  pageSize: z.int().min(1).optional(),
});

/** A list that met a run's limits. The next run carries on with it. */
const passSchema = z.object({
  origin: z.enum(['initial', 'list', 'resync']),
  /** That of its first page. What is newer belongs to the next list. */
  revision,
  startedAt: storedTime,
  next: nextPageSchema,
  /** `recorded`: a gap already spans all that this list can miss. `if-new`: a watch should have sent anything new. */
  gap: z.enum(['recorded', 'if-new']).optional(),
});

/** The last replay ended before the head. Its watch had nothing more to send, or had stalled: a later run will tell. */
const unconfirmedSchema = z.object({
  /** Up to here, nothing rests on a watch's silence. */
  provenUntil: storedTime,
  /** Whoever receives this revision, or a later one, has all that was written before `headAt`. */
  head: revision,
  headAt: storedTime,
  /** Watches that were waited for sent nothing up to here. A replay starts here once the history before it is gone. */
  silentUntil: revision.optional(),
  /** Until this time, no Event can have come and gone unseen. Absent: until `provenUntil`. */
  heardUntil: storedTime.optional(),
  /** Whether the run waited for its watch at all. */
  hasWaited: z.boolean().optional(),
});

/** The latest span in which runs had only a list. Versions that were overwritten or deleted in it may be missing. */
const unreplayedSchema = z.object({ since: storedTime, until: storedTime, why: z.string() });

/** Where a cluster's log ends, and how recently a run looked. */
export const checkpointSchema = z
  .object({
    format: z.literal([FORMAT, PASS_FORMAT]),
    nextBatch: z.int().min(1).max(999_999_999_999),
    /** The UTC day under which the next batch goes. */
    day: storedDay,
    createdAt: storedTime,
    /** The log has only this namespace's Events. */
    namespace: z.string().optional(),
    /** The UID of that namespace, else of `kube-system`. Absent while no run was allowed to read it. */
    clusterUid: z.string().optional(),
    /** Versions up to this revision are dealt with. Absent, as is `coveredUntil`, until the first read. */
    resourceVersion: revision.optional(),
    coveredUntil: storedTime.optional(),
    pass: passSchema.optional(),
    unconfirmed: unconfirmedSchema.optional(),
    unreplayed: unreplayedSchema.optional(),
    /** How many gaps are on record that may not have reached the metric. Absent for none. */
    unreportedGaps: z.int().min(1).optional(),
    /** A stored Event is dated more than `MAX_LEAD` after it was collected, and as late as this. Absent once that is near. */
    aheadUntil: storedTime.optional(),
  })
  .refine((it) => (it.format === PASS_FORMAT) === (it.pass !== undefined), { path: ['pass'] })
  .refine((it) => it.resourceVersion !== undefined || it.coveredUntil === undefined, { path: ['resourceVersion'] })
  .refine((it) => it.coveredUntil !== undefined || it.resourceVersion === undefined, { path: ['coveredUntil'] });

export type Checkpoint = z.output<typeof checkpointSchema>;
export type NextPage = z.output<typeof nextPageSchema>;
export type Pass = z.output<typeof passSchema>;
export type Unconfirmed = z.output<typeof unconfirmedSchema>;
export type Unreplayed = z.output<typeof unreplayedSchema>;

/** `where` completes "the checkpoint …", and `remove` is what the user would delete to have it rebuilt. */
export function storedCheckpoint(where: string, remove: string): Stored {
  return { what: `the checkpoint ${where}`, fix: `Delete ${remove}: the next run rebuilds it from the archive.` };
}

export function parseCheckpoint(value: unknown, stored: Stored): Checkpoint {
  return parseStored(checkpointSchema, value, stored, PASS_FORMAT);
}

export function newCheckpoint(now: number): Checkpoint {
  return { format: FORMAT, nextBatch: 1, day: dayOf(now), createdAt: formatTime(now) };
}

/** The place depends on the checkpoint alone, so every retry and every rival aims at the same key. */
export function nextPlace(checkpoint: Checkpoint): BatchPlace {
  return { day: checkpoint.day, batch: checkpoint.nextBatch };
}

/** When the run that stored this checkpoint read, as near as the checkpoint tells. */
export function runTimeOf({ pass, coveredUntil, createdAt }: Checkpoint): number {
  return Date.parse(pass?.startedAt ?? coveredUntil ?? createdAt);
}

/** The revision up to which the next read leaves versions out. A resync that is under way keeps them all. */
export function newerThan({ resourceVersion, pass }: Checkpoint): string | undefined {
  return pass?.origin === 'resync' ? undefined : resourceVersion;
}

/** Whether the run that last moved the checkpoint had its replay. */
export function isReplayed({ unreplayed, coveredUntil = '' }: Checkpoint): boolean {
  return unreplayed === undefined || unreplayed.until < coveredUntil;
}

/** Why a run that reads `namespace`, or the whole cluster, may not add to this log. */
export function describeOtherScope(checkpoint: Checkpoint, namespace: string | undefined): string | undefined {
  const hasRead = checkpoint.resourceVersion !== undefined || checkpoint.pass !== undefined;
  if (!hasRead || checkpoint.namespace === namespace) return undefined;
  const scopeOf = (it: string | undefined): string => (it === undefined ? 'the whole cluster' : `the namespace ${it}`);
  return (
    `this log is of ${scopeOf(checkpoint.namespace)}, and this run is for ${scopeOf(namespace)}. One log cannot be both. ` +
    'Correct the namespace, or collect under another cluster name.'
  );
}

export function describeUnreplayed({ since, until, why }: Unreplayed): string {
  return `versions that were overwritten or deleted from ${since} to ${until} may be missing, because ${printable(why)}`;
}

/** The lag past which the alarm fires, in milliseconds. */
export function maxLag(interval: number): number {
  return Math.max(5 * MINUTE, 3 * interval);
}

export function lagSeconds({ coveredUntil, createdAt }: Checkpoint, now: number): number {
  return Math.max(0, Math.round((now - Date.parse(coveredUntil ?? createdAt)) / SECOND));
}

/** How far apart two clocks may be, and still be taken for right. */
export const MAX_CLOCK_SKEW = 15 * MINUTE;

/** What to tell of a checkpoint that a fast clock has written, or undefined. */
export function describeFuture({ day, coveredUntil }: Checkpoint, now: number): string | undefined {
  const latest = formatTime(now + MAX_CLOCK_SKEW);
  const cause = "Either this machine's clock is slow, or a collector's was fast: set them by NTP.";
  if (day > latest.slice(0, 10)) {
    return (
      `the log is in the future: its batches go under ${day}. ${cause} A log cannot go back, and Athena sees no day ` +
      'past tomorrow, so until then read it with the CLI, or collect under another cluster name.'
    );
  }
  if (coveredUntil === undefined || coveredUntil <= latest) return undefined;
  return `the log is in the future: it claims to cover until ${coveredUntil}. ${cause}`;
}

/** The time up to which the log is known to hold everything. A backlog or a doubtful watch does not move it. */
export function provenTime({ unconfirmed, coveredUntil }: Checkpoint): number {
  const proven = unconfirmed?.provenUntil ?? coveredUntil;
  return proven === undefined ? 0 : Date.parse(proven);
}
