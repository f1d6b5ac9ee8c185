// The last four weeks of each kind of trouble, by the hour. `only` goes by the status that the summary's rule gives on it.

import { groupBy } from '../../lists.js';
import type { RecordColumns } from '../../model/record.js';
import { shapeOf } from '../../model/shapes.js';
import { countBefore, timeOfOccurrence } from '../../model/spread.js';
import { BASELINE, type Counted, MIN_BASELINE, type Status, statusOf } from '../../model/status.js';
import { workloadOf } from '../../model/workload.js';
import { sha256 } from '../../stored.js';
import { HOUR } from '../../time.js';
import type { Group, Trouble } from './groups.js';
import type { Hit } from './window.js';

/** The occurrences of one shape of message within one hour. The shape is kept as a hash. */
type Bin = [shape: string, ...hit: Hit];

export interface BaselineState {
  /** What happened from then on was counted as it came. What happened before is read from the archive. */
  startedAt?: number;
  /** The earliest day that has been read. */
  readFrom?: string;
  /** The earliest time that the archive covers, as far as it has been read, and whether that is all of it. */
  coveredFrom?: number;
  isWhole?: boolean;
  bins: [peers: string, bins: Bin[]][];
}

export type Tallied = Pick<RecordColumns, 'namespace' | 'kind' | 'reason' | 'message'> & { workload?: string };

/** The summary's longest window but one. Trouble that has gone on for longer is held against its own past too. */
const MAX_RANGE = 6 * HOUR;

/** Nodes come and go, so each is held against all. */
const peersOf = ({ namespace, kind, workload, reason }: Tallied): string =>
  JSON.stringify([namespace, kind === 'Node' ? null : workload, reason]);

const hourOf = (time: number): number => Math.floor(time / HOUR) * HOUR;
const binKey = ([shape, first]: Bin): string => `${shape} ${hourOf(first)}`;

export class Baseline {
  readonly progress: Omit<BaselineState, 'bins'>;
  readonly #bins: Map<string, Map<string, Bin>>;
  #latest = 0;

  constructor({ bins, ...progress }: BaselineState = { bins: [] }) {
    this.progress = progress;
    this.#bins = new Map(bins.map(([peers, own]) => [peers, new Map(own.map((bin) => [binKey(bin), bin]))]));
  }

  get state(): BaselineState {
    const isKept = ([, , last]: Bin): boolean => last >= this.#latest - BASELINE - MAX_RANGE;
    const bins = [...this.#bins].map(([peers, own]): [string, Bin[]] => [peers, [...own.values()].filter(isKept)]);
    return { ...this.progress, bins: bins.filter(([, own]) => own.length > 0) };
  }

  add(record: Tallied & Parameters<typeof workloadOf>[0], [first, last, count]: Hit): void {
    const peers = peersOf({ ...record, workload: record.workload ?? workloadOf(record) });
    const bins = this.#bins.get(peers) ?? new Map<string, Bin>();
    this.#bins.set(peers, bins);
    this.#latest = Math.max(this.#latest, last);
    const shape = sha256(shapeOf(record.message)).slice(0, 8);
    const spread = { first, last, count };
    for (let hour = hourOf(Math.max(first, last - BASELINE)); hour <= last; hour += HOUR) {
      const [skipped, upto] = [countBefore(spread, hour), countBefore(spread, hour + HOUR)];
      if (upto === skipped) continue;
      const [from, to] = [timeOfOccurrence(spread, skipped), timeOfOccurrence(spread, upto - 1)];
      const key = `${shape} ${hour}`;
      const [, oldFrom = from, oldTo = to, oldCount = 0] = bins.get(key) ?? [];
      bins.set(key, [shape, Math.min(from, oldFrom), Math.max(to, oldTo), oldCount + upto - skipped]);
    }
  }

  /** Whether one of the group's troubles has one of these statuses, or an unknown one. */
  hasAny(statuses: readonly Status[], { troubles, fired }: Group, now: number): boolean {
    // The occurrences that led up to it are part of it.
    const start = hourOf(Math.max((fired?.firstSeen ?? now) - HOUR, now - MAX_RANGE));
    return [...groupBy(Object.values(troubles), peersOf)].some(([peers, own]) => {
      const status = this.#statusOf(peers, own, { start, end: now });
      return status === 'unknown' || statuses.includes(status);
    });
  }

  #statusOf(peers: string, troubles: Trouble[], range: { start: number; end: number }): Status {
    const { coveredFrom = range.start, isWhole } = this.progress;
    const before = { start: Math.max(coveredFrom, range.start - BASELINE), end: range.start };
    const bins = [...(this.#bins.get(peers)?.values() ?? [])];
    const [now, usual] = [countedIn(range, bins), countedIn(before, bins)];
    if (!isWhole || before.end - before.start < MIN_BASELINE || now.series.length === 0) return 'unknown';
    const isDown = troubles.some(({ cannotRun, ended }) => cannotRun && !ended);
    return statusOf(now, usual, isDown);
  }
}

function countedIn({ start, end }: { start: number; end: number }, all: Bin[]): Counted {
  const bins = all.filter(([, first, last]) => last >= start && (first < end || (first === end && end % HOUR > 0)));
  const shapes = new Map<string, number>();
  for (const [shape, , , count] of bins) shapes.set(shape, (shapes.get(shape) ?? 0) + count);
  return { start, end, shapes, series: bins.map(([, first, last, count]) => ({ first, last, count })) };
}
