// needs: kubernetes minio moto chromium
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { startBrowser } from '../support/browser.js';
import { startDescribeCluster } from '../support/eks.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster, TOKENS } from '../support/servers/kubernetes.js';
import { freePort, waitFor } from '../support/servers/process.js';
import { answer, isWatch, startRelay, strike } from '../support/servers/relay.js';
import { objectsIn } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { deployUnschedulable } from '../support/workloads.js';
import { World } from '../support/world.js';

const cluster = await forSuite(Cluster.start());
const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const env = { KUBECONFIG: cluster.kubeconfig(), AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url };

test("a Deployment's story outlives its namespace, in one events --for and one report", async () => {
  const controllers = await cluster.startControllers();
  onTestFinished(controllers.stop);
  await deployUnschedulable(cluster, 'doomed', 'web');
  await deployUnschedulable(cluster, 'doomed', 'web-api');
  const { run, json } = commandsOn(`s3://${await minio.createBucket()}`, env);
  await run('collect', '--table', await moto.createTable());
  cluster.kubectl('delete', 'namespace', 'doomed', '--wait=false');
  await waitFor('the Events to go', async () =>
    (await cluster.live()).every((it) => it.metadata.namespace !== 'doomed'),
  );

  const told = (await json('events', '--for', 'deploy/web')).map(({ kind, reason }) => `${kind} ${reason}`);
  const thrice = (line) => [line, line, line];
  expect(told.toSorted()).toEqual([
    'Deployment ScalingReplicaSet',
    ...thrice('Pod FailedScheduling'),
    ...thrice('ReplicaSet SuccessfulCreate'),
  ]);

  const out = join(scratchFolder(), 'web.html');
  const { stderr } = await run('report', '--for', 'deploy/web', '--out', out);
  expect(stderr).toMatch(/^Reading the last 24 hours of the bucket/);
  const browser = await startBrowser();
  onTestFinished(browser.stop);
  const { rows, text, texts } = await browser.open(out);
  expect(await rows('#events')).toHaveLength(7);
  expect((await rows('#top')).map((row) => row.slice(1, 3))).toEqual([
    ['doomed/web', expect.stringContaining('FailedScheduling')],
  ]);
  expect(await text('#findings')).toMatch(
    /doomed\/web FailedScheduling.*Just before: .* Deployment web, ScalingReplicaSet/s,
  );
  expect(await texts('.mark')).toEqual(['1']);
});

test('from a bucket, only the days and the cluster asked for are fetched, and only once', async () => {
  const bucket = await minio.createBucket();
  const archive = new S3Archive(minio.client, { bucket, prefix: 'logs' }, new AbortController().signal);
  const now = Date.now();
  for (const name of ['prod', 'dev']) {
    const world = new World({ archive, request: { cluster: name, eventTtl: 9 * DAY } });
    for (const days of [6, 5, 4, 0]) {
      world.now = now - days * DAY - 60_000;
      world.source.create(`${days}`, { lastTimestamp: new Date(world.now).toISOString() });
      await world.run();
    }
  }
  const fetched = [];
  const relay = await startRelay(minio, ({ url, headers }) => {
    if (url.pathname.endsWith('.gz') && !headers.range) fetched.push(decodeURIComponent(url.pathname));
  });
  const { json } = commandsOn(`s3://${bucket}/logs`, { ...env, AWS_ENDPOINT_URL_S3: relay.url });
  for (const _ of [1, 2]) expect(await json('events', '--cluster', 'prod')).toMatchObject([{ event_name: '0' }]);
  expect(fetched).toEqual([expect.stringContaining(`cluster=prod/dt=${dayOf(now)}/`)]);
  expect(await json('events', '--since', '7d')).toHaveLength(8);
});

