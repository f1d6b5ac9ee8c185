import type { EventRecord } from '../../model/record.js';
import { labelPicker } from '../../rules/labels.js';
import { MIB } from '../../sizes.js';
import { type Clock, SECOND } from '../../time.js';
import { type Described, type Describer, describe, type Outcome } from './describe.js';
import { type LookupCache, Lookups } from './lookups.js';
import type { ObjectSource } from './object-source.js';

const CONNECTIONS = 4;

/** The time that a run may spend on look-ups. While it is still reading, only warnings may use the second half. */
const BUDGET = 10 * SECOND;

export interface EnrichOptions {
  objects: ObjectSource;
  cache: LookupCache;
  /** Globs for the keys of the labels to keep. */
  labels: readonly string[];
}

/** How many of a run's records had each outcome, and how many objects it asked for. */
export type EnrichmentCounts = Record<Outcome | 'requests', number>;

/** A record that waits for its columns. It is `late` until it has been described. */
export interface Task extends Described {
  record: EventRecord;
}

type RunContext = Pick<Describer, 'rules' | 'timeLeft'> & { clock: Clock };

/** Describes one run's records beside its reading, warnings first, for as long as the budget lasts. */
export class Enricher {
  readonly #run: RunContext;
  readonly #lookups: Lookups;
  readonly #keepsLabels: boolean;
  readonly #warnings: Task[] = [];
  readonly #others: Task[] = [];
  readonly #workers = new Set<Promise<void>>();
  #isReading = true;
  /** The list's draft and the replay's can both be waiting. */
  #settling = 0;
  #spent = 0;
  #busySince = 0;

  constructor(run: RunContext, { objects, cache, labels }: EnrichOptions) {
    // The run may later go by the server's time, and a budget needs one clock.
    this.#run = { clock: run.clock, rules: run.rules, timeLeft: run.timeLeft };
    this.#lookups = new Lookups({ objects, cache, clock: run.clock, pickLabels: labelPicker(labels) });
    this.#keepsLabels = labels.length > 0;
  }

  get requests(): number {
    return this.#lookups.requests;
  }

  add(record: EventRecord): Task {
    const task: Task = { record, outcome: 'late' };
    (isWarning(record) ? this.#warnings : this.#others).push(task);
    this.#startWorkers();
    return task;
  }

  /** Ends every task so far. Those that the budget does not reach get only what is already known. */
  async settle({ isLast }: { isLast: boolean }): Promise<void> {
    if (isLast) this.#isReading = false;
    this.#settling += 1;
    while (this.#workers.size + this.#warnings.length + this.#others.length > 0) {
      this.#startWorkers();
      await Promise.all(this.#workers);
    }
    this.#settling -= 1;
  }

  /** Once the run is over, nothing more is asked for. */
  stop(): void {
    this.#spent = BUDGET;
  }

  #startWorkers(): void {
    if (this.#workers.size === 0) this.#busySince = this.#run.clock();
    while (this.#workers.size < CONNECTIONS) {
      const worker = this.#work().finally(() => {
        this.#workers.delete(worker);
        if (this.#workers.size === 0) this.#spent += this.#run.clock() - this.#busySince;
      });
      this.#workers.add(worker);
    }
  }

  async #work(): Promise<void> {
    // The rest of the page comes first, since its warnings go before what is already waiting.
    await Promise.resolve();
    for (let task = this.#next(); task; task = this.#next()) {
      const { record } = task;
      const describer = {
        lookups: this.#lookups,
        keepsLabels: this.#keepsLabels,
        rules: this.#run.rules,
        timeLeft: () => this.#timeLeft(isWarning(record)),
      };
      // Not even a bug here may cost an Event.
      const described = await describe(record, describer).catch((): Described => ({ outcome: 'failed' }));
      Object.assign(task, described);
    }
  }

  #next(): Task | undefined {
    if (this.#warnings.length > 0) return this.#warnings.shift();
    return this.#settling > 0 || this.#timeLeft(false) > 0 ? this.#others.shift() : undefined;
  }

  #timeLeft(isForWarning: boolean): number {
    const { clock, timeLeft } = this.#run;
    const budget = isForWarning || !this.#isReading ? BUDGET : BUDGET / 2;
    const spent = this.#spent + clock() - this.#busySince;
    // Where the run is short of time, reading Events comes first.
    const spare = this.#isReading ? timeLeft() - spent : timeLeft();
    return Math.min(budget - spent, spare);
  }
}

function isWarning({ type }: EventRecord): boolean {
  return type?.toLowerCase() === 'warning';
}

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
