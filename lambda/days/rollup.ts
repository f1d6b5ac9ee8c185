// A day in few rows: its changes as they are, and all else as occurrences by group and hour. The rows have a day file's
// columns, so a statement that needs no more than that runs on either, and gives the same answer.

import { isChange } from '../model/changes.js';
import type { Rise, Subject } from '../model/fold.js';
import { type RecordColumns, recordTime } from '../model/record.js';
import { formatTime, HOUR, MINUTE } from '../time.js';
import type { PartWriter } from './parquet.js';

interface Sum extends Pick<RecordColumns, 'namespace' | 'type' | 'reason' | 'origin'> {
  workload?: string;
  occurrences: number;
  first: number;
  last: number;
}

export class Rollup {
  readonly #writer: PartWriter;
  readonly #sums = new Map<string, Sum>();

  constructor(writer: PartWriter) {
    this.#writer = writer;
  }

  add(record: RecordColumns, derived: Subject & Rise): void {
    const { namespace, type, reason } = record;
    const { workload, occurrences, span_ms } = derived;
    const last = recordTime(record);
    const first = last - span_ms;
    if (isChange(record)) {
      this.#writer.add(record, derived, first);
      return;
    }
    // Only their records' minutes tell what time an import or a first read covers.
    const origin = record.origin === 'import' || record.origin === 'initial' ? record.origin : 'list';
    const bins = [Math.floor(first / HOUR), Math.floor(last / (origin === 'list' ? HOUR : MINUTE))];
    const key = JSON.stringify([namespace, workload, type, reason, origin, occurrences > 0, bins]);
    const sum = this.#sums.get(key) ?? { namespace, workload, type, reason, origin, occurrences: 0, first, last };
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
