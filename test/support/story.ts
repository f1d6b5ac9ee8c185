import { collect } from '../../lambda/collect/run.js';
import { RecordedSource } from '../../lambda/kubernetes/recording.js';
import { DAY, dayOf, HOUR, MINUTE } from '../../lambda/time.js';
import { anEvent, CASES, RECORDING } from './events.js';
import { FakeCluster } from './fakes/cluster.js';
import { MemoryCheckpoints } from './fakes/storage.js';
import { aRequest } from './world.js';

/** The story goes on for over an hour after it, which must be in the past. */
export const MIDNIGHT = Date.parse(dayOf(Date.now() - 2 * HOUR));
export const [YESTERDAY, TODAY] = [dayOf(MIDNIGHT - DAY), dayOf(MIDNIGHT)];
export const at = (minutes) => new Date(MIDNIGHT + minutes * MINUTE).toISOString();

const about = (kind, name, more = {}) => ({
  involvedObject: { kind, name, namespace: kind === 'Node' ? undefined : 'shop', ...more },
});
const seen = (minutes) => ({ firstTimestamp: at(-20), lastTimestamp: at(minutes) });

/** Names of objects, and the workload that each belongs to. */
export const WORKLOADS = [
  ['Pod', 'etl-a4c123b1612dd272-exec-12', 'etl'],
  ['Pod', 'etl-1766224800000-driver', 'etl'],
  ['Pod', 'load-rows-oa5lqsaa', 'load-rows'],
  ['Pod', 'load-rows-akwrtzba', 'load-rows'],
  ['Pod', 'release-ftstt-compile-pod-retry1', 'release'],
  ['TaskRun', 'release-ftstt-compile', 'release'],
  ['PipelineRun', 'release-ftstt', 'release'],
  ['Pod', 'reindex-hp7kw-load-3921744120', 'reindex'],
  ['Workflow', 'reindex-1766224800', 'reindex'],
  ['Pod', 'linux-k7x2q-runner-5zps8', 'linux'],
  ['NodeClaim', 'gpu-a10-j9jbl', 'gpu-a10'],
  ['AnalysisRun', 'checkout-thb86m957g-4-pre.1', 'checkout'],
  ['Backup', 'daily-20261220100000', 'daily'],
  ['Pod', 'scan-0f8fad5b-d9cb-469f-a165-70867728950e', 'scan'],
  ...['redis-sentinel', 'kafka-broker01', 'csi-driver', 'test-pod', 'login-oauth2v1'].map((it) => ['Pod', it, it]),
  ['Deployment', 'web-a1b2c3d4', 'web-a1b2c3d4'],
  ['Pod', 'web-a1b2c3d4-64c966cf88-x2k8q', 'web-a1b2c3d4'],
  ['Workflow', 'probe-https', 'probe-https'],
  ['Pod', 'web-64c966cf88-x2k8q', 'web'],
  ['Pod', 'node-agent-x2k8q', 'node-agent'],
  ['Pod', 'backup-29471130-x2k8q', 'backup'],
  ['Pod', 'db-0', 'db'],
  ['Pod', 'my-nginx', 'my-nginx'],
  ['Pod', `${'a'.repeat(52)}-64c96x2k8q`, 'a'.repeat(52)],
  ['ReplicaSet', 'web-64c966cf88', 'web'],
  ['Job', 'backup-29471130', 'backup'],
  ['Job', 'migrate-2', 'migrate-2'],
  ['Deployment', 'web-https', 'web-https'],
  ['DaemonSet', 'web-https', 'web-https'],
  ['Pod', 'web-https-x2k8q', 'web-https'],
  ['Pod', 'shard-2-64c966cf88-x2k8q', 'shard-2'],
  ['Pod', 'backup-29471130--1-x2k8q', 'backup'],
  ['Pod', 'backup-29471130-12-x2k8q', 'backup'],
  ['Pod', 'etcd-ip-10-0-1-5.ec2.internal', 'etcd'],
  ['DaemonSet', 'probe-4m79m', 'probe'],
  ['Pod', 'probe-4m79m-x2k8q', 'probe'],
  ['ReplicationController', 'legacy-3', 'legacy'],
  ['Pod', `${'a'.repeat(52)}-29-3-x2k8q`, 'a'.repeat(52)],
  ['Pod', `${'a'.repeat(57)}-x2k8q`, 'a'.repeat(57)],
  ['Pod', `${'a'.repeat(58)}x2k8q`, 'a'.repeat(58)],
];

/**
 * Has the real collector write four clusters: `sample` is the recording, `cases` the hard Events, `names` the
 * workloads, and in `prod` a container crashes across midnight, its Event expires and is recreated, and there is a gap.
 */
export async function writeStory(archive) {
  const checkpoints = new MemoryCheckpoints();
  const run = (cluster, source, minutes, more = {}) =>
    collect(aRequest({ cluster, ...more }), { source, archive, checkpoints }, () => MIDNIGHT + minutes * MINUTE);

  await run('sample', new RecordedSource([]), 1);
  await run('sample', new RecordedSource(RECORDING), 2, { mode: 'follow' });

  const cases = new FakeCluster();
  for (const { event } of CASES) cases.create(event.metadata.name, event);
  cases.create('long', anEvent('long', { message: `${'a'.repeat(8191)}😀${'b'.repeat(1_000_000)}` }));
  await run('cases', cases, 1);

  const names = new FakeCluster();
  for (const [kind, name] of WORKLOADS) names.create(`${kind}.${name}`, { ...about(kind, name), ...seen(0) });
  await run('names', names, 1);

  const prod = new FakeCluster();
  const pod = about('Pod', 'cart-7d9c6b5f4-x2k8q', { fieldPath: 'spec.containers{app}', uid: 'pod-1' });
  const crash = (count, minutes) => anEvent('crash', { ...pod, ...seen(minutes), count });
  const scheduled = 'Successfully assigned shop/cart-7d9c6b5f4-x2k8q to node-a';
  const plain = { type: 'Normal', source: { component: 'controller' } };
  prod.create('scheduled', { ...pod, ...seen(-20), ...plain, reason: 'Scheduled', message: scheduled });
  prod.create('crash', crash(3, -10));
  await run('prod', prod, -9);
  prod.rewrite('crash', crash(5, 1));
  prod.create('node', {
    ...about('Node', 'node-a'),
    ...seen(2),
    ...plain,
    reason: 'NodeNotReady',
    message: 'not ready',
  });
  await run('prod', prod, 3);
  prod.remove('crash');
  prod.create('crash', { ...crash(9, 70), message: 'Back-off restarting failed container app' });
  prod.create('evicted', {
    ...pod,
    ...seen(71),
    ...plain,
    reason: 'TaintManagerEviction',
    message: 'Marking for deletion',
  });
  prod.compact();
  await run('prod', prod, 72, { eventTtl: HOUR });
}
