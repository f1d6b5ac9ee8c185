// Bringing one destination up to date with one cluster's log.

import { messageOf } from '../errors.js';
import { nextPlace } from '../log/checkpoint.js';
import type { BatchPlace } from '../log/keys.js';
import type { Log } from '../log/reader.js';
import { placeAt } from '../log/seek.js';
import { latestCheckpoint } from '../log/status.js';
import { REMEMBER_MS } from './alerts/engine.js';
import { sendAlerts } from './alerts/send.js';
import { type Delivery, type ForwardPorts, type ForwardRequest, SendFailure } from './context.js';
import { sendRecords } from './records.js';
import type { DeliveryResult } from './result.js';
import { HeldBack } from './sender.js';
import { type Bookmark, type Bookmarks, bookmarkOf } from './state/bookmarks.js';
import { Lease, LeaseLost } from './state/lease.js';
import { forwardLagSeconds, PROGRESS_FORMAT, type Progress, progressSchema, readState } from './state/progress.js';

export interface CatchUp extends Pick<Delivery, 'target' | 'clock' | 'hasTime' | 'destination'> {
  request: ForwardRequest;
  ports: ForwardPorts;
  cluster: string;
  bookmarks: Bookmarks;
}

/** It never throws. There is no result for a cluster that has no log, or a destination that has no route. */
export async function catchUp(task: CatchUp): Promise<{ result?: DeliveryResult; bookmark?: Bookmark }> {
  const { ports, cluster, target, clock } = task;
  const key = { cluster, destination: target.name };
  const counts = { records: 0, alerts: 0, messages: 0, skipped: 0, lostBatches: 0 };
  const result: DeliveryResult = { ...key, ...counts, isNew: false, state: 'caught-up', lagSeconds: null };
  let bookmark: Bookmark | undefined;
  try {
    const end = await latestCheckpoint(ports, cluster);
    if (!end) return {};
    const progress = await advance(task, { archive: ports.archive, cluster, end }, result);
    bookmark = bookmarkOf(cluster, progress);
    if (!progress.records && !progress.alerts) return { bookmark };
    result.lagSeconds = await forwardLagSeconds(ports.archive, cluster, { progress, end }, clock());
  } catch (error) {
    Object.assign(result, { state: 'failed', error: result.error ?? messageOf(error) });
  }
  return { result, bookmark };
}

async function advance(task: CatchUp, log: Log, result: DeliveryResult): Promise<Progress> {
  const { request, ports, target, clock } = task;
  const key = { cluster: log.cluster, destination: target.name };
  const { version, state: found } = await readState(ports.state, key, progressSchema);
  const rebuilt = found ? undefined : await fromBookmark(task, log);
  const stored = found ?? rebuilt;
  const progress = await withCursors(task, log, stored);
  const { lease: taken, failure } = progress;
  const isNew = (progress.records && !stored?.records) || (progress.alerts && !stored?.alerts);
  const hasLostCursor = (stored?.records && !progress.records) || (stored?.alerts && !progress.alerts);
  const isNewLog = stored !== undefined && stored.log !== progress.log;
  const isTaken = taken !== undefined && taken.until > clock() && !request.hasEnded?.(taken.holder);
  const mustWait = (failure?.notBefore ?? 0) > clock();

  if (isTaken) result.state = 'busy';
  else if (mustWait) Object.assign(result, { state: 'failed', error: failure?.why });
  else if (isNew || rebuilt || isNewLog || hasLostCursor || hasWork(progress, log)) {
    result.isNew = Boolean(isNew);
    const lease = new Lease({ store: ports.state, key, runId: request.runId, clock }, version, progress);
    await sendUnderLease({ ...task, log, store: ports.state, lease, result });
  }
  return progress;
}

function hasWork({ records, alerts, failure }: Progress, { end }: Log): boolean {
  const isBehind = [records, alerts].some((cursor) => cursor && cursor.next.batch < end.nextBatch);
  return isBehind || (alerts?.open ?? 0) > 0 || failure !== undefined;
}

