import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { metricsOf } from '../../../lambda/forward/result.js';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import { down, Forwarding, routesOf } from '../../support/fakes/forward.js';
import { Feed } from '../../support/feed.js';
import { recordsOf } from '../../support/stored.js';

const BOTH = { to: ['otlp', 'webhook'] };
const pods = (count) => Array.from({ length: count }, (_, index) => `pod${index}`);

test('a new destination starts at the end, or at since', async () => {
  const world = new Forwarding({ routes: routesOf({ to: ['otlp'] }) });
  for (const pod of pods(4)) await world.collect([world.happen(pod)], 10 * HOUR);
  await world.forward();
  world.routes = routesOf(BOTH);
  await world.collect([world.happen('new')]);
  await world.forward({ since: world.now - 15 * HOUR });
  expect([world.namesAt('otlp'), world.namesAt('webhook')]).toEqual([['new'], ['pod2', 'pod3', 'new']]);
});

test('a cluster that joins later is sent from its first batch', async () => {
  const world = await Forwarding.start({ to: ['otlp'] });
  const other = new Feed({ cluster: 'dev', archive: world.archive, checkpoints: world.checkpoints, now: world.now });
  await other.collect([other.happen('first')]);
  await world.minute();
  expect(world.namesAt('otlp')).toEqual(['first']);
});

test('a dead destination holds up no other, shows its lag, and catches up across midnight', async () => {
  const world = await Forwarding.start(BOTH);
  world.answers.otlp = down;
  await world.minute(world.happen('a'));
  await world.collect([world.happen('b')], DAY);
  const { otlp, webhook } = await world.forward();
  expect([otlp.state, otlp.lagSeconds, webhook.lagSeconds]).toEqual(['failed', 86_400, 0]);
  expect(await world.status('otlp')).toMatchObject({ lagSeconds: 86_400, error: 'it is down.' });
  expect(metricsOf({ deliveries: [otlp, webhook], errors: [] }, 'bucket', 0).ForwardLagSeconds).toBe(86_400);

  world.answers = {};
  await world.forward();
  expect([world.namesAt('otlp'), world.namesAt('webhook')]).toEqual([
    ['a', 'b'],
    ['a', 'b'],
  ]);
  expect(await world.status('otlp')).toMatchObject({ lagSeconds: 0, error: null });
});

test('records go as they are stored, to a log store once and to a webhook once for each route', async () => {
  const world = await Forwarding.start(BOTH, { ...BOTH, include: [{ workload: 'web' }] });
  await world.minute(world.happen('web-0', 1, { message: 'a ,"raw":" b }" ✓ \u2028' }), world.happen('db-0'));
  expect([world.namesAt('otlp'), world.namesAt('webhook')]).toEqual([
    ['web-0', 'db-0'],
    ['web-0', 'db-0', 'web-0'],
  ]);
  const lines = world.taken.find(({ to }) => to === 'otlp').records;
  const stored = recordsOf(world.archive.objects);
  expect(lines.map(({ json }) => JSON.parse(json))).toEqual(stored);
  expect(lines.map(({ record }) => record)).toEqual(stored.map(({ raw, ...columns }) => columns));
});

test('a run that stops within a batch goes on there, and a retry keeps its id as the log grows', async () => {
  const world = await Forwarding.start({ to: ['webhook'] });
  const ids = [];
  world.answers.webhook = ({ id }) => (ids.push(id) === 3 ? down() : undefined);
  await world.minute(pods(300).map((pod) => world.happen(pod)));
  await world.minute(world.happen('later'));
  expect(world.namesAt('webhook')).toEqual([...pods(300), 'later']);
  expect([ids[3], new Set(ids).size]).toEqual([ids[2], ids.length - 1]);
});

test('Retry-After is kept from run to run', async () => {
  const world = await Forwarding.start({ to: ['otlp'] });
  world.answers.otlp = () => ({ ...down(), retryAfterMs: 90_000 });
  await world.minute(world.happen('a'));
  world.answers = {};
  expect((await world.minute()).otlp.state).toBe('failed');
  expect((await world.minute()).otlp).toMatchObject({ state: 'caught-up', records: 1 });
});

test('a run that overlaps another sends nothing', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['slack'] });
  let overlapping = {};
  world.answers.slack = async () => {
    overlapping = await world.forward();
  };
  await world.minute(world.happen('web'));
  expect([overlapping.slack.state, world.story]).toEqual(['busy', ['firing web 1']]);
});

