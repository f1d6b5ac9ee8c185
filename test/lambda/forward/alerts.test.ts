// slow: a storm has 100,000 groups
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { MAX_GROUPS } from '../../../lambda/forward/alerts/engine.js';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { placeOfBatchKey } from '../../../lambda/log/keys.js';
import { newestBatch } from '../../../lambda/log/listing.js';
import { DAY, formatTime, HOUR, MINUTE } from '../../../lambda/time.js';
import { down, Forwarding, routesOf } from '../../support/fakes/forward.js';

const start = (alert = {}, to = 'webhook') =>
  Forwarding.start({ name: 'crashes', include: [{ type: 'Warning' }], alert, to: [to] });
const ago = (world, ms) => formatTime(world.now - ms);
const many = (world, count) => Array.from({ length: count }, (_, index) => world.happen(`app${index}`));

test('a crash loop of many Pods is one alert, which reminds and then resolves', async () => {
  const world = await start({ atLeast: 5, repeat: '30m' });
  const pods = ['web-7d9c6b5f4-x2k8q', 'web-7d9c6b5f4-b7m2p'];
  await world.minutes(40, () => pods.map((pod) => world.happen(pod)));
  await world.minutes(14);
  expect(world.story).toEqual(['firing web 6', 'firing web 66']);
  await world.minutes(30);
  expect(world.alerts.at(-1)).toEqual({
    ...{ route: 'crashes', status: 'resolved', cluster: 'prod', namespace: 'shop', workload: 'web', reason: 'BackOff' },
    ...{ occurrences: 80, message: 'Back-off restarting failed container' },
    ...{ firstSeen: '2026-03-04T10:01:59.000Z', lastSeen: '2026-03-04T10:40:59.000Z' },
  });
  expect(await world.backtest()).toEqual(world.alerts);
  expect((await world.backtest({ since: 0, until: Date.parse('2026-03-04T10:20Z') })).length).toBe(1);
});

