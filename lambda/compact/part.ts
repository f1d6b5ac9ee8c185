// Turns some of a day's objects into a part.

import { type Derived, PartWriter } from '../days/parquet.js';
import { namePart, type Part } from '../days/parts.js';
import type { Rollup } from '../days/rollup.js';
import { previousRunOf } from '../log/header.js';
import type { LogObject } from '../log/objects.js';
import type { StoredObject } from '../log/ports.js';
import { readProvenRecords } from '../log/record-lines.js';
import type { EventRecord } from '../model/record.js';
import { MIB } from '../sizes.js';
import type { Run } from './context.js';
import type { ClusterDay } from './result.js';

const DEFAULT_PART_BYTES = 4 * MIB;

export const READ_AHEAD = 16;

export const isLarge = ({ partBytes = DEFAULT_PART_BYTES }: Run, size: number): boolean => size >= partBytes;

export interface PartedDay extends ClusterDay {
  objects: StoredObject[];
  /** All else that its parts depend on. */
  basis: string;
}

export interface Making {
  start: number;
  /** The objects from `start` on, as far as the part may go. */
  read: AsyncIterable<LogObject> | Iterable<LogObject>;
  derive(record: EventRecord, previousRun: number | undefined): Derived;
  rollup?: Rollup;
}

/** It takes at least one object, so that every run gets somewhere. */
export async function makePart(run: Run, day: PartedDay, making: Making): Promise<Part & { bytes: Buffer }> {
  const { start, read, derive, rollup } = making;
  const writer = new PartWriter({ cluster: day.cluster, dt: day.day });
  let end = start;
  for await (const object of read) {
    const previousRun = previousRunOf(object.header);
    for await (const records of readProvenRecords(object)) {
      for (const record of records) writer.add(record, derive(record, previousRun));
    }
    end += 1;
    run.onProgress?.({ cluster: day.cluster, day: day.day }, end, day.objects.length);
    if (isLarge(run, writer.size) || run.timeLeft() <= 0) break;
  }
  const bytes = writer.finish(rollup?.finish());
  return { ...namePart(day, { start, end, times: writer.times }, bytes), bytes };
}
