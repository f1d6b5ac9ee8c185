// needs: kubernetes minio moto

import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { DeleteObjectCommand } from '@aws-sdk/client-s3';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { formatTime, HOUR } from '../../lambda/time.js';
import { cli } from '../support/cli.js';
import { deployTo, startAccessEntries, startInvoke } from '../support/deploy.js';
import { startAuthenticator, startDescribeCluster } from '../support/eks.js';
import { scopeOf } from '../support/iam.js';
import { startFunction } from '../support/lambda.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';

const authenticator = await forSuite(startAuthenticator());
const [cluster, minio, moto] = await Promise.all(
  [Cluster.start(authenticator.flags), startMinio(), startMoto()].map(forSuite),
);
const eks = await forSuite(startDescribeCluster(cluster));
await cluster.create('one');
afterEach(() => fetch(`${moto.url}/moto-api/reset`, { method: 'POST' }));

const denied = answer(403, '{"message":"no policy allows it"}', { 'x-amzn-errortype': 'AccessDeniedException' });

/** A fault that changes the text of a reply. */
const rewrite =
  (from, to) =>
  async ({ forward, response }) => {
    const reply = await forward();
    const body = String(await buffer(reply)).replace(from, to);
    return response.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] }).end(body);
  };
const deployedLongAgo = { ssm: rewrite(/"LastModifiedDate": [\d.]+/, '"LastModifiedDate": 1700000000') };

/** The template's stack on the stand-ins, with its built function. Athena has a suite of its own, and is denied here. */
async function deploy(context = {}) {
  const [bucket, table] = [await minio.createBucket(), await moto.createTable()];
  const names = { 'AWS::S3::Bucket': bucket, 'AWS::DynamoDB::Table': table };
  const place = { account: '123456789012', region: 'us-west-2' };
  const stack = synth({ alarmEmail: 'sre@example.com', ...context }, names, place);
  const aws = await deployTo(moto, stack);
  const job = aws.jobs.find(({ name }) => name === 'collect');
  const storage = { AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url };
  const { Variables } = stack.one('Lambda::Function', 'Collector').Environment;
  const lambda = await startFunction({ ...Variables, ...storage, AWS_ENDPOINT_URL_EKS: eks.url });
  const invoke = async (event, when?) => {
    const outcome = await lambda.invoke(event);
    await aws.record('collect', outcome, when);
    return outcome;
  };
  const entries = stack.all('EKS::AccessEntry');
  const others = {
    lambda: await startInvoke(job.function, (event) => invoke(event, { ago: 0 })),
    eks: await startAccessEntries(entries),
  };

  /** `faults` are by service. Gives the lines about the collector, as people see them. */
  async function doctor(faults = {}) {
    const fault = (exchange) =>
      ({ athena: denied, glue: denied, ...faults })[scopeOf(exchange.headers).service]?.(exchange);
    const env = {
      AWS_ENDPOINT_URL: (await startRelay(moto, fault)).url,
      AWS_ENDPOINT_URL_S3: minio.url,
      AWS_ENDPOINT_URL_LAMBDA: (await startRelay(others.lambda, fault)).url,
      AWS_ENDPOINT_URL_EKS: (await startRelay(others.eks, fault)).url,
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: '',
    };
    const { status, stdout, stderr } = await cli(['doctor', '--from', 'prod'], { env });
    expect(stderr).toBe('');
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => line.replace(/ +/g, ' '))
      .filter((line) => !/^\w+ (compact|Athena)/.test(line));
    return { status, lines, troubles: lines.filter((line) => !line.startsWith('ok')) };
  }
  return { ...aws, job, stack, entries, bucket, table, doctor, run: (when?) => invoke({ trigger: 'schedule' }, when) };
}

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test('a sound deployment passes every check, and the check neither stores anything nor counts as a run', async () => {
  const it = await deploy();
  await it.run();
  await cluster.create(randomUUID());
  const before = await minio.download(it.bucket);
  await it.doctor();
  const { status, lines } = await it.doctor();
  expect(lines).toEqual(
    matching(
      /^ok deployment prod is in account 123456789012 and us-west-2, on s3:/,
      /^ok collect schedule it is on, at rate\(1 minute\)/,
      /^ok collect runs the last run succeeded/,
      /^ok access entry/,
      /^ok function/,
      /^ok storage as the function: may read/,
      /^ok login as the function: reaches https:.* runs v1\./,
      /^ok RBAC list as the function/,
      /^ok RBAC watch as the function/,
      /^ok RBAC kube-system as the function/,
      /^ok collect alarm KubeLogbook-prod-lag is at \d+, and its threshold is 300/,
      /^ok collect alarm KubeLogbook-prod-gaps is at 0/,
      /^ok subscriber .* has 1 confirmed subscriber/,
      /^ok lag prod is \w+ behind, at batch 1/,
    ),
  );
  expect([status, await minio.download(it.bucket)]).toEqual([0, before]);
});

