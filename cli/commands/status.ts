import { DeniedError } from '../../lambda/errors.js';
import { describeUnlabelled, type ForwardStatus, forwardStatuses } from '../../lambda/forward/state/status.js';
import { describeUnreplayed } from '../../lambda/log/checkpoint.js';
import { describeGap } from '../../lambda/log/gap.js';
import { type ClusterStatus, clusterStatus } from '../../lambda/log/status.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { emptyArchiveMessage, openStorage, type Storage, selectClusters } from '../../lambda/stores/open.js';
import { counted, formatCount, printable } from '../../lambda/text.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import { archiveFlags } from '../flags.js';
import { activeSilences, type ShownSilence, tableOf } from '../forward/silences.js';
import { Columns } from '../output/columns.js';
import { note, print, printJson, printText } from '../terminal.js';

/** It has no `destinations` where nothing of the cluster was ever forwarded. */
type Status = ClusterStatus & Partial<ForwardStatus> & { silences?: ShownSilence[] };

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(archiveFlags, options, asFlag);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);

  const statuses: Status[] = [];
  for (const cluster of clusters) {
    const status = await clusterStatus(storage, cluster, Date.now());
    if (status) statuses.push(status);
    else note(`${cluster}: has no checkpoint and no batch, only imports or gap records.`);
  }
  if (clusters.length === 0) note(emptyArchiveMessage(storage));
  else if (!storage.checkpoints)
    note("The lag is the newest batch's. Pass --table to count runs that found nothing new.");

  await addForwarding(statuses, storage);

  if (flags.json) printJson(statuses);
  else if (statuses.length > 0) {
    printStatuses(statuses);
    printDestinations(statuses);
    for (const { cluster, unlabelled } of statuses)
      if (unlabelled) print(`${cluster}: ${describeUnlabelled(unlabelled)}`);
    const silences = statuses.flatMap((it) => it.silences ?? []);
    if (silences.length > 0) print(`\n${tableOf(silences)}`);
  }
  return 0;
}

async function addForwarding(statuses: Status[], { archive, checkpoints, state, memory }: Storage): Promise<void> {
  try {
    const clusters = statuses.map(({ cluster }) => cluster);
    for (const status of statuses) {
      const silences = await activeSilences(memory, status.cluster);
      if (silences.length > 0) status.silences = silences;
    }
    if (!checkpoints || !state) return;
    const found = await forwardStatuses({ archive, checkpoints, state, memory }, clusters, Date.now());
    for (const status of statuses) {
      const forwarding = found.get(status.cluster);
      if (forwarding?.destinations.length) Object.assign(status, forwarding);
    }
  } catch (error) {
    // The reader of one cluster may read only its log and its checkpoint.
    if (!(error instanceof DeniedError)) throw error;
    note(`Any destinations and silences are not shown: ${error.message}`);
  }
}

function printDestinations(statuses: Status[]): void {
  const all = statuses.flatMap(({ cluster, destinations = [] }) => destinations.map((it) => ({ cluster, ...it })));
  if (all.length === 0) return;
  const rows = all.map(({ cluster, destination, lagSeconds, skipped, error }) => [
    cluster,
    destination,
    lagSeconds === null ? '?' : formatDuration(lagSeconds * SECOND),
    formatCount(skipped),
    error ?? '-',
  ]);
  print(['', ...new Columns().format([['CLUSTER', 'DESTINATION', 'LAG', 'SKIPPED', 'ERROR'], ...rows])].join('\n'));
  for (const { cluster, destination, lastSkip, lostBatches } of all) {
    const name = `${cluster} → ${destination}`;
    if (lastSkip) print(printable(`${name}: last skipped because ${lastSkip}`));
    if (lostBatches > 0) print(`${name}: ${counted(lostBatches, 'batch')} left the archive before being read`);
  }
}

function printStatuses(statuses: Status[]): void {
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
  for (const { cluster, namespace, gaps, unreplayed } of statuses) {
    if (namespace) printText(`${cluster}: only the namespace ${namespace} is collected`);
    for (const gap of gaps) print(`${cluster}: gap: ${describeGap(gap)}`);
    if (unreplayed) print(`${cluster}: not replayed: ${describeUnreplayed(unreplayed)}`);
  }
}
