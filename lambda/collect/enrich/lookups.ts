import type { Labels } from '../../rules/labels.js';
import type { Clock } from '../../time.js';
import { MINUTE, SECOND } from '../../time.js';
import { groupOf, type Lookup, type ObjectFacts, type ObjectReference, type ObjectSource } from './object-source.js';

/** How long a warm function goes by an answer or a refusal, and so how stale a label can be. */
const KEEP_MS = 5 * MINUTE;
const MAX_KEPT = 50_000;

const REQUEST_MS = 3 * SECOND;

/** After so many, this run leaves the kind alone. A slow one counts as half of them. */
const MAX_FAILURES = 8;

/** `late`: the run had no time left to ask. */
export type Answer = Lookup | { kind: 'late' };

/** What earlier runs have learnt. Keep one for as long as the process lives. */
export type LookupCache = Map<string, { at: number; lookup: Lookup }>;

export interface LookupTools {
  objects: ObjectSource;
  cache: LookupCache;
  clock: Clock;
  /** The labels to keep. The others are dropped before anything is cached. */
  pickLabels(labels: Labels): Labels;
}

/** One run's look-ups. It asks for each object once at most. */
export class Lookups {
  requests = 0;
  readonly #tools: LookupTools;
  readonly #asked = new Map<string, Promise<Lookup>>();
  /** By kind, since a custom one can have a server of its own. */
  readonly #failures = new Map<string, number>();
  #isThrottled = false;

  constructor(tools: LookupTools) {
    this.#tools = tools;
    const { cache, clock } = tools;
    // A Map keeps its order, so the oldest come first.
    for (const [key, { at }] of cache) {
      if (clock() - at <= KEEP_MS && cache.size <= MAX_KEPT) break;
      cache.delete(key);
    }
  }

  /** `isEnough` judges what an earlier run found: the object may have changed or been replaced since. */
  async get(reference: ObjectReference, timeLeft: number, isEnough: (object: ObjectFacts) => boolean): Promise<Answer> {
    const { cache } = this.#tools;
    const key = keyOf(reference);
    const asked = this.#asked.get(key);
    if (asked) return asked;

    const known = (cache.get(key) ?? cache.get(refusalKeyOf(reference)))?.lookup;
    if (known && (known.kind !== 'found' || isEnough(known.object))) return known;
    if (this.#isThrottled || this.#failuresOf(reference) >= MAX_FAILURES) return { kind: 'failed' };
    if (timeLeft <= 0) return { kind: 'late' };

    const asking = this.#ask(reference, Math.min(timeLeft, REQUEST_MS));
    this.#asked.set(key, asking);
    return asking;
  }

  async #ask(reference: ObjectReference, withinMs: number): Promise<Lookup> {
    const { objects, cache, clock, pickLabels } = this.#tools;
    const started = clock();
    const lookup = await objects.get(reference, withinMs);
    if (lookup.kind !== 'skipped') this.requests += 1;
    if (lookup.kind === 'failed') {
      const failures = clock() - started > withinMs / 2 ? MAX_FAILURES / 2 : 1;
      this.#failures.set(reference.kind, this.#failuresOf(reference) + failures);
    }
    if (lookup.kind === 'throttled') this.#isThrottled = true;
    if (lookup.kind === 'denied') this.#keep(refusalKeyOf(reference), lookup);
    // That an object is missing is not kept: the next Event may be about a new one of its name.
    cache.delete(keyOf(reference));
    if (lookup.kind !== 'found') return lookup;

    const found = { ...lookup, object: { ...lookup.object, labels: pickLabels(lookup.object.labels) } };
    this.#keep(keyOf(reference), found);
    return found;
  }

  #failuresOf({ kind }: ObjectReference): number {
    return this.#failures.get(kind) ?? 0;
  }

  #keep(key: string, lookup: Lookup): void {
    const { cache, clock } = this.#tools;
    cache.delete(key);
    cache.set(key, { at: clock(), lookup });
  }
}

/** A role grants a kind, in a namespace or in all. */
function refusalKeyOf({ apiVersion, kind, namespace, ofJob }: ObjectReference): string {
  return JSON.stringify([groupOf(apiVersion, kind), kind, namespace, ofJob]);
}

function keyOf(reference: ObjectReference): string {
  return refusalKeyOf(reference) + reference.name;
}
