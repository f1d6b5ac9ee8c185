// needs: minio moto node24
import { join } from 'node:path';
import { CloudWatchLogsClient, CreateLogGroupCommand, FilterLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, test } from 'vitest';
import { DynamoCheckpointStore } from '../../lambda/stores/aws/dynamodb.js';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { MINUTE } from '../../lambda/time.js';
import { program } from '../../scripts/programs.js';
import { cli } from '../support/cli.js';
import { Feed } from '../support/feed.js';
import { accessOf, isAllowed } from '../support/iam.js';
import { startFunction } from '../support/lambda.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { startSlack } from '../support/servers/receivers.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { createTopic } from '../support/servers/topics.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];

/** `accessOf`, for the two services that only this function calls. */
function requestOf(exchange) {
  const body = exchange.body.toString();
  if (exchange.headers.authorization.includes('/sns/')) {
    const form = new URLSearchParams(body);
    return { action: `sns:${form.get('Action')}`, resource: form.get('TopicArn') };
  }
  if (!exchange.headers.authorization.includes('/logs/')) return accessOf(exchange);
  const { logGroupName, logStreamName } = JSON.parse(body);
  const resource = `arn:aws:logs:us-west-2:123456789012:log-group:${logGroupName}:log-stream:${logStreamName}`;
  return { action: `logs:${exchange.headers['x-amz-target'].split('.')[1]}`, resource };
}

test("the template's function forwards within its policy, and emits the metrics that its alarms watch", async () => {
  const [slack, topic] = [await startSlack(), await createTopic(moto, 'oncall')];
  const logs = new CloudWatchLogsClient({ endpoint: moto.url });
  await logs.send(new CreateLogGroupCommand({ logGroupName: '/k8s/events' }));
  await new SecretsManagerClient({ endpoint: moto.url }).send(
    new CreateSecretCommand({ Name: 'slack', SecretString: slack.url }),
  );
  const routes = {
    destinations: {
      chat: { type: 'slack', url: { secret: 'slack' } },
      mail: { type: 'sns', topicArn: { env: 'TOPIC' } },
      logs: { type: 'cloudwatch-logs', logGroup: '/k8s/events' },
    },
    routes: [
      { name: 'crashes', alert: {}, to: ['chat', 'mail'] },
      { name: 'all', to: ['logs'] },
    ],
  };
  const [bucket, table] = [await minio.createBucket(), await moto.createTable()];
  const names = { 'AWS::S3::Bucket': bucket, 'AWS::DynamoDB::Table': table };
  const stack = synth({ routes, routesEnvironment: `TOPIC=${topic.topicArn}` }, names);

  const statements = [...stack.statements('ForwarderRole'), ...stack.one('S3::BucketPolicy').PolicyDocument.Statement];
  const [denied, actions] = [[], new Set()];
  const guard = (exchange) => {
    const request = requestOf(exchange);
    actions.add(request.action);
    return !isAllowed(statements, request) && denied.push(request) && answer(403)(exchange);
  };
  const handler = stack.one('Lambda::Function', 'Forwarder');
  const { Variables } = handler.Environment;
  const layer = stack.assetOf({ Code: stack.one('Lambda::LayerVersion').Content });
  const env = {
    ...Variables,
    KUBE_LOGBOOK_ROUTES: join(layer, Variables.KUBE_LOGBOOK_ROUTES.replace(/^\/opt\//, '')),
    AWS_ENDPOINT_URL: (await startRelay(moto, guard)).url,
    AWS_ENDPOINT_URL_S3: (await startRelay(minio, guard)).url,
  };
  const { invoke } = await startFunction(env, { code: stack.assetOf(handler), execPath: program('node') });
  const run = () =>
    invoke(JSON.parse(stack.one('Scheduler::Schedule', 'Forwarder').Target.Input), handler.Timeout * 1000);

  const { signal } = new AbortController();
  const archive = new S3Archive(minio.client, { bucket, prefix: '' }, signal);
  const checkpoints = new DynamoCheckpointStore(moto.dynamo, table, archive.url, signal);
  const feed = new Feed({ archive, checkpoints, now: Date.now() - 4 * MINUTE });
  await feed.collect();
  await run();
  await feed.collect(Array.from({ length: 600 }, (_, index) => feed.happen(`app${index}`)));
  await run();
  await feed.collect([feed.happen('app1')]);
  const { logs: lines, metrics } = await run();

  expect(denied).toEqual([]);
  expect([...actions].filter((it) => it.startsWith('dynamodb')).sort()).toEqual([
    'dynamodb:GetItem',
    'dynamodb:UpdateItem',
  ]);
  expect([...(await minio.download(bucket)).keys()]).toContainEqual(expect.stringMatching(/^_forward\/prod\/_alerts/));
  expect(lines).toMatchObject([{ trigger: 'schedule', errors: [], deliveries: Array(3).fill({ state: 'caught-up' }) }]);
  expect(slack.taken.map(({ text }) => text)).toEqual(['🔴 crashes in prod: 600 groups firing']);
  expect((await topic.received(1)).map(({ Subject }) => Subject)).toEqual(['crashes in prod: 600 groups firing']);
  expect((await logs.send(new FilterLogEventsCommand({ logGroupName: '/k8s/events' }))).events).toHaveLength(601);

  const [{ _aws, ...values }] = metrics;
  for (const { Namespace, MetricName, Dimensions } of stack.all('CloudWatch::Alarm', 'Forwarder')) {
    const Metrics = expect.arrayContaining([expect.objectContaining({ Name: MetricName })]);
    expect(_aws.CloudWatchMetrics).toEqual([{ Namespace, Dimensions: [Dimensions.map(({ Name }) => Name)], Metrics }]);
    expect(values).toMatchObject({ [MetricName]: 0, [Dimensions[0].Name]: Dimensions[0].Value });
  }

  const forbidden = [
    { action: 'dynamodb:UpdateItem', resource: `arn:${table}`, context: { 'dynamodb:LeadingKeys': ['prod'] } },
    { action: 's3:PutObject', resource: `arn:aws:s3:::${bucket}/events/a`, context: { 's3:if-none-match': '*' } },
    { action: 's3:PutObject', resource: `arn:aws:s3:::${bucket}/days/a` },
    { action: 's3:DeleteObject', resource: `arn:aws:s3:::${bucket}/events/a` },
    { action: 'dynamodb:Scan', resource: `arn:${table}` },
    { action: 'sns:Publish', resource: `${topic.topicArn}-other` },
    {
      action: 'secretsmanager:GetSecretValue',
      resource: 'arn:aws:secretsmanager:us-west-2:123456789012:secret:slack-two-AbCdEf',
    },
    {
      action: 'logs:PutLogEvents',
      resource: 'arn:aws:logs:us-west-2:123456789012:log-group:/k8s/events2:log-stream:a',
    },
  ];
  expect(forbidden.filter((request) => isAllowed(statements, request))).toEqual([]);

  const status = await cli(['status', '--archive', archive.url, '--table', table, '--json'], {
    env: { AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url },
  });
  expect(JSON.parse(status.stdout)).toMatchObject([
    { cluster: 'prod', destinations: Array(3).fill({ lagSeconds: 0 }) },
  ]);
});