test('a run keeps its lease through a long backlog in which no record matches', async () => {
  const world = await Forwarding.start({ include: [{ reason: 'Evicted' }], to: ['otlp'] });
  for (const pod of pods(10)) await world.collect([world.happen(pod)]);
  const leasesLeft = [];
  const timeLeft = () => {
    world.now += 10_000;
    const { lease } = JSON.parse(world.state.items.get('prod/otlp').text);
    if (lease) leasesLeft.push(lease.until - world.now);
    return HOUR;
  };
  expect((await world.forward({ timeLeft })).otlp).toMatchObject({ state: 'caught-up', records: 0 });
  expect([leasesLeft.length, leasesLeft.filter((ms) => ms <= 0)]).toEqual([10, []]);
});

test('a quiet minute writes nothing, even while alerts are firing', async () => {
  const world = await Forwarding.start(BOTH, { alert: { only: ['new'] }, to: ['slack', 'alertmanager'] });
  await world.minute(world.happen('web'));
  const before = structuredClone([world.state.items, world.memory.items]);
  await world.minutes(3);
  expect(structuredClone([world.state.items, world.memory.items])).toEqual(before);
  expect(world.storyAt('alertmanager')).toHaveLength(4);
});

test('a run whose last write is lost clears no alert away that the stored cursor still counts', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['slack'] });
  const write = world.state.write.bind(world.state);
  const failing = vi.spyOn(world.state, 'write');
  failing.mockImplementation(async (key, next) => (JSON.parse(next.text).lease ? write(key, next) : 'moved'));
  await world.minute(world.happen('a'), world.happen('b'));
  failing.mockRestore();
  await world.minute(world.happen('c'));
  expect(new Set(world.story)).toEqual(new Set(['firing a 1', 'firing b 1', 'firing c 1']));
});

test('a destination with nothing to hear costs no request', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['chat-{namespace}'], otherwise: ['slack'] });
  const read = vi.spyOn(world.state, 'read');
  await world.minute(world.happen('web'));
  expect(read.mock.calls.map(([{ cluster, destination }]) => (cluster === 'prod' ? destination : cluster))).toEqual([
    '_routes',
    'slack',
  ]);
});

test('a destination that hangs is asked once in a run, however many clusters wait for it', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['slack', 'pagerduty'] });
  const { archive, checkpoints, now } = world;
  for (const cluster of pods(24)) {
    const feed = new Feed({ cluster, archive, checkpoints, now });
    await feed.collect();
    await feed.collect([feed.happen('web')]);
  }
  const hang = vi.fn(() => {
    world.now += 15_000;
    return down();
  });
  world.answers.slack = hang;
  await world.forward();
  expect([hang.mock.calls.length, world.storyAt('pagerduty').length]).toEqual([1, 24]);
  world.answers = {};
  await world.forward();
  expect(world.storyAt('slack')).toHaveLength(24);
});

test('two routes files on one archive leave each other alone, and a file is known by its destinations', async () => {
  const [one, other] = ['slack', 'pagerduty'].map((type) => routesOf({ name: type, alert: {}, to: [type] }));
  const world = new Forwarding({});
  for (let minute = 0; minute < 20; minute++) {
    await world.collect(minute === 2 ? [world.happen('web')] : []);
    for (const routes of [one, other]) await world.forward({ routes, source: `anywhere ${minute}` });
  }
  expect(world.alerts.map((it) => `${it.status} ${it.route}${it.routeChanged ?? ''}`)).toEqual([
    ...['firing slack', 'firing pagerduty', 'resolved slack', 'resolved pagerduty'],
  ]);
});

test('a destination that is added gets what is firing, and with since also what is over', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['slack'] });
  await world.minute(world.happen('over'));
  await world.minutes(20, () => [world.happen('lasting')]);
  world.routes = routesOf({ alert: {}, to: ['slack', 'plain'] });
  await world.forward();
  world.routes = routesOf({ alert: {}, to: ['slack', 'plain', 'earlier'] });
  await world.forward({ since: 0 });
  await world.minutes(15);
  expect(world.storyAt('plain')).toEqual(['firing lasting 20', 'resolved lasting 20']);
  expect(world.storyAt('earlier')).toEqual([
    'firing over 1 late',
    'firing lasting 20',
    'resolved over 1 late',
    'resolved lasting 20',
  ]);
  expect(world.storyAt('slack')).toHaveLength(4);
});

