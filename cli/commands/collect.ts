import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { KubernetesSource } from '../../lambda/adapters/kubernetes/source.js';
import { describeGap } from '../../lambda/archive/gap.js';
import type { Ports } from '../../lambda/archive/ports.js';
import { collect } from '../../lambda/collect/run.js';
import { DEFAULT_EVENT_TTL } from '../../lambda/collect/settings.js';
import type { RunLabels, RunSummary } from '../../lambda/collect/summary.js';
import { asRunFailure } from '../../lambda/collect/summary.js';
import { UsageError } from '../../lambda/errors.js';
import type { Rules } from '../../lambda/rules/apply.js';
import { loadRules } from '../../lambda/rules/file.js';
import { formatCount } from '../../lambda/text.js';
import { openStorage } from '../../query/storage.js';
import { type CollectFlags, clusterNameOf, loadContext, logIn, parseCollectFlags } from '../collect-flags.js';
import { describeRun } from '../output/run-summary.js';
import { NEEDS_TABLE } from '../storage-flags.js';
import { note, print, printJson, showProgress } from '../terminal.js';

type Job = Omit<CollectFlags, 'rules'> & { cluster: string; stores: Omit<Ports, 'source'>; rules?: Rules };

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseCollectFlags(options);
  const rules = await loadRules(flags.rules);
  const { archive, checkpoints } = await openStorage(flags);
  if (!checkpoints) throw new UsageError(NEEDS_TABLE);
  // The context is pinned, so that a later "kubectl config use-context" cannot send --every to another cluster.
  const { name: context } = loadContext(flags);
  const job = {
    ...flags,
    rules,
    context,
    cluster: flags.cluster ?? clusterNameOf(context),
    stores: { archive, checkpoints },
  };
  return flags.every === undefined ? runOnce(job) : repeat(job, flags.every);
}

/** Goes on after a failed run, since the next one is the retry. Ctrl-C ends it with the last run's status. */
async function repeat(job: Job, interval: number): Promise<number> {
  const stop = new AbortController();
  // A second signal finds no listener and kills the process, which is safe at any point of a run.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  let { clusterReplaced } = job;
  for (;;) {
    const due = performance.now() + interval;
    const status = await runOnce({ ...job, clusterReplaced });
    // The flag vouches for one replacement, not for any that follows.
    if (status === 0) clusterReplaced = false;
    await sleep(Math.max(0, due - performance.now()), undefined, { signal: stop.signal }).catch(() => {});
    if (stop.signal.aborted) return status;
  }
}

async function runOnce(job: Job): Promise<number> {
  const labels: RunLabels = { cluster: job.cluster, runId: randomUUID(), trigger: 'cli', mode: job.mode };
  try {
    const summary = await collectFromCluster(job, labels);
    if (job.json) printJson(summary);
    else print(describeRun(summary));
    return 0;
  } catch (error) {
    const failure = asRunFailure(error, labels);
    if (job.json) printJson(failure);
    else for (const gap of failure.summary.gaps) print(`${job.cluster}: gap: ${describeGap(gap)}`);
    note(failure.message);
    return 1;
  }
}

async function collectFromCluster(job: Job, labels: RunLabels): Promise<RunSummary> {
  const { cluster, startFrom, eventTtl = DEFAULT_EVENT_TTL, rules, stores } = job;
  showProgress(`${cluster}: connecting`);
  const connection = await logIn(loadContext(job));
  const source = new KubernetesSource(connection, new AbortController().signal);
  const request = { ...labels, startFrom, eventTtl, rules, acceptReplacedCluster: job.clusterReplaced };
  const onProgress = (seen: number): void => showProgress(`${cluster}: read ${formatCount(seen)} Events`);
  try {
    return await collect(request, { source, ...stores }, Date.now, { onProgress });
  } finally {
    source.close();
  }
}
