import * as z from 'zod';
import type { Deadline } from '../deadline.js';
import { LogbookError, messageOf } from '../errors.js';
import { deadlineOf, type LambdaContext, logLine } from '../invocation.js';
import { bucketLocation } from '../log/location.js';
import { parseVariables } from '../settings.js';
import { S3DayStore } from '../stores/aws/day-store.js';
import { createGlueClient, GlueCatalog } from '../stores/aws/glue.js';
import { createS3Client, S3Archive } from '../stores/aws/s3.js';
import { compact } from './run.js';
import { type CompactSummary, describeFault, metricsOf } from './summary.js';

const handlerSettings = z.object({ archive: bucketLocation, database: z.string('must name a Glue database') });

const s3 = createS3Client(process.env);
const glue = createGlueClient();

/** As in the collector's log line, `error` names the cause and the fix. */
export async function handler(_event: unknown, context: LambdaContext): Promise<CompactSummary> {
  const deadline = deadlineOf(context);
  let summary: CompactSummary;
  try {
    summary = await run(deadline);
  } catch (error) {
    logLine({ error: messageOf(error) });
    // Not the error itself: Lambda would log it whole, and an SDK's can hold the signed request.
    throw new LogbookError(messageOf(error));
  } finally {
    deadline.clear();
  }
  const [error] = summary.problems.map(describeFault);
  logLine({ ...summary, error });
  if (error !== undefined) throw new LogbookError(error);
  return summary;
}

async function run({ storing, timeLeft }: Deadline): Promise<CompactSummary> {
  const settings = parseVariables(handlerSettings, process.env);
  const ports = {
    archive: new S3Archive(s3, settings.archive, storing),
    days: new S3DayStore(s3, settings.archive, storing),
    catalog: new GlueCatalog(glue, settings.database, storing),
  };
  const summary = await compact({ timeLeft }, ports, Date.now);
  const metrics = metricsOf(summary, settings.archive.bucket, Date.now());
  if (metrics) logLine(metrics);
  return summary;
}
