// needs: kubernetes minio moto
import { setTimeout as sleep } from 'node:timers/promises';
import { DeleteItemCommand, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { cli, cliJson } from '../support/cli.js';
import { startAuthenticator, startDescribeCluster } from '../support/eks.js';
import { versionsOf } from '../support/events.js';
import { startFunction } from '../support/lambda.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { answer, isList, startRelay, strike } from '../support/servers/relay.js';
import { batchKeys, gapsOf, recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { deployUnschedulable } from '../support/workloads.js';

const authenticator = await forSuite(startAuthenticator());
const cluster = await forSuite(Cluster.start(authenticator.flags));
const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const eks = await forSuite(startDescribeCluster(cluster));

const controllers = await cluster.startControllers();
await deployUnschedulable(cluster, 'shop', 'web');
await controllers.stop();

let serial = 0;
const newEvent = () => cluster.create(`event-${++serial}`);

async function secretWith(kubeconfig) {
  const Name = `secret-${++serial}`;
  await new SecretsManagerClient({ endpoint: moto.url }).send(
    new CreateSecretCommand({ Name, SecretString: kubeconfig }),
  );
  return { KUBE_LOGBOOK_KUBECONFIG_SECRET: Name };
}

async function deploy(more = {}) {
  const [bucket, table] = [await minio.createBucket(), await moto.createTable()];
  const env = {
    AWS_ENDPOINT_URL: moto.url,
    AWS_ENDPOINT_URL_S3: minio.url,
    AWS_ENDPOINT_URL_EKS: eks.url,
    KUBE_LOGBOOK_CLUSTER: 'prod',
    KUBE_LOGBOOK_ARCHIVE: `s3://${bucket}`,
    KUBE_LOGBOOK_TABLE: table,
    ...more,
  };
  const item = { TableName: table, Key: { cluster: { S: 'prod' } } };
  return {
    env,
    item,
    ...(await startFunction(env)),
    objects: () => minio.download(bucket),
    checkpoint: async () => (await moto.dynamo.send(new GetItemCommand(item))).Item,
    async expectEachLiveVersionOnce() {
      expect(versionsOf(recordsOf(await minio.download(bucket)))).toEqual(versionsOf(await cluster.live()));
    },
  };
}

test("the built handler archives a real scheduler's and controller manager's Events, each once", async () => {
  const stack = await deploy(await secretWith(cluster.kubeconfigText()));
  const first = await stack.invoke({ trigger: 'schedule' });
  const objects = await stack.objects();
  const count = (await cluster.live()).length;
  await stack.expectEachLiveVersionOnce();
  expect(recordsOf(objects).map(({ component }) => component)).toEqual(
    expect.arrayContaining(['default-scheduler', 'deployment-controller', 'replicaset-controller']),
  );
  expect(first.result).toMatchObject({
    trigger: 'schedule',
    archived: count,
    initialSync: true,
    batches: batchKeys(objects),
  });
  expect(first.logs).toEqual([first.result]);
  expect(first.metrics).toMatchObject([
    { Cluster: 'prod', CheckpointLagSeconds: expect.any(Number), EventsSeen: count, EventsArchived: count, Gaps: 0 },
  ]);

  const second = await stack.invoke(null);
  expect(second.logs).toMatchObject([{ trigger: 'manual', archived: 0, alreadyArchived: count }]);
  expect(recordsOf(await stack.objects())).toEqual(recordsOf(objects));
});

test('through EKS, a warm function outlives its token', async () => {
  authenticator.policy.lifetimeMs = 4000;
  onTestFinished(() => Object.assign(authenticator.policy, { lifetimeMs: 900_000 }));
  const stack = await deploy();
  expect((await stack.invoke()).result.initialSync).toBe(true);
  // The API server remembers a good token for ten seconds.
  await sleep(11_000);
  await newEvent();
  expect((await stack.invoke()).result.archived).toBe(1);
  await stack.expectEachLiveVersionOnce();
});

test('with eksName, it logs in to that cluster, and archives under its own name', async () => {
  const stack = await deploy({ KUBE_LOGBOOK_CLUSTER: 'prod-eu', KUBE_LOGBOOK_EKS_NAME: 'prod' });
  await stack.invoke();
  await stack.expectEachLiveVersionOnce();
  expect(new Set(recordsOf(await stack.objects()).map((it) => it.cluster))).toEqual(new Set(['prod-eu']));
});

test('a configured endpoint needs no DescribeCluster, and its token is good for its own cluster only', async () => {
  const configured = {
    AWS_ENDPOINT_URL_EKS: moto.url,
    KUBE_LOGBOOK_ENDPOINT: cluster.url,
    KUBE_LOGBOOK_CERTIFICATE_AUTHORITY: cluster.ca.toString('base64'),
  };
  const stack = await deploy(configured);
  await stack.invoke();
  await stack.expectEachLiveVersionOnce();
  const { error } = await (await deploy({ ...configured, KUBE_LOGBOOK_CLUSTER: 'other' })).invoke();
  expect(error).toMatch(/^other: .*\(401\)\. Give the function's role an EKS access entry/);
});

test("DescribeCluster's Event TTL decides what is a gap, which reaches the metric, the bucket and status", async () => {
  const brief = await startDescribeCluster(cluster, { kubeApiServerConfig: { eventTtl: '1s' } });
  onTestFinished(brief.stop);
  const stack = await deploy({ AWS_ENDPOINT_URL_EKS: brief.url });
  await stack.invoke();
  await sleep(1100);
  await cluster.touch();
  await cluster.compact();
  const { result, metrics } = await stack.invoke();
  expect(result.gaps).toMatchObject([{ reason: 'events-expired' }]);
  expect(metrics.map(({ Gaps }) => Gaps)).toEqual([undefined, 1]);
  expect(gapsOf(await stack.objects())).toEqual(result.gaps);
  for (const table of [[], ['--table', stack.item.TableName]]) {
    expect(await cliJson(['status', '--json', ...table], stack)).toMatchObject([
      { cluster: 'prod', gaps: result.gaps },
    ]);
  }
});

test('a gap that the CLI recorded reaches the metric at the next run of the function, once', async () => {
  const stack = await deploy();
  await stack.invoke();
  await sleep(1100);
  await cluster.touch();
  await cluster.compact();
  const flags = ['--kubeconfig', cluster.kubeconfig(), '--table', stack.item.TableName, '--event-ttl', '1s'];
  expect((await cliJson(['collect', '--json', ...flags], stack)).gaps).toHaveLength(1);
  for (const Gaps of [1, 0]) {
    const { metrics, logs } = await stack.invoke();
    expect([metrics.at(-1), logs[0]]).toMatchObject([{ Gaps }, { clockSkewSeconds: expect.any(Number) }]);
  }
});

test('four runs at once store nothing twice', async () => {
  const stack = await deploy();
  const functions = [stack, ...(await Promise.all([1, 2, 3].map(() => startFunction(stack.env))))];
  let archived = 0;
  for (let round = 0; round < 3; round++) {
    await newEvent();
    for (const { result } of await Promise.all(functions.map(({ invoke }) => invoke()))) archived += result.archived;
  }
  await stack.expectEachLiveVersionOnce();
  expect(archived).toBe((await cluster.live()).length);
});

test('a run killed between the put and the checkpoint stores nothing twice', async () => {
  const stack = await deploy();
  await stack.invoke();
  await newEvent();
  const before = await stack.checkpoint();
  const isWrite = ({ headers }) => headers['x-amz-target']?.endsWith('PutItem');
  const relay = await startRelay(
    moto,
    strike(isWrite, () => doomed.kill()),
  );
  const doomed = await startFunction({ ...stack.env, AWS_ENDPOINT_URL_DYNAMODB: relay.url });
  expect(await doomed.invoke()).toEqual({ killed: true });
  expect(await stack.checkpoint()).toEqual(before);
  await stack.expectEachLiveVersionOnce();

  await newEvent();
  expect((await stack.invoke()).result.archived).toBe(1);
  await stack.expectEachLiveVersionOnce();
});

test('a deleted checkpoint is rebuilt from the archive, by the command as by the function', async () => {
  const stack = await deploy();
  await stack.invoke();
  const collect = ['collect', '--json', '--kubeconfig', cluster.kubeconfig(), '--table', stack.item.TableName];
  for (const run of [async () => (await stack.invoke()).result, () => cliJson(collect, stack)]) {
    await moto.dynamo.send(new DeleteItemCommand(stack.item));
    await newEvent();
    expect(await run()).toMatchObject({ archived: 1, initialSync: false });
  }
  await stack.expectEachLiveVersionOnce();
});

test('a run gives up before the timeout, throws, and still reports its lag', async () => {
  let isHung = false;
  const relay = await startRelay(cluster, (exchange) => isHung && isList(exchange));
  const stack = await deploy(await secretWith(cluster.kubeconfigText(undefined, { server: relay.url })));
  await stack.invoke();
  const before = await stack.checkpoint();
  isHung = true;
  const { error, timedOut, logs, metrics } = await stack.invoke({ source: 'aws.scheduler' }, 4000);
  expect(error).toMatch(/^prod: the run gave up before the function's timeout while waiting for the API server/);
  expect(timedOut).toBe(false);
  expect(logs).toMatchObject([{ trigger: 'schedule', archived: 0, error }]);
  expect(metrics.at(-1).CheckpointLagSeconds).toBeGreaterThanOrEqual(2);
  expect(await stack.checkpoint()).toEqual(before);
});

test('first runs that fail report no lag, so the alarm stays on until one succeeds', async () => {
  let isRefused = true;
  const relay = await startRelay(cluster, (exchange) => isRefused && isList(exchange) && answer(403)(exchange));
  const stack = await deploy(await secretWith(cluster.kubeconfigText(undefined, { server: relay.url })));
  const lagsOf = ({ metrics }) => metrics.flatMap(({ CheckpointLagSeconds }) => CheckpointLagSeconds ?? []);
  for (const run of [await stack.invoke(), await stack.invoke()]) {
    expect([run.error, lagsOf(run)]).toEqual([expect.stringContaining('403'), []]);
  }
  expect(await stack.checkpoint()).toBeDefined();
  isRefused = false;
  expect(lagsOf(await stack.invoke())).toEqual([expect.any(Number)]);
});

test('a run that cannot get to the cluster at all reports its lag too', async () => {
  const stack = await deploy();
  await stack.invoke();
  const { error, metrics } = await (await startFunction({ ...stack.env, AWS_ENDPOINT_URL_EKS: moto.url })).invoke();
  expect(error).toMatch(/EKS has no cluster named prod/);
  expect(metrics.at(-1)).toMatchObject({ CheckpointLagSeconds: expect.any(Number), EventsSeen: 0 });
});

test.each([
  [{ KUBE_LOGBOOK_MODE: 'watch' }, /KUBE_LOGBOOK_MODE must be list or follow/],
  [{ KUBE_LOGBOOK_ARCHIVE: 's3://missing' }, /the bucket missing does not exist/],
  [{ KUBE_LOGBOOK_TABLE: 'missing' }, /the table missing does not exist/],
  [{ KUBE_LOGBOOK_KUBECONFIG_SECRET: 'missing' }, /the secret missing does not exist/],
])('with %j a run fails with one log line, and writes nothing', async (env, message) => {
  const stack = await deploy(env);
  const { error, logs } = await stack.invoke({ trigger: 'schedule' });
  expect(error).toMatch(message);
  expect(logs).toMatchObject([{ cluster: 'prod', trigger: 'schedule', error }]);
  expect([await stack.checkpoint(), (await stack.objects()).size]).toEqual([undefined, 0]);
});

test('the command exits 1 for a missing bucket or table, and 2 with no table at all', async () => {
  const stack = await deploy();
  const collect = (...flags) => cli(['collect', '--kubeconfig', cluster.kubeconfig(), ...flags], stack);
  const failure = (status, message) => ({ status, stdout: '', stderr: expect.stringMatching(message) });
  expect(await collect('--table', 'missing')).toEqual(failure(1, /^prod: the table missing does not exist.*\n$/));
  expect(await collect('--table', stack.item.TableName, '--archive', 's3://missing')).toEqual(
    failure(1, /bucket missing/),
  );
  expect(await collect()).toEqual(failure(2, /needs --table/));
});
