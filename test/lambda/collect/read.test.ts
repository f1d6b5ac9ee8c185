import { describe, expect, test } from 'vitest';
import { RecordedSource } from '../../../lambda/kubernetes/recording.js';
import { HOUR } from '../../../lambda/time.js';
import { RECORDING, versionsOf } from '../../support/events.js';
import { brokenList, crash, World } from '../../support/world.js';

async function following() {
  const world = new World({ request: { mode: 'follow' } });
  const first = world.source.create('first');
  await world.run();
  return { world, source: world.source, first, before: world.checkpoint };
}
const silent = { source: { watch: async function* () {} } };
const late = (source) => ({
  source: {
    async *watch(after, patience) {
      if (patience) yield* source.watch(after);
    },
  },
});
const reasons = (world) => world.gaps.map(({ reason }) => reason);

describe('follow mode', () => {
  test.each(['follow', 'list'])('keeps all 83 versions of the recording, as mode %s', async (mode) => {
    const world = new World({ source: new RecordedSource([]) });
    await world.run();
    world.source = new RecordedSource(RECORDING);
    expect(await world.run({ mode })).toMatchObject({ archived: 83, gaps: [], replayed: true });
    expect(new Set(versionsOf(world.records)).size).toBe(83);
  });

  test('moves past a deletion without storing it', async () => {
    const { world, source } = await following();
    const { metadata } = source.remove('first');
    expect(await world.run()).toMatchObject({ seen: 0, batches: [], resourceVersion: metadata.resourceVersion });
  });

  test('a watch that stalls moves only to the last revision received', async () => {
    const { world, source, first } = await following();
    const events = [first, source.create('a'), source.create('b')];
    const watch = async function* (after) {
      yield (await source.watch(after).next()).value;
    };
    expect(await world.run({}, { source: { watch } })).toMatchObject({ archived: 1, resourceVersion: '102' });
    await world.run();
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });

  test('a silent watch with nothing new is a heartbeat that leaves the revision', async () => {
    const { world, source } = await following();
    source.touch(9);
    expect(await world.run()).toMatchObject({ batches: [], gaps: [], resourceVersion: '101', caughtUp: true });
  });

  test('a watch that is late is waited for, once a list has shown that something is coming', async () => {
    const { world, source, first } = await following();
    const events = [first, source.create('a'), source.rewrite('a', { count: 2 })];
    source.touch();
    expect(await world.run({}, late(source))).toMatchObject({ archived: 2, gaps: [], caughtUp: true });
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });

  test('an Event that was made and deleted is in no list, and a late watch still brings it', async () => {
    const { world, source } = await following();
    source.create('brief');
    source.remove('brief');
    expect(await world.run({}, late(source))).toMatchObject({ archived: 1, gaps: [] });
  });

  test('a wait that the deadline cuts short is left to the next run, until a third of the TTL has passed', async () => {
    const { world, source } = await following();
    source.create('second');
    const watch = async function* (_, patience) {
      if (patience) yield await crash();
    };
    const cutShort = () => world.run({ timeLeft: () => 0 }, { source: { watch } });
    expect(await cutShort()).toMatchObject({ archived: 0, caughtUp: false, gaps: [] });
    world.now += HOUR / 3;
    expect(await cutShort()).toMatchObject({ archived: 1, gaps: [{ reason: 'history-expired' }] });
  });

  test('if it never comes, the list is committed with a gap', async () => {
    const { world, source } = await following();
    source.create('second');
    expect(await world.run({}, silent)).toMatchObject({ archived: 1, gaps: [{ reason: 'history-expired' }] });
  });

  test('past the TTL, an empty list proves nothing: a late watch still has the Events, and a silent one is a gap', async () => {
    for (const [watch, expected] of [
      [late, { archived: 1, gaps: [] }],
      [() => silent, { archived: 0, gaps: [{ reason: 'events-expired' }] }],
    ]) {
      const { world, source } = await following();
      source.create('expires');
      source.remove('expires');
      world.now += HOUR;
      expect(await world.run({}, watch(source))).toMatchObject(expected);
    }
  });

  test('a watch that sends one line in each run does not pass for one that has caught up', async () => {
    const { world, source } = await following();
    for (const name of 'abcdef') source.create(name);
    const watch = async function* (after) {
      yield (await source.watch(after).next()).value;
    };
    for (let runs = 0; runs < 2; runs++) await world.run({}, { source: { watch } });
    expect([world.records.length, reasons(world)]).toEqual([7, ['history-expired']]);
  });

  test('a replay that meets its limit commits what it has, and covers nothing until it has caught up', async () => {
    const { world, source, first, before } = await following();
    const events = [first, source.create('a'), source.rewrite('a', { count: 2 }), source.create('b')];
    for (const resourceVersion of ['102', '103']) {
      const partial = { archived: 1, caughtUp: false, resourceVersion, coveredUntil: before.coveredUntil };
      expect(await world.run({ timeLeft: () => 0 })).toMatchObject(partial);
      expect(world.checkpoint.format).toBe(1);
    }
    expect(await world.run()).toMatchObject({ caughtUp: true, coveredUntil: '2026-03-04T10:04:00.000Z' });
    expect([versionsOf(world.records), world.gaps]).toEqual([versionsOf(events), []]);
  });

  test('revisions of other resources that earlier runs have seen pass are no backlog', async () => {
    const { world, source } = await following();
    source.create('second');
    for (let runs = 0; runs < 3; runs++) {
      source.touch(26_000);
      await world.run();
    }
    expect([world.records.length, world.gaps]).toEqual([2, []]);
  });

  test('the mode can change between any two runs', async () => {
    const { world, source, first } = await following();
    const events = [first];
    for (const mode of ['list', 'follow', 'follow', 'list', 'list', 'follow']) {
      events.push(source.rewrite('first', { count: events.length + 1 }));
      await world.run({ mode });
    }
    expect([versionsOf(world.records), world.gaps]).toEqual([versionsOf(events), []]);
  });
});