test('a check that is denied is a warning', async () => {
  const it = await deploy();
  await it.run();
  const xml = answer(
    403,
    '<ErrorResponse><Error><Code>AuthorizationError</Code><Message>no</Message></Error></ErrorResponse>',
  );
  const json = answer(400, '{"__type":"AccessDeniedException","message":"no policy allows it"}');
  const faults = { scheduler: denied, lambda: denied, eks: denied, logs: json, dynamodb: json };
  const { status, troubles } = await it.doctor({ ...faults, sns: xml });
  const notChecked = ['collect schedule', 'collect runs', 'access entry', 'function', 'subscriber', 'lag'];
  expect([status, troubles]).toEqual([0, matching(...notChecked.map((name) => `^warn ${name} not checked: `))]);
  expect(troubles[0]).toMatch(/may not do scheduler:GetSchedule.*AWS says: "no policy allows it"/);
});

test('before the first run nothing is proven, and long after a deploy that is a failure', async () => {
  const it = await deploy({ alarmEmail: undefined, alarmTopicArn: 'arn:aws:sns:us-west-2:123456789012:gone' });
  const always = [/^fail subscriber .*:gone does not exist/, /^fail lag prod has not been collected yet/];
  expect((await it.doctor()).troubles).toEqual(
    matching(
      /^warn collect runs not checked: the first run has not ended/,
      /^warn .*-lag has no data yet/,
      /^warn .*-gaps has no data yet/,
      ...always,
    ),
  );
  expect(await it.doctor(deployedLongAgo)).toMatchObject({
    status: 1,
    troubles: matching(
      /^fail collect runs no run has ended in 8m/,
      /^fail .*-lag has no data, so/,
      /^fail .*-gaps has no data, so/,
      ...always,
    ),
  });
});

test("without rbac.yaml, it shows the function's refusal and the last run's own error", async () => {
  const it = await deploy({ enrich: true });
  await it.run({ ago: 60_000 });
  cluster.kubectl('delete', '-f', 'rbac.yaml');
  cluster.kubectl('delete', '--ignore-not-found', '-f', 'rbac-enrich.yaml');
  onTestFinished(() => void cluster.kubectl('apply', '--validate=false', '-f', 'rbac.yaml'));
  await it.run();
  const pending = rewrite(/<SubscriptionArn>[^<]+/, '<SubscriptionArn>PendingConfirmation');
  expect((await it.doctor({ sns: pending })).troubles).toEqual(
    matching(
      /^fail collect runs the last run failed, \d+s ago: prod: this identity may not list Events \(403\)/,
      /^fail RBAC list as the function: .*\(403\)\. Apply the ClusterRole in rbac\.yaml/,
      /^warn RBAC enrich as the function: may not get pods/,
      /^warn RBAC kube-system as the function/,
      /^fail subscriber .* is not confirmed\. Follow the link/,
    ),
  );
});

test('after a cluster is rebuilt, it gives the command that makes the access entry again', async () => {
  const it = await deploy();
  await it.run({ ago: 60_000 });
  const [{ PrincipalArn }] = it.entries.splice(0);
  authenticator.policy.lifetimeMs = 0;
  onTestFinished(() => void Object.assign(authenticator.policy, { lifetimeMs: 900_000 }));
  // A token of the same second would be the run's, which the API server has cached.
  await sleep(1000);
  await it.record('collect', {}, { report: '\tStatus: timeout' });
  const { TopicArn } = it.stack.one('SNS::Subscription');
  await it.sns.setTopicAttributes({ TopicArn, AttributeName: 'KmsMasterKeyId', AttributeValue: 'alias/aws/sns' });
  expect((await it.doctor()).troubles).toEqual(
    matching(
      /^fail collect runs .* Lambda stopped it at its timeout/,
      `^fail access entry .* Run: aws eks create-access-entry --region us-west-2 --cluster-name prod --principal-arn ${PrincipalArn} --kubernetes-groups kube-logbook$`,
      /^fail login as the function: .*\(401\)/,
      /^fail subscriber .* encrypted with alias\/aws\/sns/,
    ),
  );
});

