import type { LookBack } from '../../days/look-back.js';
import { provenTime, runTimeOf } from '../../log/checkpoint.js';
import type { Step } from '../../log/reader.js';
import { HOUR } from '../../time.js';
import type { Alert } from '../destination.js';
import type { AlertRoute } from '../routes/compile.js';
import { type Arrival, gather, groupKey, type Seen } from './arrivals.js';
import { advance, alertOf, type Group } from './groups.js';
import type { LastVersion } from './occurrences.js';

export interface EngineState {
  events: [string, LastVersion][];
  groups: Group[];
  /** Batches were lost, and no later one has yet said until when. */
  isAfterHole?: boolean;
}

/** Longer than an Event's usual TTL, and than the half hour between the writes of a series. */
export const REMEMBER_MS = 2 * HOUR;

/** These bound the memory. An Event that was forgotten is looked for in the archive. */
const MAX_EVENTS = 200_000;
export const MAX_GROUPS = 100_000;

/** The one group of a route into which all go that find no room. */
const OVERFLOW = { overflow: `over ${MAX_GROUPS} groups` };

/** Turns one cluster's log into alerts. It goes by the log's own times, so a backtest and a live run agree. */
export class AlertEngine {
  /** Whether its state differs from the one that it was made with. */
  hasChanged = false;
  readonly #cluster: string;
  readonly #routes: readonly AlertRoute[];
  readonly #routeHashes: Map<string, string>;
  readonly #seen: Seen;
  readonly #groups: Map<string, Group>;
  #isAfterHole: boolean;

  constructor(cluster: string, routes: readonly AlertRoute[], state: EngineState = { events: [], groups: [] }) {
    this.#cluster = cluster;
    this.#routes = routes;
    this.#routeHashes = new Map(routes.map(({ name, hash }) => [name, hash]));
    this.#seen = new Map(state.events);
    this.#groups = new Map(state.groups.map((group) => [groupKey(group.route, group.values), group]));
    this.#isAfterHole = state.isAfterHole ?? false;
  }

  get state(): EngineState {
    return { events: [...this.#seen], groups: [...this.#groups.values()], isAfterHole: this.#isAfterHole };
  }

  /** Each group that is firing, as it now stands. */
  firing(): Alert[] {
    return [...this.#groups.values()].flatMap((group) =>
      group.state.kind === 'firing' ? [alertOf(this.#cluster, group, 'firing', group.state.toldAt)] : [],
    );
  }

  /** Takes the next step of the log whole, or throws and takes nothing of it. */
  async read(step: Step, past: LookBack): Promise<Alert[]> {
    if (step.kind === 'missing') {
      this.noteHole();
      return [];
    }
    const { groups, events } = await gather(this.#routes, step, this.#seen, past);
    const { checkpoint, gap, quietUntil } = step.header;
    // Heartbeats leave no batch, so a reader that comes later learns only here what they proved.
    const endedBefore = quietUntil && !this.#isAfterHole ? this.coveredUntil(Date.parse(quietUntil)) : [];
    const proven = provenTime(checkpoint);
    if (gap || this.#isAfterHole) this.#restartQuiet(gap ? Date.parse(gap.gap_end) : runTimeOf(checkpoint));
    this.#remember(events, runTimeOf(checkpoint));

    const alerts = [...groups].flatMap(([key, arrival]) => this.#arrive(key, arrival, proven));
    return [...endedBefore, ...alerts, ...this.coveredUntil(proven)].sort(
      (a, b) => Date.parse(a.at) - Date.parse(b.at),
    );
  }

  /** Takes a step from before the start, only for where the counts stand. */
  async learn(step: Step): Promise<void> {
    if (step.kind === 'missing') return;
    const { events } = await gather(this.#routes, step, this.#seen);
    this.#remember(events, runTimeOf(step.header.checkpoint));
  }

  noteHole(): void {
    this.#isAfterHole = true;
    this.hasChanged = true;
  }

  /** The collector has looked until then, and found nothing more. */
  coveredUntil(time: number): Alert[] {
    if (this.#isAfterHole) this.#restartQuiet(time);
    const ended = [...this.#groups].filter(([, { endsAt, route }]) => endsAt <= time || !this.#routeHashes.has(route));
    return ended.flatMap(([key, group]) => this.#end(key, group, Math.min(group.endsAt, time)));
  }

  #arrive(key: string, arrival: Arrival, proven: number): Alert[] {
    const old = this.#groups.get(key);
    if (!old && this.#groups.size >= MAX_GROUPS && arrival.values !== OVERFLOW) {
      return this.#arrive(groupKey(arrival.route.name, OVERFLOW), { ...arrival, values: OVERFLOW }, proven);
    }
    // The quiet time may have run out between the last heartbeat and the first of these occurrences.
    const quietUntil = arrival.hits.reduce((first, [from]) => Math.min(first, from), proven);
    const alerts = old && old.endsAt <= quietUntil ? this.#end(key, old, old.endsAt) : [];

    const { group, news } = advance(this.#groups.get(key), arrival);
    this.#groups.set(key, group);
    this.hasChanged = true;
    if (!news) return alerts;
    const alert = alertOf(this.#cluster, group, 'firing', arrival.collectedAt);
    return [...alerts, news === 'reminder' ? { ...alert, isReminder: true } : alert];
  }

  #end(key: string, group: Group, at: number): Alert[] {
    this.#groups.delete(key);
    this.hasChanged = true;
    if (group.state.kind !== 'firing') return [];
    const alert = alertOf(this.#cluster, group, 'resolved', at);
    // A route that was edited may no longer see the group, so its silence proves nothing.
    return [this.#routeHashes.get(group.route) === group.routeHash ? alert : { ...alert, routeChanged: true }];
  }

  /** Silence in a gap proves nothing. */
  #restartQuiet(gapEnd: number): void {
    for (const group of this.#groups.values()) group.endsAt = Math.max(group.endsAt, gapEnd + group.quietMs);
    this.#isAfterHole = false;
    this.hasChanged = true;
  }

  /** The map stays in the order of collection, so what is to be forgotten is at its start. */
  #remember(news: Seen, now: number): void {
    const keepFrom = now - Math.max(REMEMBER_MS, ...this.#routes.map(({ within }) => within));
    for (const [key, version] of news) {
      this.#seen.delete(key);
      this.#seen.set(key, version);
      this.hasChanged = true;
    }
    for (const [key, [, , collectedAt]] of this.#seen) {
      if (collectedAt >= keepFrom && this.#seen.size <= MAX_EVENTS) break;
      this.#seen.delete(key);
      this.hasChanged = true;
    }
  }
}
