import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import type { ForwardPorts } from '../../lambda/forward/delivery.js';
import { hashOf } from '../../lambda/forward/destination.js';
import { openDestination } from '../../lambda/forward/destinations/open.js';
import { fetchValue } from '../../lambda/forward/destinations/values.js';
import { type ForwardResult, hasFailed } from '../../lambda/forward/result.js';
import type { Routes } from '../../lambda/forward/routes/compile.js';
import { valuesOf } from '../../lambda/forward/routes/destinations.js';
import { forward } from '../../lambda/forward/run.js';
import { isRunning } from '../../lambda/stores/folder/files.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { MINUTE } from '../../lambda/time.js';
import { note } from '../terminal.js';
import type { ForwardFlags } from './flags.js';
import { printSummary } from './print.js';
import { openState } from './state.js';

/** Goes on after a failed run, since the next one is the retry. Ctrl-C saves the progress, and ends it. */
export async function forwardLive(flags: ForwardFlags, routes: Routes): Promise<number> {
  const faults = await variableErrors(flags.routes, routes);
  const stop = new AbortController();
  // A second signal finds no listener and kills the process, which is safe at any point of a run.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());

  let status = 0;
  for (let isFirst = true; !stop.signal.aborted; isFirst = false) {
    const due = performance.now() + (flags.every ?? 0);
    try {
      const result = await runOnce(flags, routes, stop.signal);
      result.errors.push(...unreported(faults, result));
      printSummary(result, { flags, routes, isFirst });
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

async function runOnce(flags: ForwardFlags, routes: Routes, stop: AbortSignal): Promise<ForwardResult> {
  const storage = await openStorage(flags);
  const { state, close } = await openState(storage, flags.table);
  try {
    const { archive, checkpoints } = storage;
    if (!checkpoints || !state) throw new LogbookError('forwarding from S3 needs --table.');
    const clusters = await selectClusters(storage, flags.cluster);
    if (clusters.length === 0) note(emptyArchiveMessage(storage));
    const context = { env: process.env, archiveUrl: archive.url, signal: new AbortController().signal };
    const ports: ForwardPorts = {
      archive,
      checkpoints,
      state,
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
    close();
    storage.close();
  }
}

const MACHINE = hashOf([hostname()]).slice(0, 8);

/** Of a run on this machine, it can be known that it was killed. */
function hasEnded(runId: string): boolean {
  const [machine, pid] = runId.split('-');
  return machine === MACHINE && !isRunning(Number(pid));
}
