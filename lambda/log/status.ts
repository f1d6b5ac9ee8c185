import { type Checkpoint, isReplayed, lagSeconds, type Unreplayed } from './checkpoint.js';
import type { Gap } from './gap.js';
import { newestBatch, readGaps } from './listing.js';
import type { Archive, CheckpointStore } from './ports.js';

export interface ClusterStatus {
  cluster: string;
  /** Where its log has only one. */
  namespace?: string;
  initialSyncDone: boolean;
  lagSeconds: number;
  coveredUntil: string | null;
  resourceVersion: string | null;
  /** How many were ever committed, those that retention has expired too. */
  batches: number;
  gaps: Gap[];
  /** False where the latest run had only a list. */
  replayed: boolean;
  /** The latest span with no replay, for a week. */
  unreplayed?: Unreplayed;
}

export interface Stores {
  archive: Archive;
  checkpoints?: CheckpointStore;
}

/** With no stored checkpoint, the newest batch's header stands in for it, which knows nothing of later heartbeats. */
export async function latestCheckpoint(
  { archive, checkpoints }: Stores,
  cluster: string,
): Promise<Checkpoint | undefined> {
  return (await checkpoints?.load(cluster)) ?? (await newestBatch(archive, cluster))?.header.checkpoint;
}

/** Undefined for a cluster that was never collected. */
export async function clusterStatus(stores: Stores, cluster: string, now: number): Promise<ClusterStatus | undefined> {
  const checkpoint = await latestCheckpoint(stores, cluster);
  if (!checkpoint) return undefined;
  return {
    cluster,
    namespace: checkpoint.namespace,
    initialSyncDone: checkpoint.resourceVersion !== undefined,
    lagSeconds: lagSeconds(checkpoint, now),
    coveredUntil: checkpoint.coveredUntil ?? null,
    resourceVersion: checkpoint.resourceVersion ?? null,
    batches: checkpoint.nextBatch - 1,
    gaps: await readGaps(stores.archive, cluster),
    replayed: isReplayed(checkpoint),
    unreplayed: checkpoint.unreplayed,
  };
}
