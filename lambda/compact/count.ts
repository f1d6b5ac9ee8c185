// The first of a day's two readings: it finds each record's previous version. Imports come in any order.

import type { LookedBack } from '../days/index-file.js';
import { LookBack } from '../days/look-back.js';
import { eventVersionOf, VersionOfEach, Versions } from '../days/versions.js';
import type { LogObject } from '../log/objects.js';
import type { Archive } from '../log/ports.js';
import { readLines } from '../log/record-lines.js';
import { laterOf } from '../model/fold.js';
import { Stops } from '../model/planned.js';
import type { ClusterDay } from './result.js';

export interface CountedDay {
  /** By the record's place in the day. */
  previous: VersionOfEach;
  /** For each object, the place of its first record. */
  offsets: number[];
  lookedBack: LookedBack;
  stops: Stops;
  /** Each Event's latest version, for the days after it. */
  counts: { bytes: Buffer; olderBytes: number };
}

export async function countDay(
  archive: Archive,
  { cluster, day }: ClusterDay,
  objects: AsyncIterable<LogObject> | Iterable<LogObject>,
): Promise<CountedDay> {
  const versions = new Versions();
  const offsets: number[] = [];
  const stops = new Stops();
  for await (const object of objects) {
    offsets.push(versions.length);
    for await (const lines of readLines(object)) {
      const records = lines.map(({ record }) => record);
      for (const record of records) versions.add(eventVersionOf(record));
      stops.add(records);
    }
  }
  const order = versions.order();
  const events = versions.latest(order);
  const { found, lookedBack } = await new LookBack(archive, cluster).find(events, day);

  const previous = new VersionOfEach(versions.length);
  let event = -1;
  for (const [place, row] of order.entries()) {
    const before = order[place - 1];
    const goesOn = versions.isSameEvent(row, before);
    if (!goesOn) event += 1;
    previous.set(row, laterOf(goesOn ? versions.at(before as number) : undefined, found.at(event)));
  }
  found.free();
  versions.free();
  const counts = events.encode(Date.parse(day));
  events.free();
  return { previous, offsets, lookedBack, stops, counts };
}
