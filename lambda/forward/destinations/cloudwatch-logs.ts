import {
  CloudWatchLogsClient,
  CreateLogStreamCommand,
  type InputLogEvent,
  PutLogEventsCommand,
  type RejectedLogEventsInfo,
} from '@aws-sdk/client-cloudwatch-logs';
import { nodeOf } from '../../model/node.js';
import { workloadOf } from '../../model/workload.js';
import { MIB } from '../../sizes.js';
import { CLIENT_CONFIG, nameOf } from '../../stores/aws/call.js';
import type { Destination, Outcome, RecordMessage } from '../destination.js';
import { awsOutcome } from './aws-outcome.js';
import { inTimeOrder, type Timed } from './log-time.js';
import type { DestinationContext, SettingsOf } from './values.js';

const MAX_BYTES = MIB;
const BYTES_PER_EVENT = 26;

/** A stream for each cluster, in a group that exists. A message's records lie within the day that one put may span. */
export function cloudWatchLogs(
  { logGroup: logGroupName, region }: SettingsOf<'cloudwatch-logs'>,
  { signal }: DestinationContext,
): Destination<RecordMessage> {
  const client = new CloudWatchLogsClient({ ...CLIENT_CONFIG, region });
  const resource = `the log group ${logGroupName}`;
  const known = { ResourceNotFoundException: `${resource} does not exist. Create it, or correct logGroup and region.` };
  const call = { action: 'logs:PutLogEvents and logs:CreateLogStream', resource, known };

  async function put(logStreamName: string, logEvents: InputLogEvent[], options: object): Promise<Outcome> {
    const stream = { logGroupName, logStreamName };
    const command = new PutLogEventsCommand({ ...stream, logEvents });
    const { rejectedLogEventsInfo } = await client.send(command, options).catch(async (error: unknown) => {
      if (nameOf(error) !== 'ResourceNotFoundException') throw error;
      await client.send(new CreateLogStreamCommand(stream), options).catch((again: unknown) => {
        if (nameOf(again) !== 'ResourceAlreadyExistsException') throw again;
      });
      return client.send(command, options);
    });
    return outcomeOf(logEvents.length, rejectedLogEventsInfo);
  }

  return {
    async send({ cluster, records }) {
      const events = inTimeOrder(records).map((it) => ({ timestamp: it.time, message: logLineOf(it) }));
      const bytes = events.reduce((sum, { message }) => sum + Buffer.byteLength(message) + BYTES_PER_EVENT, 0);
      if (bytes > MAX_BYTES) return { kind: 'refused', why: 'a record is over its limit of 1 MB.' };
      return awsOutcome(call, signal, (options) => put(cluster, events, options));
    },
    close: () => client.destroy(),
  };
}

function outcomeOf(events: number, rejected: RejectedLogEventsInfo = {}): Outcome {
  if (Object.keys(rejected).length === 0) return { kind: 'sent' };
  const { tooOldLogEventEndIndex = -1, expiredLogEventEndIndex = -1, tooNewLogEventStartIndex = events } = rejected;
  // AWS does not say of every end index whether it is exclusive, so the event at it is not taken as kept.
  const firstKept = Math.max(tooOldLogEventEndIndex, expiredLogEventEndIndex) + 1;
  const why = "it dropped records that are over 14 days old, older than the group's retention, or in the future.";
  return { kind: 'refused', why, as: firstKept < tooNewLogEventStartIndex ? 'in-part' : 'out-of-range' };
}

/** `raw` would double what is paid for, and no filter can look into it. */
function logLineOf({ record, occurrences }: Timed): string {
  return JSON.stringify({ ...record, raw: undefined, workload: workloadOf(record), node: nodeOf(record), occurrences });
}
