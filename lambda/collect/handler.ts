import { randomUUID } from 'node:crypto';
import { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { deadlineOf, type LambdaContext, logLine, startJob, triggerOf } from '../invocation.js';
import { ClusterAccess } from '../kubernetes/eks/cluster-access.js';
import { KubernetesObjects } from '../kubernetes/objects.js';
import { KubernetesSource } from '../kubernetes/source.js';
import { newestBatch } from '../log/listing.js';
import { bucketUrl } from '../log/location.js';
import type { CheckpointStore } from '../log/ports.js';
import { asVariable } from '../settings.js';
import { regionOfArn } from '../stores/aws/call.js';
import { createDynamoClient, DynamoCheckpointStore } from '../stores/aws/dynamodb.js';
import { createS3Client, S3Archive } from '../stores/aws/s3.js';
import { SECOND } from '../time.js';
import { attempt, CHECK_EVENT, type CheckFinding, type CheckReport, checkRights, isCheckEvent } from './check.js';
import type { LookupCache } from './enrich/lookups.js';
import { asRunFailure, RunFailure, type RunInfo, type RunResult } from './result.js';
import { collect } from './run.js';
import {
  DEFAULT_EVENT_TTL,
  enrichedLabels,
  type HandlerSettings,
  handlerSettings,
  type Mode,
  sizeLimits,
} from './settings.js';
import { Telemetry } from './telemetry.js';

/** What one invocation gives its run. */
interface Invocation {
  info: RunInfo;
  telemetry: Telemetry;
  deadline: Deadline;
  memoryMb: number | undefined;
}

interface Collector {
  run(invocation: Invocation): Promise<RunResult>;
  /** Reads as a run would, and writes nothing. */
  check(signal: AbortSignal): Promise<CheckFinding[]>;
  checkpoints(signal: AbortSignal): CheckpointStore;
  mode: Mode;
}

/** Less than `doctor` waits for a reply. */
const CHECK_TIME = 18 * SECOND;

const job = startJob(handlerSettings, wire);
const collector = await job.catch(() => undefined);

export async function handler(event: unknown, context: LambdaContext): Promise<RunResult | CheckReport> {
  if (isCheckEvent(event)) return check(context);
  const cluster = process.env[asVariable('cluster')] || 'unknown';
  // Not Lambda's request id, which a second delivery of one invocation shares.
  const info = { cluster, runId: randomUUID(), trigger: triggerOf(event), mode: collector?.mode ?? 'list' };
  const telemetry = new Telemetry(cluster, Date.now, logLine);
  const deadline = deadlineOf(context);
  const memoryMb = Number(context.memoryLimitInMB ?? process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) || undefined;

  const outcome = await job
    .then(({ run }) => run({ info, telemetry, deadline, memoryMb }))
    .catch((error: unknown) => asRunFailure(error, info));
  telemetry.onEnd(outcome);
  if (collector) await telemetry.markGapsReported(collector.checkpoints(deadline.storing));
  deadline.clear();
  if (outcome instanceof RunFailure) throw outcome;
  return outcome;
}

/** It emits no metric, so that a check cannot quiet an alarm. */
async function check(context: LambdaContext): Promise<CheckReport> {
  logLine(CHECK_EVENT);
  const time = Math.min(CHECK_TIME, context.getRemainingTimeInMillis());
  const deadline = new Deadline().endWithin(time, "the check's time limit");
  const findings = await job.then(
    ({ check }) => check(deadline.storing),
    (error: unknown): CheckFinding[] => [{ check: 'settings', status: 'fail', message: messageOf(error) }],
  );
  deadline.clear();
  return { format: 1, findings };
}

async function wire(settings: HandlerSettings): Promise<Collector> {
  const { env } = process;
  // RE2 is loaded only where there are rules.
  const rules = settings.rules
    ? (await import('../rules/parse.js')).parseRules(settings.rules, asVariable('rules'))
    : undefined;
  const labels = enrichedLabels(settings, asVariable);
  const cache: LookupCache = new Map();
  // An archive's bucket is in its table's region. The cluster is in the function's.
  const s3 = createS3Client(env, regionOfArn(settings.table));
  const dynamo = createDynamoClient(settings.table);
  const { region, credentials } = dynamo.config;
  const access = new ClusterAccess(
    settings,
    async () => ({ region: env.AWS_REGION ?? (await region()), credentials: await credentials() }),
    env,
  );

  const checkpointsUntil = (signal: AbortSignal): CheckpointStore =>
    new DynamoCheckpointStore(dynamo, settings.table, bucketUrl(settings.archive), signal);

  async function run({ info, telemetry, deadline, memoryMb }: Invocation): Promise<RunResult> {
    const archive = new S3Archive(s3, settings.archive, deadline.storing);
    const checkpoints = checkpointsUntil(deadline.storing);
    const opened = await access.open(deadline.reading).catch(async (error: unknown) => {
      // The lag matters most when the cluster is gone.
      const checkpoint = await checkpoints.load(info.cluster).catch(() => undefined);
      if (checkpoint) telemetry.onLoad(checkpoint);
      throw error;
    });
    const { maxPageBytes, maxBatchBytes } = sizeLimits(memoryMb);
    const source = new KubernetesSource(opened.connection, deadline.reading, {
      maxPageBytes,
      namespace: settings.namespace,
    });
    const request = {
      ...info,
      startFrom: settings.startFrom,
      eventTtl: settings.eventTtl ?? opened.eventTtl ?? DEFAULT_EVENT_TTL,
      rules,
      acceptReplacedCluster: true,
      maxBatchBytes,
      timeLeft: deadline.timeLeft,
      enrich: labels && {
        objects: new KubernetesObjects(opened.connection, deadline.reading),
        cache,
        labels,
      },
    };
    try {
      return await collect(request, { source, archive, checkpoints }, Date.now, telemetry);
    } finally {
      source.close();
    }
  }

  async function checkStorage(signal: AbortSignal): Promise<string> {
    await checkpointsUntil(signal).load(settings.cluster);
    await newestBatch(new S3Archive(s3, settings.archive, signal), settings.cluster);
    return 'may read its checkpoint and its batches';
  }

  async function check(signal: AbortSignal): Promise<CheckFinding[]> {
    const storage = attempt('storage', () => checkStorage(signal));
    let rights: CheckFinding[] = [];
    const login = await attempt('login', async () => {
      const { connection } = await access.open(signal);
      const source = new KubernetesSource(connection, signal, { quietMs: 100, namespace: settings.namespace });
      try {
        const { version } = await source.describe();
        const objects = labels && new KubernetesObjects(connection, signal);
        rights = (await checkRights(source, objects, settings.mode)).findings;
        return `reaches ${connection.server.origin}, which runs ${version}`;
      } finally {
        source.close();
      }
    });
    return [await storage, login, ...rights];
  }
  return { mode: settings.mode, run, check, checkpoints: checkpointsUntil };
}
