// What a batch tells the alerts, in the order in which the API server wrote it: occurrences, and ends of trouble.

import type { LookBack } from '../../days/look-back.js';
import { runTimeOf } from '../../log/checkpoint.js';
import { previousRunOf } from '../../log/header.js';
import type { BatchStep } from '../../log/reader.js';
import { createdAtOf } from '../../log/record-lines.js';
import { riseOf, type Version } from '../../model/fold.js';
import type { KnownEvent } from '../../model/known-events.js';
import { nodeOf } from '../../model/node.js';
import { type Marks, Stops } from '../../model/planned.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { isTrouble, knownOf, removedBy } from '../../model/trouble.js';
import { Counts, isNew, type Seen, WRITE_DELAY } from '../counts.js';
import type { AlertRoute } from '../routes/compile.js';
import { isDrainable, type Loss, Losses, NODE_LOST } from './losses.js';
import { Objects, type ObjectsState, wasLookedUp } from './objects.js';
import type { Hit } from './window.js';

/** Times are by the collector's clock, in milliseconds. */
export interface Arrival {
  kind: 'arrival';
  record: RecordColumns;
  known: KnownEvent;
  routes: AlertRoute[];
  hit: Hit;
  /** Where the hit is a count that built up unseen since then. */
  unseenFrom?: number;
  /** When it most likely went on after its previous version. */
  resumedAt: number;
  /** How far its sender's clock is behind. */
  behind: number;
  /** Its sender writes it only every half hour. */
  isSeries: boolean;
  /** The node whose loss explains it. */
  lostNode?: string;
  /** It may as well be another that was lost at the same time. */
  isGuess?: boolean;
}

/** Any record. It may show that some trouble is over, or that it goes on. */
export interface Sign {
  kind: 'sign';
  record: RecordColumns;
  /** The object that it shows to be gone. */
  removed?: Pick<RecordColumns, 'namespace' | 'kind' | 'name'>;
  at: number;
  /** It may have been written before the trouble. */
  isOld: boolean;
}

interface Batch {
  isOld: boolean;
  previousRun?: number;
}

export interface NewsState extends ObjectsState {
  seen: Seen;
  stops: Marks;
  losses: Loss[];
  /** How many records were routed with no labels, because nothing was known of their object. */
  unlabelled: number;
}

interface Read {
  record: RecordColumns;
  routes: AlertRoute[];
  isSeries: boolean;
  wasLookedUp: boolean;
  /** By the API server's clock. */
  createdAt: number;
}

/** Of one cluster. */
export class News {
  readonly objects: Objects;
  readonly #routes: readonly AlertRoute[];
  readonly #counts: Counts;
  readonly #stops: Stops;
  readonly #losses: Losses;
  #unlabelled: number;

  constructor(routes: readonly AlertRoute[], past: LookBack, state?: NewsState) {
    this.#routes = routes;
    this.objects = new Objects(state);
    this.#counts = new Counts(past, state?.seen);
    this.#stops = new Stops(state?.stops);
    this.#losses = new Losses(state?.losses);
    this.#unlabelled = state?.unlabelled ?? 0;
  }

