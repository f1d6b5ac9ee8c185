import type { EventRecord } from '../../model/record.js';
import { MIB } from '../../sizes.js';
import type { Enricher, EnrichmentCounts, Task } from './enricher.js';

/** How much waits for its columns at most: a storm must not fill the memory. */
const MAX_RECORDS = 10_000;
const MAX_LENGTH = 8 * MIB;

/** A draft's records, between the rules and the batch. They leave in the order in which they came. */
export class HeldRecords {
  readonly #enricher: Enricher;
  readonly #counts = { enriched: 0, partial: 0, missing: 0, denied: 0, skipped: 0, failed: 0, late: 0 };
  #held: { record: EventRecord; task: Task }[] = [];
  #length = 0;

  constructor(enricher: Enricher) {
    this.#enricher = enricher;
  }

  get isFull(): boolean {
    return this.#held.length >= MAX_RECORDS || this.#length >= MAX_LENGTH;
  }

  get result(): EnrichmentCounts {
    return { ...this.#counts, requests: this.#enricher.requests };
  }

  /** The object is looked up by the names in `unredacted`. */
  add(record: EventRecord, unredacted: EventRecord): void {
    this.#held.push({ record, task: this.#enricher.add(unredacted) });
    this.#length += record.raw.length;
  }

  async release({ isLast }: { isLast: boolean }): Promise<EventRecord[]> {
    await this.#enricher.settle({ isLast });
    const held = this.#held;
    this.#held = [];
    this.#length = 0;
    for (const { task } of held) this.#counts[task.outcome] += 1;
    return held.map(({ record, task }) => ({ ...record, ...task.columns }));
  }
}
