// slow: it opens an archive for each case
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { DAY, HOUR, MINUTE } from '../../../../lambda/time.js';
import { UsageError } from '../../../../query/index.js';
import { importEvents } from '../../../support/answers.js';
import { compactFolder } from '../../../support/compaction.js';
import {
  every,
  happened,
  incident,
  minute,
  noise,
  podOf,
  START,
  TWO_HOURS,
  told,
  WEEK,
} from '../../../support/incidents.js';
import { openInTest, readerOf } from '../../../support/reader.js';
import { scratchFolder } from '../../../support/scratch.js';

const summaryOf = async (events, options = {}, range = TWO_HOURS) => (await readerOf(events, range)).summary(options);
const findingsOf = async (...args) => (await summaryOf(...args)).findings;
const of = (findings, workload) => findings.find((it) => it.workload === workload);
const brief = ({ status, workload, occurrences, usual }) => [status, workload, occurrences, usual];

test('the new and the worse come before the chronic, each with what changed just before', async () => {
  const summary = await summaryOf(incident());
  expect(summary).toMatchObject({
    since: minute(0),
    until: minute(120),
    gaps: [],
    baseline: { since: minute(-WEEK + 5) },
  });
  expect(summary.findings).toEqual([
    expect.objectContaining({ workload: 'node-b', status: 'new', state: 'ongoing', incident: 1 }),
    {
      ...{ cluster: 'prod', namespace: 'shop', workload: 'web', reason: 'BackOff', status: 'new' },
      ...{ state: 'quiet', incident: 2, objects: 1 },
      ...{ occurrences: 41, usual: 0, firstSeen: minute(30), lastSeen: minute(70) },
      message: 'BackOff of web-64c966cf88-x2k8q',
      messages: [{ message: 'BackOff of web-64c966cf88-x2k8q', occurrences: 41 }],
      before: [
        {
          ...{ time: minute(28), kind: 'Deployment', name: 'web', reason: 'ScalingReplicaSet' },
          message: 'Scaled up replica set web-64c966cf88 from 0 to 1',
        },
      ],
    },
    expect.objectContaining({
      ...{ workload: 'cart', status: 'worse', occurrences: 21, usual: 0.083, firstSeen: minute(10), began: minute(90) },
      ...{ incident: 1, before: [expect.objectContaining({ kind: 'Node', name: 'node-b', time: minute(88) })] },
    }),
    expect.objectContaining({ workload: 'search', status: 'usual', occurrences: 4, usual: 4, before: [] }),
  ]);
});

test('ten more than twice the usual peak is worse, and one occurrence fewer is not', async () => {
  const raised = (name, more) => [
    ...every(30, [-WEEK + 5, 120], podOf(name), 'Unhealthy'),
    ...every(1, [50, 50 + more], podOf(name), 'Unhealthy'),
  ];
  expect((await findingsOf([...raised('high', 12), ...raised('low', 11)])).map(brief)).toEqual([
    ['worse', 'high', 16, 4],
    ['usual', 'low', 15, 4],
  ]);
});

