// An alert lasts as long as its trouble, and one cause is one alert.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { compileRoutes, readRoutesFile } from '../../../lambda/forward/routes/compile.js';
import { formatTime, HOUR, MINUTE } from '../../../lambda/time.js';
import { Forwarding, routesOf } from '../../support/fakes/forward.js';
import { Teams } from '../../support/fakes/teams.js';

const WARNINGS = { include: [{ type: 'Warning' }], alert: {}, to: ['webhook'] };
const start = (alert = {}) => Teams.start({ ...WARNINGS, alert });
const EXAMPLE = compileRoutes(readRoutesFile('examples/routes.yaml'));
const warn = (world, object, reason, fields = {}) => world.tell(object, reason, { type: 'Warning', ...fields });

describe('whatever the collector archived is sent', () => {
  test('at an interval of half an hour, with no end between two runs of one crash loop', async () => {
    const world = await start();
    for (let run = 0; run < 4; run++) {
      const once = [5, 25].map((minute) => world.happen(`job${run}x${minute}`, 1, {}, world.now + minute * MINUTE));
      await world.collect([...once, world.happen('web', 6, {}, world.now + 27 * MINUTE)], 30 * MINUTE);
      await world.forward();
    }
    expect(world.story.filter((it) => it.startsWith('firing job'))).toHaveLength(8);
    expect(world.story.filter((it) => it.includes('web'))).toEqual(['firing web 6']);
  });

  test.each([-3 * HOUR, -20 * MINUTE, -90_000, 10 * MINUTE, 3 * HOUR])(
    'from a clock that is %i ms off',
    async (skew) => {
      const world = await start({ atLeast: 5 });
      await world.minutes(30, () => [world.happen('web', 1, {}, world.now + 30_000 + skew)]);
      await world.minutes(12);
      expect(world.story).toEqual(['firing web 5']);
      await world.minutes(4);
      expect(world.story).toEqual(['firing web 5', 'resolved web 30']);
    },
  );
});

