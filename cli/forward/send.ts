import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import type { ForwardPorts } from '../../lambda/forward/context.js';
import { hashOf } from '../../lambda/forward/destination.js';
import { openDestination } from '../../lambda/forward/destinations/open.js';
import { fetchValue } from '../../lambda/forward/destinations/values.js';
import { type DeliveryResult, type ForwardResult, hasFailed } from '../../lambda/forward/result.js';
import type { Routes, Target } from '../../lambda/forward/routes/compile.js';
import { valuesOf } from '../../lambda/forward/routes/destinations.js';
import { forward } from '../../lambda/forward/run.js';
import { testMessage } from '../../lambda/forward/test-message.js';
import { isRunning } from '../../lambda/stores/folder/files.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { counted } from '../../lambda/text.js';
import { formatDuration, MINUTE, SECOND } from '../../lambda/time.js';
import type { ForwardFlags } from '../flags.js';
import { Columns } from '../output/columns.js';
import { asJson, note, print } from '../terminal.js';

/** How long a message that is on its way may still take, once the command is told to stop. */
const GRACE_MS = 2 * SECOND;

/** Goes on after a failed run, since the next one is the retry. Ctrl-C saves the progress, and ends it. */
export async function forwardLive(flags: ForwardFlags, routes: Routes): Promise<number> {
  const faults = await variableErrors(flags.routes, routes);
  const [stop, giveUp] = [new AbortController(), new AbortController()];
  stop.signal.addEventListener('abort', () => setTimeout(() => giveUp.abort(), GRACE_MS).unref());
  // A second signal finds no listener and kills the process, which is safe at any point of a run.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());

  let status = 0;
  for (let isFirst = true; !stop.signal.aborted; isFirst = false) {
    const due = performance.now() + (flags.every ?? 0);
    try {
      const result = await runOnce(flags, routes, stop.signal, giveUp.signal);
      result.errors.push(...unreported(faults, result));
      printSummary(result, flags, routes, isFirst);
      status = hasFailed(result) ? 1 : 0;
    } catch (error) {
      if (isFirst) throw error;
      note(messageOf(error));
      status = 1;
    }
    if (flags.every === undefined) break;
    await sleep(Math.max(0, due - performance.now()), undefined, { signal: stop.signal }).catch(() => {});
  }
  return status;
}

/** By destination. A variable will not come later, as a secret may, so it is told of before anything is to be sent. */
async function variableErrors(file: string, { targets }: Routes): Promise<Map<string, string>> {
  const sources = { env: process.env, signal: new AbortController().signal };
  const faults = new Map<string, string>();
  for (const { name, settings } of targets) {
    for (const placed of valuesOf(settings).filter(({ value }) => typeof value === 'object' && 'env' in value)) {
      await fetchValue(placed, sources).catch((error: unknown) => {
        faults.set(name, `${file}: destinations.${name}.${messageOf(error)}`);
      });
    }
  }
  return faults;
}

/** A destination that had something to send has failed with its fault already. */
function unreported(faults: Map<string, string>, { deliveries }: ForwardResult): string[] {
  const failed = new Set(deliveries.filter(({ error }) => error).map(({ destination }) => destination));
  return [...faults].filter(([name]) => !failed.has(name)).map(([, fault]) => fault);
}

async function runOnce(
  flags: ForwardFlags,
  routes: Routes,
  stop: AbortSignal,
  giveUp: AbortSignal,
): Promise<ForwardResult> {
  const storage = await openStorage(flags);
  try {
    const { archive, checkpoints, state, memory } = storage;
    if (!checkpoints || !state) throw new LogbookError('forwarding from S3 needs --table.');
    // Listing a table's clusters would scan it.
    const isListed = flags.table === undefined || flags.cluster !== undefined;
    const clusters = await selectClusters(isListed ? storage : { archive }, flags.cluster);
    if (clusters.length === 0) note(emptyArchiveMessage(storage));
    const context = { env: process.env, archiveUrl: archive.url, signal: giveUp };
    const ports: ForwardPorts = {
      archive,
      checkpoints,
      state,
      memory,
      open: (target) => openDestination(target, context),
    };
    // With --every, one destination's backlog must not keep the others from their next run.
    const endsAt =
      performance.now() + (flags.every === undefined ? Number.POSITIVE_INFINITY : Math.max(flags.every, MINUTE));
    const timeLeft = (): number => (stop.aborted ? 0 : Math.max(0, endsAt - performance.now()));
    const runId = `${MACHINE}-${process.pid}-${randomUUID()}`;
    const source = `${resolve(flags.routes)} for ${flags.cluster ?? 'every cluster'}`;
    const request = { runId, routes, source, clusters, since: flags.since, timeLeft, hasEnded };
    return await forward(request, ports, Date.now);
  } finally {
    storage.close();
  }
}

