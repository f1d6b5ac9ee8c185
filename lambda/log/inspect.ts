import { isDeepStrictEqual } from 'node:util';
import { DamagedError } from '../errors.js';
import { isNewer } from '../model/event.js';
import { type EventRecord, versionOf } from '../model/record.js';
import { damaged, storedObject } from '../stored.js';
import { newerThan } from './checkpoint.js';
import { decodeGap } from './gap.js';
import type { Header } from './header.js';
import { type BatchPlace, gapKey } from './keys.js';
import { headerOf, type LogObject } from './objects.js';
import type { Archive } from './ports.js';
import { readRecords } from './record-lines.js';

// Each function here checks one object, and throws a DamagedError that says what is wrong with it.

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
  const isResync = header.gap?.reason === 'revision-rewound' || header.gap?.reason === 'cluster-replaced';
  const before = isResync ? undefined : previous;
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
