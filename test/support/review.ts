// A day of pulls, starts and disruptions, with what the weekly review's queries must say of it.

import { collect } from '../../lambda/collect/run.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import { FakeCluster } from './fakes/cluster.js';
import { MemoryCheckpoints } from './fakes/storage.js';
import { MIDNIGHT } from './story.js';
import { aRequest } from './world.js';

const pulled = (image, rest) => [0, 'Pod/a', 'Pulled', `Successfully pulled image "${image}"${rest}`];
const started = (second, pod, path) => [second, `Pod/${pod}`, 'Started', 'Started', { fieldPath: `spec.${path}` }];
const [ONE, TWO, THREE] = ['x2k8q', 'h5k9d', 'q7w2x'].map((it) => `slow-64c966cf88-${it}`);

const EVENTS = [
  pulled('big:1', ' in 1m2.5s (3m0s including waiting). Image size: 900000000 bytes.'),
  pulled('big:1', ' in 1h0m0.5s (1h0m1s including waiting)'),
  pulled('small:1', ' in 850ms'),
  pulled('small:1', ' in 1.149999999s'),
  pulled('small:1', ''),
  pulled('tiny:1', ' in 312.4µs'),
  [0, 'Pod/a', 'Pulled', 'Container image "small:1" already present on machine and can be accessed by the pod'],
  [0, 'Pod/a', 'Pulled', '(combined from similar events): Successfully pulled image "small:1" in 1s', { count: 4 }],
  [0, 'Pod/a', 'Pulled', 'Image geholt'],

  ...[ONE, TWO, THREE].map((pod) => [10, `Pod/${pod}`, 'Scheduled', 'assigned']),
  started(12, ONE, 'initContainers{init}'),
  started(20, ONE, 'containers{app}'),
  started(40, ONE, 'containers{proxy}'),
  started(300, ONE, 'containers{app}'),
  started(400, ONE, 'ephemeralContainers{debug}'),
  started(25, TWO, 'containers{app}'),
  started(12, THREE, 'initContainers{init}'),

  [0, 'Pod/b', 'Evicted', 'The node was low on resource: memory. Threshold quantity: 100Mi, available: 1Ki.'],
  [0, 'Pod/c', 'Evicted', 'The node was low on resource: memory. '],
  [0, 'Pod/d', 'Evicted', 'Pod was rejected: The node had condition: [DiskPressure]. '],
  [0, 'Pod/e', 'Evicted', 'Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". '],
  [0, 'Pod/f', 'Evicted', 'Evicted pod: Underutilized'],
  [0, 'Pod/g', 'Evicted', 'Verdrängt'],
  [0, 'Pod/h', 'Preempted', 'Preempted by a pod on node one'],
  [0, 'Pod/i', 'TaintManagerEviction', 'Marking for deletion Pod shop/i'],
  [0, 'Pod/j', 'TaintManagerEviction', 'Cancelling deletion of Pod shop/j'],
  [9, 'Pod/i', 'NodeNotReady', 'Node is not ready'],
  [9, 'Node/lost', 'NodeNotReady', ''],
  [0, 'Node/drained', 'NodeNotSchedulable', ''],
  [9, 'Node/drained', 'NodeNotReady', ''],
  [0, 'Node/back', 'NodeNotSchedulable', ''],
  [5, 'Node/back', 'NodeSchedulable', ''],
  [9, 'Node/back', 'NodeNotReady', ''],
  [0, 'Node/spot', 'SpotInterrupted', ''],
  [9, 'Node/spot', 'NodeNotReady', ''],

  [0, 'Deployment/rolled', 'ScalingReplicaSet', 'Scaled up replica set rolled-b from 0 to 1'],
  [9, 'Deployment/rolled', 'ScalingReplicaSet', 'Scaled down replica set rolled-a from 1 to 0'],
  [0, 'Deployment/scaled', 'ScalingReplicaSet', 'Scaled up replica set scaled-a from 1 to 2'],
  [0, 'Pod/a', 'BackOff', 'Back-off', { count: 7, type: 'Warning' }],
];

export async function writeReview(archive) {
  const source = new FakeCluster();
  for (const [index, [second, object, reason, message, { fieldPath, ...more } = {}]] of EVENTS.entries()) {
    const [kind, name] = object.split('/');
    const time = new Date(MIDNIGHT - 30 * MINUTE + second * SECOND).toISOString();
    const involvedObject = { kind, name, namespace: 'shop', uid: object, fieldPath };
    const times = { firstTimestamp: time, lastTimestamp: time };
    source.create(`e${index}`, { involvedObject, reason, message, type: 'Normal', count: 1, ...times, ...more });
  }
  const ports = { source, archive, checkpoints: new MemoryCheckpoints() };
  await collect(aRequest({ cluster: 'review' }), ports, () => MIDNIGHT - MINUTE);
}

/** Each row's first columns. */
export const REVIEW = {
  'image-pulls': [
    ['big:1', 2, 1831.5, 3600.5, 900_000_000, 0, 0],
    ['small:1', 3, 1, 1.15, null, 1, 4],
    ['tiny:1', 1, 0, 0, null, 0, 0],
    [null, 0, null, null, null, 0, 1],
  ],
  'start-times': [['review', 'shop', 'slow', 2, 22.5, 30, 1]],
  disruptions: [
    ['review', 'eviction', 'node low on memory', 2, 2],
    ['review', 'lost node', 'not ready', 2, 2],
    ['review', 'eviction', 'drain: Underutilized', 1, 1],
    ['review', 'eviction', 'node had DiskPressure', 1, 1],
    ['review', 'eviction', 'node tainted', 1, 1],
    ['review', 'eviction', 'over its storage limit', 1, 1],
    ['review', 'eviction', 'unparsed', 1, 1],
    ['review', 'lost node', 'spot interruption', 1, 1],
    ['review', 'preemption', 'higher priority', 1, 1],
  ],
};

export const asReviewed = (name, rows) => rows.map((row) => Object.values(row).slice(0, REVIEW[name][0].length));
