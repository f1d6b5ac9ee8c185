import * as z from 'zod';
import type { Deadline } from '../deadline.js';
import { LogbookError } from '../errors.js';
import { type LambdaContext, logLine, runInTime, startJob } from '../invocation.js';
import { bucketLocation } from '../log/location.js';
import { S3DayStore } from '../stores/aws/day-store.js';
import { createGlueClient, GlueCatalog } from '../stores/aws/glue.js';
import { createS3Client, S3Archive } from '../stores/aws/s3.js';
import { type CompactResult, describeFault, metricsOf } from './result.js';
import { compact } from './run.js';

const handlerSettings = z.object({ archive: bucketLocation, database: z.string('must name a Glue database') });

const job = startJob(handlerSettings, (settings) => {
  const s3 = createS3Client(process.env);
  const glue = createGlueClient();
  return async ({ storing, timeLeft }: Deadline): Promise<CompactResult> => {
    const ports = {
      archive: new S3Archive(s3, settings.archive, storing),
      days: new S3DayStore(s3, settings.archive, storing),
      catalog: new GlueCatalog(glue, settings.database, storing),
    };
    const result = await compact({ timeLeft }, ports, Date.now);
    const metrics = metricsOf(result, settings.archive.bucket, Date.now());
    if (metrics) logLine(metrics);
    return result;
  };
});

/** As in the collector's log line, `error` names the cause and the fix. */
export async function handler(_event: unknown, context: LambdaContext): Promise<CompactResult> {
  const run = async (deadline: Deadline): Promise<CompactResult> => (await job)(deadline);
  const result = await runInTime(context, run, (error) => ({ error }));
  const [error] = result.problems.map(describeFault);
  logLine({ ...result, error });
  if (error !== undefined) throw new LogbookError(error);
  return result;
}
