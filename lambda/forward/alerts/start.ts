// Where a cluster's memory begins, and how a destination joins it.

import { nextPlace, provenTime } from '../../log/checkpoint.js';
import type { BatchPlace } from '../../log/keys.js';
import { type Log, readLog } from '../../log/reader.js';
import { placeAt } from '../../log/seek.js';
import { DAY } from '../../time.js';
import { replay } from '../backtest.js';
import type { ForwardRequest } from '../context.js';
import { REMEMBER_MS } from '../counts.js';
import type { AlertRoute } from '../routes/compile.js';
import { MEMORY_FORMAT } from '../state/memory-store.js';
import { type Addressed, AlertEngine, type Setting } from './engine.js';
import type { OwnAlerts } from './format-2.js';
import type { AlertingFile, Memory } from './memory.js';
import { EMPTY_OUTBOX } from './outbox.js';

export const firstPlace = ({ end }: Log): BatchPlace => ({ day: end.createdAt.slice(0, 10), batch: 1 });

/** Where a new cursor starts. A cluster that has joined since the first run is new from its first batch. */
export async function startOf(log: Log, since: number | undefined, firstRunAt: number): Promise<BatchPlace> {
  if (since !== undefined) return placeAt(log, since);
  const hasJoined = Date.parse(log.end.createdAt) > firstRunAt || (await placeAt(log, firstRunAt + 1)).batch === 1;
  return hasJoined ? firstPlace(log) : nextPlace(log.end);
}

/** `idle` is a memory that no route has needed for a while. */
export async function newMemory(
  log: Log,
  { since }: ForwardRequest,
  { file, owned, idle, now }: { file: AlertingFile; owned: OwnAlerts[]; idle?: Memory; now: number },
): Promise<Memory> {
  const [furthest] = owned.map((it) => ownPlace(log, it)).sort((a, b) => b.batch - a.batch);
  // Its groups went with it. Those that are firing must be found again, or they would never resolve.
  const wasDeleted = !idle && !furthest && since === undefined && file.clusters.includes(log.cluster);
  const from = wasDeleted ? now - DAY : since;
  const start = furthest ?? (await startOf(log, from, idle ? now : file.firstRunAt));
  const earlier = await placeAt(log, (from ?? now) - REMEMBER_MS);
  return {
    format: MEMORY_FORMAT,
    createdAt: idle?.createdAt ?? now,
    log: log.end.createdAt,
    ...(earlier.batch < start.batch ? { next: earlier, start } : { next: start }),
    rebuiltUntil: wasDeleted ? provenTime(log.end) : undefined,
    destinations: [],
    leftovers: [],
    engine: { groups: [], coveredFrom: 0 },
    outbox: idle?.outbox ?? EMPTY_OUTBOX,
    lostBatches: 0,
  };
}

const ownPlace = (log: Log, own: OwnAlerts): BatchPlace => (own.log === log.end.createdAt ? own.next : firstPlace(log));

/** The log up to where a memory stands, and the setting for only these destinations. */
function narrowed(log: Log, setting: Setting, { start, next }: Memory, names: string[]): [Log, Setting] {
  const { day, batch } = start ?? next;
  const isAmong = (name: string): boolean => names.includes(name);
  const routes = setting.routes.map(
    (route): AlertRoute => ({ ...route, to: route.to.filter(isAmong), pick: (it) => route.pick(it).filter(isAmong) }),
  );
  return [
    { ...log, end: { ...log.end, day, nextBatch: batch } },
    { ...setting, routes },
  ];
}

/** Brings a destination's own alerts as far as the memory, and hands them over. Gives what it is owed on the way. */
export async function takeOver(
  engine: AlertEngine,
  whole: Log,
  setting: Setting,
  memory: Memory,
  own: OwnAlerts,
): Promise<Addressed[]> {
  const [log, ownSetting] = narrowed(whole, setting, memory, [own.destination]);
  const ownEngine = new AlertEngine(ownSetting, own.engine);
  if (own.log !== log.end.createdAt) ownEngine.noteHole();
  const said: Addressed[][] = [];
  for await (const step of readLog(log, ownPlace(log, own))) said.push(await ownEngine.read(step));
  const { groups, coveredFrom } = ownEngine.state;
  engine.adopt(groups);
  if (coveredFrom === null) engine.noteHole();
  return said.flat();
}

/** Likewise for new destinations that are to start at `since`. */
export async function startEarlier(
  engine: AlertEngine,
  whole: Log,
  setting: Setting,
  memory: Memory,
  { names, since }: { names: string[]; since: number },
): Promise<Addressed[]> {
  const { engine: ownEngine, said } = await replay(...narrowed(whole, setting, memory, names), { since });
  engine.adopt(ownEngine.state.groups);
  return said;
}
