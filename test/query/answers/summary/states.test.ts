// slow: it opens an archive for each case
import { expect, test } from 'vitest';
import { happened, minute, noise, podOf, TWO_HOURS, told } from '../../../support/incidents.js';
import { readerOf } from '../../../support/reader.js';

const LAST_TEN = { since: new Date(minute(110)), until: new Date(minute(120)) };

async function findingsOf(events, range = TWO_HOURS, filters = {}) {
  const heartbeat = told('CronJob/heartbeat', 'SawCompletedJob', 120);
  const { findings } = await (await readerOf([...noise(), heartbeat, ...events], range)).summary(filters);
  return findings.filter(({ workload }) => workload !== 'search');
}

const statesOf = (findings) => Object.fromEntries(findings.map(({ workload, state }) => [workload, state]));
const stopped = (name, time) => told(podOf(name), 'Killing', time, { message: 'Stopping container app' });

test('trouble goes on until something ends it, its object is removed, or its sender is silent for too long', async () => {
  const pending = (name, time) => happened(podOf(name), 'FailedScheduling', time, { node: null });
  const crashing = (name, time) => happened(podOf(name), 'BackOff', time);
  const findings = await findingsOf([
    ...[
      pending('waiting', 90),
      pending('overdue', 60),
      pending('placed', 110),
      told(podOf('placed'), 'Scheduled', 111),
    ],
    ...[pending('later', 110), told(podOf('later'), 'Scheduled', 125)],
    pending('deleted', 110),
    told('ReplicaSet/deleted-64c966cf88', 'SuccessfulDelete', 112, {
      message: 'Deleted pod: deleted-64c966cf88-x2k8q',
    }),
    happened('ReplicaSet/undone-64c966cf88', 'FailedCreate', 110),
    told('Deployment/undone', 'ScalingReplicaSet', 112, {
      message: 'Scaled down replica set undone-64c966cf88 from 1 to 0',
    }),
    ...[crashing('looping', 112), told(podOf('looping'), 'Started', 115), crashing('calm', 100)],
    ...[crashing('replaced', 115), stopped('replaced', 116)],
    ...[happened('Ingress/retried', 'FailedDeployModel', 104), happened('Ingress/dropped', 'FailedDeployModel', 95)],
    ...[told('Node/lost', 'NodeNotReady', 3), told('Node/back', 'NodeNotReady', 3), told('Node/back', 'NodeReady', 9)],
  ]);
  expect(statesOf(findings)).toEqual({
    ...{ waiting: 'ongoing', later: 'ongoing', looping: 'ongoing', retried: 'ongoing', lost: 'ongoing' },
    ...{ overdue: 'quiet', calm: 'quiet', dropped: 'quiet' },
    ...{ placed: 'recovered', deleted: 'recovered', undone: 'recovered', replaced: 'recovered', back: 'recovered' },
  });
  expect(findings[0].workload).toBe('lost');
});

test('what lasts through the range is a finding with no version in it, and what is over or came once is none', async () => {
  const findings = await findingsOf(
    [
      happened(podOf('pending'), 'FailedScheduling', 90, { first: 60, count: 7, node: null }),
      told('Node/lost', 'NodeNotReady', -4000),
      ...[happened(podOf('placed'), 'FailedScheduling', 100), told(podOf('placed'), 'Scheduled', 101)],
      happened('Ingress/once', 'Odd', 109),
    ],
    LAST_TEN,
  );
  expect(findings).toMatchObject([
    { workload: 'lost', state: 'ongoing', status: 'recent', occurrences: 0, firstSeen: minute(-4000) },
    { workload: 'pending', state: 'ongoing', status: 'recent', occurrences: 0, objects: 1, firstSeen: minute(60) },
  ]);
});

const onNode = (name, node, time) => [
  told(podOf(name), 'Started', -300, { node }),
  happened(podOf(name), 'NodeNotReady', time, { node: null }),
];

test("a lost node leads one incident, in which its Pods' state is its own", async () => {
  const events = [
    ...[told('Node/n1', 'NodeNotReady', 10), ...onNode('web', 'n1', 10), ...onNode('db', 'n1', 10)],
    happened(podOf('db', 'zzzzz'), 'FailedScheduling', 115, { first: 15, count: 20, node: null }),
    ...[told('Node/n2', 'NodeNotReady', 60), ...onNode('cart', 'n2', 60), told('Node/n2', 'NodeReady', 70)],
  ];
  const brief = ({ incident, workload, state }) => `${incident} ${workload} ${state}`;
  expect((await findingsOf(events)).map(brief)).toEqual([
    ...['1 n1 ongoing', '1 db ongoing', '1 db ongoing', '1 web ongoing'],
    ...['2 n2 recovered', '2 cart recovered'],
  ]);
  expect((await findingsOf(events, TWO_HOURS, { namespace: 'shop' })).map(({ incident }) => incident)).toEqual([
    1, 1, 1, 2,
  ]);
});

