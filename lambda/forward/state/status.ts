import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { DamagedError, NewerFormatError } from '../../errors.js';
import { latestCheckpoint, type Stores } from '../../log/status.js';
import { checksumOf } from '../../stored.js';
import { parseJson } from '../../text.js';
import {
  type ForwardStore,
  forwardLagSeconds,
  PROGRESS_FORMAT,
  type Progress,
  progressSchema,
  readState,
  type StateKey,
} from './progress.js';

export interface DestinationStatus extends Pick<Progress, 'skipped' | 'lostBatches'> {
  destination: string;
  /** Null where its state cannot be read. */
  lagSeconds: number | null;
  lastSkip: string | null;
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

/** In a key, where no cluster can have this name. */
const ROUTES_FILES = '_routes';

/**
 * The destinations that a routes file has, and used to have. Several files may serve one archive, so one that a file
 * lacks has not necessarily been removed.
 */
const declaredSchema = z.object({
  format: z.literal(PROGRESS_FORMAT),
  current: z.array(z.string()),
  removed: z.array(z.string()),
});

type Declared = z.output<typeof declaredSchema>;

/** Writes only where the names have changed. A removed destination keeps its state, and carries on if it comes back. */
export async function recordDestinations(store: ForwardStore, source: string, names: string[]): Promise<void> {
  const key = { cluster: ROUTES_FILES, destination: checksumOf({ source }) };
  const found = await store.read(key);
  const before = parseDeclared(found?.text);
  const current = names.toSorted();
  if (isDeepStrictEqual(before.current, current)) return;
  const removed = [...before.removed, ...before.current].filter((name) => !current.includes(name));
  const declared: Declared = { format: PROGRESS_FORMAT, current, removed };
  await store.write(key, { version: (found?.version ?? 0) + 1, text: JSON.stringify(declared) });
}

/** The store's keys, less those of destinations that a routes file has lost and that no other has. */
export async function activeKeys(store: ForwardStore): Promise<StateKey[]> {
  const keys = await store.keys();
  const files: Declared[] = [];
  for (const key of keys.filter(({ cluster }) => cluster === ROUTES_FILES)) {
    files.push(parseDeclared((await store.read(key))?.text));
  }
  const current = new Set(files.flatMap((it) => it.current));
  const removed = new Set(files.flatMap((it) => it.removed));
  return keys.filter(({ destination }) => current.has(destination) || !removed.has(destination));
}

/** This only decides what `status` leaves out, so one that cannot be read counts as empty. */
function parseDeclared(text: string | undefined): Declared {
  return declaredSchema.safeParse(parseJson(text)).data ?? { format: PROGRESS_FORMAT, current: [], removed: [] };
}
