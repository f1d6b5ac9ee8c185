import type { KubeEvent } from '../archive/event.js';
import { type Lines, LineWriter } from '../archive/line-writer.js';
import type { Page } from '../archive/ports.js';
import { type Provenance, toLine } from '../archive/record.js';
import { applyRules } from '../rules/apply.js';
import type { Run } from './context.js';

export interface Tally {
  lines: Lines;
  seen: number;
  filtered: number;
}

/** Turns the versions of one attempt at reading into the lines of a batch. An attempt that fails just drops it. */
export class Draft {
  readonly #run: Run;
  readonly #provenance: Provenance;
  readonly #writer: LineWriter;
  #seen = 0;
  #older = 0;
  #filtered = 0;

  constructor(run: Run, provenance: Provenance) {
    this.#run = run;
    this.#provenance = provenance;
    this.#writer = new LineWriter(run.maxBatchBytes);
  }

  /** Whether nothing newer than the checkpoint has come. */
  get isEmpty(): boolean {
    return this.#seen === this.#older;
  }

  async addPage({ events, older }: Page): Promise<void> {
    this.#seen += older;
    this.#older += older;
    for (const event of events) {
      this.#add(event);
      if (this.#writer.needsFlush) await this.#writer.flush();
    }
    this.#run.observer.onProgress?.(this.#seen);
  }

  async finish(): Promise<Tally> {
    return { lines: await this.#writer.finish(), seen: this.#seen, filtered: this.#filtered };
  }

  #add(event: KubeEvent): void {
    this.#seen += 1;
    const record = applyRules(event, this.#provenance, this.#run.rules);
    if (record) this.#writer.add(toLine(record));
    else this.#filtered += 1;
  }
}
