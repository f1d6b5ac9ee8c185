// Sending messages, and telling one that is bad from a destination that is broken. Both are refused in the same words,
// so a message is given up only if it is still refused just after the destination has accepted another.

import { MINUTE } from '../time.js';
import { type Delivery, SendFailure } from './context.js';
import type { Message, Refusal } from './destination.js';
import type { Parts } from './state/progress.js';

/** A message was refused, and nothing shows that the fault is its own. */
export class HeldBack extends SendFailure {
  override name = 'HeldBack';
  readonly ranOutOfTime: boolean;

  constructor(why: string, ranOutOfTime: boolean) {
    super({ why });
    this.ranOutOfTime = ranOutOfTime;
  }
}

/** What may be sent ahead of its turn while a message is refused. */
export interface Others<M extends Message> {
  /** That message, for its other parts, and the next few. */
  nearby: Iterable<M> | AsyncIterable<M>;
  /** What an earlier run is unlikely to have offered. */
  fresh: Iterable<M> | AsyncIterable<M>;
}

/** A destination's records, or its alerts. That it accepts the one says nothing about the other. */
export interface Queue<M extends Message> {
  /** Stored with the cursor. */
  parts: Parts;
  /** None for a message that cannot be split. */
  halvesOf(message: M): M[];
  others(current: M): Others<M>;
}

/** A load balancer with one broken replica refuses every other request, and one with many refuses most. */
const RETRIES = { steady: 2, unknown: 40 };

/** Three runs of retries. A destination that refuses 90% at random does so this often in a row once in 300,000. */
const DOUBTS = 3 * RETRIES.unknown;

/** An accepted message vouches for the destination this long, and for so many skips, since it may break at any time. */
const PROOF = { ms: MINUTE, skips: 100 };

/** How many messages of a list are split in search of a good part. A destination that accepts nothing is spared. */
const MAX_SPLITS = { broken: 12, working: 250 };

export class Sender<M extends Message> {
  readonly #delivery: Delivery;
  readonly #queue: Queue<M>;
  #hasAccepted = false;
  /** The reasons that were given again after a message further on was accepted. They hold as far as that message. */
  readonly #proofs = new Map<string, { until: number; skipsLeft: number }>();
  /** By id: the other half of a refused message, and the reason. If that half is accepted, the fault is in this one. */
  readonly #otherHalves = new Map<string, { id: string; why: string }>();
  readonly #accepted = new Set<string>();
  readonly #refused = new Set<string>();
  /** It has refused one message every time in this run. */
  #isSteady = false;

  constructor(delivery: Delivery, queue: Queue<M>) {
    this.#delivery = delivery;
    this.#queue = queue;
  }

