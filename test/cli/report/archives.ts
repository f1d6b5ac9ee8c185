import { DAY, MINUTE } from '../../../lambda/time.js';
import { folderWorld } from '../../support/archives.js';
import { anEvent } from '../../support/events.js';
import { FakeCluster } from '../../support/fakes/cluster.js';
import { FakeObjects, ownedBy } from '../../support/fakes/objects.js';

export const RANGE = ['--since', '2026-03-04 06:00', '--until', '2026-03-04 11:59:59'];
export const LONG_NAME = 'monthly-statement-export-to-cold-storage-in-another-region';
export const PANIC = 'Back-off restarting failed container app\npanic: out of memory\n\tat main.go:42';
export const MARKUP = '</script><!--<script><img src=x onerror=alert(1)>$&#%zz&a=b+c';

const at = (time) => `2026-03-04T${time}:00Z`;
const during = (first, last = first, count = 1) => ({ firstTimestamp: at(first), lastTimestamp: at(last), count });

const podWarning = (namespace, name, reason, host, fields) =>
  anEvent('', {
    involvedObject: { kind: 'Pod', namespace, name },
    source: host ? { component: 'kubelet', host } : { component: 'default-scheduler' },
    reason,
    message: `${reason} of a container`,
    ...fields,
  });

const normal = (involvedObject, reason, message, time) =>
  anEvent('', {
    involvedObject,
    type: 'Normal',
    source: { component: 'controller' },
    reason,
    message,
    ...during(time),
  });
const rollout = (namespace, time) =>
  normal({ kind: 'Deployment', namespace, name: 'web' }, 'ScalingReplicaSet', `Scaled up web in ${namespace}`, time);
const notReady = (name, time) => normal({ kind: 'Node', name }, 'NodeNotReady', `Node ${name} is not ready`, time);

/**
 * Six hours of two clusters, after a week in which only `batch/nightly` warned.
 *
 * | prod: shop/web        | 80 warnings over four reasons, one a minute each from 10:02, after a rollout at 10:00 |
 * | prod: batch/nightly   | 40, as always                                                                         |
 * | prod: db/postgres     | 30 in one version, one in ten minutes from 06:30                                      |
 * | dev: shop/web         | 5, and a gap from 08:50 to 10:30                                                      |
 * | prod: shop/web-api    | 3, after its node was lost                                                            |
 * | prod: payroll/web     | 2, with a rollout and a lost node of its own                                          |
 * | prod: batch/LONG_NAME | 1, on no node                                                                         |
 */
export async function incidentArchive() {
  const archive = folderWorld();
  const { world } = archive;
  const collectAt = (time, request) => {
    world.now = time - MINUTE;
    return world.run({ eventTtl: 30 * DAY, ...request });
  };
  const start = Date.parse(at('06:00')) - 8 * DAY;
  const chronic = { firstTimestamp: new Date(start).toISOString(), lastTimestamp: at('05:59'), count: 1280 };
  await collectAt(start);
  world.source.create('chronic', podWarning('batch', 'nightly-0', 'FailedMount', 'node-a', chronic));
  await collectAt(Date.parse(at('06:00')));

  const { objects, pod } = webObjects();
  const involvedObject = { kind: 'Pod', namespace: 'shop', ...pod, fieldPath: 'spec.containers{app}' };
  const ofWeb = (reason, fields = {}) =>
    podWarning('shop', pod.name, reason, 'node-a', { involvedObject, ...during('10:02', '10:21', 20), ...fields });
  const events = [
    rollout('shop', '10:00'),
    ofWeb('BackOff', { message: PANIC }),
    ofWeb('Unhealthy'),
    ofWeb('Failed', { message: 'Failed to pull image "web:2": it is not found' }),
    ofWeb('FailedKillPod'),
    podWarning('db', 'postgres-0', 'ProbeWarning', 'node-d', during('06:30', '11:20', 30)),
    notReady('node-b', '07:55'),
    podWarning('shop', 'web-api-7d9c6b5f4-x2k8q', 'Unhealthy', 'node-b', during('08:00', '08:02', 3)),
    rollout('payroll', '07:00'),
    notReady('node-c', '09:30'),
    podWarning('payroll', 'web-0', 'Unhealthy', 'node-c', during('07:01', '07:02', 2)),
    podWarning('batch', LONG_NAME, 'FailedScheduling', undefined, during('11:00')),
  ];
  for (const [index, event] of events.entries()) world.source.create(`e${index}`, event);
  world.source.rewrite('chronic', { lastTimestamp: at('11:59'), count: 1320 });
  await collectAt(Date.parse(at('12:01')), { enrich: { objects, cache: new Map(), labels: ['team', 'tier'] } });

  world.source = new FakeCluster();
  await collectAt(start, { cluster: 'dev' });
  await collectAt(Date.parse(at('09:00')), { cluster: 'dev' });
  world.outage(0);
  await collectAt(Date.parse(at('10:30')), { cluster: 'dev', eventTtl: 60 * MINUTE });
  world.source.create('web', podWarning('shop', 'web-0', 'BackOff', 'node-a', during('11:00', '11:04', 5)));
  await collectAt(Date.parse(at('12:01')), { cluster: 'dev' });
  return archive;
}

function webObjects() {
  const objects = new FakeObjects();
  const owner = objects.put({ kind: 'Deployment', metadata: { name: 'web', labels: { team: 'checkout' } } });
  const terminated = { reason: 'OOMKilled', exitCode: 137, finishedAt: at('10:20') };
  const { metadata } = objects.put({
    kind: 'Pod',
    metadata: { name: 'web-7d9c6b5f4-x2k8q', labels: { tier: 'front' }, ownerReferences: ownedBy(owner) },
    spec: { nodeName: 'node-a' },
    status: { containerStatuses: [{ name: 'app', lastState: { terminated } }] },
  });
  return { objects, pod: { name: metadata.name, uid: metadata.uid } };
}

/** 250 warnings of 25 workloads, one that is markup in every field, one on no node, a lost node, and two far off in time. */
export async function oddArchive() {
  const archive = folderWorld();
  const { source } = archive.world;
  source.pageSize = 500;
  for (let index = 0; index < 250; index++) {
    const [name, node] = [`app-${index % 25}x-${index}`, `node-${index % 25}`];
    source.create(name, podWarning('shop', name, 'BackOff', node, during('10:00')));
  }
  const involvedObject = { kind: MARKUP, name: MARKUP, namespace: MARKUP, fieldPath: `{${MARKUP}}` };
  const markup = { involvedObject, message: MARKUP, ...during('09:59', '09:59', 99) };
  source.create('markup', podWarning(MARKUP, MARKUP, MARKUP, MARKUP, markup));
  source.create('node', notReady(MARKUP, '09:59'));
  source.create('lost', notReady('lost', '09:59'));
  source.create('pending', podWarning('shop', 'pending', 'FailedScheduling', undefined, during('10:00')));
  for (const year of [1970, 9999]) {
    const time = `${year}-01-01T00:00:00Z`;
    source.create(
      `y${year}`,
      podWarning('shop', 'clock', 'Odd', 'node-0', { firstTimestamp: time, lastTimestamp: time }),
    );
  }
  await archive.world.run();
  return archive;
}
