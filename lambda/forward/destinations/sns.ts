import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { CLIENT_CONFIG, regionOfArn } from '../../stores/aws/call.js';
import { cut } from '../../text.js';
import type { AlertMessage, Destination } from '../destination.js';
import { awsOutcome } from './aws-outcome.js';
import type { DestinationContext, SettingsOf } from './values.js';
import { unlinked, type Wording, wordingOf } from './wording.js';

const MAX_SUBJECT = 99;

const LOOKALIKES: Record<string, string> = { '`': "'", '<': '‹', '>': '›', '@': '＠' };

/** Its messages are far below any of SNS's limits, so whatever SNS refuses is the fault of a setting, and waits. */
export function sns(
  { topicArn, format }: SettingsOf<'sns'>,
  { archiveUrl, signal }: DestinationContext,
): Destination<AlertMessage> {
  const client = new SNSClient({ ...CLIENT_CONFIG, region: regionOfArn(topicArn) });
  const resource = `the topic ${topicArn}`;
  const known = {
    NotFoundException: `${resource} does not exist. Create it, or correct topicArn.`,
    AuthorizationErrorException: `this AWS identity may not do sns:Publish on ${resource}. Allow it, also in the topic's policy.`,
    KMSAccessDeniedException: `${resource} is encrypted. Allow kms:GenerateDataKey* and kms:Decrypt in its key's policy.`,
  };
  return {
    send(message) {
      const wording = wordingOf(message, archiveUrl);
      const publish = new PublishCommand({
        TopicArn: topicArn,
        Subject: wording.heading.slice(0, MAX_SUBJECT),
        Message: format === 'amazon-q' ? forAmazonQ(message, wording) : asText(wording),
        MessageAttributes: { id: { DataType: 'String', StringValue: message.id } },
        ...(topicArn.endsWith('.fifo') && { MessageGroupId: message.cluster, MessageDeduplicationId: message.id }),
      });
      return awsOutcome({ action: 'sns:Publish', resource, known }, signal, async (options) => {
        await client.send(publish, options);
        return { kind: 'sent' };
      });
    },
    close: () => client.destroy(),
  };
}

const linkOf = (runbook: string | undefined): string => (runbook === undefined ? '' : `\nRunbook: ${runbook}`);

function asText({ title, details, command, runbook }: Wording): string {
  return `${unlinked([title, '', ...details].join('\n'))}${linkOf(runbook)}\n\n${command}\n`;
}

/** Amazon Q renders the text as the chat's own markup, so Event text goes in a code block that it cannot end. */
function forAmazonQ({ id, alerts }: AlertMessage, { heading, title, details, command, runbook }: Wording): string {
  const text = unlinked([title, ...details].join('\n')).replace(/[`<>@]/g, (char) => LOOKALIKES[char] ?? '');
  const description = ['```', cut(text, 6000), '```', '```', command, '```'].join('\n') + linkOf(runbook);
  return JSON.stringify({
    version: '1.0',
    source: 'custom',
    id,
    content: { textType: 'client-markdown', title: heading, description },
    metadata: { threadId: alerts.length === 1 ? alerts[0].key : undefined, enableCustomActions: false },
  });
}