describe('a count that was carried over', () => {
  test('is spread over the time that it took, so a chronic warning is no spike', async () => {
    const chronic = happened(podOf('old'), 'BackOff', 119, { first: -WEEK - 1, count: WEEK + 121 });
    expect(of(await findingsOf([...noise(), chronic]), 'old')).toMatchObject({
      ...{ status: 'usual', occurrences: 120, usual: 120, firstSeen: minute(0), lastSeen: minute(119) },
    });
  });

  test('dates an incident from its start, before the range, and finds the rollout there', async () => {
    const crashing = happened(podOf('web'), 'BackOff', 100, { first: -200, count: 301 });
    const rollouts = [-203, -3].map((time) => told('Deployment/web', 'ScalingReplicaSet', time));
    expect(of(await findingsOf([...noise(), crashing, ...rollouts]), 'web')).toMatchObject({
      ...{ status: 'worse', occurrences: 101, began: minute(-200), before: [{ time: minute(-203) }] },
    });
  });

  test('brings in its share from a version after the range', async () => {
    const versions = [
      [60, 11],
      [180, 131],
    ].map(([last, count]) => happened(podOf('web'), 'BackOff', last, { id: 'same', first: 50, count }));
    expect(of(await findingsOf([...noise(), ...versions]), 'web')).toMatchObject({
      ...{ occurrences: 71, firstSeen: minute(50), lastSeen: minute(120) },
    });
  });

  test('from 1970 is not spread over the years', async () => {
    const event = happened(podOf('web'), 'BackOff', 60, { count: 50, firstTimestamp: '1970-01-01T00:00:00Z' });
    expect(brief(of(await findingsOf([...noise(), event]), 'web'))).toEqual(['new', 'web', 50, 0]);
  });

  test('adds up to the whole over ranges that follow each other', async () => {
    const rises = fc.array(fc.tuple(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 40 })), {
      minLength: 1,
      maxLength: 4,
    });
    const totals = {};
    const events = fc.sample(rises, 40).flatMap((steps, index) => {
      let [last, count] = [0, 0];
      return steps.map(([minutes, more]) => {
        [last, count] = [last + minutes, count + more];
        totals[`app${index}`] = count;
        return happened(podOf(`app${index}`), 'BackOff', last, { id: `e${index}`, first: 0, count });
      });
    });
    const sums = {};
    const edges = [0, 7.3, 61, 130.01, 300].map((it) => Date.parse(minute(it)));
    for (const [index, since] of edges.slice(0, -1).entries()) {
      const range = { since: new Date(since), until: new Date(edges[index + 1] - 1) };
      for (const { workload, occurrences } of await findingsOf(events, {}, range))
        sums[workload] = (sums[workload] ?? 0) + occurrences;
    }
    expect(sums).toEqual(totals);
  });
});

test("yesterday's incident is not taken for the start of today's", async () => {
  const bursts = [
    happened(podOf('web'), 'BackOff', -1300, { first: -1400, count: 900 }),
    happened(podOf('web'), 'BackOff', 40, { first: 0, count: 100 }),
  ];
  const finding = of(await findingsOf([...noise(), ...bursts]), 'web');
  expect([finding.status, finding.firstSeen, finding.began]).toEqual(['worse', minute(0), undefined]);
});

