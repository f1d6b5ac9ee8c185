// Each Event's previous version, for one who reads the log in order. The fold counts by it.

import * as z from 'zod';
import type { LookBack } from '../days/look-back.js';
import { eventVersionOf, Versions } from '../days/versions.js';
import { runTimeOf } from '../log/checkpoint.js';
import { previousRunOf } from '../log/header.js';
import type { BatchPlace } from '../log/keys.js';
import type { BatchStep } from '../log/reader.js';
import type { Version } from '../model/fold.js';
import { eventKey } from '../model/identity.js';
import { type RecordColumns, recordTime } from '../model/record.js';
import { HOUR, MINUTE } from '../time.js';

type LastVersion = [count: number, time: number, collectedAt: number];

/** By the Event's key, in the order of collection. */
export type Seen = [key: string, version: LastVersion][];

/** gzip's checksum vouches for the entries, which are too many to check one by one. */
export const storedList = <T>(): z.ZodType<T[]> => z.custom<T[]>(Array.isArray);

/** Longer than an Event's usual TTL, and than the half hour between the writes of a series. */
export const REMEMBER_MS = 2 * HOUR;

const MAX_EVENTS = 200_000;

/** An Event reaches the API server a little after the time that it names. */
export const WRITE_DELAY = MINUTE;

/** Whether the Event began since the collector last looked, so that it has no earlier version. */
export function isNew({ first_seen = '' }: RecordColumns, previousRun: number | undefined): boolean {
  return previousRun !== undefined && Date.parse(first_seen) >= previousRun - WRITE_DELAY;
}

/** It remembers the recent Events, and looks in the archive for any other that goes on. */
export class Counts {
  readonly #past: LookBack;
  readonly #seen: Map<string, LastVersion>;
  #ofBatch = new Map<string, LastVersion>();
  /** It has forgotten nothing from here on. */
  #wholeFrom: BatchPlace | undefined;
  /** An Event that began before this may have a version that it was never shown. */
  #shownFrom: number | undefined;
  #now = 0;

  constructor(past: LookBack, seen: Seen = []) {
    this.#past = past;
    this.#seen = new Map(seen);
    this.#shownFrom = seen.length > 0 ? 0 : undefined;
  }

  /** As of the last batch that was finished. */
  get seen(): Seen {
    return [...this.#seen].filter(([, [, , collectedAt]]) => collectedAt >= this.#now - REMEMBER_MS);
  }

  /** Takes some of a batch's records, in their order. Gives each one's previous version, if it is among the recent. */
  note(records: readonly RecordColumns[], { header }: BatchStep): (Version | undefined)[] {
    const collectedAt = runTimeOf(header.checkpoint);
    this.#shownFrom ??= (previousRunOf(header) ?? 0) + WRITE_DELAY;
    return records.map((record) => {
      const key = eventKey(record);
      const last = this.#ofBatch.get(key) ?? this.#seen.get(key);
      const time = recordTime(record);
      // A resync after a restore can show a version that was overtaken.
      const isOvertaken = last !== undefined && record.count < last[0] && time <= last[1];
      this.#ofBatch.set(key, isOvertaken ? [last[0], last[1], collectedAt] : [record.count, time, collectedAt]);
      return last && { count: last[0], time: last[1] };
    });
  }

  /** As `note`, however long ago the previous version was. */
  async previousOf(records: readonly RecordColumns[], step: BatchStep): Promise<(Version | undefined)[]> {
    const previous = this.note(records, step);
    const previousRun = previousRunOf(step.header);
    const isUnheardOf = (it: RecordColumns): boolean =>
      isNew(it, previousRun) && Date.parse(it.first_seen ?? '') >= (this.#shownFrom ?? 0);
    const goesOn = (it: RecordColumns): boolean =>
      it.origin !== 'initial' && (it.count > 1 || it.first_seen !== it.last_seen) && !isUnheardOf(it);
    const forgotten = records.flatMap((record, index) => (!previous[index] && goesOn(record) ? index : []));
    this.#wholeFrom ??= step.place;
    if (forgotten.length === 0) return previous;

    const wanted = new Versions();
    for (const index of forgotten) wanted.add(eventVersionOf(records[index] as RecordColumns));
    const events = wanted.latest();
    const { day } = step.place;
    const { found } = await this.#past.find(events, day, day === this.#wholeFrom.day ? this.#wholeFrom.batch : 1);
    for (const [row, index] of forgotten.entries()) previous[index] = found.at(events.find(wanted.at(row)) as number);
    return previous;
  }

  /** A batch that is not finished leaves no trace. */
  finish({ header }: BatchStep): void {
    for (const [key, version] of this.#ofBatch) {
      this.#seen.delete(key);
      this.#seen.set(key, version);
    }
    this.#ofBatch = new Map();
    this.#now = runTimeOf(header.checkpoint);
    for (const key of this.#seen.keys()) {
      if (this.#seen.size <= MAX_EVENTS) break;
      this.#seen.delete(key);
      this.#wholeFrom = undefined;
    }
  }
}