/** The progress of a destination whose state was deleted, unless it is told where to start. */
async function fromBookmark({ request, bookmarks, clock }: CatchUp, log: Log): Promise<Progress | undefined> {
  const bookmark = bookmarks.clusters.find(({ cluster }) => cluster === log.cluster);
  if (!(bookmark?.records || bookmark?.alerts) || request.since !== undefined) return undefined;
  const { records, alerts } = bookmark;
  const progress: Progress = { format: PROGRESS_FORMAT, skipped: 0, lostBatches: 0, log: bookmark.log, records };
  if (!alerts) return progress;

  // The groups went with the state. Those that are firing must be found again, or they would never resolve.
  const since = clock() - (alerts.isOpen ? REMEMBER_MS : 0);
  const recent = await placeAt(log, since);
  const start = recent.batch < alerts.next.batch ? recent : alerts.next;
  return { ...progress, alerts: await newAlertCursor(log, start, since) };
}

/** The stored progress, with the cursors that the routes now call for. */
async function withCursors(task: CatchUp, log: Log, stored: Progress | undefined): Promise<Progress> {
  const { recordRoutes, recordRoutesHash, alertRoutes } = task.target;
  const { createdAt } = log.end;
  const progress: Progress = { format: PROGRESS_FORMAT, skipped: 0, lostBatches: 0, ...stored, log: createdAt };
  const first = { day: createdAt.slice(0, 10), batch: 1 };
  if (stored && stored.log !== createdAt) {
    progress.records &&= { ...progress.records, next: first, sent: 0, parts: undefined, offered: undefined };
    progress.alerts &&= { ...progress.alerts, next: first, start: undefined, isNewLog: true };
  }

  const now = task.clock();
  const start = async (): Promise<BatchPlace> => {
    if (task.request.since !== undefined) return placeAt(log, task.request.since);
    // A cluster that joins later is new from its first batch.
    return !stored && Date.parse(createdAt) > task.bookmarks.firstRunAt ? first : nextPlace(log.end);
  };
  if (recordRoutes.length === 0) progress.records = undefined;
  else progress.records ??= { next: await start(), sent: 0, routes: recordRoutesHash, createdAt: now };
  if (alertRoutes.length > 0) progress.alerts ??= await newAlertCursor(log, await start(), task.request.since ?? now);
  // The alerts of a route that was removed are still closed.
  else if (progress.alerts?.open === 0) progress.alerts = undefined;
  return progress;
}

async function newAlertCursor(log: Log, start: BatchPlace, since: number): Promise<Progress['alerts']> {
  const earlier = await placeAt(log, since - REMEMBER_MS);
  const places = earlier.batch < start.batch ? { next: earlier, start } : { next: start };
  return { ...places, sent: 0, unsure: 0, open: 0 };
}

async function sendUnderLease(delivery: Delivery): Promise<void> {
  const { lease, result } = delivery;
  try {
    await lease.save();
    await send(delivery);
    await lease.release();
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    result.state = 'busy';
  }
}

/** Alerts go first, so that a backlog of records delays no page. An alert that is refused holds back no record. */
async function sendAll(delivery: Delivery): Promise<boolean> {
  const { alerts, records } = delivery.lease.progress;
  const sendAnyRecords = async (): Promise<boolean> => !records || sendRecords(delivery, records);
  let hasAllAlerts: boolean;
  try {
    hasAllAlerts = !alerts || (await sendAlerts(delivery, alerts));
  } catch (error) {
    if (error instanceof HeldBack) await sendAnyRecords();
    throw error;
  }
  return (await sendAnyRecords()) && hasAllAlerts;
}

async function send(delivery: Delivery): Promise<void> {
  const { lease, result, clock } = delivery;
  const { progress } = lease;
  try {
    result.state = (await sendAll(delivery)) ? 'caught-up' : 'behind';
    if (result.state === 'caught-up' || result.messages > 0) progress.failure = undefined;
  } catch (error) {
    if (error instanceof LeaseLost) throw error;
    const wait = error instanceof SendFailure ? error.retryAfterMs : undefined;
    const since = result.messages > 0 ? clock() : (progress.failure?.since ?? clock());
    const ranOutOfTime = error instanceof HeldBack ? error.ranOutOfTime : undefined;
    progress.failure = { why: messageOf(error), since, notBefore: wait && clock() + wait, ranOutOfTime };
    Object.assign(result, { state: 'failed', error: messageOf(error) });
  }
}
