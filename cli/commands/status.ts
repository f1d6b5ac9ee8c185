import { describeGap } from '../../lambda/archive/gap.js';
import { type ClusterStatus, clusterStatus } from '../../lambda/archive/status.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { formatCount } from '../../lambda/text.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../query/storage.js';
import { Columns } from '../output/columns.js';
import { inspectionFlags } from '../storage-flags.js';
import { note, print, printJson } from '../terminal.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(inspectionFlags, options, asFlag);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);

  const statuses: ClusterStatus[] = [];
  for (const cluster of clusters) {
    const status = await clusterStatus(storage, cluster, Date.now());
    if (status) statuses.push(status);
    else note(`${cluster}: has no checkpoint and no batch, only imports or gap records.`);
  }
  if (clusters.length === 0) note(emptyArchiveMessage(storage));
  else if (!storage.checkpoints)
    note("The lag is the newest batch's. Pass --table to count runs that found nothing new.");

  if (flags.json) printJson(statuses);
  else if (statuses.length > 0) printStatuses(statuses);
  return 0;
}

function printStatuses(statuses: ClusterStatus[]): void {
  const rows = statuses.map((status) => [
    status.cluster,
    formatDuration(status.lagSeconds * SECOND),
    status.coveredUntil ?? 'no read yet',
    status.resourceVersion ?? '-',
    formatCount(status.batches),
    formatCount(status.gaps.length),
  ]);
  const headings = ['CLUSTER', 'LAG', 'COVERED UNTIL', 'REVISION', 'BATCHES', 'GAPS'];
  print(new Columns().format([headings, ...rows]).join('\n'));
  for (const { cluster, gaps } of statuses) for (const gap of gaps) print(`${cluster}: gap: ${describeGap(gap)}`);
}
