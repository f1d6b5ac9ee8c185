import { randomUUID } from 'node:crypto';
import { ClusterAccess } from '../adapters/aws/cluster-access.js';
import { createDynamoClient, DynamoCheckpointStore } from '../adapters/aws/dynamodb.js';
import { beforeTimeout, type LambdaContext, logLine, triggerOf } from '../adapters/aws/invocation.js';
import { createS3Client, S3Archive } from '../adapters/aws/s3.js';
import { KubernetesSource } from '../adapters/kubernetes/source.js';
import { asVariable } from '../settings.js';
import { collect } from './run.js';
import { DEFAULT_EVENT_TTL, fromEnvironment, type HandlerSettings } from './settings.js';
import type { RunLabels, RunSummary } from './summary.js';
import { asRunFailure } from './summary.js';
import { Telemetry } from './telemetry.js';

interface Collector extends Pick<RunLabels, 'cluster' | 'mode'> {
  run(labels: RunLabels, telemetry: Telemetry, signal: AbortSignal): Promise<RunSummary>;
}

const collector = await start(process.env);

export async function handler(event: unknown, context: LambdaContext): Promise<RunSummary> {
  const { cluster, mode } = collector;
  // Not Lambda's request id, which a second delivery of one invocation shares.
  const labels = { cluster, runId: randomUUID(), trigger: triggerOf(event), mode };
  const telemetry = new Telemetry(cluster, Date.now, logLine);
  try {
    const summary = await beforeTimeout(context, (signal) => collector.run(labels, telemetry, signal));
    telemetry.onEnd(summary);
    return summary;
  } catch (error) {
    const failure = asRunFailure(error, labels);
    telemetry.onEnd(failure);
    throw failure;
  }
}

/** A bad configuration fails each run, and not the start, so that it is logged like any other failure. */
async function start(env: NodeJS.ProcessEnv): Promise<Collector> {
  try {
    return await wire(fromEnvironment(env), env);
  } catch (error) {
    return { cluster: env[asVariable('cluster')] || 'unknown', mode: 'list', run: () => Promise.reject(error) };
  }
}

async function wire(settings: HandlerSettings, env: NodeJS.ProcessEnv): Promise<Collector> {
  // RE2 is loaded only where there are rules.
  const rules = settings.rules
    ? (await import('../rules/parse.js')).parseRules(settings.rules, asVariable('rules'))
    : undefined;
  const s3 = createS3Client(env);
  const dynamo = createDynamoClient();
  const { region, credentials } = dynamo.config;
  const access = new ClusterAccess(
    settings,
    async () => ({ region: await region(), credentials: await credentials() }),
    env,
  );

  async function run(labels: RunLabels, telemetry: Telemetry, signal: AbortSignal): Promise<RunSummary> {
    const archive = new S3Archive(s3, settings.archive, signal);
    const checkpoints = new DynamoCheckpointStore(dynamo, settings.table, archive.url, signal);
    const opened = await access.open(signal).catch(async (error: unknown) => {
      // The lag matters most when the cluster is gone.
      const checkpoint = await checkpoints.load(labels.cluster).catch(() => undefined);
      if (checkpoint) telemetry.onLoad(checkpoint);
      throw error;
    });
    const source = new KubernetesSource(opened.connection, signal);
    const eventTtl = settings.eventTtl ?? opened.eventTtl ?? DEFAULT_EVENT_TTL;
    const request = { ...labels, startFrom: settings.startFrom, eventTtl, rules, acceptReplacedCluster: true };
    try {
      return await collect(request, { source, archive, checkpoints }, Date.now, telemetry);
    } finally {
      source.close();
    }
  }
  return { cluster: settings.cluster, mode: settings.mode, run };
}