describe('what changed before', () => {
  const beforeOf = async (events, workload = 'web') =>
    of(await findingsOf([...noise(), ...events]), workload).before.map((it) => `${it.name} ${it.reason}`);
  const crash = happened(podOf('web'), 'BackOff', 60);

  test("is not another workload's, another namespace's, an old or a later change", async () => {
    const elsewhere = told('Deployment/web', 'ScalingReplicaSet', 58);
    elsewhere.involvedObject.namespace = 'pay';
    const others = [
      told('Deployment/web-api', 'ScalingReplicaSet', 59),
      ...[29, 61].map((time) => told('Deployment/web', 'ScalingReplicaSet', time)),
      told('Node/node-z', 'NodeNotReady', 59),
      told('Node/node-a', 'RegisteredNode', 59),
      happened('Node/node-a', 'InvalidDiskCapacity', 59),
    ];
    const own = told('HorizontalPodAutoscaler/web', 'SuccessfulRescale', 31);
    expect(await beforeOf([crash, elsewhere, ...others, own])).toEqual(['web SuccessfulRescale']);
  });

  test('is the first time of a rollout whose Event has repeated since', async () => {
    const repeated = told('Deployment/web', 'ScalingReplicaSet', 100, { first: 59, count: 2 });
    expect(await beforeOf([crash, repeated])).toEqual(['web ScalingReplicaSet']);
  });

  test.each([2, 20])('is the lost node that a Pod was placed on %i days ago', async (days) => {
    const message = 'Successfully assigned shop/web-64c966cf88-x2k8q to node-c';
    const events = [
      told(podOf('web'), 'Scheduled', -days * 24 * 60, { node: null, message }),
      told('Node/node-c', 'NodeNotReady', 50),
      told(podOf('web'), 'TaintManagerEviction', 55, { node: null }),
      happened(podOf('web', 'zzzzz'), 'FailedScheduling', 56, { node: null }),
    ];
    expect(await beforeOf(events)).toEqual(['node-c NodeNotReady', 'web-64c966cf88-x2k8q TaintManagerEviction']);
  });

  test('is not trouble on a node that the workload left long ago', async () => {
    const events = [told(podOf('web', 'bbbbb'), 'Killing', -600, { node: 'node-c' }), crash];
    expect(await beforeOf([...events, told('Node/node-c', 'NodeNotReady', 55)])).toEqual([]);
  });

  test('may be incomplete, and says so, where no Event names the node', async () => {
    const events = [
      told('Node/node-c', 'NodeNotReady', 50),
      happened(podOf('web'), 'NodeNotReady', 50, { node: null }),
    ];
    const { warnings } = await summaryOf([...noise(), ...events]);
    expect(warnings).toContainEqual(expect.stringContaining('trouble just before NodeNotReady of shop/web'));
  });

  test('is the first time of scalings that were combined, without the message of the last', async () => {
    const message = '(combined from similar events): Scaled down replica set web-old from 1 to 0';
    const events = [
      ...noise(),
      crash,
      told('Deployment/web', 'ScalingReplicaSet', 80, { first: 58, count: 9, message }),
    ];
    expect(of(await findingsOf(events), 'web').before).toMatchObject([
      { time: minute(58), message: '(combined from similar events)' },
    ]);
  });

  test('is found by the Pod or the claim that it made, where the name misleads', async () => {
    const events = [
      told('DaemonSet/agent-2', 'SuccessfulCreate', 58, { message: 'Created pod: agent-2-x2k8q' }),
      told('StatefulSet/pg', 'SuccessfulCreate', 58, { message: 'create Claim data-pg-1 Pod pg-1 in StatefulSet pg' }),
      happened('Pod/agent-2-x2k8q', 'BackOff', 60),
      happened('PersistentVolumeClaim/data-pg-1', 'ProvisioningFailed', 60),
    ];
    expect((await findingsOf(events)).map(({ before }) => before.map(({ name }) => name))).toEqual([
      ['agent-2'],
      ['pg'],
    ]);
  });

  test("a node's own warning follows its other trouble, and not itself", async () => {
    const events = [told('Node/node-c', 'NodeHasDiskPressure', 50), happened('Node/node-c', 'ImageGCFailed', 52)];
    expect((await findingsOf(events)).map(({ before }) => before.map(({ reason }) => reason))).toEqual([
      [],
      ['NodeHasDiskPressure'],
    ]);
  });

  test('is found whatever the filters leave out', async () => {
    const findings = await findingsOf(incident(), { namespace: 'shop', reasons: ['unhealthy'], grep: 'CART' });
    expect(findings).toMatchObject([{ workload: 'cart', status: 'worse', before: [{ name: 'node-b' }] }]);
  });
});

test('a probe that now gets a 404 is new, where a 503 or a 500 is usual', async () => {
  const probe = (code) => ({ message: `Readiness probe failed: HTTP probe failed with statuscode: ${code}` });
  const failing = (name, code) => [
    ...every(120, [-7 * 24 * 60, 0], podOf(name), 'Unhealthy', probe(503)),
    happened(podOf(name), 'Unhealthy', 60, { first: 58, count: 5, ...probe(code) }),
  ];
  const findings = await findingsOf([...noise(), ...failing('moved', 404), ...failing('busy', 500)]);
  expect([of(findings, 'moved').status, of(findings, 'busy').status]).toEqual(['new', 'usual']);
});