  /** True once all of it is accepted, or skipped and counted. False if the time ran out between two of its parts. */
  async deliver(message: M): Promise<boolean> {
    if (!(await this.#deliver(message, message))) return false;
    delete this.#queue.parts[message.id];
    this.#otherHalves.clear();
    this.#accepted.clear();
    return true;
  }

  async #deliver(part: M, whole: M): Promise<boolean> {
    const state = this.#queue.parts[part.id];
    if (state === 'split') return this.#deliverHalves(part, whole);
    const refusal = state === 'done' ? undefined : await this.#send(part);
    if (!refusal) {
      this.#proofs.clear();
      return true;
    }
    if (!this.#canSplit(part, refusal)) {
      await this.#settle(part, whole, refusal);
      return true;
    }
    await this.#split(part, refusal);
    return this.#deliverHalves(part, whole).catch((error: unknown) => {
      // A run that had no time to search leaves the halves to the next.
      if (error instanceof HeldBack && !error.ranOutOfTime) this.#rejoin(part);
      throw error;
    });
  }

  async #deliverHalves(part: M, whole: M): Promise<boolean> {
    const { parts } = this.#queue;
    const halves = this.#queue.halvesOf(part);
    let hasProgressed = false;
    for (const half of halves) {
      if (hasProgressed && !this.#delivery.hasTime()) return false;
      hasProgressed = parts[half.id] !== 'done';
      if (!(await this.#deliver(half, whole))) return false;
    }
    for (const { id } of halves) delete parts[id];
    parts[part.id] = 'done';
    return true;
  }

  /** Skips a refused part, or gets it accepted after all, or throws. */
  async #settle(part: M, whole: M, { why, as }: Refusal): Promise<void> {
    const { lease, clock, hasTime } = this.#delivery;
    if (lease.progress.doubts) {
      if (await this.#retry(part)) return;
      throw new HeldBack(`${why} It has also accepted a message that it had refused, so this one waits.`, !hasTime());
    }
    const proof = this.#proofs.get(why);
    const isProven = proof !== undefined && proof.until > clock() && proof.skipsLeft > 0;
    const other = this.#otherHalves.get(part.id);
    const isAtFault = other?.why === why && this.#accepted.has(other.id);
    if (!isProven && !isAtFault) await this.#prove(part, whole, { why, as });
    // A replay can begin with weeks of records that are too old, and a destination does not suddenly find more so.
    if (isProven && as === 'out-of-range') return this.#skip(part, why);
    if (isProven) proof.skipsLeft -= 1;
    if (await this.#retry(part)) return;
    this.#isSteady = true;
    this.#skip(part, why);
  }

  /** Whether it is accepted after all. */
  async #retry(part: M): Promise<boolean> {
    const { lease, hasTime } = this.#delivery;
    for (let retry = 0; retry < RETRIES.unknown; retry++) {
      if (retry >= RETRIES.steady && (this.#isSteady || !hasTime())) break;
      if (!(await this.#send(part))) {
        this.#proofs.clear();
        return true;
      }
      if (lease.progress.doubts) lease.progress.doubts -= 1;
    }
    return false;
  }

  /** Throws unless the destination accepts something else now. */
  async #prove(suspect: M, whole: M, { why, as }: Pick<Refusal, 'why' | 'as'>): Promise<void> {
    const { lease, clock, hasTime } = this.#delivery;
    const { nearby, fresh } = this.#queue.others(whole);
    // A slow destination could spend every run's time on refusing the same nearby messages.
    const skipsNearby = lease.progress.failure?.ranOutOfTime === true && !this.#hasAccepted;
    const lists = skipsNearby ? [fresh, nearby] : [nearby, fresh];
    if (!(await this.#isAnyAccepted(lists, suspect))) {
      throw new HeldBack(`${why} It accepts no other message either, so they all wait.`, !hasTime());
    }
    // Nothing is proven of the messages that follow, unless they were refused before the other one was accepted.
    if (skipsNearby && as !== 'out-of-range') return;
    this.#proofs.set(why, { until: clock() + PROOF.ms, skipsLeft: PROOF.skips - 1 });
  }

  async #isAnyAccepted(lists: Others<M>['nearby'][], suspect: M): Promise<boolean> {
    for (const list of lists) {
      const search = { suspect, splitsLeft: this.#hasAccepted ? MAX_SPLITS.working : MAX_SPLITS.broken };
      for await (const message of list) {
        if (!this.#delivery.hasTime()) return false;
        if (await this.#offer(message, search)) return true;
      }
    }
    return false;
  }

  /** Whether it, or a part of it, is accepted now. */
  async #offer(part: M, search: { suspect: M; splitsLeft: number }): Promise<boolean> {
    const state = this.#queue.parts[part.id];
    if (state === 'done' || part.id === search.suspect.id || !this.#delivery.hasTime()) return false;
    if (state !== 'split') {
      const refusal = await this.#send(part);
      if (!refusal) return true;
      if (search.splitsLeft === 0 || !this.#canSplit(part, refusal)) return false;
      search.splitsLeft -= 1;
      await this.#split(part, refusal);
    }
    for (const half of this.#queue.halvesOf(part)) if (await this.#offer(half, search)) return true;
    if (state !== 'split') this.#rejoin(part);
    return false;
  }

  /** Undefined if the destination has kept it, or some of it. */
  async #send(message: M): Promise<Refusal | undefined> {
    const { lease, result } = this.#delivery;
    const destination = await this.#delivery.destination();
    await lease.keep();
    const outcome = await destination.send(message);
    if (outcome.kind === 'failed') throw new SendFailure(outcome);
    if (outcome.kind === 'refused' && outcome.as !== 'in-part') {
      this.#refused.add(message.id);
      return outcome;
    }

    if (this.#refused.has(message.id)) {
      lease.progress.doubts = DOUBTS;
      this.#isSteady = false;
    }
    this.#hasAccepted = true;
    if (outcome.kind === 'refused') this.#skip(message, outcome.why);
    else {
      this.#queue.parts[message.id] = 'done';
      this.#accepted.add(message.id);
      result.messages += 1;
      result[message.kind] += message.kind === 'alerts' ? message.alerts.length : message.records.length;
    }
    return undefined;
  }

  #canSplit(message: M, { as }: Refusal): boolean {
    return as !== 'out-of-range' && this.#queue.halvesOf(message).length > 0;
  }

  async #split(message: M, { why }: Refusal): Promise<void> {
    const [first, second] = this.#queue.halvesOf(message) as [M, M];
    this.#otherHalves.set(first.id, { id: second.id, why }).set(second.id, { id: first.id, why });
    this.#queue.parts[message.id] = 'split';
    // Stored first, so that even after a kill a half that has arrived is repeated under its own id.
    await this.#delivery.lease.save();
  }

  /** Where nothing of it has arrived, it goes whole when the destination is back. */
  #rejoin(message: M): void {
    const { parts } = this.#queue;
    if (this.#queue.halvesOf(message).every(({ id }) => parts[id] === undefined)) delete parts[message.id];
  }

  #skip({ id }: M, why: string): void {
    const { lease, result, clock } = this.#delivery;
    this.#queue.parts[id] = 'done';
    lease.progress.skipped += 1;
    lease.progress.lastSkip = { why, at: clock() };
    result.skipped += 1;
    result.skipReason = why;
  }
}
