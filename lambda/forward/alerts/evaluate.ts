// One cluster's alerts in one run: read the log, and store what is to be said. Only then do destinations say it.

import { LookBack } from '../../days/look-back.js';
import { messageOf } from '../../errors.js';
import { groupBy } from '../../lists.js';
import { provenTime } from '../../log/checkpoint.js';
import { type Log, readLog } from '../../log/reader.js';
import type { Clock } from '../../time.js';
import type { ForwardPorts, ForwardRequest } from '../context.js';
import { WRITE_DELAY } from '../counts.js';
import type { Alert } from '../destination.js';
import type { Remembered } from '../state/memory-store.js';
import { waitingSince } from '../state/progress.js';
import { type Addressed, AlertEngine, type Setting } from './engine.js';
import { dropOwnAlerts, type OwnAlerts, readOwnAlerts } from './format-2.js';
import { readHistory } from './history.js';
import { type AlertingFile, type Memory, readMemory } from './memory.js';
import { enqueue, type Notice, withoutDone } from './outbox.js';
import { readSilences } from './silences.js';
import { firstPlace, newMemory, startEarlier, takeOver } from './start.js';

export interface Task {
  request: ForwardRequest;
  ports: ForwardPorts;
  file: AlertingFile;
  log: Log;
  clock: Clock;
  /** Until when it may begin new work. */
  until: number;
}

/** A cluster's alerts, as they are stored, for the destinations to deliver. */
export interface Evaluated {
  memory: Memory;
  /** `busy`: another run has stored its own evaluation, and delivers it. */
  state: 'caught-up' | 'behind' | 'busy' | 'failed';
  /** By destination. */
  waiting: Map<string, Notice[]>;
  firingAt(destination: string): Alert[];
  /** The same, by what is stored by now. */
  stillFiringAt(destination: string): Promise<Alert[]>;
  /** The destinations that have joined in this run. */
  joined: string[];
  lostBatches: number;
  /** When the oldest batch that it has yet to read was collected. */
  unreadSince: number | undefined;
  /** Forgets the notices that each destination has had, up to its number. */
  clear(done: ReadonlyMap<string, number>): Promise<void>;
}

/** Undefined where the routes have no alert, and none is open. */
export async function evaluate(task: Task): Promise<Evaluated | undefined> {
  const { request, ports, file, log, clock } = task;
  const { cluster } = log;
  const { alertRoutes: routes, targets } = request.routes;
  const remembered = await readMemory(ports.memory, cluster, file.id);
  const stored = remembered.value;
  if (stored?.isIdle && routes.length === 0) return undefined;

  const current = stored?.isIdle ? undefined : stored;
  const joined = file.destinations.filter((name) => !current?.destinations.includes(name));
  const owned = await ownAlertsOf(task, joined);
  const memory = current ? { ...current } : await newMemory(log, request, { file, owned, idle: stored, now: clock() });
  const setting = await settingOf(task, memory);
  const engine = new AlertEngine(setting, memory.engine);
  if (memory.log !== log.end.createdAt) {
    Object.assign(memory, { log: log.end.createdAt, next: firstPlace(log), start: undefined });
    engine.noteHole();
  }

  const said: Addressed[][] = [];
  for (const own of owned) {
    const unsent = own.unsent.map((alert) => ({ alert, to: [own.destination] }));
    const storms: Memory['outbox']['storms'] = [...memory.outbox.storms, [own.destination, own.storms]];
    memory.outbox = enqueue({ ...memory.outbox, storms }, unsent, new Set(), clock());
    said.push(await takeOver(engine, log, setting, memory, own));
  }
  const names = joined.filter((name) => !owned.some(({ destination }) => destination === name));
  if ((current || owned.length > 0) && request.since !== undefined && names.length > 0) {
    said.push(await startEarlier(engine, log, setting, memory, { names, since: request.since }));
  }
  const lostBefore = memory.lostBatches;
  said.push(await readOn(task, engine, memory));

  const pagers = new Set(targets.filter(({ traits }) => traits.alerts === 'storm').map(({ name }) => name));
  memory.outbox = enqueue(memory.outbox, said.flat(), pagers, clock());
  memory.engine = engine.state;
  memory.destinations = [...memory.destinations, ...joined];
  memory.leftovers = [...memory.leftovers, ...owned.map(({ destination }) => destination)];
  const isSaved = await remembered.save(routes.length === 0 ? idleIfDone(memory) : memory);
  if (isSaved) memory.leftovers = await leftAfterDropping(task, memory.leftovers);

  const isAtEnd = memory.next.batch >= log.end.nextBatch;
  const progress = isAtEnd ? 'caught-up' : 'behind';
  const state = memory.failure === undefined ? progress : 'failed';
  return {
    ...handOver(task, setting, engine, memory, isSaved ? remembered : undefined),
    state: isSaved ? state : 'busy',
    joined: isSaved ? names : [],
    lostBatches: isSaved ? memory.lostBatches - lostBefore : 0,
    unreadSince: await waitingSince(log, memory.start ?? memory.next),
  };
}

