import type { Checkpoint } from '../log/checkpoint.js';
import type { GapReason } from '../log/gap.js';
import { type Lines, LineWriter } from '../log/line-writer.js';
import { isNewer, type KubeEvent, revisionOf } from '../model/event.js';
import { type Origin, type Provenance, toLine, toRecord } from '../model/record.js';
import { applyRules } from '../rules/apply.js';
import { MIB } from '../sizes.js';
import type { Reader } from './context.js';
import { type EnrichmentCounts, HeldRecords } from './enrich/enricher.js';
import type { Page } from './event-source.js';

const DEFAULT_MAX_BATCH_BYTES = 512 * MIB;

export interface Tally {
  lines: Lines;
  seen: number;
  filtered: number;
  enrichment?: EnrichmentCounts;
}

/** What one way of reading found, and where that leaves the checkpoint. */
export interface Found {
  draft: Draft;
  position: Position;
  caughtUp: boolean;
  reason?: GapReason;
  /** The time up to which a watch has sent every change, however long ago it was made. */
  replayedUntil?: string;
  /** Why what was overwritten or deleted since the checkpoint could not be replayed. */
  whyNotReplayed?: string;
}

export type Position = Pick<Checkpoint, 'resourceVersion' | 'coveredUntil' | 'pass' | 'unconfirmed'>;

/** Turns the versions of one attempt at reading into the lines of a batch. An attempt that fails just drops it. */
export class Draft {
  /** The revision of the newest version that has come, whether or not the rules kept it. */
  newest: string | undefined;
  /** The latest `last_seen` of its records. */
  latestSeen = '';
  /** How many listed Events were in the archive already. */
  older = 0;
  readonly #reader: Reader;
  readonly #provenance: Provenance;
  readonly #maxBytes: number;
  readonly #writer = new LineWriter();
  readonly #held: HeldRecords | undefined;
  #newer = 0;
  #filtered = 0;

  constructor(reader: Reader, origin: Origin) {
    this.#reader = reader;
    this.#provenance = { cluster: reader.cluster, origin, collectedAt: reader.at, batch: reader.checkpoint.nextBatch };
    this.#maxBytes = reader.maxBatchBytes ?? DEFAULT_MAX_BATCH_BYTES;
    this.#held = reader.enricher && new HeldRecords(reader.enricher);
  }

  /** Whether the run has met its size limit or its deadline. */
  get mustEnd(): boolean {
    return this.#writer.compressedBytes > this.#maxBytes || this.#reader.timeLeft() <= 0;
  }

  /** Versions newer than `upTo` are left for a later read. */
  async addPage({ events, older }: Pick<Page, 'events' | 'older'>, upTo?: string): Promise<void> {
    this.older += older;
    for (const event of events) {
      if (upTo !== undefined && isNewer(revisionOf(event), upTo)) continue;
      this.#add(event);
      if (this.#held?.isFull) await this.#writeHeld({ isLast: false });
      if (this.#writer.needsFlush) await this.#writer.flush();
    }
    this.#reader.observer.onProgress?.(this.older + this.#newer);
  }

  async finish(): Promise<Tally> {
    await this.#writeHeld({ isLast: true });
    const lines = await this.#writer.finish();
    return { lines, seen: this.older + this.#newer, filtered: this.#filtered, enrichment: this.#held?.result };
  }

  async #writeHeld(when: { isLast: boolean }): Promise<void> {
    for (const record of (await this.#held?.release(when)) ?? []) {
      this.#writer.add(toLine(record));
      if (this.#writer.needsFlush) await this.#writer.flush();
    }
  }

  #add(event: KubeEvent): void {
    this.#newer += 1;
    const revision = revisionOf(event);
    if (isNewer(revision, this.newest ?? '')) this.newest = revision;
    const record = applyRules(event, this.#provenance, this.#reader.rules);
    if (record?.last_seen !== undefined && record.last_seen > this.latestSeen) this.latestSeen = record.last_seen;
    if (!record) this.#filtered += 1;
    else if (!this.#held) this.#writer.add(toLine(record));
    else this.#held.add(record, record.redacted ? toRecord(event, this.#provenance) : record);
  }
}