describe('what counts', () => {
  test('occurrences that are too far apart fire nothing', async () => {
    const world = await start({ atLeast: 3, within: '10m' });
    for (let round = 0; round < 6; round++) {
      await world.minute(world.happen('web'));
      await world.minutes(5);
    }
    expect(world.story).toEqual([]);
  });

  test('a count from before the window is carried over, and only its rise fires', async () => {
    const world = await start({ atLeast: 5 });
    await world.minute(world.happen('web', 500, { firstTimestamp: ago(world, HOUR) }));
    await world.minute(world.happen('web', 3));
    expect(world.story).toEqual([]);
    await world.minute(world.happen('web'));
    expect(world.story).toEqual(['firing web 5']);
  });

  test('a rewrite with the same count adds nothing, nor does an Event that expired and came back', async () => {
    const world = await start({ atLeast: 4 });
    await world.minute(world.happen('web', 2));
    await world.minute(world.happen('web', 0));
    const back = world.happen('web', 1);
    await world.minute({ ...back, metadata: { ...back.metadata, uid: 'another' } });
    expect(world.story).toEqual([]);
  });

  test('a rise while the collector was away counts by its share', async () => {
    const world = await start({ atLeast: 25 });
    await world.minute(world.happen('slow'), world.happen('quick'));
    const at = world.now + 30 * MINUTE - 1000;
    await world.collect([world.happen('slow', 30, {}, at), world.happen('quick', 90, {}, at)], 30 * MINUTE);
    await world.forward();
    expect(world.story).toEqual(['firing quick 31']);
  });

  test('but one that it was there to see is a burst, unless it is a series that was held back', async () => {
    const world = await start({ atLeast: 5 });
    await world.minute(world.happen('web'), world.happen('series', 1, { action: 'Probing' }));
    await world.minutes(29);
    await world.minute(world.happen('web', 6), world.happen('series', 6, { action: 'Probing' }));
    expect(world.story).toEqual(['firing web 6']);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('a burst that began while the collector was away counts by its share', async () => {
    const world = await start({ atLeast: 5 });
    const begun = { firstTimestamp: formatTime(world.now + MINUTE) };
    await world.collect([world.happen('web', 111, begun, world.now + 12 * MINUTE)], 12 * MINUTE);
    await world.forward();
    expect(world.story).toEqual(['firing web 101']);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('so does one that is longer than a window of seconds', async () => {
    const world = await start({ atLeast: 5, within: '30s' });
    await world.minute(world.happen('web', 61, { firstTimestamp: ago(world, 1000) }));
    expect(world.story).toEqual(['firing web 31']);
  });

  test('a group that has resolved counts from zero again', async () => {
    const world = await start({ atLeast: 3, within: '1h' });
    for (let round = 0; round < 5; round++) {
      await world.minute(world.happen('web'));
      await world.minutes(19);
    }
    expect(world.story).toEqual(['firing web 3', 'resolved web 3']);
  });

  test('a new destination and a backtest go on from the counts before their start, which fire nothing', async () => {
    const world = new Forwarding({ routes: routesOf({ alert: { atLeast: 5 }, to: ['webhook'] }) });
    await world.collect([world.happen('web', 500, { firstTimestamp: ago(world, HOUR) })]);
    await world.collect([world.happen('over', 9)]);
    const since = world.now + 1;
    expect((await world.forward()).webhook).toMatchObject({ state: 'caught-up', alerts: 0 });
    await world.minute(world.happen('web', 6));
    expect(world.story).toEqual(['firing web 6']);
    expect(await world.backtest({ since })).toEqual(world.alerts);
  });

  test('learning those counts is no lag, and goes on in the next run', async () => {
    const world = new Forwarding({ routes: routesOf({ alert: { atLeast: 5 }, to: ['webhook'] }) });
    await world.collect([world.happen('web', 500, { firstTimestamp: ago(world, HOUR) })]);
    await world.collect([world.happen('over', 9)]);
    await world.collect([], 30 * MINUTE);
    expect((await world.forward({ timeLeft: () => 0 })).webhook).toMatchObject({ state: 'behind', lagSeconds: 0 });
    await world.minute(world.happen('web', 31));
    expect(world.story).toEqual(['firing web 31']);
  });

  test('what was there at a first sync or a resync fires nothing, and gives the counts to go on from', async () => {
    const world = new Forwarding({ routes: routesOf({ alert: {}, to: ['webhook'] }) });
    await world.collect([world.happen('web', 50)]);
    await world.forward({ since: 0 });
    world.uid = 'rebuilt';
    await world.minute(world.happen('web', 0), world.happen('db', 9, { firstTimestamp: ago(world, HOUR) }));
    expect(world.story).toEqual([]);
    await world.minute(world.happen('web', 2), world.happen('db', 3, { firstTimestamp: ago(world, HOUR + MINUTE) }));
    expect(world.story).toEqual(['firing web 2', 'firing db 3']);
  });

  test('what was over when it was collected is sent too, as late', async () => {
    const world = await start();
    await world.collect(
      [world.happen('old', 1, {}, world.now + MINUTE), world.happen('new', 1, {}, world.now + 49 * MINUTE)],
      50 * MINUTE,
    );
    await world.forward();
    expect(world.story).toEqual(['firing old 1 late', 'resolved old 1 late', 'firing new 1']);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('groupBy makes the groups, and an absent field is null', async () => {
    const world = await start({ groupBy: ['node', 'reason'] });
    await world.minute(world.happen('web'), world.happen('db'));
    expect(world.alerts).toMatchObject([
      { namespace: null, workload: null, group: { node: 'node-a' }, occurrences: 2 },
    ]);
  });
});

describe('resolving', () => {
  test('never while the collector is away, nor when it is back and the loop has gone on', async () => {
    const world = await start();
    await world.minute(world.happen('web'));
    for (let minute = 0; minute < 40; minute++) {
      world.now += MINUTE;
      await world.forward();
    }
    await world.minute(world.happen('web', 12));
    expect(world.story).toEqual(['firing web 1']);
  });

  test('not during a gap: the quiet time starts at its end', async () => {
    const world = await start();
    await world.minute(world.happen('web'));
    await world.collect([], 3 * HOUR);
    await world.minutes(14);
    expect(world.story).toEqual(['firing web 1']);
    await world.minute();
    expect(world.story).toEqual(['firing web 1', 'resolved web 1']);
  });

  test('by a changed resolveAfter at once', async () => {
    const world = await start({ resolveAfter: '2h' });
    await world.minute(world.happen('web'), world.happen('db'));
    await world.minutes(10);
    world.routes = routesOf({
      name: 'crashes',
      include: [{ type: 'Warning' }],
      alert: { resolveAfter: '5m' },
      to: ['webhook'],
    });
    await world.minute();
    expect(world.alerts.slice(2)).toEqual(Array(2).fill(expect.not.objectContaining({ routeChanged: true })));
  });

  test('not across batches that were deleted before they were read', async () => {
    const world = await start();
    await world.minute(world.happen('web'));
    const { batches } = await world.collect([world.happen('web', 1, {}, world.now + 19 * MINUTE)], 20 * MINUTE);
    world.archive.objects.delete(batches[0]);
    expect((await world.minute()).webhook.lostBatches).toBe(1);
    expect(world.story).toEqual(['firing web 1']);
  });

  test('not between the half-hourly writes of a series', async () => {
    const world = await start();
    const series = (count) => ({ series: { count, lastObservedTime: formatTime(world.now + 59_000) } });
    await world.minute(world.happen('web', 0, series(2)));
    await world.minutes(29);
    await world.minute(world.happen('web', 0, series(40)));
    await world.minutes(36);
    expect(world.story).toEqual(['firing web 2', 'resolved web 40']);
  });
});

describe('an edit of the route', () => {
  const route = { name: 'crashes', alert: {}, to: ['webhook'] };
  const CLOSED = 'resolved crashes by the edit';

  test.each([
    ['another name', { name: 'loops' }, [CLOSED, 'firing loops', 'resolved loops']],
    ['no alert', { alert: undefined }, [CLOSED]],
    ['an exclusion of the group', { exclude: [{ workload: 'web' }] }, [CLOSED]],
    ['another groupBy', { alert: { groupBy: ['node'] } }, ['firing crashes', CLOSED, 'resolved crashes']],
    ['an exclusion of something else', { exclude: [{ workload: 'db' }] }, ['resolved crashes']],
    ['another threshold', { alert: { atLeast: 2 } }, ['resolved crashes']],
  ])('to %s is never taken for quiet', async (_, edit, expected) => {
    const world = await Forwarding.start(route);
    await world.minute(world.happen('web'));
    world.routes = routesOf({ ...route, ...edit });
    await world.minutes(20, () => [world.happen('web')]);
    await world.minutes(16);
    const told = world.alerts.map((it) => `${it.status} ${it.route}${it.routeChanged ? ' by the edit' : ''}`);
    expect(told).toEqual(['firing crashes', ...expected]);
  });
});

describe('after a silence of the whole cluster', () => {
  async function afterSilence() {
    const world = await start();
    await world.minute(world.happen('web'));
    await world.minutes(20);
    return world;
  }

  test('an Event that rises by several at once is a second alert, in the backtest too', async () => {
    const world = await afterSilence();
    await world.minute(world.happen('web', 9));
    expect(world.story).toEqual(['firing web 1', 'resolved web 1', 'firing web 9']);
    expect(world.alerts[2].firstSeen > ago(world, MINUTE)).toBe(true);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('a gap does not put off what had resolved before it', async () => {
    const world = await afterSilence();
    await world.collect([], 3 * HOUR);
    await world.minute(world.happen('web'));
    expect(world.story).toEqual(['firing web 1', 'resolved web 1', 'firing web 1']);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('the silence of a doubtful watch resolves nothing, in the backtest either', async () => {
    const world = await start();
    await world.minute(world.happen('web'));
    const proven = formatTime(world.now);
    world.now += 20 * MINUTE;
    const checkpoint = await world.checkpoints.load('prod');
    const unconfirmed = { provenUntil: proven, head: checkpoint.resourceVersion, headAt: proven };
    const doubtful = { ...checkpoint, coveredUntil: formatTime(world.now), unconfirmed };
    await world.checkpoints.write('prod', doubtful, { nextBatch: checkpoint.nextBatch });
    await world.forward();
    await world.minute(world.happen('web', 9));
    expect((await newestBatch(world.archive, 'prod')).header.quietUntil).toBe(proven);
    expect(world.story).toEqual(['firing web 1']);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('batches that do not say how long it lasted are still read', async () => {
    const world = await afterSilence();
    await world.minute(world.happen('web'));
    for (const [key, bytes] of world.archive.objects) {
      const { quietUntil: _, ...header } = decodeHeader(bytes, placeOfBatchKey(key).batch, key);
      world.archive.objects.set(key, encodeBatch(header, [gzipSync(gunzipSync(bytes))]));
    }
    expect(world.story).toEqual(['firing web 1', 'resolved web 1', 'firing web 1']);
    expect(await world.backtest()).toEqual(world.alerts);
  });
});

describe('after a long outage', () => {
  async function outage(world, away) {
    await world.minute(world.happen('told'));
    await away(() => [world.happen('brief'), world.happen('lasting')]);
    for (let minute = 0; minute < 60; minute++) await away(() => [world.happen('lasting')]);
    world.answers = {};
    await world.minute(world.happen('lasting'));
    return world.story.toSorted();
  }
  const ALL = ['firing brief 1 late', 'firing lasting 62', 'firing told 1', 'resolved brief 1 late', 'resolved told 1'];

  test('of the destination, it gets what is firing with current numbers, and what is over as late', async () => {
    const world = await start();
    const away = (events) => {
      world.answers.webhook = down;
      return world.minute(events());
    };
    expect(await outage(world, away)).toEqual(ALL);
  });

  test('of the forwarder, likewise', async () => {
    const world = await start();
    expect(await outage(world, (events) => world.collect(events()))).toEqual(ALL);
  });

  test('an alert whose reply was lost is still resolved', async () => {
    const world = await start({}, 'pagerduty');
    world.answers.pagerduty = () => ({ ...down(), mayHaveArrived: true });
    await world.minute(world.happen('web'));
    world.answers.pagerduty = down;
    await world.minutes(60);
    world.answers = {};
    await world.minute();
    expect(world.story).toEqual(['firing web 1', 'firing web 1 late', 'resolved web 1']);
    expect(world.taken[1].id).toBe(world.taken[0].id);
  });

  test.each([
    ['slack', [24]],
    ['pagerduty', [1, 1]],
  ])('%s gets all that is over as one', async (type, sizes) => {
    const world = await start({}, type);
    world.answers[type] = down;
    for (let index = 0; index < 12; index++) await world.minute(world.happen(`app${index}`));
    await world.minutes(30);
    world.answers = {};
    await world.minute();
    expect(world.taken.map(({ alerts }) => alerts.length)).toEqual(sizes);
    expect(world.alerts.every(({ late }) => late)).toBe(true);
  });

  test('of over a week, the destination is told that it has lost some, and gets the rest', async () => {
    const world = await start();
    world.answers.webhook = down;
    await world.minute(world.happen('old'));
    await world.minutes(20);
    await world.collect([], 8 * DAY);
    world.answers = {};
    expect((await world.minute(world.happen('new'))).webhook).toMatchObject({ state: 'caught-up', skipped: 1 });
    expect([world.story, (await world.minute()).webhook.skipped]).toEqual([['firing new 1'], 0]);
  });
});

describe('a storm', () => {
  test('is a digest in chat, where a few groups are a message each', async () => {
    const world = await start({}, 'slack');
    await world.minute(many(world, 3));
    await world.minute(many(world, 40));
    expect(world.taken.map(({ alerts }) => alerts.length)).toEqual([1, 1, 1, 37]);
  });

  test('is one page, which resolves with its last group', async () => {
    const world = await start({}, 'pagerduty');
    await world.minute(many(world, 40));
    await world.minutes(30, () => [world.happen('app7')]);
    expect(world.taken.map(({ alerts }) => alerts)).toMatchObject([
      [{ status: 'firing', groups: 40, occurrences: 40 }],
    ]);
    await world.minutes(15);
    const [[fired], [resolved], ...rest] = world.taken.map(({ alerts }) => alerts);
    expect([resolved.status, resolved.key, rest]).toEqual(['resolved', fired.key, []]);
  });

  test('past the limit on groups is one more alert, which says so', async () => {
    const world = await start({}, 'slack');
    await world.minute(many(world, MAX_GROUPS + 3));
    expect(world.alerts).toHaveLength(MAX_GROUPS + 1);
    expect(world.alerts.at(-1)).toMatchObject({ occurrences: 3, group: { overflow: 'over 100000 groups' } });
  });

  test('reaches a webhook group by group', async () => {
    const world = await start();
    await world.minute(many(world, 120));
    expect(new Set(world.taken.map(({ id }) => id)).size).toBe(120);
  });
});

test('Alertmanager hears of a firing group in every run, also while the archive lags', async () => {
  const world = await start({}, 'alertmanager');
  await world.minute(world.happen('web'));
  await world.minute();
  world.now += HOUR;
  await world.forward();
  expect(world.story).toEqual(['firing web 1', 'firing web 1', 'firing web 1']);
});
