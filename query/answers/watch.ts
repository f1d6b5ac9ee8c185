// Following the logs past the end that a reader saw. Each batch's header names the next key, so a poll is one request.

import { setTimeout as sleep } from 'node:timers/promises';
import { TransientError } from '../../lambda/errors.js';
import { nextPlace } from '../../lambda/log/checkpoint.js';
import { describeGap } from '../../lambda/log/gap.js';
import { type BatchPlace, clusterOfPrefix, EVENTS_PREFIX } from '../../lambda/log/keys.js';
import { listDays, nearestBatches, newestBatch, newestBatches } from '../../lambda/log/listing.js';
import type { Archive } from '../../lambda/log/ports.js';
import { firstBatchFrom, pollLog } from '../../lambda/log/reader.js';
import { DAY, dayOf, formatDuration, MINUTE } from '../../lambda/time.js';
import type { NewBatch } from '../engines/engine.js';

/** A quiet cluster writes no batch, so only a long silence is worth a closer look. */
const LONG_SILENCE = 10 * MINUTE;

const NEW_CLUSTERS_EVERY = MINUTE;

export interface Following {
  archive: Archive;
  /** The same, with the listings that the reader's answers were made from. */
  seen: Archive;
  clusters: readonly string[];
  /** Whether a cluster that appears later is followed too. */
  takesNewClusters: boolean;
  /** Between polls, in milliseconds. */
  interval: number;
  signal: AbortSignal;
  onWarning(message: string): void;
  clock(): number;
}

interface Cursor {
  cluster: string;
  /** Unknown until the log has a batch. */
  next?: BatchPlace;
  /** When it last got a batch, or looked into a silence. */
  checkedAt: number;
  isSilent?: boolean;
}

/** Each new batch that has records, in the order of its log. It ends only by `signal`, or by a fault that will not pass. */
export async function* followLogs(following: Following): AsyncGenerator<NewBatch> {
  const { seen, signal, clock, onWarning } = following;
  const cursors = new Map<string, Cursor>();
  for (const cluster of following.clusters) {
    const newest = await newestBatch(seen, cluster);
    cursors.set(cluster, { cluster, next: newest && nextPlace(newest.header.checkpoint), checkedAt: clock() });
  }
  let listedAt = clock();
  let isFailing = false;
  for (;;) {
    try {
      for (const cursor of cursors.values()) yield* poll(following, cursor);
      if (following.takesNewClusters && clock() - listedAt >= NEW_CLUSTERS_EVERY) {
        await addNewClusters(following, cursors);
        listedAt = clock();
      }
      if (isFailing) onWarning('The archive can be read again. Nothing was skipped.');
      isFailing = false;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof TransientError)) throw error;
      if (!isFailing) onWarning(`${error.message} The watch keeps trying.`);
      isFailing = true;
    }
    await sleep(following.interval, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

async function* poll(following: Following, cursor: Cursor): AsyncGenerator<NewBatch> {
  const { archive, clock, onWarning } = following;
  const { cluster } = cursor;
  cursor.next ??= await firstBatch(following, cluster);
  for await (const { place, header, object, next } of cursor.next ? pollLog(archive, cluster, cursor.next) : []) {
    if (header.gap) onWarning(`${cluster}: Events may be missing in a gap: ${describeGap(header.gap)}`);
    Object.assign(cursor, { next, checkedAt: clock(), isSilent: false });
    if (header.count > 0) yield { ...object, cluster, day: place.day };
  }
  if (clock() - cursor.checkedAt >= LONG_SILENCE) await lookIntoSilence(following, cursor);
}

async function firstBatch({ archive, clock }: Following, cluster: string): Promise<BatchPlace | undefined> {
  // Earlier days can only hold imports.
  const days = (await listDays(archive, cluster)).filter((day) => day >= dayOf(clock() - DAY));
  return (await nearestBatches(archive, cluster, days))[0];
}

/** The batch that is awaited may have been deleted, or the log begun again. */
async function lookIntoSilence({ archive, clock, onWarning }: Following, cursor: Cursor): Promise<void> {
  const { cluster, next } = cursor;
  const resume = next && (await placeToResume(archive, cluster, next));
  cursor.checkedAt = clock();
  if (resume) {
    if (resume.batch !== next.batch) {
      onWarning(
        `${cluster}: batch ${next.batch} is not in the log, so Events were skipped. Run "kube-logbook verify".`,
      );
    }
    cursor.next = resume;
  } else if (!cursor.isSilent) {
    onWarning(
      `${cluster}: no batch has come for ${formatDuration(LONG_SILENCE)}. The cluster is quiet, or its collector has stopped: "kube-logbook status" tells which.`,
    );
    cursor.isSilent = true;
  }
}

/** Undefined where the log still ends just before `awaited`. */
async function placeToResume(archive: Archive, cluster: string, awaited: BatchPlace): Promise<BatchPlace | undefined> {
  const newest = await newestBatches(archive, cluster);
  const last = newest.at(-1)?.batch ?? 0;
  const hasBegunAgain = last < awaited.batch - 1;
  if (hasBegunAgain) return newest[0];
  return last < awaited.batch ? undefined : firstBatchFrom(archive, cluster, awaited);
}

async function addNewClusters({ archive, clock }: Following, cursors: Map<string, Cursor>): Promise<void> {
  for (const cluster of (await archive.list(EVENTS_PREFIX)).prefixes.flatMap((it) => clusterOfPrefix(it) ?? [])) {
    if (!cursors.has(cluster)) cursors.set(cluster, { cluster, checkedAt: clock() });
  }
}
