// Bringing one destination up to date with one cluster.

import { messageOf } from '../errors.js';
import type { Log } from '../log/reader.js';
import { SECOND } from '../time.js';
import type { Evaluated } from './alerts/evaluate.js';
import { doneOf, refresh, sendAlerts } from './alerts/send.js';
import { firstPlace, startOf } from './alerts/start.js';
import { type Delivery, type ForwardPorts, type ForwardRequest, SendFailure } from './context.js';
import { sendRecords } from './records.js';
import type { DeliveryResult } from './result.js';
import { HeldBack } from './sender.js';
import { type Bookmark, type Bookmarks, bookmarkOf } from './state/bookmarks.js';
import { Lease, LeaseLost } from './state/lease.js';
import { PROGRESS_FORMAT, type Progress, progressSchema, readState, waitingSince } from './state/progress.js';

/** What one run has of one cluster, for all destinations. */
export interface Source {
  cluster: string;
  log?: Log;
  alerts?: Evaluated;
  /** Why it has no log, or no alerts. */
  error?: string;
  /** By destination, the number of the last notice that it has had. */
  done: Map<string, number>;
}

export interface CatchUp extends Pick<Delivery, 'target' | 'clock' | 'hasTime' | 'destination'> {
  request: ForwardRequest;
  ports: ForwardPorts;
  source: Source;
  /** Absent for a destination that gets no records, and got none. */
  bookmarks?: Bookmarks;
}

/** It never throws. There is no result for a destination that has no route, and is owed nothing. */
export async function catchUp(task: CatchUp): Promise<{ result?: DeliveryResult; bookmark?: Bookmark }> {
  const { source, target, clock } = task;
  const { cluster, log, alerts } = source;
  const counts = { records: 0, alerts: 0, messages: 0, skipped: 0, lostBatches: 0 };
  const key = { cluster, destination: target.name };
  const result: DeliveryResult = { ...key, ...counts, isNew: false, state: 'caught-up', lagSeconds: null };
  const waiting = alerts?.waiting.get(target.name) ?? [];
  const getsAlerts = target.hasAlerts || waiting.length > 0;
  const fail = (error: string | undefined) => Object.assign(result, { state: 'failed', error: result.error ?? error });
  if (!log) return { result: fail(source.error) };

  let bookmark: Bookmark | undefined;
  try {
    const progress = await advance(task, log, result);
    bookmark = progress && bookmarkOf(cluster, progress);
    if (!getsAlerts && !progress?.records) return { bookmark };
    const done = progress && alerts ? doneOf(progress, alerts) : 0;
    if (isOwed(task, 0)) source.done.set(target.name, done);
    const since = [
      progress?.failure?.since,
      progress?.records && (await waitingSince(log, progress.records.next)),
      waiting.find(({ number }) => number > done)?.queuedAt,
      getsAlerts ? alerts?.unreadSince : undefined,
    ];
    result.lagSeconds = Math.round((clock() - Math.min(clock(), ...since.flatMap((it) => it ?? []))) / SECOND);
  } catch (error) {
    fail(messageOf(error));
  }

  if (getsAlerts && source.error !== undefined) fail(source.error).lagSeconds = null;
  if (getsAlerts && alerts) {
    result.isNew ||= alerts.joined.includes(target.name);
    result.lostBatches = Math.max(result.lostBatches, alerts.lostBatches);
    if (alerts.state === 'failed') fail(alerts.memory.failure);
    else if (result.state === 'caught-up') result.state = alerts.state;
  }
  return { result, bookmark };
}

/** What a backlog says first may be long over, so nothing is sent until it is read. */
function isOwed({ source: { alerts }, target: { name } }: CatchUp, done: number): boolean {
  if (!alerts || alerts.state === 'behind' || alerts.state === 'busy') return false;
  const last = alerts.waiting.get(name)?.at(-1)?.number ?? new Map(alerts.memory.outbox.dropped).get(name) ?? 0;
  return last > done;
}

