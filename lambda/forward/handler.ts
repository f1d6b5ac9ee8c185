import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Deadline } from '../deadline.js';
import { LogbookError, messageOf } from '../errors.js';
import { deadlineOf, type LambdaContext, logLine, triggerOf } from '../invocation.js';
import { bucketLocation, bucketUrl, tableName } from '../log/location.js';
import { parseVariables } from '../settings.js';
import { createDynamoClient, DynamoCheckpointStore } from '../stores/aws/dynamodb.js';
import { DynamoForwardStore } from '../stores/aws/forward-store.js';
import { createS3Client, S3Archive } from '../stores/aws/s3.js';
import type { ForwardPorts } from './context.js';
import { openDestination } from './destinations/open.js';
import type { ForwardResult } from './result.js';
import { metricsOf } from './result.js';
import { compileRoutes, type Routes, readRoutesFile } from './routes/compile.js';
import { forward } from './run.js';

const handlerSettings = z.object({
  archive: bucketLocation,
  table: tableName,
  routes: z.string('must be the path of a routes file'),
});

const s3 = createS3Client(process.env);
const dynamo = createDynamoClient();
let routes: Routes | undefined;

/** A destination that is down does not fail the function: its lag tells, and the next run is the retry. */
export async function handler(event: unknown, context: LambdaContext): Promise<ForwardResult> {
  const runId = randomUUID();
  const trigger = triggerOf(event);
  const deadline = deadlineOf(context);
  try {
    const result = await run(runId, deadline);
    logLine({ ...result, trigger });
    return result;
  } catch (error) {
    logLine({ runId, trigger, deliveries: [], errors: [messageOf(error)] });
    // Not the error itself: Lambda would log it whole, and an SDK's can hold the signed request.
    throw new LogbookError(messageOf(error));
  } finally {
    deadline.clear();
  }
}

async function run(runId: string, { storing: signal, timeLeft }: Deadline): Promise<ForwardResult> {
  const settings = parseVariables(handlerSettings, process.env);
  routes ??= compileRoutes(readRoutesFile(settings.routes));

  const archiveUrl = bucketUrl(settings.archive);
  const ports: ForwardPorts = {
    archive: new S3Archive(s3, settings.archive, signal),
    checkpoints: new DynamoCheckpointStore(dynamo, settings.table, archiveUrl, signal),
    state: new DynamoForwardStore(dynamo, settings.table, signal),
    open: (target) => openDestination(target, { env: process.env, archiveUrl, signal }),
  };
  const clusters = await ports.checkpoints.clusters();
  const result = await forward({ runId, routes, source: 'function', clusters, timeLeft }, ports, Date.now);
  logLine(metricsOf(result, settings.archive.bucket, Date.now()));
  return result;
}