describe('a lost node', () => {
  const PODS = ['web-0', 'web-1', 'db-0'];

  test.each([
    ['every Event', [{ reason: 'NodeNotReady' }]],
    ['only warnings', [{ type: 'Warning' }]],
  ])('is one alert on a route for %s, until it is ready', async (_, include) => {
    const world = await Teams.start({ ...WARNINGS, include });
    await world.minute(world.lose('node-b', PODS));
    const waiting = {
      message: '0/2 nodes are available: 1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }',
    };
    await world.minute(warn(world, 'Pod/web-2', 'FailedScheduling', { ...waiting, source: {} }));
    await world.minutes(180);
    expect(world.alerts).toMatchObject([
      {
        status: 'firing',
        namespace: null,
        workload: 'node-b',
        reason: 'NodeNotReady',
        workloads: ['shop/db', 'shop/web'],
      },
    ]);
    await world.minute(world.tell('Node/node-b', 'NodeReady', {}, world.now - 4 * HOUR));
    expect(world.alerts.map(({ status, expired }) => [status, expired])).toEqual([
      ['firing', undefined],
      ['resolved', undefined],
    ]);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('is resolved by its removal, and expires after a day with no news', async () => {
    const world = await start();
    await world.minute(world.lose('gone', ['web-0']), world.lose('silent', ['db-0']));
    await world.minute(world.tell('Node/gone', 'RemovingNode'));
    for (let hour = 0; hour < 47; hour++) await world.collect([], HOUR / 2);
    await world.forward();
    expect(world.story).toEqual(['firing gone 1', 'firing silent 1', 'resolved gone 1']);
    await world.collect([], HOUR / 2);
    await world.forward();
    expect(world.story.at(-1)).toBe('expired silent 1');
  });

  test('takes in no trouble that began before it, or on another node', async () => {
    const world = await start();
    await world.minute(world.happen('old'));
    const elsewhere = world.happen('other', 1, { source: { component: 'kubelet', host: 'node-b' } });
    await world.minute(world.lose('node-a', ['web-0']), world.happen('old'), elsewhere, world.happen('new'));
    expect(world.story.sort()).toEqual(['firing node-a 2', 'firing old 1', 'firing other 1']);
  });

  test('after its drain is none, nor for its Pods', async () => {
    const world = await Teams.start({ ...WARNINGS, include: [{ reason: 'NodeNotReady' }] });
    await world.minute(world.tell('Node/node-a', 'NodeNotSchedulable'));
    await world.minute(world.tell('Pod/web-0', 'Killing', { message: 'Stopping container app' }));
    await world.minute(world.lose('node-a', ['agent-x2k8q', 'kube-proxy-ip-10-0-1-5', 'web-0']));
    expect(world.story).toEqual([]);
  });

  test('after a mere cordon is one, even on a route for Nodes alone', async () => {
    const world = await Teams.start({ ...WARNINGS, include: [{ kind: 'Node', reason: 'NodeNotReady' }] });
    await world.minute(world.tell('Node/node-a', 'NodeNotSchedulable'));
    await world.minute(world.lose('node-a', PODS));
    expect(world.story).toEqual(['firing node-a 1']);
  });

  test('among others that were lost at once lists no workload that may be on another', async () => {
    const world = await start();
    const [[a, ofA], [b, ofB]] = [world.lose('node-a', ['web-0']), world.lose('node-b', ['db-0'])];
    await world.minute(a, b, ofA, ofB);
    expect(world.alerts.map(({ workload, workloads }) => [workload, workloads])).toEqual([
      ['node-a', undefined],
      ['node-b', undefined],
    ]);
  });

  test('fires on a route that is renamed, goes on through another edit, and closes where it is excluded', async () => {
    const route = { ...WARNINGS, include: [{ reason: 'NodeNotReady' }] };
    const world = await Teams.start(route);
    await world.minute(world.lose('node-a', PODS), world.lose('back', []), world.lose('node-b', []));
    await world.minute(world.tell('Node/back', 'NodeReady'));
    world.taken.length = 0;
    world.routes = routesOf({ ...route, name: 'nodes' });
    await world.minute();
    world.routes = routesOf({ ...route, name: 'nodes', exclude: [{ name: 'node-b' }] });
    await world.minutes(60);
    expect(
      world.alerts.map((it) => `${it.status} ${it.route} ${it.workload} ${it.occurrences} ${it.routeChanged}`),
    ).toEqual([
      ...['firing nodes node-a 4 undefined', 'firing nodes node-b 1 undefined'],
      ...['resolved route-0 node-a 4 true', 'resolved route-0 node-b 1 true', 'resolved nodes node-b 1 true'],
    ]);
  });

  test("under another groupBy is an alert for each group, which lasts as long as the node's", async () => {
    const world = await start({ groupBy: ['workload'] });
    await world.minute(world.lose('node-a', PODS));
    await world.minutes(60);
    expect(world.story).toEqual(['firing web 2', 'firing db 1']);
    await world.minute(world.tell('Node/node-a', 'NodeReady'));
    expect(world.story).toHaveLength(4);
  });
});

describe('an Event that shows the end', () => {
  test('resolves the alert soon, unless another Pod is still in trouble', async () => {
    const world = await start();
    await world.minute(['web-0', 'web-1'].map((pod) => warn(world, `Pod/${pod}`, 'FailedScheduling')));
    await world.minute(world.tell('Pod/web-0', 'Scheduled'));
    await world.minutes(30);
    expect(world.story).toEqual(['firing web 2']);
    await world.minute(world.tell('Pod/web-1', 'Scheduled'));
    await world.minutes(2);
    expect(world.story).toEqual(['firing web 2', 'resolved web 2']);
  });

  test("is not another container's, nor the end of a Pod that was evicted or is replaced in its crash loop", async () => {
    const world = await start();
    const of = (name) => ({
      involvedObject: { kind: 'Pod', namespace: 'shop', name: 'web-0', fieldPath: `spec.containers{${name}}` },
    });
    const stop = (pod) => world.tell(`Pod/${pod}`, 'Killing', { message: 'Stopping container app' });
    await world.minute(
      warn(world, 'Pod/web-0', 'Failed', { ...of('app'), message: 'Failed to pull' }),
      world.happen('db-0'),
    );
    await world.minute(
      world.tell('Pod/web-0', 'Pulled', of('sidecar')),
      warn(world, 'Pod/big-0', 'Evicted'),
      stop('big-0'),
      stop('db-0'),
    );
    await world.minute(world.happen('db-1'));
    await world.minutes(10);
    expect(world.story).toEqual(['firing web 1', 'firing db 1', 'firing big 1']);
  });

  test("holds against a series' last write, which comes after it", async () => {
    const world = await start();
    const series = { count: 3, lastObservedTime: formatTime(world.now + MINUTE) };
    await world.minute(world.happen('web-0', 1, { reason: 'FailedScheduling' }));
    await world.minute(world.tell('Pod/web-0', 'Scheduled'));
    await world.minutes(8);
    await world.minute(world.happen('web-0', 0, { reason: 'FailedScheduling', series }));
    expect(world.story).toEqual(['firing web 1', 'resolved web 1']);
  });
});

test('a controller that has already backed off to 1,000 s is one alert', async () => {
  const world = await start();
  for (let retry = 0; retry < 10; retry++) {
    await world.minute(world.happen('shop', retry === 0 ? 19 : 1, { reason: 'FailedDeployModel' }));
    await world.minutes(retry % 3 === 0 ? 15 : 16);
  }
  await world.minutes(20);
  expect(world.story).toEqual(['firing shop 19', 'resolved shop 28']);
});

// In the shape of public bug reports. What is expected of each is model-labelled.
describe('collected each minute', () => {
  async function alertsOf(name, routes, minutes = 50) {
    const lines = readFileSync(`test/fixtures/incidents/${name}.ndjson`, 'utf8').trim().split('\n');
    const events = lines.map((line) => JSON.parse(line));
    const world = new Forwarding({ routes, now: Date.parse('2026-12-20T09:56:00Z') });
    for (let minute = -4; minute < minutes; minute++) {
      const isDue = ({ lastTimestamp }) => Math.ceil((Date.parse(lastTimestamp) - world.now) / MINUTE) === 1;
      await world.minute(events.filter(isDue), world.happen(`busy${minute}`, 1, { type: 'Normal', reason: 'Created' }));
    }
    expect(await world.backtest()).toEqual(world.alerts);
    return world.alerts;
  }
  const warnings = (alert) => routesOf({ ...WARNINGS, alert });

  test('failed launches of one node pool are one alert', async () => {
    expect(await alertsOf('nodeclaim-churn', warnings({ atLeast: 5 }))).toMatchObject([
      { status: 'firing', workload: 'gpu-a10' },
      { status: 'resolved' },
    ]);
  });

  test.each([warnings({ atLeast: 5 }), EXAMPLE])(
    'a failed pull shows the message that names the cause',
    async (routes) => {
      const messages = (await alertsOf('image-pull', routes)).map(({ message }) => message);
      expect(messages).toEqual(Array(2).fill(expect.stringContaining('not found')));
    },
  );

  test.each([{}, { atLeast: 5 }, { resolveAfter: '15m' }])(
    'a controller that backs off does not flap, with %j',
    async (alert) => {
      expect(await alertsOf('backoff-flaps', warnings(alert), 175)).toMatchObject([{ status: 'firing' }]);
    },
  );

  test.each([warnings({}), EXAMPLE])('a healthy rollout is none', async (routes) => {
    expect(await alertsOf('probe-after-killing', routes)).toEqual([]);
  });
});

describe('the example routes', () => {
  async function startExample() {
    const world = await Teams.start(WARNINGS);
    world.routes = EXAMPLE;
    await world.minute();
    return world;
  }

  test('are silent while new Pods wait a little for a node, an address, an image and their probes', async () => {
    const world = await startExample();
    const pod = 'Pod/web-0';
    await world.minute(warn(world, pod, 'FailedScheduling'), warn(world, 'ReplicaSet/web', 'FailedCreate'));
    await world.minutes(2);
    await world.minute(
      world.tell(pod, 'Scheduled'),
      world.tell('ReplicaSet/web', 'SuccessfulCreate'),
      warn(world, pod, 'FailedCreatePodSandBox'),
    );
    await world.minute(world.tell(pod, 'Pulling'), warn(world, pod, 'Failed', { message: 'Error: ErrImagePull' }));
    await world.minute(
      world.tell(pod, 'Pulled'),
      world.tell(pod, 'Started'),
      world.happen('web-0', 9, { reason: 'Unhealthy' }),
    );
    await world.minutes(45);
    expect(world.story).toEqual([]);
  });

  test('are silent while each Pod of a rollout in turn waits for a minute', async () => {
    const world = await startExample();
    for (const pod of ['Pod/web-0', 'Pod/web-1', 'Pod/web-2', 'Pod/web-3']) {
      await world.minute(warn(world, pod, 'FailedScheduling'));
      await world.minute(world.tell(pod, 'Scheduled'));
      await world.minute();
    }
    expect(world.story).toEqual([]);
  });

  test.each([
    ['Failed to pull image "app:1": not found', { reason: 'BackOff', message: 'Back-off pulling image "app:1"' }],
    ['Error: secret "db" not found', { reason: 'Pulled', message: 'Container image "app:1" already present' }],
  ])('keep "%s" firing while the spam filter lets only its retries through', async (message, retry) => {
    const world = await startExample();
    await world.minute(warn(world, 'Pod/web-0', 'Failed', { message }));
    for (let round = 0; round < 12; round++) {
      await world.minutes(4);
      await world.minute(world.happen('web-0', 20, { type: 'Normal', ...retry }));
    }
    expect(world.story).toEqual(['firing web 1']);
  });

  test('tell each trouble once, by its own route', async () => {
    const world = await startExample();
    world.addPod('hungry-0', { exit: 'OOMKilled' });
    world.addPod('broken-0');
    await world.minute(
      world.lose('node-b', ['web-0']),
      warn(world, 'Pod/big-0', 'FailedScheduling'),
      warn(world, 'Pod/typo-0', 'Failed', { message: 'Failed to pull image "app:1": not found' }),
      warn(world, 'Job/backup', 'BackoffLimitExceeded'),
    );
    await world.minutes(10, () => [world.happen('hungry-0'), world.happen('broken-0')]);
    expect(world.alerts.map(({ status, route, workload }) => `${status} ${route} ${workload}`).sort()).toEqual(
      [
        'crash-loops broken',
        'failed-jobs backup',
        'failed-pulls typo',
        'lost-nodes node-b',
        'out-of-memory hungry',
        'stuck-pods big',
      ].map((it) => `firing ${it}`),
    );
    expect(await world.backtest()).toEqual(world.alerts);
  });
});
