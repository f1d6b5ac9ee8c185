// needs: moto
import { CloudWatchLogsClient, CreateLogGroupCommand, FilterLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { describe, expect, test } from 'vitest';
import { DAY, formatTime } from '../../../../lambda/time.js';
import { anEvent } from '../../../support/events.js';
import { alertMessage, anAlert, hostileAlert, opened, recordMessage, sendOne } from '../../../support/messages.js';
import { startMoto } from '../../../support/servers/aws.js';
import { startScripted } from '../../../support/servers/receivers.js';
import { createTopic } from '../../../support/servers/topics.js';
import { forSuite } from '../../../support/suite.js';

const moto = await forSuite(startMoto());
process.env.AWS_ENDPOINT_URL = moto.url;
const SENT = { kind: 'sent' };

describe('SNS', () => {
  test('gets text for people, under a subject that holds no Event text', async () => {
    const { topicArn, received } = await createTopic(moto, 'mail');
    for (const alert of [anAlert(), hostileAlert()]) await sendOne({ type: 'sns', topicArn }, alertMessage(alert));
    const [plain, hostile] = await received(2);
    expect(plain.Message).toMatch(
      /^Firing: BackOff on shop\/web in prod\n.*OOMKilled.*12 times.*\nkube-logbook events /s,
    );
    expect([plain.Subject, hostile.Subject]).toEqual(Array(2).fill('Firing: crashes in prod'));
    expect(hostile.Message).not.toMatch(/https:\/\/|www\.e|\nBcc/);
  });

  test("gets Amazon Q's format, in which Event text cannot leave its code block", async () => {
    const { topicArn, received } = await createTopic(moto, 'chat');
    await sendOne({ type: 'sns', topicArn, format: 'amazon-q' }, alertMessage(hostileAlert()));
    const notification = JSON.parse((await received(1))[0].Message);
    expect(notification).toMatchObject({ version: '1.0', source: 'custom', metadata: { threadId: 'k1' } });
    expect(notification.content.description.replaceAll(/^```$/gm, '')).not.toMatch(/[`<>@]/);
  });

  test('takes a message for a FIFO topic, and holds one for a topic that is missing', async () => {
    const { topicArn } = await createTopic(moto, 'ordered.fifo');
    const message = alertMessage(anAlert());
    expect(await sendOne({ type: 'sns', topicArn }, message)).toEqual(SENT);
    expect(await sendOne({ type: 'sns', topicArn: topicArn.replace('ordered', 'none') }, message)).toMatchObject({
      kind: 'failed',
      why: expect.stringContaining('does not exist'),
    });
  });
});

describe('CloudWatch Logs', () => {
  const logs = new CloudWatchLogsClient({ endpoint: moto.url });
  const settings = { type: 'cloudwatch-logs', logGroup: '/kubernetes/events' };

  test('waits for its group, and then gets a line for each record in the stream of its cluster', async () => {
    const message = recordMessage([anEvent('a'), anEvent('b', { reason: 'Evicted' })]);
    expect(await sendOne(settings, message)).toMatchObject({
      kind: 'failed',
      why: expect.stringContaining('does not exist'),
    });
    await logs.send(new CreateLogGroupCommand({ logGroupName: settings.logGroup }));
    expect(await sendOne(settings, message)).toEqual(SENT);
    const { events } = await logs.send(new FilterLogEventsCommand({ logGroupName: settings.logGroup }));
    expect(events.map((it) => [it.logStreamName, JSON.parse(it.message)])).toMatchObject([
      ['prod', { reason: 'BackOff', workload: 'cart', node: 'node-a' }],
      ['prod', { reason: 'Evicted' }],
    ]);
  });

  test('has what it drops under a 200 counted, and is sent no more than a put holds', async () => {
    const old = recordMessage([anEvent('a')], { collected_at: '2026-03-04T10:00:00.000Z' });
    expect(await sendOne(settings, old)).toMatchObject({ kind: 'refused', why: expect.stringContaining('14 days') });
    const wide = recordMessage(Array(50).fill(anEvent('a', { message: '✓'.repeat(8000) })));
    expect(await sendOne(settings, wide)).toEqual({ kind: 'refused', why: expect.stringContaining('1 MB') });
  });

  test('is taken to work only if it keeps some of a message', async () => {
    const [old, fresh, early] = [-20 * DAY, 0, DAY].map((ms) => {
      const collected_at = formatTime(Date.now() + ms);
      return recordMessage([anEvent('a'), anEvent('b')], { collected_at, last_seen: collected_at }).records;
    });
    const outcomes = [];
    // Where several are too new, moto names the last, and AWS the first.
    for (const records of [old, early.slice(1), [...fresh, ...early]]) {
      outcomes.push((await sendOne(settings, { ...recordMessage([]), records })).as);
    }
    expect(outcomes).toEqual(['out-of-range', 'out-of-range', 'in-part']);
  });
});

test('a value comes from a secret, or from a field of it', async () => {
  const server = await startScripted([200]);
  const secrets = new SecretsManagerClient({ endpoint: moto.url });
  await secrets.send(new CreateSecretCommand({ Name: 'token', SecretString: 'Bearer s3cr3t\n' }));
  await secrets.send(new CreateSecretCommand({ Name: 'pairs', SecretString: JSON.stringify({ url: server.url }) }));
  const settings = {
    type: 'webhook',
    url: { secret: 'pairs', key: 'url' },
    headers: { Authorization: { secret: 'token' } },
  };
  await sendOne(settings, alertMessage(anAlert()));
  expect(server.taken[0].headers.authorization).toBe('Bearer s3cr3t');

  await expect(opened({ type: 'slack', url: { secret: 'pairs' } })).rejects.toThrow(
    /^(?!.*s3cr3t).*It holds JSON: name the field/,
  );
  await expect(opened({ type: 'slack', url: { secret: 'token', key: 'url' } })).rejects.toThrow(
    /^the secret token is not JSON(?!.*s3cr3t)/,
  );
  await expect(opened({ type: 'slack', url: { secret: 'none' } })).rejects.toThrow('the secret none does not exist');
});
