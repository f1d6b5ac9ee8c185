// What a batch tells the alerts, in the order in which the API server wrote it: occurrences, and ends of trouble.

import type { LookBack } from '../../days/look-back.js';
import { runTimeOf } from '../../log/checkpoint.js';
import { previousRunOf } from '../../log/header.js';
import type { BatchStep } from '../../log/reader.js';
import { riseOf, type Version } from '../../model/fold.js';
import { HARM, type KnownEvent } from '../../model/known-events.js';
import { nodeOf } from '../../model/node.js';
import { type Marks, Stops } from '../../model/planned.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { ENDINGS, isTrouble, JUST_BEFORE, knownOf, removedBy } from '../../model/trouble.js';
import { DAY } from '../../time.js';
import { Counts, isNew, type Seen, WRITE_DELAY } from '../counts.js';
import type { AlertRoute } from '../routes/compile.js';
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
}

export interface Ending {
  kind: 'ending';
  record: RecordColumns;
  /** The object that is gone. With none, the record's reason may end some trouble of its own object. */
  removed?: Pick<RecordColumns, 'namespace' | 'kind' | 'name'>;
  at: number;
  /** It may have been written before the trouble. */
  isOld: boolean;
}

interface Loss {
  at: number;
  isPlanned: boolean;
}

export interface NewsState extends ObjectsState {
  seen: Seen;
  stops: Marks;
  /** By node, the latest last. */
  losses: [node: string, loss: Loss][];
  /** How many records were routed with no labels, because nothing was known of their object. */
  unlabelled: number;
}

interface Read {
  record: RecordColumns;
  routes: AlertRoute[];
  isSeries: boolean;
  wasLookedUp: boolean;
}

/** The reason of a lost node's Event, and of its Pods'. */
export const NODE_LOST = 'NodeNotReady';

/** Of one cluster. */
export class News {
  readonly objects: Objects;
  readonly #routes: readonly AlertRoute[];
  readonly #counts: Counts;
  readonly #stops: Stops;
  readonly #losses: Map<string, Loss>;
  #unlabelled: number;

  constructor(routes: readonly AlertRoute[], past: LookBack, state?: NewsState) {
    this.#routes = routes;
    this.objects = new Objects(state);
    this.#counts = new Counts(past, state?.seen);
    this.#stops = new Stops(state?.stops);
    this.#losses = new Map(state?.losses);
    this.#unlabelled = state?.unlabelled ?? 0;
  }

  get state(): NewsState {
    const own = { stops: this.#stops.marks, losses: [...this.#losses], unlabelled: this.#unlabelled };
    return { ...this.objects.state, seen: this.#counts.seen, ...own };
  }

  /** Where it throws, the batch can be read again. One that `isOld` only tells how things stand. */
  async of(step: BatchStep, isOld: boolean): Promise<{ items: Iterable<Arrival | Ending>; quietUntil: number }> {
    const all = await this.#read(step);
    const hasBaseline = this.#routes.some(({ only }) => only);
    const counted = all.filter(({ routes, record }) => routes.length > 0 || (hasBaseline && isTrouble(record)));
    const records = counted.map(({ record }) => record);
    const versions = isOld ? this.#counts.note(records, step) : await this.#counts.previousOf(records, step);
    this.#counts.finish(step);

    const now = runTimeOf(step.header.checkpoint);
    this.#stops.forget(now);
    this.#stops.add(all.map(({ record }) => record));
    for (const [node, { at }] of this.#losses) if (now - at > DAY) this.#losses.delete(node);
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
    { isOld, previousRun }: { isOld: boolean; previousRun?: number },
  ): Generator<Arrival | Ending> {
    const usesLabels = this.#routes.some((route) => route.usesLabels);
    for (const read of all) {
      const { record, routes } = read;
      const known = knownOf(record);
      const skew = skewOf(record, previousRun);
      const at = recordTime(record) + skew;
      const removed = removedBy(record, known);
      const isThereAlready = isOld || record.origin === 'initial';
      if (removed || ENDINGS.includes(record.reason ?? '')) {
        if (record.kind === 'Node' && (removed || record.reason === 'NodeReady'))
          this.#losses.delete(record.name ?? '');
        yield { kind: 'ending', record, removed, at, isOld: isThereAlready || record.origin === 'resync' };
      }
      if (known.harm === HARM.nodeLost) this.#noteLoss(record, at);
      const lostNode = this.#lostNodeOf(record, at);
      if (isThereAlready || !previous.has(read)) continue;

      const rise = occurrencesOf(record, previous.get(read), previousRun, skew);
      if (!rise) continue;
      const isPlanned = known.followsStop
        ? this.#stops.isStopping(record, rise.hit[0] - skew)
        : record.reason === NODE_LOST && this.#losses.get(lostNode ?? '')?.isPlanned;
      // A series is written once more, some minutes after its last occurrence.
      const hasEnded = read.isSeries && recordTime(record) <= (this.objects.find(record)?.endedAt ?? 0);
      if (isPlanned || hasEnded) continue;
      const isAtStake = routes.length > 0 || record.type === 'Warning';
      const isUnknown = !read.wasLookedUp && (record.labels ?? record.owner_name) === undefined;
      if (usesLabels && isAtStake && isUnknown && record.namespace !== undefined) this.#unlabelled += 1;
      yield {
        kind: 'arrival',
        record,
        routes,
        isSeries: read.isSeries,
        known,
        ...rise,
        behind: Math.max(0, skew),
        lostNode,
      };
    }
  }

  #noteLoss(record: RecordColumns, at: number): void {
    const node = record.name ?? '';
    this.#losses.delete(node);
    this.#losses.set(node, { at, isPlanned: this.#stops.isStopping(record, recordTime(record)) });
  }

  /** For the loss itself, and for trouble of a Pod that began with it: on that node, or waiting for one. */
  #lostNodeOf(record: RecordColumns, at: number): string | undefined {
    if (this.#losses.size === 0) return undefined;
    const isLoss = record.reason === NODE_LOST;
    if (record.kind === 'Node') return isLoss ? record.name : undefined;
    if (record.kind !== 'Pod' || !isTrouble(record)) return undefined;

    const own = nodeOf(record) ?? this.objects.find(record)?.node_name;
    const isWaiting = record.reason === 'FailedScheduling' && LOST_NODE.blocks?.test(record.message ?? '');
    // The controller marks a node's Pods just after the node, and names no node.
    const [latest = '', { at: latestAt = 0 } = {}] = [...this.#losses].at(-1) ?? [];
    const isJustAfter = at - latestAt <= (isLoss ? 2 * WRITE_DELAY : JUST_BEFORE);
    const node = own ?? ((isLoss || isWaiting) && isJustAfter ? latest : undefined);
    const loss = this.#losses.get(node ?? '');
    if (!loss) return undefined;
    if (isLoss) {
      this.objects.factsOf(record).node_name = node;
      return node;
    }
    const began = at - (recordTime(record) - Date.parse(record.first_seen ?? ''));
    return !loss.isPlanned && began >= loss.at ? node : undefined;
  }
}

const LOST_NODE = knownOf({ kind: 'Node', reason: NODE_LOST });

/** What to add to a record's time. It was written between two runs of the collector, whatever its sender's clock says. */
function skewOf(record: RecordColumns, previousRun = 0): number {
  const [time, collectedAt] = [recordTime(record), Date.parse(record.collected_at)];
  const isSlow = time < previousRun - WRITE_DELAY && record.origin !== 'resync' && record.origin !== 'initial';
  return time > collectedAt || isSlow ? collectedAt - time : 0;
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
