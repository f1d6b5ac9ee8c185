// A part is a Parquet file of some of a day's objects, under a name that Athena passes over. The open day is kept in
// parts, and a closed day's file is joined from them. The name says all, so no index has to agree with it.

import { compactedDayPrefix } from '../log/keys.js';
import type { StoredObject } from '../log/ports.js';
import { sha256 } from '../stored.js';
import { formatTime } from '../time.js';
import { FILE_VERSION, fingerprintOf, type Times } from './index-file.js';

export interface Part {
  key: string;
  size: number;
  /** The start of its bytes' hash. */
  sha256: string;
  /** It holds the objects from this position up to `end`. */
  start: number;
  end: number;
  times?: Times;
}

/** What else, besides its objects, went into a part of the open day. It has no counts, which a later import may change. */
export const OPEN_DAY = FILE_VERSION;

const NAME = /\/_part_(\d+)_(\d+)_([0-9a-f]{32})_(-?\d+)?_(-?\d+)?_([0-9a-f]{32})$/;

const madeFrom = (objects: StoredObject[], basis: string): string =>
  sha256(basis + fingerprintOf(objects)).slice(0, 32);

export function namePart(
  { cluster, day, objects, basis }: { cluster: string; day: string; objects: StoredObject[]; basis: string },
  { start, end, times }: Pick<Part, 'start' | 'end' | 'times'>,
  bytes: Buffer,
): Part {
  const hash = sha256(bytes).slice(0, 32);
  const span = times ? [Date.parse(times.earliest), Date.parse(times.latest)] : ['', ''];
  const name = ['_part', start, end, madeFrom(objects.slice(start, end), basis), ...span, hash].join('_');
  return { key: compactedDayPrefix(cluster, day) + name, size: bytes.length, sha256: hash, start, end, times };
}

/** The `stored` parts that hold these objects one after the other, from the first and as far as they go. */
export function findParts(stored: StoredObject[], objects: StoredObject[], basis: string): Part[] {
  const fitting = stored.flatMap(({ key, size }): Part[] => {
    const [, from, to, sources, earliest, latest, hash = ''] = NAME.exec(key) ?? [];
    const [start, end] = [Number(from), Number(to)];
    if (!(start < end && end <= objects.length) || sources !== madeFrom(objects.slice(start, end), basis)) return [];
    const times = earliest ? { earliest: formatTime(Number(earliest)), latest: formatTime(Number(latest)) } : undefined;
    return [{ key, size, sha256: hash, start, end, times }];
  });
  const parts: Part[] = [];
  for (const part of fitting.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (part.start === (parts.at(-1)?.end ?? 0)) parts.push(part);
  }
  return parts;
}

/** Where the latest version of each Event in a part of the open day is. */
export const countsKeyOf = ({ key }: Part): string => `${key}_counts`;
