// The checks that `verify` makes: of one object, which throw a DamagedError, and of the batches that a log lacks.

import { isDeepStrictEqual } from 'node:util';
import { DamagedError } from '../errors.js';
import { isNewer } from '../model/event.js';
import { type EventRecord, versionOf } from '../model/record.js';
import { damaged, storedObject } from '../stored.js';
import { DAY, dayOf } from '../time.js';
import { newerThan } from './checkpoint.js';
import { decodeGap, isResync } from './gap.js';
import type { Header } from './header.js';
import { type BatchPlace, batchKey, gapKey } from './keys.js';
import { listBatches, listDays, readableHeader } from './listing.js';
import { headerOf, type LogObject } from './objects.js';
import type { Archive } from './ports.js';
import type { Missing } from './reader.js';
import { readRecords } from './record-lines.js';

/** What a batch's neighbour needs to know of it. */
export interface Inspected {
  header: Header;
  /** Those that its unfinished list has stored so far, in this batch and in earlier ones. */
  versionsOfPass?: Set<string>;
}

/**
 * Each batch holds the revisions after those of the one before, so no version can be in two of them. Only the batches
 * of one list share a range, and only their versions have to be remembered. A resync starts the revisions afresh.
 */
export async function inspectBatch(
  object: LogObject,
  cluster: string,
  previous: Inspected | undefined,
  onRecords: (records: EventRecord[]) => void,
): Promise<Inspected> {
  const header = headerOf(object);
  const { pass, resourceVersion } = header.checkpoint;
  const before = isResync(header.gap) ? undefined : previous;
  const after = (before && newerThan(before.header.checkpoint)) ?? '';
  const upTo = pass?.revision ?? resourceVersion ?? '';

  const versions = new Set<string>();
  let fault = isNewer(after, upTo) ? `it goes back from revision ${after} to ${upTo} with no gap` : undefined;
  for await (const records of readRecords(object)) {
    for (const record of records) {
      const version = versionOf(record);
      const revision = record.resource_version ?? '';
      if (record.cluster !== cluster) fault ??= `it belongs to the cluster ${record.cluster}`;
      if (versions.has(version)) fault ??= `it holds the version ${version} twice`;
      if (before?.versionsOfPass?.has(version)) fault ??= `an earlier batch holds the version ${version} too`;
      if (!isNewer(revision, after) || isNewer(revision, upTo)) {
        fault ??= `the version ${version} lies outside its revisions, so another batch may hold it too`;
      }
      versions.add(version);
    }
    onRecords(records);
  }
  if (fault) throw damaged(storedObject(object.url), fault);
  if (!pass) return { header };

  const isSamePass = before?.header.checkpoint.pass?.revision === pass.revision;
  const versionsOfPass = (isSamePass && before.versionsOfPass) || new Set<string>();
  for (const version of versions) versionsOfPass.add(version);
  return { header, versionsOfPass };
}

export async function inspectGapRecord(archive: Archive, place: BatchPlace, { gap }: Header): Promise<void> {
  if (!gap) return;
  const key = gapKey(gap.cluster, place);
  const url = `${archive.url}/${key}`;
  const bytes = await archive.read(key);
  if (bytes && isDeepStrictEqual(decodeGap(bytes, url), gap)) return;
  const fault = bytes ? "differs from the gap in its batch's header" : 'is missing';
  throw new DamagedError(`the gap record ${url} ${fault}. It must hold this line: ${JSON.stringify(gap)}`);
}

/** Of a longer run of missing batches, the rest are named as a range. */
const MAX_NAMED = 100;

/**
 * The last of the days that retention may be in the middle of deleting, or '' for none. S3 expires a day's objects in
 * any order, two days after it at the soonest. The batch that ends a day was put on a later one, and goes with that.
 * One that `redact` has rewritten can outlast its day for longer.
 */
export async function lastExpiringDay(archive: Archive, cluster: string, now: number): Promise<string> {
  const oldest: BatchPlace[][] = [];
  let ofStragglers = '';
  for (const day of await listDays(archive, cluster)) {
    const batches = await listBatches(archive, cluster, day);
    const mayHaveExpired = oldest.length === 0 && day <= dayOf(now - 2 * DAY);
    if (mayHaveExpired && (await areAllRewritten(archive, cluster, batches))) ofStragglers = day;
    else if (batches.length > 0) oldest.push(batches);
    if (oldest.length === 3) break;
  }
  const [first = []] = oldest;
  const isRemnant = first.length === 1 && first[0]?.batch !== 1;
  // The newest day is still open, whatever its age.
  const closed = oldest.slice(0, -1).flatMap((batches) => batches[0]?.day ?? []);
  const candidates = closed.slice(0, isRemnant ? 2 : 1);
  return candidates.findLast((day) => day <= dayOf(now - 2 * DAY)) ?? ofStragglers;
}

async function areAllRewritten(archive: Archive, cluster: string, batches: BatchPlace[]): Promise<boolean> {
  for (const place of batches) if (!(await readableHeader(archive, cluster, place))?.rewritten) return false;
  return batches.length > 0;
}

export function describeMissing(
  archive: Archive,
  cluster: string,
  { place, batches, next }: Missing,
): { key: string; message: string }[] {
  return Array.from({ length: Math.min(batches, MAX_NAMED) }, (_, index) => {
    // Only a missing header could say where the day turned.
    const day = index === 0 || place.day === next.day ? place.day : '*';
    const key = batchKey(cluster, { day, batch: place.batch + index });
    const isRange = index === MAX_NAMED - 1 && batches > MAX_NAMED;
    const rest = isRange ? `, and so is each batch up to ${next.batch - 1}` : '';
    return {
      key,
      message: `${archive.url}/${key} is missing${rest}. Restore from a copy, or count the records as lost.`,
    };
  });
}
