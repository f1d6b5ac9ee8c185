import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Deadline } from '../deadline.js';
import { type LambdaContext, logLine, runInTime, startJob, triggerOf } from '../invocation.js';
import { listClusters } from '../log/listing.js';
import { bucketLocation, bucketUrl, tableName } from '../log/location.js';
import { createDynamoClient, DynamoCheckpointStore } from '../stores/aws/dynamodb.js';
import { DynamoForwardStore } from '../stores/aws/forward-store.js';
import { S3MemoryStore } from '../stores/aws/memory-store.js';
import { createS3Client, S3Archive } from '../stores/aws/s3.js';
import type { ForwardPorts } from './context.js';
import { openDestination } from './destinations/open.js';
import { abridged, type ForwardResult, metricsOf } from './result.js';
import { compileRoutes, readRoutesFile } from './routes/compile.js';
import { forward } from './run.js';

const handlerSettings = z.object({
  archive: bucketLocation,
  table: tableName,
  routes: z.string('must be the path of a routes file'),
});

const job = startJob(handlerSettings, (settings) => {
  const routes = compileRoutes(readRoutesFile(settings.routes));
  const s3 = createS3Client(process.env);
  const dynamo = createDynamoClient();
  const archiveUrl = bucketUrl(settings.archive);
  return async ({ storing: signal, timeLeft }: Deadline, runId: string): Promise<ForwardResult> => {
    const ports: ForwardPorts = {
      archive: new S3Archive(s3, settings.archive, signal),
      checkpoints: new DynamoCheckpointStore(dynamo, settings.table, archiveUrl, signal),
      state: new DynamoForwardStore(dynamo, settings.table, signal),
      memory: new S3MemoryStore(s3, settings.archive, signal),
      open: (target) => openDestination(target, { env: process.env, archiveUrl, signal }),
    };
    const clusters = await listClusters(ports.archive);
    const result = await forward({ runId, routes, source: 'function', clusters, timeLeft }, ports, Date.now);
    logLine(metricsOf(result, settings.archive.bucket, Date.now()));
    return result;
  };
});

/** A destination that is down does not fail the function: its lag tells, and the next run is the retry. */
export async function handler(event: unknown, context: LambdaContext): Promise<ForwardResult> {
  const runId = randomUUID();
  const trigger = triggerOf(event);
  const lineOf = (error: string): object => ({ runId, trigger, deliveries: [], errors: [error] });
  const result = abridged(await runInTime(context, async (deadline) => (await job)(deadline, runId), lineOf));
  logLine({ ...result, trigger });
  return result;
}
