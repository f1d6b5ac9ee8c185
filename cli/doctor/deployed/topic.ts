import { GetTopicAttributesCommand, paginateListSubscriptionsByTopic, SNSClient } from '@aws-sdk/client-sns';
import { CLIENT_CONFIG, regionOfArn } from '../../../lambda/stores/aws/call.js';
import { counted } from '../../../lambda/text.js';
import { type Finding, fail, ok } from '../checklist.js';
import { lookUp } from './aws.js';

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
