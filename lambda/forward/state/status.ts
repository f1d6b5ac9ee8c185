import { DamagedError, NewerFormatError } from '../../errors.js';
import { latestCheckpoint, type Stores } from '../../log/status.js';
import { type ForwardStore, forwardLagSeconds, type Progress, progressSchema, readState } from './progress.js';

export interface DestinationStatus {
  destination: string;
  /** Null where its state cannot be read. */
  lagSeconds: number | null;
  /** Messages that it refused, since its first run. */
  skipped: number;
  lastSkip: string | null;
  lostBatches: number;
  /** Why its last try failed. */
  error: string | null;
}

const UNREADABLE = { lagSeconds: null, skipped: 0, lastSkip: null, lostBatches: 0 };

export async function destinationStatuses(
  stores: Stores & { state: ForwardStore },
  { cluster, destinations }: { cluster: string; destinations: string[] },
  now: number,
): Promise<DestinationStatus[]> {
  const end = await latestCheckpoint(stores, cluster);
  const statuses: DestinationStatus[] = [];
  for (const destination of destinations) {
    let progress: Progress | undefined;
    try {
      progress = (await readState(stores.state, { cluster, destination }, progressSchema)).state;
    } catch (error) {
      if (!(error instanceof DamagedError || error instanceof NewerFormatError)) throw error;
      statuses.push({ destination, ...UNREADABLE, error: error.message });
    }
    if (!end || !(progress?.records || progress?.alerts)) continue;
    statuses.push({
      destination,
      lagSeconds: await forwardLagSeconds(stores.archive, cluster, { progress, end }, now),
      skipped: progress.skipped,
      lastSkip: progress.lastSkip?.why ?? null,
      lostBatches: progress.lostBatches,
      error: progress.failure?.why ?? null,
    });
  }
  return statuses;
}
