import { CloudWatchLogsClient, type FilteredLogEvent, paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import { GetScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import type { DeployedJob } from '../../../lambda/catalog/deployment.js';
import { isCheckEvent } from '../../../lambda/collect/check.js';
import { type Fields, isFields } from '../../../lambda/settings.js';
import type { FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { counted, parseJson } from '../../../lambda/text.js';
import { formatDuration, parseDuration, SECOND } from '../../../lambda/time.js';
import { type Finding, fail, ok, warn } from '../checklist.js';
import { clientConfig, isJustDeployed, lookUp, REDEPLOY, timeFor } from './aws.js';

interface Run {
  endedAt: number;
  error?: string;
}

const LAST_RUNS = 3;

/** Any of the lines that `runsOf` reads. A function can log much else, such as Events for `stdout`. */
const FILTER = '?REPORT ?error ?errors ?Error ?doctor';

const SIZE_FIXES: Record<string, { time: string; memory: string }> = {
  collect: { time: 'Raise timeout and memoryMb.', memory: 'Raise memoryMb.' },
  forward: { time: 'Raise routesMemoryMb, which gives it more CPU.', memory: 'Raise routesMemoryMb.' },
};
const FIXED_SIZE = 'If that recurs, run "kube-logbook compact" once on a larger machine.';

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

export async function checkRuns(deployment: FoundDeployment, job: DeployedJob): Promise<Finding> {
  const window = timeFor(LAST_RUNS, job);
  const lines = await readLog(deployment, job.logGroup, Date.now() - window);
  if (!lines)
    return fail(`the log group ${job.logGroup} does not exist. Create it again under that name: a deploy does not.`);

  const runs = runsOf(lines, job.name).slice(-LAST_RUNS);
  const last = runs.at(-1);
  if (!last) {
    if (isJustDeployed(deployment, job))
      return warn('not checked: the first run has not ended yet. Run this again soon.');
    return fail(
      `no run has ended in ${formatDuration(window)}. If the schedule is on, check that ${job.function} is not ` +
        "throttled, and that any KMS key lets in the schedule's role and CloudWatch Logs.",
    );
  }
  const ago = ({ endedAt }: Run): string => `${formatDuration(Math.max(0, Date.now() - endedAt))} ago`;
  if (last.error !== undefined) return fail(`the last run failed, ${ago(last)}: ${last.error}`);
  const failed = runs.findLast(({ error }) => error !== undefined);
  if (failed) return warn(`the last run succeeded, but one failed ${ago(failed)}: ${failed.error}`);
  return ok(`the last ${runs.length > 1 ? counted(runs.length, 'run') : 'run'} succeeded, the newest ${ago(last)}`);
}

function readLog(
  deployment: FoundDeployment,
  logGroupName: string,
  startTime: number,
): Promise<FilteredLogEvent[] | undefined> {
  const client = new CloudWatchLogsClient(clientConfig(deployment));
  return lookUp('logs:FilterLogEvents', `the log group ${logGroupName}`, async () => {
    const lines: FilteredLogEvent[] = [];
    const input = { logGroupName, startTime, filterPattern: FILTER };
    for await (const { events = [] } of paginateFilterLogEvents({ client }, input)) lines.push(...events);
    return lines;
  });
}

/** Oldest first. A stream holds one invocation at a time, and Lambda ends each with a line that starts with REPORT. */
function runsOf(lines: FilteredLogEvent[], job: string): Run[] {
  const runs: Run[] = [];
  const underWay = new Map<string | undefined, string[]>();
  for (const { logStreamName: stream, message = '', timestamp = 0 } of lines) {
    const messages = underWay.get(stream) ?? [];
    messages.push(message);
    underWay.set(stream, messages);
    if (!message.startsWith('REPORT ')) continue;
    underWay.delete(stream);
    if (!messages.map(parseLine).some(isCheckEvent)) runs.push({ endedAt: timestamp, error: errorOf(messages, job) });
  }
  return runs.sort((a, b) => a.endedAt - b.endedAt);
}

/** The job's own words where it got to say any, and else Lambda's. */
export function errorOf(messages: string[], job: string): string | undefined {
  const own = messages
    .map(parseLine)
    .flatMap((line) => [line?.error ?? line?.errors, failedDeliveries(line)].flat())
    .findLast((it) => typeof it === 'string');
  if (own !== undefined) return own;

  const thrown = messages
    .map((it) => parseLine(/^[^{]*\tInvoke Error\s+(.*)/s.exec(it)?.[1])?.errorMessage)
    .find(Boolean);
  if (thrown !== undefined) return String(thrown);

  const [, status, type] = /\bStatus: (timeout|error)(?:\s+Error Type: (\S+))?/.exec(messages.at(-1) ?? '') ?? [];
  const fixes = SIZE_FIXES[job] ?? { time: FIXED_SIZE, memory: FIXED_SIZE };
  if (status === 'timeout') return `Lambda stopped it at its timeout. ${fixes.time}`;
  if (type === 'Runtime.OutOfMemory') return `it ran out of memory. ${fixes.memory}`;
  return status && `Lambda reports ${type ?? 'an error'}. The log has more.`;
}

/** The forwarder does not fail for a destination that does, and its alarm takes a quarter of an hour to tell. */
function failedDeliveries(line: Fields | undefined): string[] {
  const deliveries: unknown[] = Array.isArray(line?.deliveries) ? line.deliveries : [];
  return deliveries
    .filter(isFields)
    .flatMap(({ state, cluster, destination, error }) =>
      state === 'failed' ? `${cluster} to ${destination}: ${error}` : [],
    );
}

function parseLine(message: string | undefined): Fields | undefined {
  const value = parseJson(message);
  return isFields(value) ? value : undefined;
}