/** Undefined where there was no need to look at its state. */
async function advance(task: CatchUp, log: Log, result: DeliveryResult): Promise<Progress | undefined> {
  const { request, ports, target, source, bookmarks, clock } = task;
  const { alerts } = source;
  const mustRefresh = target.traits.alerts === 'set' && alerts !== undefined && alerts.firingAt(target.name).length > 0;
  if (!bookmarks && !isOwed(task, 0) && !mustRefresh) return undefined;

  const key = { cluster: log.cluster, destination: target.name };
  const { version, state: found } = await readState(ports.state, key, progressSchema);
  const stored = found ?? fromBookmark(task, log);
  const progress = await withCursor(task, log, stored);
  const { lease: taken, failure, records } = progress;
  if (taken !== undefined && taken.until > clock() && !request.hasEnded?.(taken.holder)) {
    result.state = 'busy';
    return progress;
  }
  if ((failure?.notBefore ?? 0) > clock()) {
    Object.assign(result, { state: 'failed', error: failure?.why });
    return progress;
  }

  result.isNew = records !== undefined && stored?.records === undefined;
  const hasRecordWork = records
    ? !found?.records || found.log !== progress.log || records.next.batch < log.end.nextBatch
    : found?.records !== undefined;
  const delivery = { ...task, log, memory: ports.memory, result };
  let work = (lease: Lease): Promise<boolean> => sendAll(task, { ...delivery, lease }, mustRefresh);
  if (!hasRecordWork && !failure && !(alerts && isOwed(task, doneOf(progress, alerts)))) {
    const wasOvertaken = async (): Promise<boolean> => ((await ports.state.read(key))?.version ?? 0) !== version;
    try {
      if (mustRefresh) await refresh(task, alerts, wasOvertaken);
      return progress;
    } catch (error) {
      work = () => Promise.reject(error);
    }
  }
  const isStored = await underLease(
    new Lease({ store: ports.state, key, runId: request.runId, clock }, version, progress),
    delivery,
    work,
  );
  // A notice may be cleared away only once the stored cursor has passed it, which counts its round's messages.
  return isStored ? progress : { ...progress, notices: undefined };
}

/** The progress of a destination whose state was deleted, unless it is told where to start. */
function fromBookmark({ request, bookmarks }: CatchUp, log: Log): Progress | undefined {
  const bookmark = bookmarks?.clusters.find(({ cluster }) => cluster === log.cluster);
  if (!bookmark?.records || request.since !== undefined) return undefined;
  return { format: PROGRESS_FORMAT, skipped: 0, lostBatches: 0, log: bookmark.log, records: bookmark.records };
}

/** The stored progress, with the cursor for records that the routes now call for. */
async function withCursor(task: CatchUp, log: Log, stored: Progress | undefined): Promise<Progress> {
  const { target, request, bookmarks, clock } = task;
  const progress: Progress = { skipped: 0, lostBatches: 0, ...stored, format: PROGRESS_FORMAT, log: log.end.createdAt };
  if (target.recordRoutes.length === 0) return { ...progress, records: undefined };
  if (progress.records && stored?.log !== progress.log) {
    progress.records = { ...progress.records, next: firstPlace(log), sent: 0, parts: undefined, offered: undefined };
  }
  const firstRunAt = (stored ? undefined : bookmarks?.firstRunAt) ?? clock();
  progress.records ??= {
    ...{ next: await startOf(log, request.since, firstRunAt), sent: 0 },
    ...{ routes: target.recordRoutesHash, createdAt: clock() },
  };
  return progress;
}

/** Alerts go first, so that a backlog of records delays no page. An alert that is refused holds back no record. */
async function sendAll(task: CatchUp, delivery: Delivery, mustRefresh: boolean): Promise<boolean> {
  const { alerts } = task.source;
  const { records } = delivery.lease.progress;
  const sendAnyRecords = async (): Promise<boolean> => !records || sendRecords(delivery, records);
  let hasAllAlerts: boolean;
  try {
    hasAllAlerts = !alerts || !isOwed(task, 0) || (await sendAlerts(delivery, alerts));
    if (alerts && mustRefresh && hasAllAlerts) await refresh(delivery, alerts, async () => true);
  } catch (error) {
    if (error instanceof HeldBack) await sendAnyRecords();
    throw error;
  }
  return (await sendAnyRecords()) && hasAllAlerts;
}

/** `work` gives whether it did all. What came of it is put in the result. Gives whether that is stored too. */
async function underLease(
  lease: Lease,
  { result, clock }: Pick<Delivery, 'result' | 'clock'>,
  work: (lease: Lease) => Promise<boolean>,
): Promise<boolean> {
  const { progress } = lease;
  const noteFailure = (error: unknown): void => {
    if (error instanceof LeaseLost) throw error;
    const wait = error instanceof SendFailure ? error.retryAfterMs : undefined;
    const since = result.messages > 0 ? clock() : (progress.failure?.since ?? clock());
    const ranOutOfTime = error instanceof HeldBack ? error.ranOutOfTime : undefined;
    progress.failure = { why: messageOf(error), since, notBefore: wait && clock() + wait, ranOutOfTime };
    Object.assign(result, { state: 'failed', error: messageOf(error) });
  };
  const noteSuccess = (isDone: boolean): void => {
    result.state = isDone ? 'caught-up' : 'behind';
    if (isDone || result.messages > 0) progress.failure = undefined;
  };
  try {
    await lease.save();
    await work(lease).then(noteSuccess, noteFailure);
    return await lease.release();
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    result.state = 'busy';
    return false;
  }
}
