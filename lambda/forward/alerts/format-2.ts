// Format 2 kept the alerts of each destination beside its cursor. This reads them, so that a cluster's memory takes over.

import { gunzipSync } from 'node:zlib';
import { TransientError } from '../../errors.js';
import type { BatchPlace } from '../../log/keys.js';
import { SERIES_SILENCE } from '../../model/fold.js';
import type { RecordColumns } from '../../model/record.js';
import { knownOf } from '../../model/trouble.js';
import { workloadOf } from '../../model/workload.js';
import { damaged } from '../../stored.js';
import type { Seen } from '../counts.js';
import type { Alert } from '../destination.js';
import {
  type ForwardStore,
  PROGRESS_FORMAT,
  progressSchema,
  readState,
  type StateKey,
  storedState,
} from '../state/progress.js';
import type { EngineState } from './engine.js';
import { type Group, groupId, troubleId, troubleOf } from './groups.js';
import { NODE_LOST } from './losses.js';
import { alertMessageOf } from './messages.js';
import type { Storm } from './storms.js';
import type { Hit } from './window.js';

interface StoredGroup extends Pick<Group, 'key' | 'route' | 'routeHash' | 'severity' | 'values' | 'latest'> {
  lastSeen: number;
  endsAt: number;
  quietMs: number;
  state: { kind: 'pending'; hits: Hit[] } | { kind: 'firing'; firstSeen: number; occurrences: number; toldAt: number };
}

interface StoredAlerts {
  events: Seen;
  groups: StoredGroup[];
  storms: Storm[];
  messages: Alert[][];
  held: Alert[];
  isAfterHole?: boolean;
}

export interface OwnAlerts {
  destination: string;
  /** The `createdAt` of the log that `next` points into. */
  log: string;
  next: BatchPlace;
  engine: EngineState;
  storms: Storm[];
  unsent: Alert[];
}

export async function readOwnAlerts(store: ForwardStore, key: StateKey, now: number): Promise<OwnAlerts | undefined> {
  const { state: progress } = await readState(store, key, progressSchema);
  if (!progress?.alerts) return undefined;
  if (progress.format < PROGRESS_FORMAT && (progress.lease?.until ?? 0) > now) {
    throw new TransientError(`an earlier release is still sending to ${key.destination}. The next run carries on.`);
  }
  const { events, groups, storms, messages, held, isAfterHole } = await readStoredAlerts(store, key);
  const { destination } = key;
  const { start, next, sent, parts = {}, isNewLog } = progress.alerts;
  const unsent = messages.slice(sent).filter((it) => parts[alertMessageOf(destination, it).id] !== 'done');
  const news = { seen: events, objects: [], workloads: [], stops: [], losses: [], unlabelled: 0 };
  const engine = { news, groups: groupsOf(groups, destination), coveredFrom: isAfterHole || isNewLog ? null : 0 };
  return { destination, log: progress.log, next: start ?? next, engine, storms, unsent: [...unsent.flat(), ...held] };
}

async function readStoredAlerts(store: ForwardStore, key: StateKey): Promise<StoredAlerts> {
  const bytes = await store.readBytes(key);
  try {
    const none = { events: [], groups: [], storms: [], messages: [], held: [] };
    return bytes?.length ? JSON.parse(gunzipSync(bytes).toString()) : none;
  } catch {
    throw damaged(storedState(store, key), 'its alerts do not unzip');
  }
}

/** A group keeps its values, and so its key. Its next records find it under the values that they now have. */
function groupsOf(stored: StoredGroup[], destination: string): Group[] {
  const ids = new Set<string>();
  return stored.map(({ key, route, routeHash, severity, values, latest, lastSeen, endsAt, quietMs, state }) => {
    const [kind, name] = latest.object?.split(/\/(.*)/) ?? [];
    const [owner_kind, owner_name] = latest.owner?.split(/\/(.*)/) ?? [];
    const namespace = kind === 'Node' ? undefined : values.namespace;
    const { reason, node: node_name } = values;
    const record = {
      namespace,
      kind,
      name,
      owner_kind,
      owner_name,
      reason,
      node_name,
      message: latest.message,
      count: 1,
    };
    const isGuessed = values.workload !== undefined && owner_name === undefined && name !== values.workload;
    const now = {
      ...values,
      namespace,
      ...((isGuessed || owner_name) && values.workload && { workload: workloadOf(record) }),
    };
    const renamed = groupId(route, now as Group['values']);
    const id = ids.has(renamed) ? groupId(route, values, '') : renamed;
    ids.add(id);

    const at = state.kind === 'firing' ? endsAt - quietMs : lastSeen;
    const lostNode = kind === 'Node' && reason === NODE_LOST ? name : undefined;
    const arrival = { record: record as RecordColumns, known: knownOf(record), isSeries: quietMs === SERIES_SILENCE };
    // What ended a state before the upgrade is looked for from its last occurrence on.
    const trouble = troubleOf({ ...arrival, lostNode, hit: [at, at, 1] }, false);
    if (trouble.isState) trouble.at = lastSeen;
    return {
      ...{ id, key, route, routeHash, severity, values, latest, rank: 0, troubles: { [troubleId(trouble)]: trouble } },
      ...{ lastAt: lastSeen, behind: 0, collectedAt: at, longestPause: 0 },
      ...(state.kind === 'pending'
        ? { hits: state.hits, told: [], toldAt: 0 }
        : {
            ...{ hits: [], told: [destination], toldAt: state.toldAt },
            fired: { at: state.firstSeen, firstSeen: state.firstSeen, occurrences: state.occurrences },
          }),
    };
  });
}

/** Whether the destination's state is now rid of them. */
export async function dropOwnAlerts(store: ForwardStore, key: StateKey): Promise<boolean> {
  const { version, state } = await readState(store, key, progressSchema);
  if (!state?.alerts) return true;
  const text = JSON.stringify({ ...state, format: PROGRESS_FORMAT, alerts: undefined });
  return (await store.write(key, { version: version + 1, text }, Buffer.alloc(0))) === 'written';
}
