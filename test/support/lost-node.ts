import { DAY, SECOND } from '../../lambda/time.js';
import { Cluster } from './servers/kubernetes.js';
import { waitFor } from './servers/process.js';

const REPLICAS = 2;
const QUICK_TO_GIVE_UP = ['--node-monitor-period=500ms', '--node-monitor-grace-period=3s', '--node-eviction-rate=10'];
const HEARTBEAT_MS = 400;

/**
 * Has the real controllers place a Deployment and a StatefulSet on a node, lose it, evict its Pods and place new ones
 * on another. Gives the Events from before the loss, dated ten days earlier, and those from after it. The two
 * steps are given the cluster before and after the loss, and the latter a way to bring the node back.
 */
export async function loseNode(lost, { before: onPlaced = async (_) => {}, after: onLost = async (_) => {} } = {}) {
  const cluster = await Cluster.start(['--default-unreachable-toleration-seconds=1']);
  const alive = new Set();
  // One that fails is made good by the next.
  const heartbeats = setInterval(() => Promise.allSettled([...alive].map((it) => beat(cluster, it))), HEARTBEAT_MS);
  const join = async (name) => {
    await cluster.request('POST', '/api/v1/nodes', { metadata: { name } });
    alive.add(name);
  };
  const podsOn = async (node) =>
    (await cluster.request('GET', `/api/v1/pods?fieldSelector=spec.nodeName=${node}`)).items.map(
      (it) => it.metadata.name,
    );
  const sawEach = (reason, count) =>
    waitFor(reason, async () => {
      const events = (await cluster.live()).filter((it) => it.reason === reason && it.involvedObject.kind === 'Pod');
      return events.length >= count;
    });

  try {
    await cluster.startControllers(QUICK_TO_GIVE_UP);
    await join(lost);
    await waitFor('the node', async () => !(await cluster.request('GET', `/api/v1/nodes/${lost}`)).spec.taints);
    await deploy(cluster, 'deployments', 'web');
    await deploy(cluster, 'statefulsets', 'db', { podManagementPolicy: 'Parallel' });
    await sawEach('Scheduled', 2 * REPLICAS);
    const pods = await podsOn(lost);
    const ready = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };
    for (const pod of pods) await cluster.request('PATCH', `/api/v1/namespaces/shop/pods/${pod}/status`, ready);
    // With no node left, the controller would take the fault for its own, and evict nothing.
    await join('spare');
    await waitFor('the spare', async () => !(await cluster.request('GET', '/api/v1/nodes/spare')).spec.taints);

    await onPlaced({ cluster });
    const before = await cluster.live();
    const lostAt = Math.floor(Date.now() / SECOND) * SECOND;
    alive.delete(lost);
    await sawEach('NodeNotReady', pods.length);
    await sawEach('TaintManagerEviction', pods.length);
    await sawEach('Scheduled', 2 * pods.length);

    const after = (await cluster.live()).filter(
      ({ metadata }) => !before.some((it) => it.metadata.uid === metadata.uid),
    );
    await onLost({ cluster, revive: () => alive.add(lost) });
    return { pods, lostAt, events: { before: before.map((it) => earlier(it, 10 * DAY)), after } };
  } finally {
    clearInterval(heartbeats);
    await cluster.stop();
  }
}

/** What a kubelet would report. */
function beat(cluster, name) {
  const resources = { cpu: '4', memory: '8Gi', pods: '20' };
  const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
  const status = { capacity: resources, allocatable: resources, conditions };
  return cluster.request('PATCH', `/api/v1/nodes/${name}/status`, { status });
}

/** With no grace period, an evicted Pod goes without its kubelet's word, and its name is free for the next. */
function deploy(cluster, resource, name, more = {}) {
  const labels = { app: name };
  const pod = { terminationGracePeriodSeconds: 0, containers: [{ name, image: 'app' }] };
  const spec = { replicas: REPLICAS, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  return cluster.request('POST', `/apis/apps/v1/namespaces/shop/${resource}`, {
    metadata: { name },
    spec: { ...spec, ...more },
  });
}

function earlier(event, ms) {
  const moved = JSON.stringify(event).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (it) =>
    new Date(Date.parse(it) - ms).toISOString(),
  );
  return JSON.parse(moved);
}
