// The versions of a day's Events, as numbers in one array: a day can have millions, and must fit a function's memory.

import { gunzipSync, gzipSync } from 'node:zlib';
import type { Version } from '../model/fold.js';
import { eventKey } from '../model/identity.js';
import { type RecordColumns, recordTime } from '../model/record.js';
import { MIB } from '../sizes.js';

/** `firstSeen`, which is 0 where there is none, and 52 bits of its key tell an Event from any other. */
export interface EventVersion extends Version {
  firstSeen: number;
  event: number;
}

export function eventVersionOf(record: RecordColumns): EventVersion {
  const firstSeen = record.first_seen === undefined ? 0 : Date.parse(record.first_seen);
  const event = Number.parseInt(eventKey(record).slice(0, 13), 16);
  return { firstSeen, event, time: recordTime(record), count: record.count };
}

const [FIRST_SEEN, EVENT, TIME, COUNT, FIELDS] = [0, 1, 2, 3, 4];

type Cells = Float64Array<ArrayBuffer>;

/** A large array is one that `free` can give back at once, and not at some later collection. */
function newCells(count: number): Cells {
  const bytes = count * Float64Array.BYTES_PER_ELEMENT;
  return new Float64Array(new ArrayBuffer(bytes, bytes > MIB ? { maxByteLength: bytes } : undefined));
}

function free({ buffer }: Cells): void {
  if (buffer.resizable) buffer.resize(0);
}

export class Versions {
  length: number;
  #cells: Cells;

  constructor(cells = newCells(0)) {
    this.#cells = cells;
    this.length = cells.length / FIELDS;
  }

  /** It throws for bytes that are damaged. They may be only the `olderBytes` of `encode`. */
  static decode(bytes: Buffer): Versions {
    const { buffer, byteOffset, length } = gunzipSync(bytes);
    return new Versions(new Float64Array(buffer, byteOffset, length / Float64Array.BYTES_PER_ELEMENT));
  }

  add({ firstSeen, event, time, count }: EventVersion): void {
    if (this.#cells.length === this.length * FIELDS) {
      const larger = newCells(Math.ceil(16 + this.length * 1.5) * FIELDS);
      larger.set(this.#cells);
      free(this.#cells);
      this.#cells = larger;
    }
    this.#cells.set([firstSeen, event, time, count], this.length * FIELDS);
    this.length += 1;
  }

  at(row: number): EventVersion {
    return {
      firstSeen: this.#cell(row, FIRST_SEEN),
      event: this.#cell(row, EVENT),
      time: this.#cell(row, TIME),
      count: this.#cell(row, COUNT),
    };
  }

  /** Its rows by Event, the oldest Event first, and each Event's in the fold's order. Equals stay as they came. */
  order(): Uint32Array {
    const rows = Uint32Array.from({ length: this.length }, (_, row) => row);
    const by = (a: number, b: number, field: number): number => this.#cell(a, field) - this.#cell(b, field);
    return rows.sort((a, b) => by(a, b, FIRST_SEEN) || by(a, b, EVENT) || by(a, b, TIME) || by(a, b, COUNT) || a - b);
  }

  /** Each Event's latest version, in `order`. */
  latest(order = this.order()): Versions {
    const rows = order.filter((row, place) => !this.isSameEvent(row, order[place + 1]));
    const cells = newCells(rows.length * FIELDS);
    for (const [place, row] of rows.entries()) {
      cells.set(this.#cells.subarray(row * FIELDS, (row + 1) * FIELDS), place * FIELDS);
    }
    return new Versions(cells);
  }

  isSameEvent(row: number, other: number | undefined): boolean {
    const isSame = (field: number): boolean => this.#cell(row, field) === this.#cell(other as number, field);
    return other !== undefined && isSame(EVENT) && isSame(FIRST_SEEN);
  }

  /** Of a list that `latest` gave: the row of this Event. */
  find({ firstSeen, event }: EventVersion): number | undefined {
    const row = this.#rowsBefore(firstSeen, event);
    const isIt = row < this.length && this.#cell(row, EVENT) === event && this.#cell(row, FIRST_SEEN) === firstSeen;
    return isIt ? row : undefined;
  }

  /** Of a list that `latest` gave. Most searches are for Events that began before `day`, so those are zipped apart. */
  encode(day: number): { bytes: Buffer; olderBytes: number } {
    const split = this.#rowsBefore(day, 0) * FIELDS;
    const older = gzipSync(this.#cells.subarray(0, split), { level: 1 });
    const newer = gzipSync(this.#cells.subarray(split, this.length * FIELDS), { level: 1 });
    return { bytes: Buffer.concat([older, newer]), olderBytes: older.length };
  }

  free(): void {
    free(this.#cells);
  }

  #rowsBefore(firstSeen: number, event: number): number {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#cell(middle, FIRST_SEEN) - firstSeen || this.#cell(middle, EVENT) - event) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #cell(row: number, field: number): number {
    return this.#cells[row * FIELDS + field] as number;
  }
}

/** One version, or none, for each row of a list. */
export class VersionOfEach {
  readonly #cells: Cells;

  constructor(rows: number) {
    this.#cells = newCells(rows * 2);
  }

  free(): void {
    free(this.#cells);
  }

  /** A count is at least 1. */
  at(row: number): Version | undefined {
    const count = this.#cells[row * 2] as number;
    return count === 0 ? undefined : { count, time: this.#cells[row * 2 + 1] as number };
  }

  set(row: number, version: Version | undefined): void {
    this.#cells[row * 2] = version?.count ?? 0;
    this.#cells[row * 2 + 1] = version?.time ?? 0;
  }
}
