// A destination's alerts: read the log, store what is to be said, and only then say it.

import { LookBack } from '../../days/look-back.js';
import { provenTime } from '../../log/checkpoint.js';
import { readLog } from '../../log/reader.js';
import { formatTime, MINUTE } from '../../time.js';
import { countLost, type Delivery, SendFailure } from '../context.js';
import { type Alert, type AlertMessage, messageId } from '../destination.js';
import { type Others, Sender } from '../sender.js';
import { type Progress, storedState } from '../state/progress.js';
import { AlertEngine } from './engine.js';
import { decodeMemory, encodeMemory, type Memory } from './memory.js';
import { foldStorms, intoMessages, type Notice, updateOutbox } from './outbox.js';

type Cursor = NonNullable<Progress['alerts']>;

/** Past this, the archive lags, and nothing resolves. */
const MAX_ARCHIVE_LAG = 5 * MINUTE;

/** A receiver that knows a repeat by its id is sent this many messages between two saves. */
const BURST = 50;

/** While a message is refused, so many of the next ones are tried, and as many of the newest. */
const OTHERS = 4;

/** Whether nothing is left to read or to send. */
export async function sendAlerts(delivery: Delivery, cursor: Cursor): Promise<boolean> {
  const { target, log, store, lease, clock } = delivery;
  const key = { cluster: log.cluster, destination: target.name };
  const memory = decodeMemory(await store.readBytes(key), storedState(store, key));
  const engine = new AlertEngine(log.cluster, target.alertRoutes, memory);
  if (cursor.isNewLog) engine.noteHole();
  const { alerts, next, lost, failure } = await readAlerts(delivery, cursor, engine, memory);
  const isAtEnd = next.batch >= log.end.nextBatch;

  const now = clock();
  const isLagging = now - Date.parse(log.end.coveredUntil ?? log.end.createdAt) > MAX_ARCHIVE_LAG;
  const unsent = { messages: memory.messages.slice(cursor.sent), held: memory.held, unsure: cursor.unsure };
  const situation = { now, isLagging, firing: () => engine.firing() };
  const { messages, held, unsure } = updateOutbox(unsent, alerts, target.traits.alerts, situation);
  const state = engine.state;
  const firing = state.groups.filter((group) => group.state.kind === 'firing').length;

  const isSame =
    !engine.hasChanged && cursor.sent === 0 && sameNotices([...messages, held], [...memory.messages, memory.held]);
  const bytes = isSame ? undefined : encodeMemory({ ...state, storms: memory.storms, messages, held });
  const waitingSince = messages.length > 0 ? (cursor.waitingSince ?? now) : undefined;
  // `open` counts the messages too, so that a run comes back to clear them away once they are sent.
  const open = firing + held.length + messages.length;
  const start = cursor.start && next.batch < cursor.start.batch ? cursor.start : undefined;
  Object.assign(cursor, { next, start, sent: 0, unsure, open, waitingSince, isNewLog: undefined });
  countLost(delivery, lost);
  if (bytes) await lease.save(bytes);

  // What a backlog says first may be long over. A batch that cannot be read must not silence what came before it.
  if (!isAtEnd && failure === undefined) return false;
  const isDone = await sendOutbox(delivery, cursor, messages);
  if (isDone && target.traits.alerts === 'set') await refresh(delivery, [...engine.firing(), ...held], messages.flat());
  if (failure !== undefined) throw failure;
  return isDone;
}

interface Read {
  alerts: Alert[];
  next: Cursor['next'];
  lost: number;
  failure?: unknown;
}

/** It leaves the cursor alone, which may move only in the same write as the memory. */
async function readAlerts(delivery: Delivery, cursor: Cursor, engine: AlertEngine, memory: Memory): Promise<Read> {
  const { target, log, lease } = delivery;
  const read: Read = { alerts: [], next: cursor.next, lost: 0 };
  const take = (alerts: Alert[]): void => {
    const { storms } = memory;
    const folded = target.traits.alerts === 'storm' ? foldStorms(storms, alerts) : { storms, alerts };
    memory.storms = folded.storms;
    for (const alert of folded.alerts) read.alerts.push(alert);
  };

  // Days that are not compacted can take longer than a run has. A late alert would be worse than a low count.
  const past = new LookBack(log.archive, log.cluster, async () => {
    await lease.keep();
    return delivery.hasTime();
  });
  const start = cursor.start?.batch ?? 0;
  const steps = readLog(log, cursor.next);
  while (read.next.batch < log.end.nextBatch && delivery.hasTime()) {
    await lease.keep();
    try {
      const { value: step } = await steps.next();
      const isBeforeStart = step.next.batch <= start;
      if (isBeforeStart) await engine.learn(step);
      else take(await engine.read(step, past));
      if (step.kind === 'missing' && !isBeforeStart) read.lost += Math.min(step.batches, step.next.batch - start);
      read.next = step.next;
    } catch (failure) {
      return { ...read, failure };
    }
  }
  // A later run may have read on since this one looked at the checkpoint, which then says nothing about the silence.
  if (read.next.batch === log.end.nextBatch) take(engine.coveredUntil(provenTime(log.end)));
  return read;
}

