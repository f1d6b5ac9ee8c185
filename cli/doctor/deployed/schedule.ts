import { GetScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import type { DeployedJob } from '../../../lambda/catalog/deployment.js';
import type { FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { formatDuration, parseDuration, SECOND } from '../../../lambda/time.js';
import { type Finding, fail, ok } from '../checklist.js';
import { clientConfig, lookUp, REDEPLOY } from './aws.js';

export async function checkSchedule(deployment: FoundDeployment, job: DeployedJob): Promise<Finding> {
  const Name = job.schedule;
  const client = new SchedulerClient(clientConfig(deployment));
  const what = `the schedule ${Name}`;
  const schedule = await lookUp('scheduler:GetSchedule', what, () => client.send(new GetScheduleCommand({ Name })));
  if (!schedule) return fail(`${what} does not exist. ${REDEPLOY}`);
  if (schedule.State !== 'ENABLED')
    return fail(`${what} is disabled, so nothing runs. Enable it in EventBridge Scheduler.`);
  const undo = 'It was changed outside the stack: undo that in EventBridge Scheduler.';
  const { StartDate, EndDate, Target, ScheduleExpression = '' } = schedule;
  if (EndDate) return fail(`${what} ends at ${EndDate.toISOString()}. ${undo}`);
  if (StartDate && StartDate.getTime() > Date.now())
    return fail(`${what} starts only at ${StartDate.toISOString()}. ${undo}`);
  if (!Target?.Arn?.endsWith(`:${job.function}`)) return fail(`${what} does not call ${job.function}. ${undo}`);
  const [, amount, unit] = /^rate\((\d+) ([mhd])/.exec(ScheduleExpression) ?? [];
  if (parseDuration(`${amount}${unit}`) !== job.intervalSeconds * SECOND) {
    return fail(
      `${what} is at ${ScheduleExpression}, not every ${formatDuration(job.intervalSeconds * SECOND)}. ${undo}`,
    );
  }
  return ok(`it is on, at ${schedule.ScheduleExpression}`);
}
