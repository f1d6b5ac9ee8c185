// needs: kubernetes minio moto node24 tofu unzip
// One deployment on moto, from its apply to its destroy. Each test goes on from the last.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { DescribeTableCommand } from '@aws-sdk/client-dynamodb';
import { Glue } from '@aws-sdk/client-glue';
import { Lambda } from '@aws-sdk/client-lambda';
import { S3 } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { decodeView } from '../../lambda/catalog/projection.js';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { program } from '../../scripts/programs.js';
import { cli, cliJson } from '../support/cli.js';
import { clientsOf, startInvoke } from '../support/deploy.js';
import { startAuthenticator, startDescribeCluster } from '../support/eks.js';
import { Feed } from '../support/feed.js';
import { accessOf, isAllowed } from '../support/iam.js';
import { startFunction } from '../support/lambda.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { listen } from '../support/servers/process.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { tofuProject } from '../support/tofu.js';

/** moto has no access entries. This keeps one. */
function startAccessEntry() {
  let accessEntry = null;
  return listen(
    createServer(async (request, response) => {
      const body = await text(request);
      if (request.method === 'POST') accessEntry = { ...JSON.parse(body), clusterName: request.url.split('/')[2] };
      if (!accessEntry) return response.writeHead(404, { 'x-amzn-errortype': 'ResourceNotFoundException' }).end('{}');
      response.end(JSON.stringify({ accessEntry }));
      if (request.method === 'DELETE') accessEntry = null;
    }),
  );
}

const authenticator = await forSuite(startAuthenticator());
const cluster = await forSuite(Cluster.start(authenticator.flags));
const moto = await forSuite(startMoto());
// moto takes the bucket's policy without its conditions, and then denies all. So the objects are in MinIO.
const minio = await forSuite(startMinio());
const eks = await forSuite(startDescribeCluster(cluster));
const entries = await forSuite(startAccessEntry());

const config = { endpoint: moto.url };
const [s3, glue, lambda] = [new S3({ ...config, forcePathStyle: true }), new Glue(config), new Lambda(config)];
const env = { AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url, AWS_ENDPOINT_URL_EKS: entries.url };

const ROUTES = '# All of it.\ndestinations: { out: { type: stdout } }\nroutes: [{ name: all, to: [out] }]\n';
const prod = {
  cluster: 'prod',
  retention_days: 60,
  first_day: dayOf(Date.now()),
  alarm_email: 'sre@example.com',
  // moto cannot list the tags of a workgroup that has none.
  tags: { team: 'platform' },
  rules: scratchFile('rules.yaml', 'exclude: [{ reason: Pull* }]'),
  routes: scratchFile('routes.yaml', ROUTES),
};
const tofu = await tofuProject(moto, { prod });
tofu.env.AWS_ENDPOINT_URL_EKS = entries.url;
const apply = () => tofu.succeed('apply', '-auto-approve', '-parallelism=30');
await apply();

const [{ name: table }] = tofu.state('aws_dynamodb_table');
const { bucket: Bucket } = tofu.state('aws_s3_bucket').find((it) => !it.bucket.endsWith('-results'));
await minio.createBucket(Bucket);
const glueTable = async (Name) => (await glue.getTable({ DatabaseName: 'kube_logbook_prod', Name })).Table;
const viewSql = async (name) => decodeView((await glueTable(name)).ViewOriginalText).originalSql;