async function ownAlertsOf({ ports, log, clock }: Task, destinations: string[]): Promise<OwnAlerts[]> {
  const keys = destinations.map((destination) => ({ cluster: log.cluster, destination }));
  return (await Promise.all(keys.map((key) => readOwnAlerts(ports.state, key, clock())))).flatMap((it) => it ?? []);
}

async function leftAfterDropping({ ports, log }: Task, destinations: string[]): Promise<string[]> {
  const drop = (destination: string) => dropOwnAlerts(ports.state, { cluster: log.cluster, destination });
  const areDropped = await Promise.all(destinations.map((name) => drop(name).catch(() => false)));
  return destinations.filter((_, index) => !areDropped[index]);
}

async function settingOf({ request, ports, log, clock, until }: Task, { rebuiltUntil }: Memory): Promise<Setting> {
  const { cluster } = log;
  const { silences = [] } = (await readSilences(ports.memory, cluster)).value ?? {};
  const rebuilding = rebuiltUntil === undefined ? [] : [{ id: '', comment: '', startsAt: 0, endsAt: rebuiltUntil }];
  // Days that are not compacted can take longer than a run has. A late alert would be worse than a low count.
  const past = new LookBack(log.archive, cluster, async () => clock() < until);
  return { cluster, routes: request.routes.alertRoutes, silences: [...silences, ...rebuilding], past };
}

/** Moves the memory on, as far as the time and the log allow. A batch that cannot be read silences nothing before it. */
async function readOn({ request, log, clock, until }: Task, engine: AlertEngine, memory: Memory): Promise<Addressed[]> {
  const hasTime = (end = until): boolean => clock() < end && (request.timeLeft?.() ?? 1) > 0;
  const said: Addressed[][] = [];
  memory.failure = undefined;
  try {
    const halfTime = (clock() + until) / 2;
    const { baseline } = engine;
    if (baseline && !baseline.progress.isWhole) {
      const startedAt = (await waitingSince(log, memory.start ?? memory.next)) ?? clock();
      await readHistory(baseline, log, startedAt - WRITE_DELAY, () => hasTime(halfTime));
    }

    for await (const step of readLog(log, memory.next)) {
      if (!hasTime()) break;
      const start = memory.start?.batch ?? 0;
      if (step.next.batch <= start) await engine.learn(step);
      else said.push(await engine.read(step));
      if (step.kind === 'missing') memory.lostBatches += Math.min(step.batches, Math.max(0, step.next.batch - start));
      memory.next = step.next;
      if (step.next.batch >= start) memory.start = undefined;
    }
  } catch (error) {
    memory.failure = messageOf(error);
  }
  // A later run may have read on since this one looked at the checkpoint, which then says nothing about the silence.
  if (memory.next.batch === log.end.nextBatch) said.push(engine.coveredUntil(provenTime(log.end)));
  return said.flat();
}

function idleIfDone(memory: Memory): Memory {
  const isDone = memory.engine.groups.length + memory.outbox.notices.length + memory.leftovers.length === 0;
  return isDone ? { ...memory, engine: { groups: [], coveredFrom: 0 }, isIdle: true } : memory;
}

function handOver(
  { ports, log, file }: Task,
  setting: Setting,
  engine: AlertEngine,
  memory: Memory,
  saved: Remembered<Memory> | undefined,
): Pick<Evaluated, 'memory' | 'waiting' | 'firingAt' | 'stillFiringAt' | 'clear'> {
  const alertsFor = (destination: string, all: Addressed[]): Alert[] =>
    all.flatMap(({ alert, to }) => (to.includes(destination) ? alert : []));
  let firing: Addressed[] | undefined;
  return {
    memory,
    waiting: groupBy(saved ? memory.outbox.notices : [], ({ to }) => to),
    firingAt(destination) {
      firing ??= saved ? engine.firing() : [];
      return alertsFor(destination, firing);
    },
    async stillFiringAt(destination) {
      const { value } = await readMemory(ports.memory, log.cluster, file.id);
      return alertsFor(destination, new AlertEngine(setting, value?.engine).firing());
    },
    async clear(done) {
      if (done.size > 0 || saved?.value?.leftovers.length)
        await saved?.save({ ...memory, outbox: withoutDone(memory.outbox, done) });
    },
  };
}
