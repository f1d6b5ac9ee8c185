import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { DamagedError } from '../errors.js';
import { isNewer } from '../model/event.js';
import { type EventRecord, versionOf } from '../model/record.js';
import { damaged, storedObject } from '../stored.js';
import { newerThan } from './checkpoint.js';
import { decodeGap } from './gap.js';
import { decodeHeader, type Header } from './header.js';
import { ImportHash, identityOf } from './import-name.js';
import { type BatchPlace, gapKey } from './keys.js';
import { type OpenObject, readRecords } from './objects.js';
import type { Archive } from './ports.js';

// Each function here checks one object, and throws a DamagedError that says what is wrong with it.

type OnRecords = (records: EventRecord[]) => void;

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
  object: OpenObject,
  { cluster, batch }: { cluster: string; batch: number },
  previous: Inspected | undefined,
  onRecords?: OnRecords,
): Promise<Inspected> {
  const stored = storedObject(object.url);
  const header = decodeHeader(object.start, batch, object.url);
  const { pass, resourceVersion } = header.checkpoint;
  const isResync = header.gap?.reason === 'revision-rewound' || header.gap?.reason === 'cluster-replaced';
  const before = isResync ? undefined : previous;
  const after = (before && newerThan(before.header.checkpoint)) ?? '';
  const upTo = pass?.revision ?? resourceVersion ?? '';

  const versions = new Set<string>();
  let fault = isNewer(after, upTo) ? `it goes back from revision ${after} to ${upTo} with no gap` : undefined;
  for await (const records of readBatch(object, header)) {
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
    onRecords?.(records);
  }
  if (fault) throw damaged(stored, fault);
  if (!pass) return { header };

  const isSamePass = before?.header.checkpoint.pass?.revision === pass.revision;
  const versionsOfPass = (isSamePass && before.versionsOfPass) || new Set<string>();
  for (const version of versions) versionsOfPass.add(version);
  return { header, versionsOfPass };
}

/** A batch's records, a block at a time. After the last, it throws unless they are those that the header speaks of. */
export async function* readBatch(object: OpenObject, header: Header): AsyncGenerator<EventRecord[]> {
  const stored = storedObject(object.url);
  const hash = createHash('sha256');
  let count = 0;
  for await (const records of readRecords(object, hash)) {
    count += records.length;
    yield records;
  }
  if (count !== header.count) throw damaged(stored, `it has ${count} records, and its header says ${header.count}`);
  if (hash.digest('hex') !== header.sha256) throw damaged(stored, "its lines do not match its header's hash");
}

/** Likewise for an import. It has no header: its name says which versions it holds, and gzip checks the rest. */
export async function* readImport(object: OpenObject): AsyncGenerator<EventRecord[]> {
  const hash = new ImportHash();
  for await (const records of readRecords(object)) {
    for (const record of records) hash.add(identityOf(record));
    yield records;
  }
  if (object.url.endsWith(`/import-${hash.digest()}.ndjson.gz`)) return;
  throw damaged(storedObject(object.url), 'its versions do not match the hash in its name');
}

export function strayObject(url: string): DamagedError {
  return new DamagedError(`${url} is not ours, and Athena would read it. Move it out of the archive.`);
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
