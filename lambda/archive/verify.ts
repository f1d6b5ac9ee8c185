import { pMapIterable } from 'p-map';
import { DamagedError, NewerFormatError } from '../errors.js';
import { DAY, dayOf } from '../time.js';
import type { Checkpoint } from './checkpoint.js';
import { describeFuture } from './checkpoint.js';
import { decodeGap, type Gap } from './gap.js';
import type { Inspected } from './inspect.js';
import { inspectBatch, inspectGapRecord, inspectImport } from './inspect.js';
import {
  type BatchPlace,
  batchKey,
  dayPrefix,
  gapKey,
  gapsPrefix,
  isImportKey,
  placeOfBatchKey,
  placeOfGapKey,
} from './keys.js';
import { lastExpiringDay, listDays, listObjects } from './log.js';
import type { OpenObject } from './objects.js';
import { openObject } from './objects.js';
import type { Archive, CheckpointStore, StoredObject } from './ports.js';

const READ_AHEAD = 8;

/** Of a longer run of missing batches, the rest are named as a range. */
const MAX_NAMED = 100;

export interface Verdict {
  cluster: string;
  ok: boolean;
  batches: number;
  imports: number;
  records: number;
  /** Those before the oldest batch or within the oldest day, which retention is taken to have deleted. */
  expiredBatches: number;
  /** The times of the oldest and the newest read that is on record. */
  coveredFrom: string | null;
  coveredUntil: string | null;
  gaps: Gap[];
  problems: { key: string; message: string }[];
}

/** Walks one cluster's log. It holds a day's listing and a few objects at a time, however long the log is. */
export class Verification {
  readonly #archive: Archive;
  readonly #now: number;
  readonly #verdict: Verdict;
  #checkpoint: Checkpoint | undefined;
  /** The batch that was last seen. It is not `inspected` if it was damaged. */
  #last: (BatchPlace & { inspected?: Inspected }) | undefined;
  #isInFuture = false;
  #expiringUntil = '';

  constructor(archive: Archive, cluster: string, now: number) {
    this.#archive = archive;
    this.#now = now;
    const counts = { batches: 0, imports: 0, records: 0, expiredBatches: 0 };
    this.#verdict = { cluster, ok: true, ...counts, coveredFrom: null, coveredUntil: null, gaps: [], problems: [] };
  }

