// A day in few rows: its changes and its Nodes' Events as they are, other trouble by group, shape of message and hour, and
// the rest by group. The rows have a day file's columns, so a statement that needs no more gives the same answer on either.

import type { Rise, Subject } from '../model/fold.js';
import { PLANNED, type Stops } from '../model/planned.js';
import { type RecordColumns, recordTime } from '../model/record.js';
import { shapeOf } from '../model/shapes.js';
import { isTrouble, knownOf } from '../model/trouble.js';
import { formatTime, HOUR, MINUTE } from '../time.js';
import type { PartWriter } from './parquet.js';

interface Sum extends Pick<RecordColumns, 'namespace' | 'kind' | 'type' | 'reason' | 'action' | 'message' | 'origin'> {
  workload?: string;
  occurrences: number;
  first: number;
  last: number;
}

export class Rollup {
  readonly #writer: PartWriter;
  readonly #stops: Stops;
  readonly #sums = new Map<string, Sum>();

  constructor(writer: PartWriter, stops: Stops) {
    this.#stops = stops;
    this.#writer = writer;
  }

  add(record: RecordColumns, derived: Subject & Rise): void {
    const { namespace, kind, type, reason } = record;
    const { workload, occurrences, span_ms } = derived;
    const last = recordTime(record);
    const first = last - span_ms;
    const known = knownOf(record);
    if (known.change || kind === 'Node') {
      this.#writer.add(record, derived, first);
      return;
    }
    // Only their records' minutes tell what time an import or a first read covers.
    const origin = record.origin === 'import' || record.origin === 'initial' ? record.origin : 'list';
    const hasHarm = isTrouble(record);
    const hours = hasHarm ? [Math.floor(first / HOUR), Math.floor(last / HOUR)] : [];
    const bins = [...hours, origin === 'list' ? 0 : Math.floor(last / MINUTE)];
    const action = known.followsStop && this.#stops.isStopping(record, first) ? PLANNED : undefined;
    const group = { namespace, kind, workload, type, reason, action, origin } as const;
    const message = hasHarm ? record.message : undefined;
    const key = JSON.stringify([Object.values(group), shapeOf(message), occurrences > 0, bins]);
    const sum = this.#sums.get(key) ?? { ...group, message, occurrences: 0, first, last };
    this.#sums.set(key, sum);
    sum.occurrences += occurrences;
    sum.first = Math.min(sum.first, first);
    sum.last = Math.max(sum.last, last);
  }

  finish(): Buffer {
    for (const { workload, occurrences, first, last, ...group } of this.#sums.values()) {
      const row = { ...group, count: occurrences, collected_at: formatTime(last) };
      this.#writer.add(row, { workload, occurrences, span_ms: last - first }, first);
    }
    return this.#writer.finish();
  }
}
