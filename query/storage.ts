import * as z from 'zod';
import { FolderArchive } from '../lambda/adapters/folder/archive.js';
import { FileCheckpointStore } from '../lambda/adapters/folder/checkpoints.js';
import { dataFolder, expandHome } from '../lambda/adapters/folder/paths.js';
import { bucketLocation, clusterName, tableName } from '../lambda/archive/location.js';
import { listClusters, listDays } from '../lambda/archive/log.js';
import type { Archive, CheckpointStore } from '../lambda/archive/ports.js';
import { LogbookError } from '../lambda/errors.js';
import { asFlag, parseSettings } from '../lambda/settings.js';

export interface Storage {
  archive: Archive;
  isBucket: boolean;
  /** Absent for a bucket whose table was not named. */
  checkpoints?: CheckpointStore;
}

export const NEEDS_TABLE = 'collecting to S3 needs --table, the DynamoDB table for the checkpoint.';

export const storageFlags = z.object({
  archive: z
    .string()
    .refine((it) => it !== '' && (it.startsWith('s3://') || !/^(s3:|arn:|\w+:\/\/)/i.test(it)), {
      error: 'must be a folder, s3://bucket or s3://bucket/prefix',
    })
    .optional(),
  table: tableName.optional(),
});

/** Of `status` and `verify`. */
export const inspectionFlags = storageFlags.extend({
  cluster: clusterName.optional(),
  json: z.boolean().default(false),
});

/** The AWS SDK is loaded only where it is needed. */
export async function openStorage(
  flags: z.output<typeof storageFlags>,
  signal: AbortSignal = new AbortController().signal,
): Promise<Storage> {
  const given = flags.archive ?? (process.env.KUBE_LOGBOOK_ARCHIVE || dataFolder());
  const naming = flags.archive === undefined ? (): string => 'KUBE_LOGBOOK_ARCHIVE' : asFlag;
  parseSettings(storageFlags, { archive: given }, naming);

  const isBucket = given.startsWith('s3://');
  let archive: Archive;
  if (isBucket) {
    const location = parseSettings(z.object({ archive: bucketLocation }), { archive: given }, naming).archive;
    const { createS3Client, S3Archive } = await import('../lambda/adapters/aws/s3.js');
    archive = new S3Archive(createS3Client(process.env), location, signal);
  } else {
    archive = new FolderArchive(expandHome(given));
  }

  if (flags.table === undefined) {
    return { archive, isBucket, checkpoints: isBucket ? undefined : new FileCheckpointStore(archive.url) };
  }
  const { createDynamoClient, DynamoCheckpointStore } = await import('../lambda/adapters/aws/dynamodb.js');
  return {
    archive,
    isBucket,
    checkpoints: new DynamoCheckpointStore(createDynamoClient(), flags.table, archive.url, signal),
  };
}

/** The cluster that was asked for, or every one. A name that is not there is an error, never an empty answer. */
export async function selectClusters({ archive, checkpoints }: Storage, wanted: string | undefined): Promise<string[]> {
  // A reader of one cluster may have no right to list the others.
  if (wanted !== undefined && ((await listDays(archive, wanted)).length > 0 || (await checkpoints?.load(wanted)))) {
    return [wanted];
  }
  const stored = await listClusters(archive);
  const all = [...new Set([...stored, ...((await checkpoints?.clusters()) ?? [])])].sort();
  if (wanted === undefined) return all;
  if (all.includes(wanted)) return [wanted];
  const fix = all.length > 0 ? `It holds: ${all.join(', ')}.` : 'It is empty: check --archive.';
  throw new LogbookError(`there is no cluster "${wanted}" in ${archive.url}. ${fix}`);
}

export function emptyArchiveMessage({ archive }: Storage): string {
  return `nothing is archived in ${archive.url}. Check --archive, or run "kube-logbook collect" first.`;
}