test('a burst after a change is named, though the warning began earlier or is usual overall', async () => {
  const burst = (name, first, count) => [
    told(`Deployment/${name}`, 'ScalingReplicaSet', first - 2),
    happened(podOf(name), 'BackOff', first + 10, { first, count }),
  ];
  const findings = await findingsOf([
    ...noise(),
    told('Deployment/search', 'ScalingReplicaSet', 60),
    ...[happened(podOf('stray'), 'BackOff', 5), ...burst('stray', 25, 59)],
    ...[...burst('twice', 5, 11), ...burst('twice', 90, 30)],
    ...[-9000, -6000, -3000, 60].flatMap((first) => burst('daily', first, 41)),
  ]);
  const times = (list = []) => list.map(({ time }) => (Date.parse(time) - START) / MINUTE);
  expect(
    findings.map(({ workload, status, before, bursts }) => [workload, status, times(before), times(bursts)]),
  ).toEqual([
    ['stray', 'new', [], [25]],
    ['twice', 'new', [3], [90]],
    ['daily', 'usual', [], [60]],
    ['search', 'usual', [], []],
  ]);
});

test('the filter for a node, and other types, choose what is counted', async () => {
  const reader = await readerOf(incident(), TWO_HOURS);
  const workloads = async (filters) => (await reader.summary(filters)).findings.map((it) => it.workload);
  expect(await workloads({ for: 'node/node-b' })).toEqual(['node-b', 'cart']);
  expect(await workloads({ types: ['Normal'] })).toEqual(['node-b', 'web']);
});

test('each cluster has its own baseline, and compaction changes nothing', async () => {
  const archive = scratchFolder();
  await importEvents(new FolderArchive(archive), 'prod', incident());
  await importEvents(new FolderArchive(archive), 'young', noise(-300));
  const summary = async () => (await openInTest({ archive, ...TWO_HOURS })).summary();
  const plain = await summary();
  expect(plain.findings.map(({ cluster, status }) => `${cluster} ${status}`)).toEqual([
    'prod new',
    'prod new',
    'prod worse',
    'young unknown',
    'prod usual',
  ]);
  expect((await compactFolder(archive, {}, () => START + 5 * DAY)).compacted).not.toEqual([]);
  expect(await summary()).toEqual(plain);
});

test('a baseline is a duration or milliseconds, within limits', async () => {
  const reader = await readerOf(incident(), TWO_HOURS);
  for (const baseline of ['12h', 12 * HOUR]) {
    expect(of((await reader.summary({ baseline })).findings, 'cart').status).toBe('new');
  }
  for (const baseline of ['7', '2y', '400d', MINUTE - 1, null]) {
    await expect(reader.summary({ baseline })).rejects.toThrow(/^baseline must be a duration from 1m to 366d/);
  }
  await reader.close();
  await expect(reader.summary()).rejects.toBeInstanceOf(UsageError);
});

test('changes gives every rollout and trouble in the range, oldest first', async () => {
  const reader = await readerOf([...incident(), told('Deployment/web', 'ScalingReplicaSet', -1)], TWO_HOURS);
  expect(await reader.changes()).toMatchObject([
    { type: 'workload', cluster: 'prod', namespace: 'shop', workload: 'web', time: minute(28) },
    { type: 'node', namespace: null, name: 'node-b', time: minute(88) },
  ]);
});

test('a range with no end goes on to what a fast clock has dated ahead, and says so', async () => {
  const ahead = Math.ceil((Date.now() - START) / MINUTE) + 20;
  const events = [...noise(), happened(podOf('web'), 'BackOff', ahead)];
  const { until, findings, warnings } = await summaryOf(events, {}, { since: TWO_HOURS.since });
  expect([until, of(findings, 'web').lastSeen]).toEqual([minute(ahead), minute(ahead)]);
  expect(warnings).toContainEqual(expect.stringMatching(/^Occurrences of 1 finding are dated in the future/));
});
