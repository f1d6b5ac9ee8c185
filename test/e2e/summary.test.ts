// needs: kubernetes
import { expect, onTestFinished, test } from 'vitest';
import { formatTime, MINUTE } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { anEvent } from '../support/events.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { grantEnrichment } from '../support/workloads.js';

const WEEK = 7 * 24 * 60;

/** Three chronic warnings, the first of them the rolled-out workload's own. Each is far more frequent than the new one. */
function chronicNoise(now) {
  const ago = (minutes) => formatTime(now - minutes * MINUTE);
  const kinds = [
    ['web-5d8f7c9b64-x2k8q', 'Unhealthy'],
    ['search-64c966cf88-x2k8q', 'BackOff'],
    ['db-0', 'FailedMount'],
  ];
  return kinds.flatMap(([name, reason]) =>
    Array.from({ length: (WEEK + 120) / 20 }, (_, index) =>
      anEvent(`${name}.${index}`, {
        involvedObject: { kind: 'Pod', namespace: 'shop', name },
        ...{ reason, count: 20, firstTimestamp: ago(index * 20 + 20), lastTimestamp: ago(index * 20 + 1) },
      }),
    ),
  );
}

test('a bad rollout by the real controllers comes first, over a week of noise, and is named', async () => {
  const cluster = await Cluster.start();
  onTestFinished(() => cluster.stop());
  await cluster.startControllers();
  await grantEnrichment(cluster);
  const { run, json } = commandsOn(scratchFolder(), { KUBECONFIG: cluster.kubeconfig() });
  const log = chronicNoise(Date.now()).map((it) => JSON.stringify(it));
  expect((await run('import', '--cluster', 'prod', scratchFile('noise', log.join('\n')))).status).toBe(0);

  const resources = { cpu: '4', memory: '8Gi', pods: '20' };
  const status = { capacity: resources, allocatable: resources, conditions: [{ type: 'Ready', status: 'True' }] };
  await cluster.request('POST', '/api/v1/nodes', { metadata: { name: 'node-a' }, status });
  await waitFor('the node', async () => !(await cluster.request('GET', '/api/v1/nodes/node-a')).spec.taints);
  await waitFor('the service account', () =>
    cluster.request('GET', '/api/v1/namespaces/shop/serviceaccounts/default').catch(() => false),
  );
  const saw = (reason, count) =>
    waitFor(reason, async () => (await cluster.live()).filter((it) => it.reason === reason).length >= count);
  cluster.kubectl('label', 'namespace', 'shop', 'team=checkout');
  for (const name of ['web', 'web-api']) cluster.kubectl('create', 'deployment', name, '-n', 'shop', '--image=app');
  await saw('Scheduled', 2);
  cluster.kubectl('set', 'resources', 'deployment/web', '-n', 'shop', '--requests=cpu=64');
  await saw('FailedScheduling', 1);
  await saw('ScalingReplicaSet', 3);
  expect((await run('collect', '--labels', 'team')).status).toBe(0);

  const pending = (await cluster.live()).find(({ reason }) => reason === 'FailedScheduling').involvedObject.name;
  const badReplicaSet = pending.replace(/-\w+$/, '');
  const [first, ...rest] = (await json('summary', '--since', '1h')).findings;
  expect(first).toMatchObject({ status: 'new', workload: 'web', reason: 'FailedScheduling', team: 'checkout' });
  expect(first.message).toContain('Insufficient cpu');
  expect(first.before).toContainEqual(expect.objectContaining({ message: expect.stringContaining(badReplicaSet) }));
  expect(new Set(first.before.map(({ kind, name }) => `${kind}/${name}`))).toEqual(new Set(['Deployment/web']));
  expect(rest.map(({ status, occurrences }) => [status, occurrences > first.occurrences])).toEqual(
    Array(3).fill(['usual', true]),
  );

  const { stdout } = await run('summary', '--since', '1h');
  expect(stdout).toMatch(/TEAM\nongoing +new +shop\/web +FailedScheduling .* checkout\n/);
  expect(stdout).toContain(`before: Deployment/web: Scaled up replica set ${badReplicaSet}`);
});
