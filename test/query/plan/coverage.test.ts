import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import { coverageOf } from '../../../query/plan/coverage.js';
import { takeSnapshot } from '../../../query/plan/snapshot.js';
import { batchKeys } from '../../support/stored.js';
import { crash, World } from '../../support/world.js';

const START = Date.parse('2026-03-04T10:00:00Z');

async function warningsOf({ archive, checkpoints }, range = {}) {
  return (await coverageOf(await takeSnapshot({ archive, checkpoints }, ['prod']), ['prod'], range)).warnings;
}

/** Six days of three batches two hours apart, and one that ends each day: day 0 has 1 to 4, and day 5 has 21 to 23. */
async function logWithout(batches) {
  const world = new World({ request: { eventTtl: 2 * DAY } });
  for (let run = 0; run < 18; run++) {
    world.now = START + Math.floor(run / 3) * DAY + (run % 3) * 2 * HOUR - MINUTE;
    world.source.create(`e${run}`);
    await world.run();
  }
  const keys = batchKeys(world.archive.objects);
  for (const batch of batches) world.archive.objects.delete(keys[batch - 1]);
  return world;
}
const hours = (day, from, to) => ({ since: START + day * DAY + from * HOUR, until: START + day * DAY + to * HOUR });

describe('a missing batch', () => {
  test.each([
    [[10], hours(2, 1, 2), 'from 2026-03-06T10:00:00.000Z to 2026-03-06T14:00:00.000Z: batch 10 is gone'],
    [[5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16], hours(2, 1, 2), 'batches 5 to 16 are gone'],
    [[23], hours(5, 3, 4), 'to 2026-03-09T14:00:00.000Z: batch 23 is gone'],
    [[1, 2], { until: START + DAY }, 'It is batch 3: those before it have expired'],
    [Array.from({ length: 23 }, (_, index) => index + 1), hours(2, 1, 2), 'every batch of its log is gone'],
    [
      Array.from({ length: 11 }, (_, index) => 2 * index + 2),
      hours(0, 0, 124),
      '11 batches of 2026-03-04 to 2026-03-09',
    ],
  ])('is told of: %j', async (batches, range, warning) => {
    expect(await warningsOf(await logWithout(batches), range)).toEqual([expect.stringContaining(warning)]);
  });

  test('that held another time is not', async () => {
    const world = await logWithout([10]);
    for (const range of [hours(2, 5, 6), hours(1, 0, 4), hours(4, 0, 4)])
      expect(await warningsOf(world, range)).toEqual([]);
  });
});

test.each([
  [40_000, []],
  [10 * MINUTE, [expect.stringMatching(/covered until .*\(10m\w* before it was read\)/)]],
  [-DAY, [expect.stringContaining('a clock is wrong')]],
])('an archive that is %i ms behind says %j', async (lag, expected) => {
  const world = new World({ now: Date.now() - lag - MINUTE });
  await world.run();
  expect(await warningsOf(world)).toEqual(expected);
});

test('a replay that no later run has confirmed vouches for nothing', async () => {
  const world = new World({ request: { mode: 'follow' } });
  await world.run();
  world.source.create('a');
  world.source.touch();
  await world.run();
  const range = { since: START + MINUTE, until: START + 2 * MINUTE };
  expect(await warningsOf(world, range)).toEqual([expect.stringContaining('no run has yet confirmed')]);
  await world.run();
  expect(await warningsOf(world, range)).toEqual([]);
});

test('a range that a run could not replay says so, and another does not', async () => {
  const world = new World();
  await world.run();
  world.outage(20 * MINUTE);
  await world.run();
  await world.run();
  const range = { since: START + 5 * MINUTE, until: START + 10 * MINUTE };
  expect(await warningsOf(world, range)).toEqual([expect.stringContaining('overwritten or deleted')]);
  expect(await warningsOf(world, { since: world.now - 1000, until: world.now })).toEqual([]);
});

test('a first read that is under way covers nothing', async () => {
  const world = new World();
  for (const name of 'abc') world.source.create(name);
  await world.run({ timeLeft: () => 0 });
  expect(await warningsOf(world)).toEqual([expect.stringContaining('the first read of this cluster is not finished')]);
});

test("a bucket's newest batch vouches for nothing without its gap, even before that is on record", async () => {
  const world = new World();
  await world.run();
  world.outage(2 * HOUR);
  const putIfAbsent = (key, body) => (key.startsWith('gaps/') ? crash() : world.archive.putIfAbsent(key, body));
  await world.run({}, { archive: { putIfAbsent } }).catch(() => {});
  expect(await warningsOf({ archive: world.archive }, hours(0, 1, 2))).toEqual([expect.stringContaining('in a gap')]);
});

test('a batch that lands while the archive opens is neither vouched for nor missed', async () => {
  const world = new World();
  await world.run();
  const snapshot = await takeSnapshot({ archive: world.archive }, ['prod']);
  const listed = await snapshot.archive.list('events/cluster=prod/dt=2026-03-04/');
  world.source.create('late');
  await world.run();
  const { warnings } = await coverageOf(snapshot, ['prod'], { since: START + MINUTE, until: START + 2 * MINUTE });
  expect([listed.objects.length, warnings]).toEqual([1, [expect.stringContaining('covered until 2026-03-04T10:01')]]);
});