describe('lost history', () => {
  test.each([
    ['a compaction', (source) => source.compact()],
    ['over 50,000 revisions', (source) => source.touch(50_000)],
  ])('after %s, the run lists and records history-expired', async (_, forget) => {
    const { world, source } = await following();
    source.create('second');
    forget(source);
    expect(await world.run()).toMatchObject({ archived: 1, alreadyArchived: 1 });
    expect([reasons(world), world.records.at(-1).origin]).toEqual([['history-expired'], 'list']);
  });

  test('what the watch had sent before its 410 is not stored twice', async () => {
    const { world, source, first } = await following();
    const second = source.create('second');
    source.touch();
    const watch = async function* () {
      yield* [{ type: 'ADDED', event: second }, { type: 'EXPIRED' }];
    };
    await world.run({}, { source: { watch } });
    expect(versionsOf(world.records)).toEqual(versionsOf([first, second]));
  });

  test('if the list fails too, the checkpoint stays and a later run records the gap', async () => {
    const { world, source, before } = await following();
    source.create('second');
    source.compact();
    await expect(world.run({}, { source: { list: brokenList } })).rejects.toThrow();
    expect([world.checkpoint, world.gaps]).toEqual([before, []]);
    expect((await world.run()).gaps).toMatchObject([{ reason: 'history-expired' }]);
  });

  test('past the TTL too, the one gap is events-expired', async () => {
    const { world, source } = await following();
    source.touch(2);
    source.compact();
    world.now += HOUR;
    await world.run();
    expect(reasons(world)).toEqual(['events-expired']);
  });
});

describe.each(['list', 'follow'])('a revision that went back, in %s mode', (mode) => {
  test('is a resync with a gap, which outranks an outage', async () => {
    const { world, source } = await following();
    const backup = source.snapshot();
    source.create('second');
    await world.run();
    source.restore(backup);
    world.now += 2 * HOUR;
    expect(await world.run({ mode })).toMatchObject({ archived: 1, resourceVersion: '101' });
    expect([reasons(world), world.records.at(-1).origin]).toEqual([['revision-rewound'], 'resync']);
  });

  test('with only one of its two signs fails the run', async () => {
    const { world, source, before } = await following();
    source.touch();
    const oneSign = mode === 'list' ? { list: () => [{ kind: 'ahead' }] } : { head: async () => '7' };
    await expect(world.run({ mode }, { source: oneSign })).rejects.toThrow(/answers disagree/);
    expect([world.checkpoint, world.gaps]).toEqual([before, []]);
  });
});
