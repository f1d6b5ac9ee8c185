// A day that is too large for memory, or for one run, is made in parts. They wait in the archive under hidden names.

import { createHash } from 'node:crypto';
import { fingerprintOf } from '../days/index-file.js';
import { TransientError } from '../errors.js';
import { compactedDayPrefix } from '../log/keys.js';
import { deletedMeanwhile } from '../log/objects.js';
import type { StoredObject } from '../log/ports.js';
import { readListed } from '../log/reader.js';
import { readProvenRecords } from '../log/record-lines.js';
import { MIB } from '../sizes.js';
import type { Run } from './context.js';
import { PartWriter } from './part-writer.js';
import type { ClusterDay } from './result.js';

const DEFAULT_PART_BYTES = 8 * MIB;
const READ_AHEAD = 16;

/** A part's name says which of the day's objects it holds, by their positions and fingerprint, and its own hash. */
const PART_NAME = /\/_part-(\d+)-(\d+)-([0-9a-f]{32})-([0-9a-f]{32})$/;

/** `bytes` is there for a part that was never stored. */
export interface Part {
  key: string;
  bytes?: Buffer;
}

/** The parts that hold these objects, in order: `stored` ones where they fit, else new ones. Undefined if time ran out. */
export async function makeParts(
  run: Run,
  place: ClusterDay,
  objects: StoredObject[],
  stored: StoredObject[],
): Promise<Part[] | undefined> {
  const parts: Part[] = [];
  for (let start = 0; start < objects.length; ) {
    const found = findPart(stored, objects, start);
    if (!found && run.timeLeft() <= 0) return undefined;
    const { end, ...part } = found ?? (await makePart(run, place, objects, start));
    parts.push(part);
    start = end;
  }
  return parts;
}

/** A part that is damaged is removed, so that the next run makes it again. */
export async function* readParts({ archive, days }: Run, parts: Part[]): AsyncGenerator<Buffer> {
  for (const { key, bytes: held } of parts) {
    const bytes = held ?? (await archive.read(key));
    if (!bytes) throw deletedMeanwhile(archive, key);
    if (!key.endsWith(shortHash(bytes))) {
      await days.remove(key);
      throw new TransientError(`${archive.url}/${key} was damaged, and is removed. The next run makes it again.`);
    }
    yield bytes;
  }
}

function findPart(
  stored: StoredObject[],
  objects: StoredObject[],
  start: number,
): (Part & { end: number }) | undefined {
  for (const { key } of stored) {
    const [, from, to, sources = ''] = PART_NAME.exec(key) ?? [];
    const end = Number(to);
    const isNext = Number(from) === start && end > start;
    if (isNext && fingerprintOf(objects.slice(start, end)).startsWith(sources)) return { key, end };
  }
  return undefined;
}

/** It takes at least one object, so that every run gets somewhere. */
async function makePart(
  run: Run,
  place: ClusterDay,
  objects: StoredObject[],
  start: number,
): Promise<Part & { end: number }> {
  const writer = new PartWriter(place);
  let end = start;
  for await (const object of readListed(run.archive, objects.slice(start), { ahead: READ_AHEAD })) {
    for await (const records of readProvenRecords(object)) {
      for (const record of records) writer.add(record);
    }
    end += 1;
    run.onProgress?.(place, end, objects.length);
    if (writer.size >= (run.partBytes ?? DEFAULT_PART_BYTES) || run.timeLeft() <= 0) break;
  }

  const bytes = writer.finish();
  const sources = fingerprintOf(objects.slice(start, end)).slice(0, 32);
  const key = `${compactedDayPrefix(place.cluster, place.day)}_part-${start}-${end}-${sources}-${shortHash(bytes)}`;
  if (start === 0 && end === objects.length) return { key, bytes, end };
  await run.days.replace(key, [bytes], undefined);
  return { key, end };
}

function shortHash(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex').slice(0, 32);
}
