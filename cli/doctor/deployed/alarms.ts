import {
  CloudWatchClient,
  DescribeAlarmsCommand,
  GetMetricDataCommand,
  type MetricAlarm,
  type MetricDataQuery,
} from '@aws-sdk/client-cloudwatch';
import { GetTopicAttributesCommand, paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';
import type { DeployedJob } from '../../../lambda/catalog/deployment.js';
import { CLIENT_CONFIG, regionOfArn } from '../../../lambda/stores/aws/call.js';
import type { FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { counted } from '../../../lambda/text.js';
import { SECOND } from '../../../lambda/time.js';
import { type Finding, fail, ok, warn } from '../checklist.js';
import { clientConfig, isJustDeployed, lookUp, REDEPLOY, timeFor } from './aws.js';

const BREACHES: Record<string, (value: number, threshold: number) => boolean> = {
  GreaterThanThreshold: (value, threshold) => value > threshold,
  GreaterThanOrEqualToThreshold: (value, threshold) => value >= threshold,
  LessThanThreshold: (value, threshold) => value < threshold,
  LessThanOrEqualToThreshold: (value, threshold) => value <= threshold,
};

/** Judges by the metric, since an alarm's state trails it by some periods. Adds the alarm's topics to `topics`. */
export async function checkAlarm(
  deployment: FoundDeployment,
  job: DeployedJob,
  name: string,
  topics: Set<string>,
): Promise<Finding> {
  const client = new CloudWatchClient(clientConfig(deployment));
  const describe = new DescribeAlarmsCommand({ AlarmNames: [name] });
  const alarm = (await lookUp('cloudwatch:DescribeAlarms', name, () => client.send(describe)))?.MetricAlarms?.[0];
  if (!alarm) return fail(`${name} does not exist. ${REDEPLOY}`);
  const { AlarmActions = [], ActionsEnabled, Threshold = 0, ComparisonOperator = '', StateValue } = alarm;
  for (const action of AlarmActions) if (action.split(':')[2] === 'sns') topics.add(action);

  const value = await newestValue(client, alarm, timeFor(2, job));
  if (value !== undefined && BREACHES[ComparisonOperator]?.(value, Threshold)) {
    return fail(`${name} is at ${value}, and its threshold is ${Threshold}. ${alarm.AlarmDescription ?? ''}`);
  }
  if (AlarmActions.length === 0) return fail(`${name} notifies nobody. Deploy with alarmEmail or alarmTopicArn.`);
  if (ActionsEnabled === false) {
    return fail(`${name} is muted. Undo that with: aws cloudwatch enable-alarm-actions --alarm-names ${name}`);
  }
  if (value === undefined) {
    if (isJustDeployed(deployment, job)) return warn(`not checked: ${name} has no data yet. Run this again soon.`);
    return fail(`${name} has no data, so it tells nothing. Its metric comes from the runs of ${job.name}: fix those.`);
  }
  if (StateValue === 'ALARM') return warn(`${name} is still in ALARM, but is back at ${value} and will clear.`);
  return ok(`${name} is at ${value}, and its threshold is ${Threshold}`);
}

async function newestValue(client: CloudWatchClient, alarm: MetricAlarm, window: number): Promise<number | undefined> {
  const { Namespace, MetricName, Dimensions, Period = 60, Statistic, Metrics = [] } = alarm;
  const single: MetricDataQuery = {
    Id: 'alarm',
    MetricStat: { Metric: { Namespace, MetricName, Dimensions }, Period, Stat: Statistic },
  };
  const get = new GetMetricDataCommand({
    MetricDataQueries: Metrics.length > 0 ? Metrics : [single],
    StartTime: new Date(Date.now() - window - Period * SECOND),
    EndTime: new Date(),
    ScanBy: 'TimestampDescending',
  });
  const data = await lookUp('cloudwatch:GetMetricData', `the metric of ${alarm.AlarmName}`, () => client.send(get));
  return data?.MetricDataResults?.[0]?.Values?.[0];
}

/** Whether an alarm that goes to this topic reaches anyone. */
export async function checkTopic(TopicArn: string): Promise<Finding> {
  const client = new SNSClient({ ...CLIENT_CONFIG, region: regionOfArn(TopicArn) });
  const get = new GetTopicAttributesCommand({ TopicArn });
  const topic = await lookUp('sns:GetTopicAttributes', TopicArn, () => client.send(get));
  if (!topic) return fail(`the topic ${TopicArn} does not exist. Correct alarmTopicArn.`);
  if (topic.Attributes?.KmsMasterKeyId?.endsWith('alias/aws/sns')) {
    return fail(
      `${TopicArn} is encrypted with alias/aws/sns, which CloudWatch cannot use. Give it a key of your own, or none.`,
    );
  }

  // Until it is confirmed, a subscription has a word in place of its ARN.
  const states: string[] = [];
  await lookUp('sns:ListSubscriptionsByTopic', TopicArn, async () => {
    for await (const { Subscriptions = [] } of paginateListSubscriptionsByTopic({ client }, { TopicArn })) {
      states.push(...Subscriptions.map(({ SubscriptionArn = '' }) => SubscriptionArn));
    }
  });
  const confirmed = states.filter((state) => state.startsWith('arn:')).length;
  if (confirmed > 0) return ok(`${TopicArn} has ${counted(confirmed, 'confirmed subscriber')}`);
  if (states.includes('PendingConfirmation')) {
    return fail(
      `the subscription to ${TopicArn} is not confirmed. Follow the link in the email from AWS Notifications.`,
    );
  }
  return fail(`${TopicArn} has no subscriber, so no alarm reaches anyone. Subscribe to it in SNS.`);
}
