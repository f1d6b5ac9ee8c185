// Delivering a destination's share of a cluster's alerts.

import { formatTime, MINUTE } from '../../time.js';
import { type Delivery, SendFailure } from '../context.js';
import type { Alert, AlertMessage } from '../destination.js';
import { type Others, Sender } from '../sender.js';
import type { Progress } from '../state/progress.js';
import type { Evaluated } from './evaluate.js';
import { alertMessageOf, halvesOf, hasEnded, intoMessages } from './messages.js';
import { WAITED_TOO_LONG } from './outbox.js';

type Cursor = NonNullable<Progress['notices']>;

/** The notices that were first tried together. They stay so, and their messages keep their ids. */
interface Round {
  end: number;
  messages: AlertMessage[];
}

/** A receiver that knows a repeat by its id is sent this many messages between two saves. */
const BURST = 50;

/** While a message is refused, so many of the next ones are tried, and as many of the newest. */
const OTHERS = 4;

/** An alert that has waited for longer goes with its group's current numbers. */
const STALE_MS = 15 * MINUTE;

/** The number up to which the destination has had this memory's notices. */
export function doneOf({ notices }: Progress, { memory }: Pick<Evaluated, 'memory'>): number {
  return notices?.memory === memory.createdAt ? notices.done : 0;
}

/** Whether nothing is left to send. */
export async function sendAlerts(delivery: Delivery, alerts: Evaluated): Promise<boolean> {
  const cursor = cursorOf(delivery, alerts);
  const { number } = alerts.memory.outbox;
  // Another run has a newer memory.
  if (cursor.rounds.some((end) => end > number) || cursor.done > number) return true;
  const rounds = roundsOf(delivery, cursor, alerts);
  cursor.rounds = rounds.map(({ end }) => end);
  try {
    return await sendMessages(
      delivery,
      cursor,
      rounds.flatMap(({ messages }) => messages),
    );
  } finally {
    closeRounds(cursor, rounds);
  }
}

function cursorOf({ target, lease: { progress }, result, clock }: Delivery, alerts: Evaluated): Cursor {
  const { createdAt, outbox } = alerts.memory;
  const startingAt = (done: number): Cursor => ({ memory: createdAt, done, rounds: [], sent: 0, unsure: 0 });
  if (progress.notices?.memory !== createdAt) progress.notices = startingAt(0);
  const dropped = new Map(outbox.dropped).get(target.name) ?? 0;
  if (dropped > progress.notices.done) {
    progress.notices = startingAt(dropped);
    progress.skipped += 1;
    progress.lastSkip = { why: WAITED_TOO_LONG, at: clock() };
    Object.assign(result, { skipped: result.skipped + 1, skipReason: WAITED_TOO_LONG });
  }
  return progress.notices;
}

function roundsOf({ target, clock }: Delivery, cursor: Cursor, alerts: Evaluated): Round[] {
  const notices = alerts.waiting.get(target.name) ?? [];
  const ended = notices.filter(({ alert }) => hasEnded(alert));
  const lastEnds = new Map(ended.map(({ alert, number }) => [alert.key, number]));
  const isStale = ({ at }: Alert): boolean => clock() - Date.parse(at) > STALE_MS;
  const firing = notices.some(({ alert }) => isStale(alert)) ? alerts.firingAt(target.name) : [];
  const current = new Map(firing.map((it) => [it.key, it]));

  /** It stays in its message, whose id stays too. */
  function updated(alert: Alert, roundsEnd: number): Alert {
    if (alert.status !== 'firing' || alert.late) return alert;
    if ((lastEnds.get(alert.key) ?? 0) > roundsEnd) return { ...alert, late: true };
    return isStale(alert) ? { ...alert, ...current.get(alert.key), at: alert.at } : alert;
  }
  const ends = [...new Set([cursor.done, ...cursor.rounds, alerts.memory.outbox.number])];
  return ends.slice(1).map((end, index) => {
    const own = notices.flatMap(({ alert, number }) =>
      number > (ends[index] as number) && number <= end ? alert : [],
    );
    const messages = intoMessages(own, target.traits.alerts).map((it) => it.map((alert) => updated(alert, end)));
    return { end, messages: messages.map((it) => alertMessageOf(target.name, it)) };
  });
}