test('the workloads that a quota stops are one incident, and a claim belongs to the Pod that waits for it', async () => {
  const refused = (name, why) =>
    happened(`ReplicaSet/${name}-64c966cf88`, 'FailedCreate', 115, { message: `forbidden: ${why}` });
  const findings = await findingsOf([
    ...['web', 'db'].map((name) => refused(name, 'exceeded quota: compute, requested: cpu=1')),
    refused('cart', 'serviceaccount "cart" not found'),
    happened('Pod/pg-0', 'FailedScheduling', 116, { node: null }),
    told('PersistentVolumeClaim/data-pg-0', 'FailedBinding', 116),
  ]);
  const incidents = [1, 2, 3].map((number) => findings.filter(({ incident }) => incident === number));
  expect(incidents.map((it) => it.map(({ workload }) => workload))).toEqual([
    ['cart'],
    ['db', 'web'],
    ['pg', 'data-pg-0'],
  ]);
});

test('a planned end is no finding, unlike a kill for a failed probe or a loss after an uncordon', async () => {
  const failing = (name, time) => happened(podOf(name), 'Unhealthy', time);
  const findings = await findingsOf([
    ...[stopped('rolled', 10), failing('rolled', 10.1)],
    ...[stopped('restarted', 10), told(podOf('restarted'), 'Started', 11), failing('restarted', 12)],
    ...[
      told(podOf('killed'), 'Killing', 10, { message: 'Container app failed liveness probe, will be restarted' }),
      failing('killed', 11),
    ],
    ...[
      told('Node/drained', 'NodeNotSchedulable', 20),
      told('Node/drained', 'NodeNotReady', 25),
      ...onNode('agent', 'drained', 25).map((it) => ({
        ...it,
        involvedObject: { ...it.involvedObject, name: 'agent-x2k8q' },
      })),
    ],
    ...['NodeNotSchedulable', 'NodeSchedulable', 'NodeNotReady'].map((it, index) => told('Node/lost', it, 70 + index)),
  ]);
  expect(findings.map(({ workload }) => workload).sort()).toEqual(['killed', 'lost', 'restarted']);
});

test("a deployer's or an autoscaler's Event is a lead for the workload that it names, and a cordon for a Pod that it keeps out", async () => {
  const elsewhere = (event) => ({ ...event, involvedObject: { ...event.involvedObject, namespace: 'flux-system' } });
  const findings = await findingsOf([
    elsewhere(
      told('Kustomization/apps', 'Progressing', 58, {
        message: 'Deployment/shop/web configured\nService/shop/x created',
      }),
    ),
    told('ScaledObject/queue', 'KEDAScaleTargetActivated', 58, {
      message: 'Scaled apps/v1.Deployment shop/worker from 0 to 1',
    }),
    told('Node/n9', 'NodeNotSchedulable', 55),
    ...['web', 'worker', 'web-api'].map((name) => happened(podOf(name), 'BackOff', 60)),
    happened(podOf('batch'), 'FailedScheduling', 60, {
      node: null,
      message: '0/1 nodes are available: 1 node(s) were unschedulable.',
    }),
  ]);
  expect(
    Object.fromEntries(findings.map(({ workload, before }) => [workload, before.map(({ name }) => name)])),
  ).toEqual({
    ...{ web: ['apps'], worker: ['queue'], 'web-api': [], batch: ['n9'] },
  });
});

test("a spot interruption leads its node's loss and its claim, and a container's OOM is no lead for its neighbour", async () => {
  const findings = await findingsOf([
    ...['Node/n1', 'NodeClaim/pool-x2k8q'].map((it) => happened(it, 'SpotInterrupted', 100)),
    told('Node/n1', 'NodeNotReady', 102),
    happened('Node/n2', 'InvalidDiskCapacity', 103),
    happened('Node/node-a', 'OOMKilling', 10, { message: 'Memory cgroup out of memory: Killed process 7 (redis)' }),
    happened(podOf('web'), 'BackOff', 30),
  ]);
  expect(findings.map(({ incident, reason, before }) => `${incident} ${reason} ${before.length}`)).toEqual([
    ...['1 SpotInterrupted 0', '1 NodeNotReady 1', '2 BackOff 0'],
    ...['1 SpotInterrupted 0', '3 OOMKilling 0', '4 InvalidDiskCapacity 0'],
  ]);
});

test("a Pod that was still on a cordoned node when it was lost is a finding, and a DaemonSet's is none", async () => {
  const findings = await findingsOf([
    told('Node/node-a', 'NodeNotSchedulable', 90),
    told('Node/node-a', 'NodeNotReady', 100),
    ...[podOf('web'), 'Pod/agent-x2k8q'].map((pod) => happened(pod, 'NodeNotReady', 100)),
  ]);
  expect(findings.map(({ workload, state }) => `${workload} ${state}`)).toEqual(['web ongoing']);
});