  get state(): NewsState {
    const own = { stops: this.#stops.marks, losses: this.#losses.all, unlabelled: this.#unlabelled };
    return { ...this.objects.state, seen: this.#counts.seen, ...own };
  }

  /** Where it throws, the batch can be read again. One that `isOld` only tells how things stand. */
  async of(step: BatchStep, isOld: boolean): Promise<{ items: Iterable<Arrival | Sign>; quietUntil: number }> {
    const all = await this.#read(step);
    const counted = all.filter(({ routes, record }) => routes.length > 0 || isTrouble(record));
    const records = counted.map(({ record }) => record);
    const versions = isOld ? this.#counts.note(records, step) : await this.#counts.previousOf(records, step);
    this.#counts.finish(step);

    const now = runTimeOf(step.header.checkpoint);
    this.#stops.forget(now);
    this.#stops.add(all.map(({ record }) => record));
    this.#losses.forget(now);
    const previous = new Map(counted.map((read, index) => [read, versions[index]]));
    const previousRun = previousRunOf(step.header);
    const quietUntil = previousRun ?? all.reduce((first, { record }) => Math.min(first, recordTime(record)), now);
    return { items: this.#tell(all, previous, { isOld, previousRun }), quietUntil };
  }

  async #read({ header, records }: BatchStep): Promise<Read[]> {
    const all: Read[] = [];
    for await (const block of records) {
      for (const { record, escapedRaw } of block) {
        all.push({
          record,
          routes: [],
          wasLookedUp: wasLookedUp(record),
          createdAt: Date.parse(createdAtOf(escapedRaw) ?? ''),
          isSeries: escapedRaw.includes('\\"series\\":{'),
        });
      }
    }
    all.sort((a, b) => Number(a.record.resource_version) - Number(b.record.resource_version) || 0);
    const stored = all.map(({ record }) => record);
    this.objects.learn(stored, runTimeOf(header.checkpoint));
    for (const read of all) {
      read.record = this.objects.complete(read.record);
      read.routes = this.#routes.filter((route) => route.matches(read.record));
    }
    return all;
  }

  *#tell(
    all: Read[],
    previous: Map<Read, Version | undefined>,
    { isOld, previousRun }: Batch,
  ): Generator<Arrival | Sign> {
    for (const read of all) {
      const { record } = read;
      const known = knownOf(record);
      const skew = skewOf(read, previousRun);
      const at = recordTime(record) + skew;
      const isThereAlready = isOld || record.origin === 'initial';
      const rise =
        isThereAlready || !previous.has(read)
          ? undefined
          : occurrencesOf(record, previous.get(read), previousRun, skew);
      const isStopping = known.followsStop === true && this.#stops.isStopping(record, (rise?.hit[0] ?? at) - skew);
      if (record.kind === 'Node') this.#losses.note(record, known, at, isStopping);
      // A series is written once more, some minutes after its last occurrence.
      const hasEnded = read.isSeries && recordTime(record) <= (this.objects.find(record)?.endedAt ?? 0);
      if (isStopping || hasEnded) continue;

      yield {
        kind: 'sign',
        record,
        removed: removedBy(record, known),
        at,
        isOld: isThereAlready || record.origin === 'resync',
      };
      if (!rise) continue;
      this.#countIfUnlabelled(read);
      const { routes, isSeries } = read;
      yield* this.#withLosses({ kind: 'arrival', record, routes, isSeries, known, ...rise, behind: Math.max(0, skew) });
    }
  }

  #countIfUnlabelled({ record, routes, wasLookedUp }: Read): void {
    const isUnknown =
      !wasLookedUp && (record.labels ?? record.owner_name) === undefined && record.namespace !== undefined;
    if (isUnknown && (routes.length > 0 ? routes : this.#routes).some((route) => route.usesLabels))
      this.#unlabelled += 1;
  }

  /** The arrival as it is, or once for each loss that may explain it. */
  *#withLosses(arrival: Arrival): Generator<Arrival> {
    const { record, hit } = arrival;
    const losses = this.#losses.explaining(record, hit[1], nodeOf(record) ?? this.objects.find(record)?.node_name);
    if (losses.length === 0) yield arrival;
    const isGuess = losses.length > 1;
    for (const loss of losses) {
      if (record.kind === 'Pod' && !isGuess) {
        loss.hasPods = true;
        if (record.reason === NODE_LOST) this.objects.factsOf(record).node_name = loss.node;
      }
      if (loss.planned && !isGuess && isDrainable(record)) {
        yield arrivalOf(loss.planned, this.#routes, loss.at, loss.node);
        loss.planned = undefined;
      }
      if (!loss.planned) yield { ...arrival, lostNode: loss.node, isGuess };
    }
  }
}

/** For a record that is told of later than it came. */
export function arrivalOf(
  record: RecordColumns,
  routes: readonly AlertRoute[],
  at: number,
  lostNode?: string,
): Arrival {
  const own = { known: knownOf(record), routes: routes.filter((route) => route.matches(record)), lostNode };
  return { kind: 'arrival', record, ...own, hit: [at, at, 1], resumedAt: at, behind: 0, isSeries: false };
}

/** What to add to a record's time. It was written between two runs of the collector, whatever its sender's clock says. */
function skewOf({ record, createdAt }: Read, previousRun = 0): number {
  const [time, collectedAt] = [recordTime(record), Date.parse(record.collected_at)];
  const isSlow = time < previousRun - WRITE_DELAY && record.origin !== 'resync' && record.origin !== 'initial';
  if (time > collectedAt || isSlow) return collectedAt - time;
  // Where the runs lie far apart, the API server's own stamp still shows a slow clock.
  const behind = createdAt - Date.parse(record.first_seen ?? '');
  return behind > WRITE_DELAY && record.origin !== 'initial' ? Math.min(behind, collectedAt - time) : 0;
}

/** Undefined for a version that adds nothing. */
function occurrencesOf(
  record: RecordColumns,
  previous: Version | undefined,
  previousRun: number | undefined,
  skew: number,
): Pick<Arrival, 'hit' | 'unseenFrom' | 'resumedAt'> | undefined {
  const lookedAt = previousRun === undefined ? undefined : previousRun - Math.max(0, skew);
  const isRise = previous !== undefined || isNew(record, lookedAt);
  const { occurrences, counted_from = 0, span_ms } = riseOf(record, previous, lookedAt);
  // A resync shows an old Event that the log never had.
  if (occurrences === 0 || (record.origin === 'resync' && !isRise)) return undefined;
  const to = recordTime(record) + skew;
  const from = counted_from + skew;
  const resumedAt = Math.min(to - span_ms, previous ? from + (to - from) / occurrences : to);
  return { hit: [to - span_ms, to, occurrences], unseenFrom: isRise ? undefined : from, resumedAt };
}