test('it finds a schedule that is off, a collector that lags, and alarms that reach nobody', async () => {
  const it = await deploy();
  await it.record('collect', { logs: [{ error: 'prod: once\u001b[2J' }] }, { ago: 200_000 });
  const { metrics } = await it.run({ ago: 150_000 });
  await it.record('collect', { metrics: [{ ...metrics.at(-1), CheckpointLagSeconds: 3600 }] });
  await it.scheduler.updateSchedule({
    ...it.stack.one('Scheduler::Schedule', 'Collector'),
    Name: it.job.schedule,
    State: 'DISABLED',
  });
  await it.cloudWatch.putMetricAlarm({ ...it.stack.one('CloudWatch::Alarm', 'Gaps'), ActionsEnabled: false });
  const { Subscriptions } = await it.sns.listSubscriptions({});
  await it.sns.unsubscribe(Subscriptions[0]);
  it.entries[0].KubernetesGroups = [];
  await moto.dynamo.send(
    new UpdateItemCommand({
      TableName: it.table,
      Key: { cluster: { S: 'prod' } },
      AttributeUpdates: { coveredUntil: { Value: { S: formatTime(Date.now() - HOUR) } } },
    }),
  );
  expect((await it.doctor()).troubles).toEqual(
    matching(
      /^fail collect schedule .* is disabled/,
      /^warn collect runs the last run succeeded, but one failed 3m\w* ago: prod: once\\u001b\[2J$/,
      /^fail access entry it lacks the group kube-logbook.* aws eks update-access-entry/,
      /^fail collect alarm KubeLogbook-prod-lag is at 3600, and its threshold is 300\. Events of prod/,
      /^fail collect alarm KubeLogbook-prod-gaps is muted/,
      /^fail subscriber .* has no subscriber/,
      /^fail lag prod is 1h behind/,
    ),
  );
});

test('it names what was deleted behind the stack, and a function that its key locks out', async () => {
  const it = await deploy({ alarmEmail: undefined });
  await it.run();
  await it.scheduler.deleteSchedule({ Name: it.job.schedule });
  await it.logs.deleteLogGroup({ logGroupName: it.job.logGroup });
  await it.cloudWatch.deleteAlarms({ AlarmNames: ['KubeLogbook-prod-lag'] });
  const locked = answer(502, '{"Message":"KMS access was denied"}', { 'x-amzn-errortype': 'KMSAccessDeniedException' });
  expect((await it.doctor({ lambda: locked })).troubles).toEqual(
    matching(
      /^fail collect schedule .* does not exist/,
      /^fail collect runs the log group .* does not exist/,
      /^fail function Lambda cannot start .*KMSAccessDeniedException/,
      /^fail collect alarm KubeLogbook-prod-lag does not exist/,
      /^fail collect alarm KubeLogbook-prod-gaps notifies nobody/,
    ),
  );
});

test('it names a function that is gone, a log with no batch, and a log in the future', async () => {
  const it = await deploy();
  await it.run();
  for (const Key of (await minio.download(it.bucket)).keys()) {
    await minio.client.send(new DeleteObjectCommand({ Bucket: it.bucket, Key }));
  }
  const gone = answer(404, '{}', { 'x-amzn-errortype': 'ResourceNotFoundException' });
  expect((await it.doctor({ lambda: gone })).troubles).toEqual(
    matching(/^fail function .* does not exist/, /^fail lag prod has a checkpoint, and no batch/),
  );
  await moto.dynamo.send(
    new UpdateItemCommand({
      TableName: it.table,
      Key: { cluster: { S: 'prod' } },
      UpdateExpression: 'SET coveredUntil = :time',
      ExpressionAttributeValues: { ':time': { S: formatTime(Date.now() + 5 * HOUR) } },
    }),
  );
  expect((await it.doctor()).troubles).toEqual(matching(/^fail lag prod: the log is in the future/));
});

test("it judges the routes by their function's own log and metrics", async () => {
  const routes = {
    destinations: { hook: { type: 'webhook', url: { env: 'HOOK' } } },
    routes: [{ name: 'all', to: ['hook'] }],
  };
  const HOOK = (await startRelay(moto, answer(204))).url;
  const it = await deploy({ routes, routesEnvironment: { HOOK } });
  await it.run();
  const handler = it.stack.one('Lambda::Function', 'Forwarder');
  const { Variables } = handler.Environment;
  const layer = it.stack.assetOf({ Code: it.stack.one('Lambda::LayerVersion').Content });
  async function forwardAndJudge(path, ago) {
    const env = { ...Variables, KUBE_LOGBOOK_ROUTES: path, AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url };
    const { invoke } = await startFunction(env, { code: it.stack.assetOf(handler) });
    await it.record('forward', await invoke(), { ago });
    return (await it.doctor()).lines.filter((line) => /^\w+ forward/.test(line));
  }
  expect(await forwardAndJudge(Variables.KUBE_LOGBOOK_ROUTES.replace('/opt', layer), 9000)).toEqual(
    matching(/^ok forward schedule/, /^ok forward runs/, /^ok .*forward-lag is at 0/, /^ok .*forward-skipped is at 0/),
  );
  expect((await forwardAndJudge(`${layer}/none`, 1000))[1]).toMatch(/^fail forward runs the last run failed.*none/);
});

test('it finds a schedule that was changed outside the stack', async () => {
  const it = await deploy();
  const schedule = { ...it.stack.one('Scheduler::Schedule', 'Collector'), Name: it.job.schedule };
  for (const [change, message] of [
    [{ EndDate: new Date(Date.now() + HOUR) }, /ends at/],
    [{ Target: { ...schedule.Target, Arn: `${schedule.Target.Arn}-other` } }, /does not call/],
    [{ ScheduleExpression: 'rate(1 day)' }, /is at rate\(1 day\), not every 1m/],
  ]) {
    await it.scheduler.updateSchedule({ ...schedule, ...change });
    expect((await it.doctor()).lines[1]).toMatch(message);
  }
});