  /** With no `checkpoints`, nothing shows that batches are missing from the end. */
  async run(checkpoints?: CheckpointStore, onProgress?: (day: string, sofar: Verdict) => void): Promise<Verdict> {
    const { cluster } = this.#verdict;
    // What points at batches is read before them, so that a run under way cannot pass for damage.
    this.#checkpoint = await this.#attempt('checkpoint', async () => checkpoints?.load(cluster));
    await this.#readGaps();

    const days = await listDays(this.#archive, cluster);
    this.#expiringUntil = await lastExpiringDay(this.#archive, cluster, days, this.#now);
    for (const day of days) {
      const objects = await listObjects(this.#archive, dayPrefix(cluster, day));
      const open = async (listed: StoredObject) => ({
        key: listed.key,
        object: await openObject(this.#archive, listed),
      });
      for await (const { key, object } of pMapIterable(objects, open, { concurrency: READ_AHEAD })) {
        if (object) await this.#attempt(key, () => this.#checkObject(key, object));
        onProgress?.(day, this.#verdict);
      }
    }
    this.#checkEnd();
    return this.#verdict;
  }

  async #readGaps(): Promise<void> {
    for (const { key } of await listObjects(this.#archive, gapsPrefix(this.#verdict.cluster))) {
      const bytes = await this.#archive.read(key);
      await this.#attempt(key, async () => {
        if (!placeOfGapKey(key)) throw this.#stray(key);
        if (bytes) this.#verdict.gaps.push(decodeGap(bytes, this.#url(key)));
      });
    }
  }

  async #checkObject(key: string, object: OpenObject): Promise<void> {
    const place = placeOfBatchKey(key);
    if (place) return this.#checkBatch(key, place, object);
    if (!isImportKey(key)) throw this.#stray(key);
    this.#verdict.imports += 1;
    this.#verdict.records += await inspectImport(object);
  }

  async #checkBatch(key: string, place: BatchPlace, object: OpenObject): Promise<void> {
    const verdict = this.#verdict;
    const { cluster } = verdict;
    const last = this.#last;
    if (last && place.batch <= last.batch) {
      throw new DamagedError(
        `${this.#url(key)} comes after batch ${last.batch}, so its versions may be there twice. Move it out of the archive.`,
      );
    }
    this.#checkFollows(place);
    this.#last = place;
    verdict.batches += 1;

    const inspected = await inspectBatch(object, { cluster, ...place }, last?.inspected);
    const { header } = inspected;
    this.#last = { ...place, inspected };
    this.#checkTime(key, header.checkpoint);
    if (!last) this.#checkStart(place, header.checkpoint.createdAt);
    verdict.records += header.count;
    verdict.coveredFrom ??= header.checkpoint.coveredUntil ?? null;
    verdict.coveredUntil = header.checkpoint.coveredUntil ?? verdict.coveredUntil;

    const record = gapKey(cluster, place);
    // Until the checkpoint has passed a batch, its gap record is still the next run's to write.
    const isSettled = (this.#checkpoint?.nextBatch ?? Number.POSITIVE_INFINITY) > place.batch;
    if (isSettled) await this.#attempt(record, () => inspectGapRecord(this.#archive, place, header));
    if (!header.gap && verdict.gaps.some(({ batch }) => batch === place.batch)) {
      this.#report(record, `the gap record ${this.#url(record)} is for a batch that has no gap. Remove it.`);
    }
  }

  /** Accounts for the batches between the last one that was seen and `next`. */
  #checkFollows(next: BatchPlace): void {
    const last = this.#last;
    if (!last) return;
    const day = last.inspected?.header.checkpoint.day ?? last.day;
    if (day <= this.#expiringUntil) this.#verdict.expiredBatches += Math.max(0, next.batch - last.batch - 1);
    else this.#reportMissing(last.batch + 1, next, day);
  }

  /** Only where it begins: all that follows is in the future too. */
  #checkTime(key: string, checkpoint: Checkpoint): void {
    const future = describeFuture(checkpoint, this.#now);
    if (future === undefined || this.#isInFuture) return;
    this.#isInFuture = true;
    this.#report(key, `from ${key === 'checkpoint' ? 'the checkpoint' : this.#url(key)} on, ${future}`);
  }

  /** Retention counts in whole days, so it has deleted nothing from a younger log. */
  #checkStart(oldest: BatchPlace, createdAt: string): void {
    if (this.#now - Date.parse(createdAt) > DAY) this.#verdict.expiredBatches = oldest.batch - 1;
    else this.#reportMissing(1, oldest, createdAt.slice(0, 10));
  }

  #checkEnd(): void {
    const checkpoint = this.#checkpoint;
    if (!checkpoint) return;
    this.#checkTime('checkpoint', checkpoint);
    const end = { day: checkpoint.day, batch: checkpoint.nextBatch };
    if (this.#last) this.#checkFollows(end);
    else if (checkpoint.day < dayOf(this.#now)) this.#checkStart(end, checkpoint.createdAt);
    else this.#reportMissing(1, end, checkpoint.createdAt.slice(0, 10));

    const { coveredUntil = '' } = checkpoint;
    if (coveredUntil > (this.#verdict.coveredUntil ?? '')) this.#verdict.coveredUntil = coveredUntil;
  }

  /** The batches from `first`, which belongs under `firstDay`, up to the one before `next`. */
  #reportMissing(first: number, next: BatchPlace, firstDay: string): void {
    for (let batch = first; batch < next.batch && batch < first + MAX_NAMED; batch++) {
      // Only a missing header could say where the day turned.
      const day = batch === first || firstDay === next.day ? firstDay : '*';
      const key = batchKey(this.#verdict.cluster, { day, batch });
      const isRange = batch === first + MAX_NAMED - 1 && batch < next.batch - 1;
      const rest = isRange ? `, and so is each batch up to ${next.batch - 1}` : '';
      this.#report(key, `${this.#url(key)} is missing${rest}. Restore from a copy, or count the records as lost.`);
    }
  }

  async #attempt<T>(key: string, check: () => Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      // A read that was denied or failed shows nothing about the object, so there can be no verdict.
      if (!(error instanceof DamagedError || error instanceof NewerFormatError)) throw error;
      this.#report(key, error.message);
      return undefined;
    }
  }

  #report(key: string, message: string): void {
    this.#verdict.ok = false;
    if (!this.#verdict.problems.some((it) => it.key === key)) this.#verdict.problems.push({ key, message });
  }

  #stray(key: string): DamagedError {
    return new DamagedError(`${this.#url(key)} is not ours, and Athena would read it. Move it out of the archive.`);
  }

  #url(key: string): string {
    return `${this.#archive.url}/${key}`;
  }
}
