// needs: kubernetes minio moto node24
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, test } from 'vitest';
import { program } from '../../scripts/programs.js';
import { startAuthenticator, startDescribeCluster } from '../support/eks.js';
import { accessOf, isAllowed } from '../support/iam.js';
import { startFunction } from '../support/lambda.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster, TOKENS } from '../support/servers/kubernetes.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { gapsOf, recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';

const authenticator = await forSuite(startAuthenticator());
const cluster = await forSuite(Cluster.start(authenticator.flags));
const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const eks = await forSuite(startDescribeCluster(cluster, { kubeApiServerConfig: { eventTtl: '1s' } }));

/** The template's own code and variables, on Lambda's Node, behind relays that enforce the template's policies. */
async function deploy(context) {
  const bucket = context.bucketName ?? (await minio.createBucket());
  const stack = synth(context, { 'AWS::S3::Bucket': bucket, 'AWS::DynamoDB::Table': await moto.createTable() });
  const statements = [...stack.statements('CollectorRole'), ...stack.one('S3::BucketPolicy').PolicyDocument.Statement];
  const denied = [];
  const guard = (exchange) => {
    const access = accessOf(exchange);
    return !isAllowed(statements, access) && denied.push(access) && answer(403)(exchange);
  };
  const handler = stack.one('Lambda::Function');
  const env = {
    ...handler.Environment.Variables,
    AWS_ENDPOINT_URL: (await startRelay(moto, guard)).url,
    AWS_ENDPOINT_URL_S3: (await startRelay(minio, guard)).url,
    AWS_ENDPOINT_URL_EKS: (await startRelay(eks, guard)).url,
  };
  expect(handler.Handler).toBe('handler.handler');
  const { invoke } = await startFunction(env, { code: stack.assetOf(handler), execPath: program('node') });
  const run = () => invoke(JSON.parse(stack.one('Scheduler::Schedule').Target.Input), handler.Timeout * 1000);
  return { stack, bucket, denied, run, objects: () => minio.download(bucket) };
}

test("the template's function archives within its policy, and emits the metrics that the alarms watch", async () => {
  await cluster.clear();
  await Promise.all([cluster.create('kept'), cluster.create('dropped', { reason: 'Pulling' })]);
  const { stack, denied, run, objects } = await deploy({ rules: { exclude: [{ reason: 'Pull*' }] } });
  expect((await run()).result).toMatchObject({ trigger: 'schedule', archived: 1, filtered: 1 });
  await sleep(1100);
  await cluster.touch();
  await cluster.compact();
  const { metrics } = await run();
  expect(denied).toEqual([]);
  expect(recordsOf(await objects())).toMatchObject([{ event_name: 'kept' }]);
  expect(gapsOf(await objects())).toHaveLength(1);

  const emitted = metrics.flatMap((line) =>
    line._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions: [names], Metrics }) =>
      Metrics.map(({ Name }) => {
        const Dimensions = names.map((name) => ({ Name: name, Value: line[name] }));
        return { Namespace, MetricName: Name, Dimensions, value: line[Name] };
      }),
    ),
  );
  const valuesFor = ({ Namespace, MetricName, Dimensions }) =>
    emitted
      .filter(({ value, ...it }) => JSON.stringify(it) === JSON.stringify({ Namespace, MetricName, Dimensions }))
      .map(({ value }) => value);
  expect(stack.all('CloudWatch::Alarm', 'Collector').map(valuesFor)).toEqual([
    [expect.any(Number), expect.any(Number)],
    [1],
  ]);
});

test('a stack deployed again onto its old bucket carries on, in follow mode and outside EKS too', async () => {
  await cluster.clear();
  const token =
    cluster.kubectl('create', 'serviceaccount', 'kube-logbook', '--namespace=kube-system') &&
    cluster.kubectl('create', 'token', 'kube-logbook', '--namespace=kube-system');
  const secret = { Name: 'kubeconfig/prod', SecretString: cluster.kubeconfigText({ token }) };
  await new SecretsManagerClient({ endpoint: moto.url }).send(new CreateSecretCommand(secret));
  await cluster.create('a');
  const first = await deploy({ kubeconfigSecret: secret.Name });
  await first.run();

  await cluster.rewrite('a', { count: 2 });
  await cluster.rewrite('a', { count: 3 });
  const again = await deploy({ kubeconfigSecret: secret.Name, bucketName: first.bucket, mode: 'follow' });
  expect((await again.run()).result).toMatchObject({ initialSync: false, gaps: [] });
  expect(recordsOf(await again.objects()).map(({ count }) => count)).toEqual([1, 2, 3]);
  expect([...first.denied, ...again.denied]).toEqual([]);
});

test.each([
  ['GET', '/api/v1/secrets'],
  ['GET', '/api/v1/namespaces/kube-system/secrets/any'],
  ['GET', '/api/v1/configmaps'],
  ['GET', '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication'],
  ['GET', '/api/v1/namespaces/default'],
  ['POST', '/api/v1/namespaces/shop/events'],
  ['DELETE', '/api/v1/namespaces/shop/events'],
])('rbac.yaml does not allow %s %s', async (method, path) => {
  await expect(cluster.request(method, path, undefined, TOKENS.collector)).rejects.toThrow(/: 403 /);
});
