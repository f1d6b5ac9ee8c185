import { TransientError } from '../../errors.js';
import { type Clock, SECOND } from '../../time.js';
import { SEND_TIMEOUT_MS } from '../destination.js';
import type { ForwardStore, Progress, StateKey } from './progress.js';

/** Shorter than the schedule's minute, so that a killed run does not cost the next one its turn. */
const LEASE_MS = 45 * SECOND;

/** The most work that a kill can cause to be sent again, where progress is not saved after each message. */
const SAVE_EVERY_MS = 2 * SECOND;

/** For clocks that differ. */
const MARGIN_MS = 5 * SECOND;

/** Another run has taken the destination over, and carries on from the last save. */
export class LeaseLost extends TransientError {
  override name = 'LeaseLost';
}

interface Holder {
  store: ForwardStore;
  key: StateKey;
  runId: string;
  clock: Clock;
}

/** The right to send to one destination from one cluster's log. Each save renews it, and fails if it was taken. */
export class Lease {
  readonly progress: Progress;
  readonly #holder: Holder;
  #version: number;
  #savedAt = Number.NEGATIVE_INFINITY;
  #isInDoubt = false;

  /** It is held only once `save` has succeeded. */
  constructor(holder: Holder, version: number, progress: Progress) {
    this.#holder = holder;
    this.#version = version;
    this.progress = progress;
  }

  async save(): Promise<void> {
    const now = this.#holder.clock();
    await this.#write({ ...this.progress, lease: { holder: this.#holder.runId, until: now + LEASE_MS } });
    this.#savedAt = now;
  }

  /** Call it before each message, which then ends while the lease lasts. */
  async keep(): Promise<void> {
    const age = (): number => this.#holder.clock() - this.#savedAt;
    if (age() >= SAVE_EVERY_MS) await this.save();
    if (age() > LEASE_MS - SEND_TIMEOUT_MS - MARGIN_MS) {
      throw new TransientError('saving the progress took too long. The next run carries on.');
    }
  }

  /** Whether the progress is stored. After a failed save it writes nothing, since it cannot know the version. */
  async release(): Promise<boolean> {
    if (this.#isInDoubt) return false;
    await this.#write({ ...this.progress, lease: undefined });
    return true;
  }

  async #write(progress: Progress): Promise<void> {
    const { store, key } = this.#holder;
    this.#isInDoubt = true;
    const result = await store.write(key, { version: this.#version + 1, text: JSON.stringify(progress) });
    if (result === 'moved') throw new LeaseLost('another run has taken over.');
    this.#version += 1;
    this.#isInDoubt = false;
  }
}
