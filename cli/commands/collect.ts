import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LookupCache } from '../../lambda/collect/enrich/lookups.js';
import { asRunFailure, RunFailure, type RunInfo, type RunResult } from '../../lambda/collect/result.js';
import { collect } from '../../lambda/collect/run.js';
import { DEFAULT_EVENT_TTL, enrichedLabels, sizeLimits } from '../../lambda/collect/settings.js';
import { Deadline } from '../../lambda/deadline.js';
import { UsageError } from '../../lambda/errors.js';
import { KubernetesObjects } from '../../lambda/kubernetes/objects.js';
import { KubernetesSource } from '../../lambda/kubernetes/source.js';
import { MAX_CLOCK_SKEW } from '../../lambda/log/checkpoint.js';
import { describeGap } from '../../lambda/log/gap.js';
import type { Rules } from '../../lambda/rules/apply.js';
import { loadRules } from '../../lambda/rules/file.js';
import { asFlag } from '../../lambda/settings.js';
import { isBucket, openStorage } from '../../lambda/stores/open.js';
import { formatCount } from '../../lambda/text.js';
import { formatDuration } from '../../lambda/time.js';
import {
  type CollectFlags,
  clusterNameOf,
  connectToCluster,
  loadContext,
  parseCollectFlags,
} from '../collect-flags.js';
import { NEEDS_TABLE } from '../flags.js';
import { describeRun } from '../output/run-result.js';
import { note, print, printJson, showProgress } from '../terminal.js';

type Job = Omit<CollectFlags, 'rules'> & { cluster: string; rules?: Rules; cache: LookupCache };

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseCollectFlags(options);
  const rules = await loadRules(flags.rules);
  if (isBucket(flags.archive) && flags.table === undefined) throw new UsageError(NEEDS_TABLE);
  // The context is pinned, so that a later "kubectl config use-context" cannot send --every to another cluster.
  const { name: context } = loadContext(flags);
  const job = { ...flags, rules, context, cluster: flags.cluster ?? clusterNameOf(context), cache: new Map() };
  if (flags.every !== undefined) return repeat(job, flags.every);
  return report(job, await runOnce(job, new Deadline()));
}

/** Goes on after a failed run, since the next one is the retry. Ctrl-C ends it with the last whole run's status. */
async function repeat(job: Job, interval: number): Promise<number> {
  const stop = new AbortController();
  let deadline = new Deadline();
  // A second signal finds no listener and kills the process, which is safe at any point of a run.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      stop.abort();
      deadline.stop();
    });
  }
  let { clusterReplaced } = job;
  let status = 0;
  while (!stop.signal.aborted) {
    const due = performance.now() + interval;
    deadline = new Deadline();
    const outcome = await runOnce({ ...job, clusterReplaced }, deadline);
    const wasCutShort = outcome instanceof RunFailure && stop.signal.aborted;
    if (wasCutShort && outcome.summary.gaps.length === 0) break;
    status = report(job, outcome);
    // The flag vouches for one replacement, not for any that follows.
    if (status === 0) clusterReplaced = false;
    await sleep(Math.max(0, due - performance.now()), undefined, { signal: stop.signal }).catch(() => {});
  }
  return status;
}

async function runOnce(job: Job, deadline: Deadline): Promise<RunResult | RunFailure> {
  const info: RunInfo = { cluster: job.cluster, runId: randomUUID(), trigger: 'cli', mode: job.mode };
  if (job.timeout !== undefined) deadline.endWithin(job.timeout, `its --timeout of ${formatDuration(job.timeout)}`);
  try {
    return await collectFromCluster(job, info, deadline);
  } catch (error) {
    return asRunFailure(error, info);
  } finally {
    deadline.clear();
  }
}

async function collectFromCluster(job: Job, info: RunInfo, deadline: Deadline): Promise<RunResult> {
  const { cluster, startFrom, eventTtl = DEFAULT_EVENT_TTL, rules } = job;
  const { maxPageBytes, maxBatchBytes } = sizeLimits();
  const request = {
    ...info,
    startFrom,
    eventTtl,
    rules,
    acceptReplacedCluster: job.clusterReplaced,
    maxBatchBytes,
    timeLeft: deadline.timeLeft,
    maxClockSkew: MAX_CLOCK_SKEW,
  };
  const onProgress = (seen: number): void => showProgress(`${cluster}: read ${formatCount(seen)} Events`);

  showProgress(`${cluster}: connecting`);
  const connection = await connectToCluster(loadContext(job), deadline.reading);
  const source = new KubernetesSource(connection, deadline.reading, { maxPageBytes, namespace: job.namespace });
  const labels = enrichedLabels(job, asFlag);
  const enrich = labels && {
    objects: new KubernetesObjects(connection, deadline.reading),
    cache: job.cache,
    labels,
  };
  const { archive, checkpoints, close } = await openStorage(job, deadline.storing);
  try {
    if (!checkpoints) throw new UsageError(NEEDS_TABLE);
    return await collect({ ...request, enrich }, { source, archive, checkpoints }, Date.now, { onProgress });
  } finally {
    source.close();
    close();
  }
}

/** Gives the exit status. */
function report({ cluster, json }: Job, outcome: RunResult | RunFailure): number {
  if (json) printJson(outcome);
  if (!(outcome instanceof RunFailure)) {
    if (!json) print(describeRun(outcome));
    return 0;
  }
  if (!json) for (const gap of outcome.summary.gaps) print(`${cluster}: gap: ${describeGap(gap)}`);
  note(outcome.message);
  return 1;
}
