import { createHash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { assertNoSilentLoss } from '../../../lambda/collect/coverage.js';
import { newCheckpoint } from '../../../lambda/log/checkpoint.js';
import { decodeHeader } from '../../../lambda/log/header.js';
import { Verification } from '../../../lambda/log/verify.js';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import { versionsOf } from '../../support/events.js';
import { batchKeys } from '../../support/stored.js';
import { crash, World } from '../../support/world.js';

const key = (batch, day = '04') => `events/cluster=prod/dt=2026-03-${day}/${String(batch).padStart(12, '0')}.ndjson.gz`;

async function started() {
  const world = new World();
  const first = world.source.create('first');
  await world.run();
  return { world, first };
}

describe('the log', () => {
  test('the first run archives every live Event, and says so', async () => {
    const world = new World();
    const events = [...'abc'].map((name) => world.source.create(name));
    expect(await world.run({ runId: 'one' })).toEqual({
      cluster: 'prod',
      runId: 'one',
      trigger: 'manual',
      mode: 'list',
      seen: 3,
      archived: 3,
      alreadyArchived: 0,
      filtered: 0,
      batches: [key(1)],
      gaps: [],
      initialSync: true,
      caughtUp: true,
      resourceVersion: '103',
      coveredUntil: '2026-03-04T10:01:00.000Z',
    });
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
    expect(world.records[0]).toMatchObject({ origin: 'initial', batch: 1, collected_at: '2026-03-04T10:01:00.000Z' });
  });

  test("the header of a large batch has its count, its lines' hash and the next checkpoint", async () => {
    const world = new World();
    for (let index = 0; index < 400; index++) world.source.create(`e${index}`, { message: 'é😀'.repeat(1000) });
    await world.run();
    const batch = world.archive.objects.get(key(1));
    const sha256 = createHash('sha256').update(gunzipSync(batch)).digest('hex');
    expect(decodeHeader(batch, 1, '')).toMatchObject({ count: 400, sha256, checkpoint: world.checkpoint });
    expect(world.records).toHaveLength(400);
  });

  test('the first read of an empty cluster commits an empty batch', async () => {
    const world = new World();
    expect(await world.run()).toMatchObject({ batches: [key(1)], initialSync: true });
    expect(world.records).toEqual([]);
  });

  test('a run with nothing new only moves the checkpoint', async () => {
    const { world } = await started();
    world.source.touch(5);
    expect(await world.run()).toMatchObject({ seen: 1, alreadyArchived: 1, batches: [], initialSync: false });
    expect(world.checkpoint).toMatchObject({
      nextBatch: 2,
      resourceVersion: '101',
      unconfirmed: { head: '106' },
      coveredUntil: '2026-03-04T10:02:00.000Z',
    });
  });

  test('a new day begins with an empty batch under the old one, and never goes back', async () => {
    const { world } = await started();
    world.source.create('second');
    world.now += DAY;
    expect((await world.run({ eventTtl: 2 * DAY })).batches).toEqual([key(2), key(3, '05')]);
    world.source.create('third');
    world.now -= DAY;
    expect((await world.run()).batches).toEqual([key(4, '05')]);
    expect(world.records.map(({ batch }) => batch)).toEqual([1, 3, 4]);
  });
});

describe('crashes and rivals', () => {
  test('a run that dies between the put and the checkpoint is settled by the next', async () => {
    const { world, first } = await started();
    const second = world.source.create('second');
    await expect(world.run({}, { checkpoints: { write: crash } })).rejects.toMatchObject({
      summary: { batches: [key(2)] },
    });
    const third = world.source.create('third');
    expect(await world.run()).toMatchObject({ archived: 1, alreadyArchived: 2, batches: [key(3)] });
    expect(versionsOf(world.records)).toEqual(versionsOf([first, second, third]));
  });

  test('a retry after a lost reply adopts its own batch', async () => {
    const { world } = await started();
    world.source.create('second');
    const putIfAbsent = (...args) => world.archive.putIfAbsent(...args).then(() => 'exists');
    expect(await world.run({}, { archive: { putIfAbsent } })).toMatchObject({ archived: 1, batches: [key(2)] });
  });

  test("the loser of a race takes the winner's checkpoint, and what only it saw comes next time", async () => {
    const { world, first } = await started();
    const events = [first, world.source.create('second')];
    const identify = async () => {
      await world.run({}, { checkpoints: { write: crash } }).catch(() => {});
      events.push(world.source.create('third'));
    };
    expect(await world.run({}, { source: { identify } })).toMatchObject({
      archived: 0,
      batches: [],
      resourceVersion: '102',
    });
    await world.run();
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });

  test('a deleted checkpoint is rebuilt from the newest batch, whatever imports there are', async () => {
    const { world } = await started();
    world.source.create('second');
    await world.run();
    world.archive.objects.set(
      'events/cluster=prod/dt=2099-01-01/import-abc.ndjson.gz',
      world.archive.objects.get(key(1)),
    );
    world.checkpoints.items.clear();
    expect(await world.run()).toMatchObject({ archived: 0, alreadyArchived: 2, initialSync: false });
    expect(world.checkpoint).toMatchObject({ nextBatch: 3, createdAt: '2026-03-04T10:01:00.000Z' });
  });

  test('a checkpoint rolled back to a batch that has expired goes on from the end of the log', async () => {
    const { world } = await started();
    const backup = world.checkpoint;
    world.now += DAY;
    const second = world.source.create('second');
    await world.run({ eventTtl: 2 * DAY });
    for (const expired of [key(1), key(2)]) world.archive.objects.delete(expired);
    world.checkpoints.items.set('prod', backup);
    expect(await world.run()).toMatchObject({ batches: [], gaps: [] });
    expect(versionsOf(world.records)).toEqual(versionsOf([second]));
  });

  test('a first run that was paused over midnight, while its checkpoint was deleted, begins no second log', async () => {
    const world = new World();
    world.source.create('first');
    const identify = async () => {
      world.checkpoints.items.clear();
      world.now += DAY;
      await world.run();
    };
    await world.run({}, { source: { identify } });
    expect(batchKeys(world.archive.objects)).toEqual([key(1, '05')]);
  });

  test('a new checkpoint that lands late, on another day, finds the log that was begun meanwhile', async () => {
    const { world } = await started();
    world.now += DAY;
    world.checkpoints.items.set('prod', newCheckpoint(world.now));
    await world.run({ eventTtl: 2 * DAY });
    expect([batchKeys(world.archive.objects), world.records.length]).toEqual([[key(1), key(2)], 1]);
  });

  test('a damaged header stops the run, with the checkpoint where it was', async () => {
    const { world } = await started();
    const before = world.checkpoint;
    world.archive.objects.set(key(2), Buffer.from('junk'));
    await expect(world.run()).rejects.toThrow(/^prod: the header of .*000000000002\.ndjson\.gz is damaged/);
    expect(world.checkpoint).toEqual(before);
  });
});

describe('gaps', () => {
  test('an outage longer than the TTL is recorded once, from ten minutes before it', async () => {
    const { world } = await started();
    world.outage(HOUR);
    const gap = {
      format: 1,
      cluster: 'prod',
      batch: 2,
      reason: 'events-expired',
      gap_start: '2026-03-04T09:51:00.000Z',
      gap_end: '2026-03-04T11:02:00.000Z',
    };
    expect((await world.run()).gaps).toEqual([gap]);
    expect(String(world.archive.objects.get('gaps/cluster=prod/2026-03-04-000000000002.json'))).toBe(
      `${JSON.stringify(gap)}\n`,
    );
    world.checkpoints.items.clear();
    expect((await world.run()).gaps).toEqual([]);
    expect(world.gaps).toEqual([gap]);
  });

  test('an outage of exactly the TTL is no gap', async () => {
    const { world } = await started();
    world.outage(HOUR - 60_000);
    expect((await world.run()).gaps).toEqual([]);
  });

  test('a gap whose run died before it was stored is reported by the next', async () => {
    const { world } = await started();
    world.outage(2 * HOUR);
    const putIfAbsent = (key, body) => (key.startsWith('gaps/') ? crash() : world.archive.putIfAbsent(key, body));
    await expect(world.run({}, { archive: { putIfAbsent } })).rejects.toMatchObject({ summary: { gaps: [] } });
    expect((await world.run()).gaps).toMatchObject([{ batch: 2 }]);
    expect(world.gaps).toHaveLength(1);
  });

  test('a run that was paused while others kept watch records none', async () => {
    const { world } = await started();
    const identify = async () => {
      for (let minute = 0; minute < 70; minute++) await world.run();
    };
    expect(await world.run({}, { source: { identify } })).toMatchObject({ gaps: [], batches: [] });
    expect(world.gaps).toEqual([]);
  });

  test('a replaced cluster is refused unless it is expected', async () => {
    const { world } = await started();
    world.source.uid = 'another';
    await expect(world.run({ acceptReplacedCluster: false })).rejects.toThrow(/Check --context.*--cluster-replaced/);
    expect((await world.run()).gaps).toMatchObject([{ reason: 'cluster-replaced' }]);
    expect(world.records.at(-1).origin).toBe('resync');
    expect(world.checkpoint.clusterUid).toBe('another');
  });

  test('an identity that may not be read is kept, and one that is first read later is adopted', async () => {
    const world = new World();
    const forbidden = { source: { identify: async () => undefined } };
    for (const overrides of [forbidden, {}, forbidden]) await world.run({}, overrides);
    expect([world.checkpoint.clusterUid, world.gaps]).toEqual([world.source.uid, []]);
  });
});

describe('clocks', () => {
  const checked = { maxClockSkew: 15 * MINUTE };
  const serverBehind = (world, ms) => ({ source: { time: async () => world.now - ms } });

  test.each([
    [30 * DAY, /clock is 30d ahead of the API server's/],
    [-16 * MINUTE, /clock is 16m behind the API server's/],
  ])('a run that checks its clock writes nothing when it is off by %i ms', async (skew, message) => {
    const world = new World();
    await expect(world.run(checked, serverBehind(world, skew))).rejects.toThrow(message);
    expect([world.checkpoint, world.archive.objects.size]).toEqual([undefined, 0]);
  });

  test("within the limit it goes by the server's time, so that it hides no part of the next outage", async () => {
    const world = new World();
    expect(await world.run(checked, serverBehind(world, 14 * MINUTE))).toMatchObject({
      clockSkewSeconds: 840,
      coveredUntil: '2026-03-04T09:47:00.000Z',
    });
  });

  test('a run that trusts its clock tells the difference, and verify names a log in the future', async () => {
    const { world } = await started();
    const { now } = world;
    world.now += 30 * DAY;
    expect(await world.run({}, serverBehind(world, 30 * DAY))).toMatchObject({ clockSkewSeconds: 30 * 86_400 });
    expect((await new Verification(world.archive, 'prod', () => now).run(world.checkpoints)).problems).toEqual([
      { key: key(2), message: expect.stringMatching(/in the future: its batches go under 2026-04-03/) },
    ]);
  });
});

test('a checkpoint that would cover more than the TTL with neither proof nor a gap is never written', async () => {
  const { world } = await started();
  const from = world.checkpoint;
  const to = { ...from, coveredUntil: '2026-03-04T11:01:00.001Z' };
  expect(() => assertNoSilentLoss(HOUR, from, to, {})).toThrow(/neither proof nor a gap/);
  expect(() => assertNoSilentLoss(HOUR, from, to, { replayedUntil: to.coveredUntil })).not.toThrow();
});

test.each([
  [{ cluster: 'Prod EU' }, 'cluster must be'],
  [{ startFrom: undefined }, 'startFrom is missing'],
  [{ startFrom: 'Oldest' }, 'startFrom must be oldest or now'],
  [{ eventTtl: '1h' }, 'eventTtl must be'],
])("a program's request with %j is refused, and nothing is written", async (fields, message) => {
  const world = new World();
  await expect(world.run(fields)).rejects.toThrow(message);
  expect([world.archive.objects.size, world.checkpoint]).toEqual([0, undefined]);
});