const MACHINE = hashOf([hostname()]).slice(0, 8);

/** Of a run on this machine, it can be known that it was killed. */
function hasEnded(runId: string): boolean {
  const [machine, pid] = runId.split('-');
  return machine === MACHINE && !isRunning(Number(pid));
}

/** Where a destination is stdout, that holds its messages and nothing else. */
function printerFor({ targets }: Routes): (line: string) => void {
  return targets.some(({ settings }) => settings.type === 'stdout') ? note : print;
}

function printSummary(result: ForwardResult, flags: ForwardFlags, routes: Routes, isFirst: boolean): void {
  const say = printerFor(routes);
  if (flags.json) say(asJson(result));
  for (const error of result.errors) note(error);
  for (const delivery of result.deliveries) {
    const { cluster, destination, error, skipped, skipReason, lostBatches, isNew } = delivery;
    const name = `${cluster} → ${destination}`;
    if (!flags.json) say(`${name}: ${describe(delivery, flags.since !== undefined)}`);
    if (error) note(`${name}: ${error}`);
    if (skipped > 0) note(`${name}: skipped ${counted(skipped, 'message')}: ${skipReason}`);
    if (lostBatches > 0) note(`${name}: ${counted(lostBatches, 'batch')} left the archive before being read.`);
    if (isFirst && flags.since !== undefined && !isNew && delivery.lagSeconds !== null) {
      note(`${name}: it has a cursor, so --since does not apply. To send history again, give it another name.`);
    }
  }
}

function describe(delivery: DeliveryResult, hasSince: boolean): string {
  const { state, records, alerts, messages, lagSeconds, isNew } = delivery;
  const parts = [records > 0 && counted(records, 'record'), alerts > 0 && counted(alerts, 'alert')].filter(Boolean);
  const sent = messages > 0 ? `sent ${parts.join(' and ')} in ${counted(messages, 'message')}` : 'sent nothing';
  const lag = lagSeconds === null ? '' : `, lag ${formatDuration(lagSeconds * SECOND)}`;
  if (state === 'busy') return `another run is sending${lag}`;
  if (state === 'failed') return messages > 0 ? `${sent}, then failed${lag}` : `failed${lag}`;
  if (state === 'behind') return `${sent}, and left the rest for the next run${lag}`;
  return isNew && !hasSince && messages === 0 ? 'new, so it gets what is collected from now on' : sent;
}

interface TestResult {
  destination: string;
  type: string;
  ok: boolean;
  error?: string;
}

/** It reads no archive and stores nothing. */
export async function testDestinations(flags: ForwardFlags, routes: Routes): Promise<number> {
  const results = await Promise.all(routes.targets.map((target) => testOne(target, flags)));
  const rows = results.map(({ destination, type, ok, error }) => {
    const done =
      type === 'pagerduty' ? 'took a test alert, which stays open until you resolve it' : 'took a test message';
    return [ok ? 'ok' : 'fail', destination, type, error ?? done];
  });
  const lines = flags.json ? [asJson(results)] : new Columns().format(rows);
  for (const line of lines) printerFor(routes)(line);
  return results.every(({ ok }) => ok) ? 0 : 1;
}

async function testOne(target: Target, { archive, cluster = 'test' }: ForwardFlags): Promise<TestResult> {
  const names = { destination: target.name, type: target.settings.type };
  try {
    const context = { env: process.env, archiveUrl: archive, signal: new AbortController().signal };
    const destination = await openDestination(target, context);
    const outcome = await destination.send(testMessage(target, cluster, Date.now()));
    destination.close();
    return outcome.kind === 'sent' ? { ...names, ok: true } : { ...names, ok: false, error: outcome.why };
  } catch (error) {
    return { ...names, ok: false, error: messageOf(error) };
  }
}