describe('doctor', () => {
  /** What is not ok, as `status check: message`. */
  async function complaints(flags = [], { archive = scratchFolder(), more = {} } = {}) {
    const { status, stdout } = await commandsOn(archive, { ...env, ...more }).run('doctor', '--json', ...flags);
    const findings = JSON.parse(stdout).filter((it) => it.status !== 'ok');
    expect(status).toBe(findings.some((it) => it.status === 'fail') ? 1 : 0);
    expect(stdout).not.toContain('s3cr3t');
    return findings.map((it) => `${it.status} ${it.check}: ${it.message}`).join('\n');
  }
  const as = (user, server?) => ['--kubeconfig', cluster.kubeconfig(user, server && { server })];

  test('passes a sound set-up, and changes neither a folder nor a bucket', async () => {
    const [folder, bucket, table] = [scratchFolder(), await minio.createBucket(), await moto.createTable()];
    const { status, stdout } = await commandsOn(join(folder, 'new'), env).run('doctor');
    expect([status, stdout.match(/^ok /gm).length, objectsIn(folder).size]).toEqual([0, 9, 0]);
    expect(await complaints(['--table', table], { archive: `s3://${bucket}` })).toBe('');
    expect((await minio.download(bucket)).size).toBe(0);
    expect(await commandsOn(`s3://${bucket}`, env).run('status', '--json', '--table', table)).toMatchObject({
      stdout: '[]\n',
    });
  });

  test('names each fault on the way to the Events, with its fix', async () => {
    expect(await complaints(as({ token: 'wrong' }))).toMatch(/^fail reach: .*\(401\)\. Log in again/);
    expect(await complaints(as(undefined, `https://127.0.0.1:${await freePort()}`))).toMatch(
      /^fail reach: .*ECONNREFUSED/,
    );
    expect(
      await complaints(as({ exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'no-such-plugin' } })),
    ).toMatch(/^fail credentials: .*Install it/);
    expect(await complaints(as({ token: TOKENS.nobody }))).toMatch(
      /^fail RBAC list: .*rbac\.yaml.*\nwarn RBAC kube-system/,
    );
    const { url } = await startRelay(cluster, strike(isWatch, answer(403), 2));
    expect(await complaints(as(undefined, url))).toMatch(/^warn RBAC watch: runs miss the versions/);
    expect(await complaints([...as(undefined, url), '--mode', 'follow'])).toMatch(/^fail RBAC watch/);
  });

  test('finds a clock that is off', async () => {
    const late = answer(200, '{"gitVersion":"v1"}', { Date: new Date(Date.now() - 3_630_000).toUTCString() });
    const { url } = await startRelay(
      cluster,
      strike(({ url }) => url.pathname === '/version', late),
    );
    expect(await complaints(as(undefined, url))).toMatch(/^fail clock: this machine is 1h ahead .*NTP/);
  });

  test('goes on after a failure: rules, bucket and table', async () => {
    const flags = ['--rules', scratchFile('rules.yaml', 'exclude: [{ reasn: x }]'), '--table', 'missing'];
    expect(await complaints(flags, { archive: 's3://missing' })).toMatch(
      /^fail rules: .*Did you mean reason.*\nfail bucket: .*does not exist.*\nfail table: .*does not exist/,
    );
  });

  test('finds a lag, and an archive of another cluster', async () => {
    const { folder, world } = folderWorld();
    await world.run();
    expect(await complaints([], { archive: folder })).toMatch(
      /^fail lag: .*collect.*\nfail identity: .*--cluster-replaced/,
    );
  });

  test('finds a log that is in the future', async () => {
    const { folder, world } = folderWorld();
    world.now = Date.now() + 30 * DAY;
    await world.run();
    expect(await complaints([], { archive: folder })).toMatch(/^fail lag: the log is in the future/);
  });

  test("on EKS, finds what would keep the stack's function out", async () => {
    const eks = await startDescribeCluster(cluster, {
      accessConfig: { authenticationMode: 'CONFIG_MAP' },
      resourcesVpcConfig: {
        endpointPublicAccess: false,
        vpcId: 'vpc-1',
        subnetIds: ['subnet-1'],
        clusterSecurityGroupId: 'sg-1',
      },
      kubeApiServerConfig: { eventTtl: '20m' },
    });
    onTestFinished(eks.stop);
    const arn = 'arn:aws:eks:us-west-2:111122223333:cluster/prod';
    const config = { ...JSON.parse(cluster.kubeconfigText()), 'current-context': arn };
    config.contexts[0].name = arn;
    const flags = ['--kubeconfig', scratchFile('kubeconfig', JSON.stringify(config))];
    expect(await complaints(flags, { more: { AWS_ENDPOINT_URL_EKS: eks.url } })).toMatch(
      /^fail EKS access: .*update-cluster-config.*\nwarn EKS endpoint: it is private.*vpcId=vpc-1.*\nwarn .*--event-ttl 20m/,
    );
  });
});
