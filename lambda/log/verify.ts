import { DamagedError, NewerFormatError } from '../errors.js';
import type { EventRecord } from '../model/record.js';
import { type Clock, DAY, dayOf } from '../time.js';
import { type Checkpoint, describeFuture, nextPlace } from './checkpoint.js';
import { decodeGap, type Gap } from './gap.js';
import { describeMissing, type Inspected, inspectBatch, inspectGapRecord, lastExpiringDay } from './inspect.js';
import { type BatchPlace, dayPrefix, gapKey, gapsPrefix, isImportKey, placeOfBatchKey, placeOfGapKey } from './keys.js';
import { listDays, listObjects } from './listing.js';
import { type LogObject, strayObject } from './objects.js';
import type { Archive, CheckpointStore, StoredObject } from './ports.js';
import { type Missing, missingBetween, readListed } from './reader.js';
import { readProvenRecords } from './record-lines.js';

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
  /** Absent where there are none. One is `outdated` if the log's day has changed since, or is gone. */
  dayFiles?: { checked: number; outdated: number };
  problems: { key: string; message: string }[];
}

/** Holds what is derived from the log against it, a day at a time. */
export interface DayCheck extends Pick<Verdict, 'problems'> {
  readonly counts: Verdict['dayFiles'];
  begin(day: string, objects: StoredObject[]): void;
  add(records: EventRecord[]): void;
  end(day: { isLogSound: boolean }): Promise<void>;
}

/** Walks one cluster's log. It holds a day's listing and a few objects at a time, however long the log is. */
export class Verification {
  readonly #archive: Archive;
  readonly #clock: Clock;
  readonly #verdict: Verdict;
  readonly #dayFiles: DayCheck | undefined;
  #checkpoint: Checkpoint | undefined;
  /** The batch that was last seen. It is not `inspected` if it was damaged. */
  #last: (BatchPlace & { inspected?: Inspected }) | undefined;
  #isInFuture = false;
  #expiringUntil: string | undefined;

  constructor(archive: Archive, cluster: string, clock: Clock, dayFiles?: DayCheck) {
    this.#archive = archive;
    this.#dayFiles = dayFiles;
    this.#clock = clock;
    const counts = { batches: 0, imports: 0, records: 0, expiredBatches: 0 };
    this.#verdict = { cluster, ok: true, ...counts, coveredFrom: null, coveredUntil: null, gaps: [], problems: [] };
  }

  /** With no `checkpoints`, nothing shows that batches are missing from the end. */
  async run(checkpoints?: CheckpointStore, onProgress?: (day: string, sofar: Verdict) => void): Promise<Verdict> {
    const { cluster } = this.#verdict;
    // What points at batches is read before them, so that a run under way cannot pass for damage.
    this.#checkpoint = await this.#attempt('checkpoint', async () => checkpoints?.load(cluster));
    await this.#readGaps();

    for (const day of await listDays(this.#archive, cluster)) {
      const objects = await listObjects(this.#archive, dayPrefix(cluster, day));
      const problemsBefore = this.#verdict.problems.length;
      this.#dayFiles?.begin(day, objects);
      for await (const object of readListed(this.#archive, objects, { ahead: 8, skipDeleted: true })) {
        await this.#attempt(object.key, () => this.#checkObject(object));
        onProgress?.(day, this.#verdict);
      }
      await this.#dayFiles?.end({ isLogSound: this.#verdict.problems.length === problemsBefore });
    }
    await this.#checkEnd();
    for (const { key, message } of this.#dayFiles?.problems ?? []) this.#report(key, message);
    return { ...this.#verdict, dayFiles: this.#dayFiles?.counts };
  }

  async #readGaps(): Promise<void> {
    for (const { key } of await listObjects(this.#archive, gapsPrefix(this.#verdict.cluster))) {
      const bytes = await this.#archive.read(key);
      await this.#attempt(key, async () => {
        if (!placeOfGapKey(key)) throw strayObject(this.#url(key));
        if (bytes) this.#verdict.gaps.push(decodeGap(bytes, this.#url(key)));
      });
    }
  }

  async #checkObject(object: LogObject): Promise<void> {
    const place = placeOfBatchKey(object.key);
    if (place) return this.#checkBatch(place, object);
    if (isImportKey(object.key)) this.#verdict.imports += 1;
    let count = 0;
    for await (const records of readProvenRecords(object)) {
      count += records.length;
      this.#dayFiles?.add(records);
    }
    this.#verdict.records += count;
  }

  async #checkBatch(place: BatchPlace, object: LogObject): Promise<void> {
    const verdict = this.#verdict;
    const { cluster } = verdict;
    const last = this.#last;
    if (last && place.batch <= last.batch) {
      throw new DamagedError(
        `${object.url} comes after batch ${last.batch}, so its versions may be there twice. Move it out of the archive.`,
      );
    }
    await this.#checkFollows(place);
    this.#last = place;
    verdict.batches += 1;

    const inspected = await inspectBatch(object, cluster, last?.inspected, (it) => this.#dayFiles?.add(it));
    const { header } = inspected;
    this.#last = { ...place, inspected };
    this.#checkTime(object.key, header.checkpoint);
    if (!last) this.#checkStart(place, header.checkpoint, true);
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
  async #checkFollows(next: BatchPlace): Promise<void> {
    if (!this.#last) return;
    const { batch, day, inspected } = this.#last;
    const expected = { batch: batch + 1, day: inspected?.header.checkpoint.day ?? day };
    for (const missing of missingBetween(expected, next)) {
      this.#expiringUntil ??= await lastExpiringDay(this.#archive, this.#verdict.cluster, this.#clock());
      this.#account(missing, expected.day <= this.#expiringUntil);
    }
  }

  /** Retention counts in whole days, so it has deleted nothing from a younger log. */
  #checkStart(oldest: BatchPlace, { createdAt }: Checkpoint, mayHaveExpired: boolean): void {
    const isExpired = mayHaveExpired && this.#clock() - Date.parse(createdAt) > DAY;
    for (const missing of missingBetween({ batch: 1, day: createdAt.slice(0, 10) }, oldest))
      this.#account(missing, isExpired);
  }

  #account(missing: Missing, isExpired: boolean): void {
    if (isExpired) this.#verdict.expiredBatches += missing.batches;
    else
      for (const it of describeMissing(this.#archive, this.#verdict.cluster, missing)) this.#report(it.key, it.message);
  }

  /** Only where it begins: all that follows is in the future too. */
  #checkTime(key: string, checkpoint: Checkpoint): void {
    const future = describeFuture(checkpoint, this.#clock());
    if (future === undefined || this.#isInFuture) return;
    this.#isInFuture = true;
    this.#report(key, `from ${key === 'checkpoint' ? 'the checkpoint' : this.#url(key)} on, ${future}`);
  }

  async #checkEnd(): Promise<void> {
    const checkpoint = this.#checkpoint;
    if (!checkpoint) return;
    this.#checkTime('checkpoint', checkpoint);
    if (this.#last) await this.#checkFollows(nextPlace(checkpoint));
    else this.#checkStart(nextPlace(checkpoint), checkpoint, checkpoint.day < dayOf(this.#clock()));

    const { coveredUntil = '' } = checkpoint;
    if (coveredUntil > (this.#verdict.coveredUntil ?? '')) this.#verdict.coveredUntil = coveredUntil;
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

  #url(key: string): string {
    return `${this.#archive.url}/${key}`;
  }
}
