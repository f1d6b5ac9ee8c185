import * as z from 'zod';
import type { DayStore } from '../days/files.js';
import { LogbookError } from '../errors.js';
import type { MemoryStore } from '../forward/state/memory-store.js';
import type { ForwardStore } from '../forward/state/progress.js';
import { listClusters, listDays } from '../log/listing.js';
import { bucketLocation } from '../log/location.js';
import type { Archive, CheckpointStore } from '../log/ports.js';
import { FolderArchive, FolderDayStore } from './folder/archive.js';
import { FileCheckpointStore } from './folder/checkpoints.js';
import { FileForwardStore, FileMemoryStore } from './folder/forward-store.js';
import { expandHome } from './folder/paths.js';

export interface Storage {
  archive: Archive;
  /** Absent for a bucket whose table was not named. */
  checkpoints?: CheckpointStore;
  /** The destinations' state, which is kept where the checkpoints are. @internal */
  state?: ForwardStore;
  /** The alerts' memory and the silences. @internal */
  memory: MemoryStore;
  /** For what is under `days/`. @internal */
  openDays(): Promise<DayStore>;
  /** Drops the connections to AWS. */
  close(): void;
}

const RULE = 'must be a folder, s3://bucket or s3://bucket/prefix';

/** Where an archive is. @internal */
export const archiveLocation = z.string(RULE).superRefine((text, context) => {
  if (isBucket(text)) {
    const { error } = bucketLocation.safeParse(text);
    for (const { message } of error?.issues ?? []) context.addIssue(message);
  } else if (text === '' || /^(s3:|arn:|\w+:\/\/)/i.test(text)) {
    context.addIssue(RULE);
  }
});

const WORKGROUP_RULE = 'must be the name of an Athena workgroup, such as kube-logbook-prod';

/** Which one, or `true` for that of the archive's stack. */
export const athenaSetting = z.union(
  [z.boolean(), z.string().regex(/^[\w.-]{1,128}$/, WORKGROUP_RULE)],
  WORKGROUP_RULE,
);

export function isBucket(location: string): boolean {
  return location.startsWith('s3://');
}

/** The AWS SDK is loaded only where it is needed. */
export async function openStorage(
  { archive: location, table }: { archive: string; table?: string },
  signal: AbortSignal = new AbortController().signal,
): Promise<Storage> {
  const clients: { destroy(): void }[] = [];
  let archive: Archive;
  let checkpoints: CheckpointStore | undefined;
  let state: ForwardStore | undefined;
  let memory: MemoryStore;
  let openDays: Storage['openDays'];
  if (isBucket(location)) {
    const { createS3Client, S3Archive } = await import('./aws/s3.js');
    const { regionOfArn } = await import('./aws/call.js');
    const client = createS3Client(process.env, regionOfArn(table));
    clients.push(client);
    const bucket = bucketLocation.parse(location);
    archive = new S3Archive(client, bucket, signal);
    memory = new (await import('./aws/memory-store.js')).S3MemoryStore(client, bucket, signal);
    openDays = async () => new (await import('./aws/day-store.js')).S3DayStore(client, bucket, signal);
  } else {
    const folder = new FolderArchive(expandHome(location));
    archive = folder;
    openDays = async () => new FolderDayStore(folder);
    checkpoints = new FileCheckpointStore(archive.url);
    state = new FileForwardStore(archive.url);
    memory = new FileMemoryStore(archive.url);
  }
  if (table !== undefined) {
    const { createDynamoClient, DynamoCheckpointStore } = await import('./aws/dynamodb.js');
    const client = createDynamoClient(table);
    clients.push(client);
    checkpoints = new DynamoCheckpointStore(client, table, archive.url, signal);
    state = new (await import('./aws/forward-store.js')).DynamoForwardStore(client, table, signal);
  }
  const close = (): void => {
    for (const client of clients) client.destroy();
  };
  return { archive, checkpoints, state, memory, openDays, close };
}

/** The cluster that was asked for, or every one. A name that is not there is an error, never an empty answer. */
export async function selectClusters(
  { archive, checkpoints }: Pick<Storage, 'archive' | 'checkpoints'>,
  wanted: string | undefined,
): Promise<string[]> {
  // A reader of one cluster may have no right to list the others.
  if (wanted !== undefined && ((await listDays(archive, wanted)).length > 0 || (await checkpoints?.load(wanted)))) {
    return [wanted];
  }
  const stored = await listClusters(archive);
  const all = [...new Set([...stored, ...((await checkpoints?.clusters()) ?? [])])].sort();
  if (wanted === undefined) return all;
  if (all.includes(wanted)) return [wanted];
  const ifEmpty = 'It is empty. If no collector has run yet, "kube-logbook doctor" says why. Else check the archive.';
  const fix = all.length > 0 ? `It holds: ${all.join(', ')}.` : ifEmpty;
  throw new LogbookError(`there is no cluster "${wanted}" in ${archive.url}. ${fix}`);
}

export function emptyArchiveMessage({ archive }: Storage): string {
  return `nothing is archived in ${archive.url}. Check that this is the right archive, or run "kube-logbook collect" first.`;
}
