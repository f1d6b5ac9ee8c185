import { DEFAULT_EVENT_TTL } from '../../../lambda/collect/settings.js';
import { type Checkpoint, describeFuture, lagSeconds, maxLag } from '../../../lambda/log/checkpoint.js';
import { newestBatch } from '../../../lambda/log/listing.js';
import type { Archive } from '../../../lambda/log/ports.js';
import { formatDuration, MINUTE, SECOND } from '../../../lambda/time.js';
import { type Finding, fail, ok, warn } from '../checklist.js';

interface Collected {
  cluster: string;
  checkpoint: Checkpoint | undefined;
  /** Undefined for a collector of another stack, whose own `doctor` knows more. */
  interval: number | undefined;
}

export async function checkLag(archive: Archive, { cluster, checkpoint, interval }: Collected): Promise<Finding> {
  const newest = await newestBatch(archive, cluster);
  const ownDoctor = `Run "kube-logbook doctor --from ${cluster}" in its collector's account and region.`;
  const fix = interval === undefined ? ownDoctor : 'The checks of its runs and its function say why.';
  if (!checkpoint || (checkpoint.coveredUntil === undefined && !checkpoint.pass)) {
    return (interval === undefined ? warn : fail)(`${cluster} has not been collected yet. ${fix}`);
  }
  const future = describeFuture(checkpoint, Date.now());
  if (future) return fail(`${cluster}: ${future}`);

  const lag = lagSeconds(checkpoint, Date.now()) * SECOND;
  const behind = `${cluster} is ${formatDuration(lag)} behind`;
  if (lag > (interval === undefined ? DEFAULT_EVENT_TTL : maxLag(interval))) return fail(`${behind}. ${fix}`);
  if (lag > maxLag(interval ?? MINUTE)) return warn(`${behind}, which only a long interval explains. ${fix}`);
  // Each day begins with a batch, so retention cannot have taken them all.
  if (!newest) return fail(`${cluster} has a checkpoint, and no batch in ${archive.url}. Check what deletes them.`);
  return ok(`${behind}, at batch ${checkpoint.nextBatch - 1}`);
}
