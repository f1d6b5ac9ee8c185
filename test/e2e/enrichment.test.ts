// needs: kubernetes minio moto trino
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { DAY, dayOf } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { startFunction } from '../support/lambda.js';
import { blocksOf } from '../support/manual.js';
import { deployOwners } from '../support/owners.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { startRelay } from '../support/servers/relay.js';
import { createCatalog, startTrino } from '../support/servers/trino.js';
import { recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';
import { grantEnrichment } from '../support/workloads.js';

const cluster = await forSuite(Cluster.start());
const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];

/** There is no kubelet, so this says and does what one would. */
async function crash({ metadata: { name, uid } }, eventName) {
  const lastTimestamp = new Date().toISOString();
  const lastState = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt: lastTimestamp } };
  const containerStatuses = [{ name: 'app', image: 'app', imageID: '', ready: false, restartCount: 1, lastState }];
  await cluster.request('PATCH', `/api/v1/namespaces/shop/pods/${name}/status`, { status: { containerStatuses } });
  const involvedObject = {
    apiVersion: 'v1',
    kind: 'Pod',
    namespace: 'shop',
    name,
    uid,
    fieldPath: 'spec.containers{app}',
  };
  await cluster.create(eventName, {
    involvedObject,
    source: { component: 'test' },
    firstTimestamp: lastTimestamp,
    lastTimestamp,
  });
}

test("the template's function gives real controllers' Pods their owner, node and team, beside older batches", async () => {
  await grantEnrichment(cluster);
  // The garbage collector for Pods would remove those of nodes that do not exist.
  const controllers = await cluster.startControllers(['--controllers=*,-pod-garbage-collector-controller']);
  const pods = await deployOwners(cluster);
  const podOf = (app) => pods.find(({ metadata }) => metadata.labels.app === app);

  const requests = [];
  const relay = await startRelay(cluster, ({ url }) => void requests.push(url.pathname));
  const secret = { Name: 'kubeconfig', SecretString: cluster.kubeconfigText(undefined, { server: relay.url }) };
  await new SecretsManagerClient({ endpoint: moto.url }).send(new CreateSecretCommand(secret));
  const bucket = await minio.createBucket();
  const names = { 'AWS::S3::Bucket': bucket, 'AWS::DynamoDB::Table': await moto.createTable() };
  const endpoints = { AWS_ENDPOINT_URL: moto.url, AWS_ENDPOINT_URL_S3: minio.url };
  const stackWith = (context) =>
    synth({ kubeconfigSecret: 'kubeconfig', firstDay: dayOf(Date.now() - DAY), ...context }, names);
  const deploy = (stack) => startFunction({ ...stack.one('Lambda::Function').Environment.Variables, ...endpoints });

  await crash(podOf('web'), 'before');
  expect((await (await deploy(stackWith({}))).invoke()).result).not.toHaveProperty('enrichment');
  expect(new Set(requests.splice(0))).toEqual(new Set(['/api/v1/namespaces/kube-system', '/api/v1/events']));

  for (const pod of pods) if (pod !== podOf('db')) await crash(pod, `crash-${pod.metadata.labels.app}`);
  // The StatefulSet's Pod is replaced before the run comes.
  await crash(podOf('db'), 'replaced');
  await cluster.request('DELETE', '/api/v1/namespaces/shop/pods/db-0?gracePeriodSeconds=0');
  await crash(
    await waitFor('a new Pod', () => cluster.request('GET', '/api/v1/namespaces/shop/pods/db-0').catch(() => false)),
    'crash-db',
  );
  await controllers.stop();

  const stack = stackWith({ labels: 'team' });
  const warm = await deploy(stack);
  const { result } = await warm.invoke();
  // The replaced Pod's record has its owner, but no node.
  expect(result.enrichment).toMatchObject({ enriched: result.archived - 1, partial: 1 });
  const lookups = requests.splice(0).filter((path) => path !== '/api/v1/events');
  expect(new Set(lookups).size).toBe(lookups.length);
  await crash(podOf('web'), 'later');
  expect((await warm.invoke()).result.enrichment).toMatchObject({ enriched: 1, requests: 1 });
  expect(JSON.stringify(recordsOf(await minio.download(bucket)))).not.toContain('s3cr3t');
  expect(stack.outputs).toContain('kubectl apply -f rbac.yaml -f rbac-enrich.yaml');

  await createCatalog(moto, stack);
  const trino = await startTrino(moto, minio, 'kube_logbook_prod');
  onTestFinished(trino.stop);
  const { json, run } = commandsOn(`s3://${bucket}`, endpoints);
  const sql = `SELECT event_name, owner_kind, workload, node, json_extract_scalar(labels, '$["team"]') AS team, exit_reason, exit_code
    FROM occurrences WHERE reason = 'BackOff' ORDER BY 1`;
  for (const rows of [await trino.query(sql), await json('query', sql)]) {
    expect(rows.map(Object.values)).toEqual([
      ['before', null, 'web', null, null, null, null],
      ['crash-backup', 'CronJob', 'backup', 'node-3', 'storage', 'OOMKilled', 137],
      ['crash-db', 'StatefulSet', 'db', 'node-2', 'platform', 'OOMKilled', 137],
      ['crash-front', 'Shop', 'outlet', 'node-4', 'retail', 'OOMKilled', 137],
      ['crash-web', 'Deployment', 'web', 'node-1', 'checkout', 'OOMKilled', 137],
      ['later', 'Deployment', 'web', 'node-1', 'checkout', 'OOMKilled', 137],
      ['replaced', 'StatefulSet', 'db', null, 'platform', null, null],
    ]);
  }
  for (const [, example] of blocksOf('sql').filter(([page]) => page === 'docs/enrichment.md')) {
    const rows = await trino.query(example.replace('2026-12-25', dayOf(Date.now() - DAY)));
    expect(rows).toContainEqual(expect.objectContaining({ team: 'retail', exit_reason: 'OOMKilled' }));
  }

  const crashesOf = async (...flags) =>
    (await json('events', '--reason', 'BackOff', ...flags)).map(({ event_name }) => event_name);
  for (const subject of ['shop/outlet', 'deploy/front'])
    expect(await crashesOf('--for', subject)).toEqual(['crash-front']);
  expect([await crashesOf('--for', 'cj/backup'), await crashesOf('--for', 'ds/by-hand')]).toEqual([
    ['crash-backup'],
    [],
  ]);
  expect((await run('events', '-l', 'team=storage', '--types', 'Warning')).stdout).toContain(
    '[last exit: OOMKilled 137]',
  );
}, 400_000);
