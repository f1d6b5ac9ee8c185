import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { LineWriter } from '../../../lambda/log/line-writer.js';
import { Verification } from '../../../lambda/log/verify.js';
import { HOUR } from '../../../lambda/time.js';
import { versionsOf } from '../../support/events.js';
import { batchKeys } from '../../support/stored.js';
import { brokenList, World } from '../../support/world.js';

const ONE_PAGE = { timeLeft: () => 0 };
const reasons = (world) => world.gaps.map(({ reason }) => reason);
const problemsOf = async (world) =>
  (await new Verification(world.archive, 'prod', () => world.now).run(world.checkpoints)).problems;

/** Six new Events with no history to replay, of which a run has listed the first page. */
async function underWay({ isFirstRead = false } = {}) {
  const world = new World();
  if (!isFirstRead) await world.run();
  const before = world.checkpoint;
  const events = [...'abcdef'].map((name) => world.source.create(name));
  world.source.compact(world.source.revision);
  return { world, source: world.source, events, before, summary: await world.run(ONE_PAGE) };
}

describe.each([{ isFirstRead: true }, { isFirstRead: false }])('a list that meets a limit, %j', (options) => {
  test('commits its pages as format 2, and only its last moves the revision, and the time to its start', async () => {
    const { world, events, before, summary } = await underWay(options);
    const startedAt = new Date(world.now).toISOString();
    expect(summary).toMatchObject({ archived: 2, caughtUp: false, coveredUntil: before?.coveredUntil ?? null });
    expect(world.checkpoint).toMatchObject({ format: 2, pass: { revision: '106', startedAt } });
    const [key] = summary.batches;
    expect(decodeHeader(world.archive.objects.get(key), world.checkpoint.nextBatch - 1, key).format).toBe(2);

    await world.run(ONE_PAGE);
    expect(await world.run(ONE_PAGE)).toMatchObject({
      caughtUp: true,
      resourceVersion: '106',
      coveredUntil: startedAt,
    });
    expect([world.checkpoint.format, world.checkpoint.pass]).toEqual([1, undefined]);
    expect(new Set(world.records.map(({ format }) => format))).toEqual(new Set([1]));
    expect([versionsOf(world.records), await problemsOf(world)]).toEqual([versionsOf(events), []]);
  });

  test('goes on after a compaction, and leaves what is newer to the next list', async () => {
    const { world, source, events } = await underWay(options);
    const newer = [source.rewrite('a', { count: 2 }), source.rewrite('f', { count: 2 }), source.create('g')];
    source.compact();
    expect(await world.run()).toMatchObject({ seen: 3, archived: 3, resourceVersion: '106' });
    await world.run();
    expect([versionsOf(world.records), world.gaps]).toEqual([versionsOf([...events.slice(0, 5), ...newer]), []]);
  });

  test('outlives its checkpoint, and midnight', async () => {
    const { world, events } = await underWay(options);
    world.checkpoints.items.clear();
    world.now += 24 * HOUR;
    await world.run();
    expect([versionsOf(world.records), await problemsOf(world)]).toEqual([versionsOf(events), []]);
  });

  test('is given up for a resync after a restore', async () => {
    const { world, source } = await underWay(options);
    Object.assign(source, {
      revision: 101,
      compacted: 0,
      history: [],
      events: new Map([...source.events].slice(0, 1)),
    });
    expect(await world.run()).toMatchObject({ archived: 1, gaps: [{ reason: 'revision-rewound' }] });
    expect(await problemsOf(world)).toEqual([]);
  });
});

test('a list that outlasts the TTL is a gap only once it has lost its snapshot, and then just one', async () => {
  const { world, source } = await underWay();
  for (const name of 'gh') source.create(name);
  world.now += HOUR;
  expect((await world.run(ONE_PAGE)).gaps).toEqual([]);
  source.compact();
  for (let runs = 0; runs < 2; runs++) await world.run(ONE_PAGE);
  expect([reasons(world), world.checkpoint.pass]).toEqual([['events-expired'], undefined]);
});

test('a token that the server no longer knows ends in a resync, and not in failures for ever', async () => {
  const { world, source } = await underWay();
  const list = (request) => (request.resume ? [{ kind: 'expired' }] : source.list(request));
  expect(await world.run({}, { source: { list } })).toMatchObject({ archived: 6, caughtUp: true });
  expect([reasons(world), await problemsOf(world)]).toEqual([['revision-rewound'], []]);
});

test('a page that does not fit in a run is asked for in smaller ones, until that cannot be the cause', async () => {
  const { world } = await underWay();
  world.checkpoint.pass.next.pageSize = 5000;
  const sizes = [];
  for (let runs = 0; runs < 2; runs++) {
    await world.run(ONE_PAGE, { source: { list: brokenList } });
    sizes.push(world.checkpoint.pass.next.pageSize);
  }
  expect(sizes).toEqual([625, 79]);
  await expect(world.run(ONE_PAGE, { source: { list: brokenList } })).rejects.toThrow('crash');
});

test('verify finds a version that is in two batches of one list', async () => {
  const { world } = await underWay();
  await world.run();
  const { objects } = world.archive;
  const [, first, second] = batchKeys(objects);
  const writer = new LineWriter();
  writer.add(String(gunzipSync(objects.get(first))).match(/.*\n/)[0]);
  const { gzip, count, sha256 } = await writer.finish();
  objects.set(second, encodeBatch({ ...decodeHeader(objects.get(second), 3, second), count, sha256 }, gzip));
  expect(await problemsOf(world)).toEqual([
    { key: second, message: expect.stringContaining('an earlier batch holds') },
  ]);
});