test('a run that was overtaken takes back what it has told Alertmanager again', async () => {
  const world = await Forwarding.start({ alert: {}, to: ['alertmanager'] });
  await world.minute(world.happen('web'));
  world.answers.alertmanager = async () => {
    world.answers = {};
    await world.collect([], 20 * MINUTE);
    await world.forward();
  };
  await world.forward();
  expect(world.story).toEqual(['firing web 1', 'resolved web 1', 'firing web 1', 'resolved web 1']);
});

test("a log store's records add up to the occurrences, through outages, lost counts and days of silence", async () => {
  const world = new Forwarding({ routes: routesOf({ to: ['otlp'] }) });
  await world.collect();
  await world.collect([world.happen('web', 100)]);
  await world.forward();
  await world.minute(world.happen('web', 2), world.happen('web', 3), world.happen('db', 4));
  world.answers.otlp = down;
  await world.minute(world.happen('web', 0), world.happen('db', 5));
  world.answers = {};
  await world.minute(world.happen('web', 6));
  world.memory.items.clear();
  await world.minute(world.happen('web', 7));
  for (let hour = 0; hour < 100; hour++)
    await world.collect([world.happen(`other${hour}`, 1, { count: 1 }, world.now + HOUR / 2)], HOUR / 2);
  await world.forward();
  await world.minute(world.happen('db', 8));
  const lines = world.taken.flatMap(({ records }) => records).filter(({ record }) => !record.name.startsWith('other'));
  expect(lines.map(({ occurrences }) => occurrences)).toEqual([2, 3, 4, 0, 5, 6, 7, 8]);
});

test('a damaged batch holds the cursor until it is moved out, and the alerts before it are sent', async () => {
  const world = await Forwarding.start({ to: ['otlp'] }, { alert: {}, to: ['slack'] });
  await world.collect([world.happen('a')]);
  const [key] = (await world.collect([world.happen('b')])).batches;
  world.archive.objects.set(key, world.archive.objects.get(key).subarray(0, -20));
  const { otlp, slack } = await world.minute(world.happen('c'));
  expect([otlp.error, slack.error]).toEqual(Array(2).fill(expect.stringMatching(/000003.ndjson.gz is damaged/)));
  expect(world.story).toEqual(['firing a 1']);

  world.archive.objects.delete(key);
  expect((await world.minute()).otlp).toMatchObject({ state: 'caught-up', lostBatches: 1 });
  expect([world.namesAt('otlp'), world.story]).toEqual([
    ['a', 'c'],
    ['firing a 1', 'firing c 1'],
  ]);
});

const DAMAGES = {
  'a wrong checksum': (bytes) => Buffer.concat([bytes.subarray(0, -8), Buffer.alloc(4), bytes.subarray(-4)]),
  'no end': (bytes) => bytes.subarray(0, -20),
  'bytes after its end': (bytes) => Buffer.concat([bytes, Buffer.alloc(9)]),
  'an edited line': (bytes) =>
    encodeBatch(decodeHeader(bytes, 2, ''), [gzipSync(gunzipSync(bytes).toString().replace('pod7', 'podX'))]),
};

describe.each([300, 3000])('a batch of %i records', (count) => {
  test.each(Object.keys(DAMAGES))('with %s sends and counts nothing, and all once it is restored', async (damage) => {
    const world = await Forwarding.start(BOTH, { alert: { groupBy: ['reason'] }, to: ['slack'] });
    const message = 'long '.repeat(200);
    const [key] = (await world.collect(pods(count).map((pod) => world.happen(pod, 1, { message })))).batches;
    const sound = world.archive.objects.get(key);
    world.archive.objects.set(key, DAMAGES[damage](sound));
    const errors = Object.values(await world.forward()).map(({ error }) => error);
    expect([world.taken.length, errors]).toEqual([0, Array(3).fill(expect.stringContaining('is damaged'))]);

    world.archive.objects.set(key, sound);
    await world.forward();
    expect([world.namesAt('otlp'), world.namesAt('webhook')]).toEqual([pods(count), pods(count)]);
    expect(world.story).toEqual([`firing null ${count}`]);
  });
});