/** A job's deployed zip and variables, on Lambda's Node, behind relays that enforce its policy and the bucket's. */
async function startJob(job) {
  const { function_name, filename, role } = tofu.state('aws_lambda_function').find((it) => it.role.endsWith(job));
  const { Configuration: deployed } = await lambda.getFunction({ FunctionName: function_name });
  const policies = [
    tofu.state('aws_iam_role_policy').find((it) => role.endsWith(`/${it.role}`)).policy,
    (await s3.getBucketPolicy({ Bucket })).Policy,
  ];
  // The evaluator spells a table that a request names as `arn:<name>`.
  const statements = policies.flatMap((it) => JSON.parse(it.replace(/arn:aws:dynamodb:[^/]+\//g, 'arn:')).Statement);
  const denied = [];
  const guard = (exchange) => {
    const access = accessOf(exchange);
    return !isAllowed(statements, access) && denied.push(access) && answer(403)(exchange);
  };

  const code = scratchFolder();
  execFileSync(program('unzip'), ['-q', join(tofu.folder, filename), '-d', code]);
  const { Variables } = deployed.Environment;
  const variables = {
    ...Variables,
    ...(Variables.KUBE_LOGBOOK_ROUTES && { KUBE_LOGBOOK_ROUTES: join(code, 'routes.yaml') }),
    AWS_ENDPOINT_URL: (await startRelay(moto, guard)).url,
    AWS_ENDPOINT_URL_S3: (await startRelay(minio, guard)).url,
    AWS_ENDPOINT_URL_EKS: (await startRelay(eks, guard)).url,
  };
  const entry = deployed.Handler.replace(/\.handler$/, '.js');
  const { invoke } = await startFunction(variables, { code, entry, execPath: program('node') });
  const { input } = tofu.state('aws_scheduler_schedule').find((it) => it.target[0].arn === deployed.FunctionArn)
    .target[0];
  return { name: function_name, denied, invoke, run: () => invoke(JSON.parse(input), deployed.Timeout * 1000) };
}

test('the function that it deployed collects from a real API server within its policy, and --from finds it', async () => {
  await cluster.clear();
  await Promise.all([cluster.create('kept'), cluster.create('dropped', { reason: 'Pulling' })]);
  const { run, denied } = await startJob('collect');
  expect((await run()).result).toMatchObject({ trigger: 'schedule', archived: 1, filtered: 1 });
  expect(denied).toEqual([]);
  expect(await cliJson(['status', '--from', 'prod', '--json'], { env })).toMatchObject([{ cluster: 'prod' }]);
  expect(recordsOf(await minio.download(Bucket))).toMatchObject([{ event_name: 'kept' }]);
});

test('the forwarder runs the routes within its policy', async () => {
  const { run, denied } = await startJob('forward');
  expect((await run()).result).toMatchObject({ errors: [], deliveries: [{ cluster: 'prod', destination: 'out' }] });
  expect(denied).toEqual([]);
});

test('a second plan is empty, though compaction has moved the views and widened the tables', async () => {
  const archive = new S3Archive(minio.client, { bucket: Bucket, prefix: '' }, new AbortController().signal);
  const feed = new Feed({ archive, cluster: 'retired', now: Date.now() - 4 * DAY });
  await feed.collect([feed.happen('app')]);
  const day = dayOf(feed.now);
  await feed.collect([], 2 * DAY);
  const { run, denied } = await startJob('compact');
  expect((await run()).error).toBeUndefined();
  expect(denied).toEqual([]);
  expect(await viewSql('events')).toContain("WHEN 'retired'");
  expect((await glueTable('events_raw')).Parameters).toMatchObject({
    'projection.cluster.values': 'prod,retired',
    'projection.dt.range': `${day},NOW+1DAYS`,
  });
  expect(await tofu.succeed('plan', '-detailed-exitcode')).toContain('No changes.');
});

test("a new release's view and columns are applied, and what compaction did to the rest stays", async () => {
  const path = join(tofu.installed, 'dist/terraform/shared.json');
  const shared = JSON.parse(readFileSync(path, 'utf8'));
  shared.views.find(({ name }) => name === 'events').definition.originalSql += ' -- newer';
  shared.tables[0].storageDescriptor.columns.push({ name: 'newer', type: 'string', comment: 'Of the next release' });
  writeFileSync(path, JSON.stringify(shared));
  // For the next test, which would take an apply of its own.
  writeFileSync(prod.rules, 'exclude: [{ raeson: Pull* }]');
  writeFileSync(prod.routes, ROUTES.replace('to: [out]', 'to: [uot]'));
  await apply();

  expect(await viewSql('events')).toMatch(/ -- newer$/);
  expect((await glueTable('events')).StorageDescriptor.SerdeInfo).toBeDefined();
  expect(await viewSql('occurrences')).toContain("WHEN 'retired'");
  const raw = await glueTable('events_raw');
  expect(raw.StorageDescriptor.Columns.at(-1).Name).toBe('newer');
  expect(raw.Parameters['projection.cluster.values']).toBe('prod,retired');
});

test('nothing runs with rules or routes that only the functions can fault, and doctor gives the place', async () => {
  const [collector, forwarder] = [await startJob('collect'), await startJob('forward')];
  expect((await collector.run()).error).toContain('exclude');
  const { logs } = await forwarder.run();
  const stream = { logGroupName: `/aws/lambda/${forwarder.name}`, logStreamName: 'run' };
  const lines = [...logs.map((it) => JSON.stringify(it)), 'REPORT RequestId: 0a1b'];
  await clientsOf(moto).logs.createLogStream(stream);
  await clientsOf(moto).logs.putLogEvents({
    ...stream,
    logEvents: lines.map((message) => ({ message, timestamp: Date.now() })),
  });

  const invoker = await startInvoke(collector.name, collector.invoke);
  const athena = await startRelay(moto, answer(400, '{"__type":"AccessDeniedException"}'));
  const { status, stdout } = await cli(['doctor', '--from', 'prod'], {
    env: { ...env, AWS_ENDPOINT_URL_LAMBDA: invoker.url, AWS_ENDPOINT_URL_ATHENA: athena.url },
  });
  expect(status).toBe(1);
  expect(stdout).toMatch(/^fail +settings .*RULES: exclude\[0\].*reason/m);
  expect(stdout).toMatch(/^fail +forward runs .*routes\.yaml: routes\[0\]\.to\[0\] is not among the destinations/m);
  expect(stdout.match(/^ok +(\w+ schedule|access entry)/gm)).toHaveLength(4);
});

test('destroy takes all but the table and the bucket, which keeps its settings', async () => {
  // moto cannot delete a saved query.
  const athena = await startRelay(
    moto,
    (exchange) => exchange.headers['x-amz-target'].endsWith('DeleteNamedQuery') && answer(200, '{}')(exchange),
  );
  tofu.env.AWS_ENDPOINT_URL_ATHENA = athena.url;
  const stored = () =>
    Promise.all([
      s3.getPublicAccessBlock({ Bucket }).then((it) => it.PublicAccessBlockConfiguration),
      s3.getBucketPolicy({ Bucket }).then(({ Policy }) => Policy),
      s3.getBucketLifecycleConfiguration({ Bucket }).then(({ Rules }) => Rules),
    ]);
  const before = await stored();

  const { stderr } = await tofu.run('destroy', '-auto-approve', '-parallelism=30');
  expect(stderr.match(/^Error: .*/gm)).toEqual([expect.stringMatching(/DynamoDB Table.*protect/i)]);
  expect(await stored()).toEqual(before);
  expect((await moto.dynamo.send(new DescribeTableCommand({ TableName: table }))).Table.ItemCount).toBeGreaterThan(0);
  const left = (await tofu.succeed('state list')).trim().split('\n');
  expect(left.filter((it) => !/\.data\.|\.(checks|archive\[0\]|checkpoints\[0\])$/.test(it))).toEqual([]);
});