async function sendOutbox(delivery: Delivery, cursor: Cursor, messages: Notice[][]): Promise<boolean> {
  const burst = delivery.target.traits.alerts === 'digest' ? 1 : BURST;
  /** The messages before this one may have arrived, by what earlier runs and this one know. */
  let unsureUntil = cursor.unsure;
  cursor.parts ??= {};
  const { parts } = cursor;

  async function* ahead(indexes: number[]): AsyncGenerator<AlertMessage> {
    for (const index of indexes) {
      const before = unsureUntil;
      unsureUntil = Math.max(unsureUntil, index + 1);
      cursor.unsure = Math.max(cursor.unsure, unsureUntil - cursor.sent);
      await delivery.lease.save();
      yield alertMessageOf(delivery, messages[index] as Notice[]);
      // The next one is asked for only if this one was refused.
      unsureUntil = before;
    }
  }
  function others(): Others<AlertMessage> {
    const free = mayGoAhead(messages, cursor.sent);
    return { nearby: ahead(free.slice(0, OTHERS)), fresh: ahead(free.slice(OTHERS).slice(-OTHERS).reverse()) };
  }
  const sender = new Sender(delivery, { parts, halvesOf, others });
  try {
    for (const [index, notices] of messages.entries()) {
      if (index > 0 && !delivery.hasTime()) return false;
      if (index % burst === 0) {
        // Stored first, so that even after a kill it is known which messages may have arrived.
        cursor.unsure = Math.max(unsureUntil - index, Math.min(burst, messages.length - index));
        await delivery.lease.save();
      }
      if (!(await sender.deliver(alertMessageOf(delivery, notices)))) return false;
      Object.assign(cursor, { sent: index + 1, unsure: cursor.unsure - 1 });
    }
    Object.assign(cursor, { waitingSince: undefined, parts: undefined });
    return true;
  } catch (error) {
    if (error instanceof SendFailure && error.mayHaveArrived) unsureUntil = Math.max(unsureUntil, cursor.sent + 1);
    throw error;
  } finally {
    const unfinished = messages[cursor.sent];
    const isBegun = unfinished && alertMessageOf(delivery, unfinished).id in parts;
    if (isBegun) unsureUntil = Math.max(unsureUntil, cursor.sent + 1);
    cursor.unsure = Math.max(0, unsureUntil - cursor.sent);
  }
}

/** The messages from `current` on that would overtake nothing that is said about their groups. */
function mayGoAhead(messages: Notice[][], current: number): number[] {
  const waiting = new Set<string>();
  const free: number[] = [];
  for (const [offset, notices] of messages.slice(current).entries()) {
    if (notices.every(({ key }) => !waiting.has(key))) free.push(current + offset);
    for (const { key } of notices) waiting.add(key);
  }
  return free;
}

/** All that is said about a group stays together, and so in order. */
function halvesOf(message: AlertMessage): AlertMessage[] {
  const keys = [...new Set(message.alerts.map(({ key }) => key))];
  if (keys.length < 2) return [];
  const first = new Set(keys.slice(0, Math.floor(keys.length / 2)));
  return [true, false].map((isFirst, index) => {
    const alerts = message.alerts.filter(({ key }) => first.has(key) === isFirst) as AlertMessage['alerts'];
    return { ...message, alerts, id: messageId([message.id, index]) };
  });
}

/** Alertmanager keeps no alert over a restart, and ends one that it does not hear of again. */
async function refresh(delivery: Delivery, open: Alert[], justSent: Notice[]): Promise<void> {
  const sent = new Set(justSent.map(({ key }) => key));
  const alerts = open.filter(({ key }) => !sent.has(key)).map((it): Alert => ({ ...it, status: 'firing' }));
  const messages = intoMessages(alerts, 'set').map((notices) => alertMessageOf(delivery, notices));
  const others = (current: AlertMessage): Others<AlertMessage> => ({
    nearby: messages.slice(messages.indexOf(current)),
    fresh: [],
  });
  // What is only said again is not counted as sent.
  const uncounted = { ...delivery, result: { ...delivery.result } };
  const sender = new Sender(uncounted, { parts: {}, halvesOf, others });
  try {
    for (const message of messages) {
      await sender.deliver(message);
      if (!delivery.hasTime()) return;
    }
  } finally {
    const { skipped, skipReason } = uncounted.result;
    Object.assign(delivery.result, { skipped, skipReason });
  }
}

function alertMessageOf({ target, log }: Delivery, notices: Notice[]): AlertMessage {
  const alerts = notices as AlertMessage['alerts'];
  const id = messageId([target.name, ...alerts.map(identityOf)]);
  const timestamp = formatTime(alerts.reduce((last, { at }) => Math.max(last, Date.parse(at)), 0));
  return { kind: 'alerts', id, timestamp, cluster: log.cluster, route: alerts[0].route, alerts };
}

const identityOf = ({ key, status, at }: Notice): string => `${key} ${status} ${at}`;

function sameNotices(a: Notice[][], b: Notice[][]): boolean {
  const names = (lists: Notice[][]): string => lists.map((list) => list.map(identityOf).join()).join('\n');
  return a.length === b.length && names(a) === names(b);
}
