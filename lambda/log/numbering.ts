import { DAY, dayOf } from '../time.js';
import type { Checkpoint } from './checkpoint.js';
import { type BatchPlace, batchKey } from './keys.js';
import { listBatches, listDays } from './listing.js';
import type { Archive } from './ports.js';

/** Of a longer run of missing batches, the rest are named as a range. */
const MAX_NAMED = 100;

type Report = (key: string, message: string) => void;

/** Accounts for each number that a log lacks: retention has deleted that batch, or it is missing. */
export class Numbering {
  expired = 0;
  readonly #archive: Archive;
  readonly #cluster: string;
  readonly #now: number;
  readonly #report: Report;
  #expiringUntil: string | undefined;

  constructor(archive: Archive, cluster: string, now: number, report: Report) {
    this.#archive = archive;
    this.#cluster = cluster;
    this.#now = now;
    this.#report = report;
  }

  /** Retention counts in whole days, so it has deleted nothing from a younger log. */
  checkStart(oldest: BatchPlace, createdAt: string): void {
    if (this.#now - Date.parse(createdAt) > DAY) this.expired += oldest.batch - 1;
    else this.#reportMissing({ batch: 1, day: createdAt.slice(0, 10) }, oldest);
  }

  /** For a log of which no batch is left. */
  checkEmpty({ day, nextBatch, createdAt }: Checkpoint): void {
    const end = { day, batch: nextBatch };
    if (day < dayOf(this.#now)) this.checkStart(end, createdAt);
    else this.#reportMissing({ batch: 1, day: createdAt.slice(0, 10) }, end);
  }

  /** `expected` is where the next batch should be, and `found` where one is. */
  async checkNext(expected: BatchPlace, found: BatchPlace): Promise<void> {
    if (found.batch <= expected.batch) return;
    this.#expiringUntil ??= await this.#lastExpiringDay();
    if (expected.day <= this.#expiringUntil) this.expired += found.batch - expected.batch;
    else this.#reportMissing(expected, found);
  }

  /**
   * The last of the days that retention may be in the middle of deleting, or '' for none. S3 expires a day's objects in
   * any order, two days after it at the soonest. The batch that ends a day was put on a later one, and goes with that.
   */
  async #lastExpiringDay(): Promise<string> {
    const oldest: BatchPlace[][] = [];
    for (const day of await listDays(this.#archive, this.#cluster)) {
      const batches = await listBatches(this.#archive, this.#cluster, day);
      if (batches.length > 0) oldest.push(batches);
      if (oldest.length === 3) break;
    }
    const [first = []] = oldest;
    const isRemnant = first.length === 1 && first[0]?.batch !== 1;
    // The newest day is still open, whatever its age.
    const closed = oldest.slice(0, -1).flatMap((batches) => batches[0]?.day ?? []);
    const candidates = closed.slice(0, isRemnant ? 2 : 1);
    return candidates.findLast((day) => day <= dayOf(this.#now - 2 * DAY)) ?? '';
  }

  /** The batches from `first` up to the one before `next`. */
  #reportMissing(first: BatchPlace, next: BatchPlace): void {
    const end = Math.min(next.batch, first.batch + MAX_NAMED);
    for (let batch = first.batch; batch < end; batch++) {
      // Only a missing header could say where the day turned.
      const day = batch === first.batch || first.day === next.day ? first.day : '*';
      const key = batchKey(this.#cluster, { day, batch });
      const isRange = batch === end - 1 && end < next.batch;
      const rest = isRange ? `, and so is each batch up to ${next.batch - 1}` : '';
      const fix = 'Restore from a copy, or count the records as lost.';
      this.#report(key, `${this.#archive.url}/${key} is missing${rest}. ${fix}`);
    }
  }
}