/** Moves the cursor past the rounds that are sent, and undoes those of which nothing can have arrived. */
function closeRounds(cursor: Cursor, rounds: Round[]): void {
  const open = [...rounds];
  for (; open[0] && open[0].messages.length <= cursor.sent; open.shift()) {
    cursor.sent -= open[0].messages.length;
    cursor.done = open[0].end;
  }
  let before = 0;
  cursor.rounds = [];
  for (const { end, messages } of open) {
    if (before < cursor.sent + cursor.unsure) cursor.rounds.push(end);
    before += messages.length;
  }
  if (cursor.rounds.length === 0) cursor.parts = undefined;
}

async function sendMessages(delivery: Delivery, cursor: Cursor, messages: AlertMessage[]): Promise<boolean> {
  const burst = delivery.target.traits.alerts === 'digest' ? 1 : BURST;
  const first = cursor.sent;
  /** The messages before this one may have arrived, by what earlier runs and this one know. */
  let unsureUntil = first + cursor.unsure;
  cursor.parts ??= {};
  const { parts } = cursor;

  async function* ahead(indexes: number[]): AsyncGenerator<AlertMessage> {
    for (const index of indexes) {
      const before = unsureUntil;
      unsureUntil = Math.max(unsureUntil, index + 1);
      cursor.unsure = Math.max(cursor.unsure, unsureUntil - cursor.sent);
      await delivery.lease.save();
      yield messages[index] as AlertMessage;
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
    for (let index = first; index < messages.length; index++) {
      if (index > first && !delivery.hasTime()) return false;
      if ((index - first) % burst === 0) {
        // Stored first, so that even after a kill it is known which messages may have arrived.
        cursor.unsure = Math.max(unsureUntil - index, Math.min(burst, messages.length - index));
        await delivery.lease.save();
      }
      if (!(await sender.deliver(messages[index] as AlertMessage))) return false;
      Object.assign(cursor, { sent: index + 1, unsure: cursor.unsure - 1 });
    }
    return true;
  } catch (error) {
    if (error instanceof SendFailure && error.mayHaveArrived) unsureUntil = Math.max(unsureUntil, cursor.sent + 1);
    throw error;
  } finally {
    const isBegun = (messages[cursor.sent]?.id ?? '') in parts;
    if (isBegun) unsureUntil = Math.max(unsureUntil, cursor.sent + 1);
    cursor.unsure = Math.max(0, unsureUntil - cursor.sent);
  }
}

/** The messages from `current` on that would overtake nothing that is said about their groups. */
function mayGoAhead(messages: AlertMessage[], current: number): number[] {
  const waiting = new Set<string>();
  const free: number[] = [];
  for (const [offset, { alerts }] of messages.slice(current).entries()) {
    if (alerts.every(({ key }) => !waiting.has(key))) free.push(current + offset);
    for (const { key } of alerts) waiting.add(key);
  }
  return free;
}

/**
 * Alertmanager keeps no alert over a restart, and ends one that it does not hear of again. This takes no lease, so that
 * a quiet minute costs no write. Where `wasOvertaken` by another run, it takes back what that run has resolved.
 */
export async function refresh(
  { target, destination, hasTime, clock }: Pick<Delivery, 'target' | 'destination' | 'hasTime' | 'clock'>,
  alerts: Evaluated,
  wasOvertaken: () => Promise<boolean>,
): Promise<void> {
  async function say(all: Alert[]): Promise<void> {
    for (const own of intoMessages(all, 'set')) {
      // It keeps the valid alerts of a request that it refuses.
      const outcome = await (await destination()).send(alertMessageOf(target.name, own));
      if (outcome.kind === 'failed') throw new SendFailure(outcome);
      if (!hasTime()) return;
    }
  }
  const justSent = new Set(alerts.waiting.get(target.name)?.map(({ alert }) => alert.key));
  const firing = alerts.firingAt(target.name).filter(({ key }) => !justSent.has(key));
  await say(firing);
  if (firing.length === 0 || !(await wasOvertaken())) return;
  const still = new Set((await alerts.stillFiringAt(target.name)).map(({ key }) => key));
  const ended = firing.filter(({ key }) => !still.has(key));
  await say(ended.map((it) => ({ ...it, status: 'resolved', at: formatTime(clock()) })));
}
