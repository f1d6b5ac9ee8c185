import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf } from '../../lambda/errors.js';
import {
  type Checkpoint,
  describeFuture,
  describeOtherScope,
  describeUnreplayed,
  isReplayed,
  lagSeconds,
  maxLag,
} from '../../lambda/log/checkpoint.js';
import { newestBatch } from '../../lambda/log/listing.js';
import { explainFileError } from '../../lambda/stores/folder/files.js';
import { isBucket, type Storage } from '../../lambda/stores/open.js';
import { formatDuration, MINUTE, SECOND } from '../../lambda/time.js';
import type { CollectFlags } from '../collect-flags.js';
import { NEEDS_TABLE } from '../flags.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';

/** `clusterUid` is that of the cluster which the context leads to. */
export async function checkArchive(
  list: Checklist,
  { archive, checkpoints }: Storage,
  {
    cluster,
    clusterUid,
    table,
    every,
    clusterReplaced,
    namespace,
  }: CollectFlags & { cluster: string; clusterUid?: string },
): Promise<void> {
  const inBucket = isBucket(archive.url);
  const newest = await list.check(
    inBucket ? 'bucket' : 'folder',
    async () => {
      if (!inBucket) await checkWritable(archive.url);
      return newestBatch(archive, cluster);
    },
    // Only a put could show the right to put.
    () => ok(`${archive.url} can be ${inBucket ? 'read (writing was not tried)' : 'written'}`),
  );
  if (!checkpoints) return list.add('table', fail(NEEDS_TABLE));
  const loaded = await list.check(
    table ? 'table' : 'checkpoint',
    async () => ({ checkpoint: await checkpoints.load(cluster) }),
    ({ checkpoint }) =>
      ok(checkpoint ? `${cluster} is at batch ${checkpoint.nextBatch - 1}` : `${cluster} has no checkpoint yet`),
  );
  const checkpoint = loaded && (loaded.checkpoint ?? newest?.header.checkpoint);
  if (!checkpoint) return;
  list.add('lag', judgeLag(checkpoint, every ?? MINUTE));
  checkReplay(list, cluster, checkpoint);
  const otherScope = describeOtherScope(checkpoint, namespace);
  if (otherScope) return list.add('identity', fail(otherScope));
  if (clusterUid === undefined || (checkpoint.clusterUid ?? clusterUid) === clusterUid) return;
  const other = `the archive holds another cluster as ${cluster}.`;
  const fix = 'Check --context, or choose another --cluster. If it was rebuilt, pass --cluster-replaced.';
  list.add('identity', clusterReplaced ? warn(`${other} The next run records a gap.`) : fail(`${other} ${fix}`));
}

function judgeLag(checkpoint: Checkpoint, interval: number): Finding {
  const future = describeFuture(checkpoint, Date.now());
  if (future) return fail(future);
  const lag = lagSeconds(checkpoint, Date.now()) * SECOND;
  if (lag <= maxLag(interval)) return ok(formatDuration(lag));
  return fail(
    `nothing was collected for ${formatDuration(lag)}. Run "kube-logbook collect", or read "error" in the newest line ` +
      "of the function's log. If runs are meant to be that rare, pass --every.",
  );
}

/** A folder that does not exist yet is made by the first run, in the nearest one that does. */
async function checkWritable(folder: string): Promise<void> {
  try {
    await access(folder, constants.W_OK);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || dirname(folder) === folder) throw explainFileError(error, 'write', folder);
    await checkWritable(dirname(folder));
  }
}

/** Says nothing where every run of the last week had its replay. */
export function checkReplay(list: Checklist, cluster: string, checkpoint: Checkpoint | undefined): void {
  if (!checkpoint?.unreplayed) return;
  const told = describeUnreplayed(checkpoint.unreplayed);
  if (isReplayed(checkpoint)) list.add('replay', ok(`${cluster}'s latest run missed nothing, but ${told}`));
  else list.add('replay', warn(`${cluster}'s latest run had only a list, so ${told}`));
}