describe.each([
  ['before', -HOUR],
  ['after', HOUR],
])('where a log began %s the first run, and the state is deleted,', (_, offset) => {
  async function start(...routes) {
    const world = new Forwarding({ routes: routesOf(...routes) });
    if (offset > 0) await world.forward();
    await world.collect([], HOUR);
    await world.forward();
    return world;
  }

  test('records go on from where they stood', async () => {
    const world = await start({ to: ['otlp'] });
    await world.minute(world.happen('sent'));
    world.answers.otlp = down;
    await world.minute(world.happen('waiting'));
    world.answers = {};
    world.state.items.delete('prod/otlp');
    expect((await world.minute(world.happen('new'))).otlp).toMatchObject({ state: 'caught-up', isNew: false });
    expect(world.namesAt('otlp')).toEqual(['sent', 'waiting', 'new']);
  });

  test('an alert that is over stays so, and one that is firing is told again and resolves', async () => {
    const world = await start({ alert: {}, to: ['pagerduty'] });
    await world.minute(world.happen('over'));
    await world.minutes(60, () => [world.happen('lasting')]);
    world.taken.length = 0;
    const forget = () => world.memory.items.delete([...world.memory.items.keys()].find((it) => it.startsWith('prod/')));
    forget();
    await world.minutes(20);
    expect(world.story).toEqual(['firing lasting 60', 'resolved lasting 60']);

    forget();
    world.state.items.delete('prod/pagerduty');
    await world.minute(world.happen('new'));
    expect(world.story.slice(2)).toEqual(['firing new 1']);
  });

  test('since still says where to start', async () => {
    const world = await start({ to: ['otlp'] });
    for (const pod of pods(3)) await world.minute(world.happen(pod));
    world.state.items.delete('prod/otlp');
    await world.forward({ since: world.now });
    expect(world.namesAt('otlp')).toEqual([...pods(3), 'pod2']);
  });
});

test('the lag behind a batch with no header runs from when it was collected', async () => {
  const world = await Forwarding.start({ to: ['otlp'] });
  const [key] = (await world.collect([world.happen('a')])).batches;
  world.archive.objects.set(key, world.archive.objects.get(key).subarray(0, 60));
  const runs = [await world.forward(), await world.minute(), await world.minute(world.happen('b'))];
  expect(runs.map(({ otlp }) => `${otlp.state} ${otlp.lagSeconds}`)).toEqual(['failed 0', 'failed 60', 'failed 120']);
});

test('a log that has begun again is sent from its start', async () => {
  const world = await Forwarding.start({ to: ['otlp'] });
  for (const pod of pods(3)) await world.minute(world.happen(pod));
  world.archive.objects.clear();
  world.checkpoints.items.clear();
  await world.minute(world.happen('again'));
  expect(world.namesAt('otlp')).toEqual([...pods(3), 'again']);
});

test.each([
  ['not JSON', 'x', /is damaged \(it is not JSON\)\. Delete the entry/],
  ['of a later release', '{"format":3}', /has format 3.*Upgrade/],
])('state that is %s stops only its destination, and leaves the lag unknown', async (_, text, message) => {
  const world = await Forwarding.start(BOTH);
  world.state.items.get('prod/otlp').text = text;
  const { otlp, webhook } = await world.minute(world.happen('a'));
  expect([otlp.error, otlp.lagSeconds, webhook.records]).toEqual([expect.stringMatching(message), null, 1]);
  expect(metricsOf({ deliveries: [otlp, webhook], errors: [] }, 'bucket', 0)).not.toHaveProperty('ForwardLagSeconds');
  expect((await world.status('otlp')).error).toMatch(message);
});

test("one cluster's backlog leaves time for the others", async () => {
  const world = await Forwarding.start({ to: ['otlp'] });
  const other = new Feed({ cluster: 'dev', archive: world.archive, checkpoints: world.checkpoints, now: world.now });
  for (const pod of pods(20)) await Promise.all([world, other].map((it) => it.collect([it.happen(pod)])));
  const endsAt = world.now + MINUTE;
  world.answers.otlp = () => {
    world.now += 10_000;
  };
  await world.forward({ timeLeft: () => Math.max(0, endsAt - world.now) });
  expect(world.taken.map(({ cluster }) => cluster).toSorted()).toEqual(['dev', 'dev', 'dev', 'prod', 'prod', 'prod']);
});

test('a run closes each destination that it has opened, even one that is down', async () => {
  const world = await Forwarding.start({ to: ['webhook', 'otlp'] });
  world.answers.otlp = down;
  await world.minute(world.happen('web'));
  expect(world.closed.sort()).toEqual(['otlp', 'webhook']);
});
