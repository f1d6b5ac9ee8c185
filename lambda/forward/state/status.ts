// What `status` tells of the forwarder.

import { DamagedError, NewerFormatError } from '../../errors.js';
import type { Log } from '../../log/reader.js';
import { latestCheckpoint } from '../../log/status.js';
import { counted } from '../../text.js';
import { SECOND } from '../../time.js';
import { type Memory, readAlertingFiles, readMemory } from '../alerts/memory.js';
import { doneOf } from '../alerts/send.js';
import type { ForwardPorts } from '../context.js';
import { readRemoved } from './declared.js';
import { type Progress, progressSchema, readState, waitingSince } from './progress.js';

export interface DestinationStatus extends Pick<Progress, 'skipped' | 'lostBatches'> {
  destination: string;
  /** Null where its state cannot be read. */
  lagSeconds: number | null;
  lastSkip: string | null;
  /** Why its last try failed. */
  error: string | null;
}

export interface ForwardStatus {
  destinations: DestinationStatus[];
  /** How many records were routed with no labels, because nothing was known of their object. */
  unlabelled: number;
}

export function describeUnlabelled(records: number): string {
  return `routed ${counted(records, 'record')} as having no labels, because no look-up had found any. Check the collector with "kube-logbook doctor --enrich".`;
}

type Stores = Omit<ForwardPorts, 'open'>;

const UNREADABLE = { lagSeconds: null, skipped: 0, lastSkip: null, lostBatches: 0 };

/** By cluster. */
export async function forwardStatuses(
  stores: Stores,
  clusters: string[],
  now: number,
): Promise<Map<string, ForwardStatus>> {
  const keys = await stores.state.keys();
  const isRemoved = await readRemoved(stores.state, keys);
  const { files = [] } = (await readAlertingFiles(stores.memory)).value ?? {};
  const statuses = new Map<string, ForwardStatus>();
  for (const cluster of clusters) {
    const end = await latestCheckpoint(stores, cluster);
    if (!end) continue;
    const log = { archive: stores.archive, cluster, end };
    const status: ForwardStatus = { destinations: [], unlabelled: 0 };
    const withState = new Set(keys.flatMap((key) => (key.cluster === cluster ? key.destination : [])));
    const memories = new Map<string, Promise<Memory | undefined>>();
    for (const { id, alerting } of files) {
      const memory = readMemory(stores.memory, cluster, id).then(({ value }) => (value?.isIdle ? undefined : value));
      for (const name of alerting) memories.set(name, memory);
      const isInUse = alerting.some((name) => !isRemoved(name));
      const { news } = (await memory.catch(() => undefined))?.engine ?? {};
      status.unlabelled += isInUse ? (news?.unlabelled ?? 0) : 0;
    }
    for (const destination of [...new Set([...withState, ...memories.keys()])].filter((it) => !isRemoved(it)).sort()) {
      try {
        const key = { cluster, destination };
        const progress = withState.has(destination)
          ? (await readState(stores.state, key, progressSchema)).state
          : undefined;
        const memory = await memories.get(destination);
        if (memory || progress?.records || progress?.alerts)
          status.destinations.push(await statusOf(log, destination, progress, memory, now));
      } catch (error) {
        if (!(error instanceof DamagedError || error instanceof NewerFormatError)) throw error;
        status.destinations.push({ destination, ...UNREADABLE, error: error.message });
      }
    }
    statuses.set(cluster, status);
  }
  return statuses;
}

async function statusOf(
  log: Log,
  destination: string,
  progress: Progress | undefined,
  memory: Memory | undefined,
  now: number,
): Promise<DestinationStatus> {
  const done = progress && memory ? doneOf(progress, { memory }) : 0;
  const alerts = memory ?? progress?.alerts;
  const since = [
    progress?.failure?.since,
    progress?.records && (await waitingSince(log, progress.records.next)),
    alerts && (await waitingSince(log, alerts.start ?? alerts.next)),
    memory?.outbox.notices.find(({ number, to }) => number > done && to.includes(destination))?.queuedAt,
  ];
  return {
    destination,
    lagSeconds: Math.round((now - Math.min(now, ...since.flatMap((it) => it ?? []))) / SECOND),
    skipped: progress?.skipped ?? 0,
    lastSkip: progress?.lastSkip?.why ?? null,
    lostBatches: Math.max(progress?.lostBatches ?? 0, memory?.lostBatches ?? 0),
    error: progress?.failure?.why ?? memory?.failure ?? null,
  };
}
