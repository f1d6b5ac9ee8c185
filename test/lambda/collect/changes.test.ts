import { describe, expect, test } from 'vitest';
import { DeniedError } from '../../../lambda/errors.js';
import { clusterStatus } from '../../../lambda/log/status.js';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import { versionsOf } from '../../support/events.js';
import { World } from '../../support/world.js';

async function started() {
  const world = new World();
  const first = world.source.create('first');
  expect(await world.run()).not.toHaveProperty('replayed');
  return { world, source: world.source, first };
}

/** A watch that sends nothing to a run that waits less than `ms`. `waits` gets what each run was ready to wait. */
const slow = (source, ms, waits = []) => ({
  source: {
    async *watch(after, patience) {
      waits.push(await patience());
      if (waits.at(-1) >= ms) yield* source.watch(after);
    },
  },
});
const watching = (watch) => ({ source: { watch } });
const statusOf = (world) => clusterStatus(world, 'prod', world.now);

describe('a default run', () => {
  test('lists from its checkpoint, and keeps the versions that were overwritten or deleted, in their order', async () => {
    const { world, source } = await started();
    const written = [source.create('a'), source.rewrite('a', { count: 2 }), source.create('b')];
    source.remove('b');
    written.push(source.rewrite('a', { count: 3 }));
    source.touch();
    const requests = [];
    const list = (request) => {
      requests.push(request.snapshot);
      return source.list(request);
    };
    const summary = await world.run({}, { source: { list } });
    expect(summary).toMatchObject({ seen: 5, archived: 4, alreadyArchived: 1, replayed: true, caughtUp: true });
    expect(requests).toEqual([{ match: 'NotOlderThan', revision: '101' }]);
    expect(world.records.slice(1).map((it) => it.resource_version)).toEqual(
      written.map((it) => it.metadata.resourceVersion),
    );
  });

  test('waits for a late watch once the list has shown that something is coming', async () => {
    const { world, source } = await started();
    source.create('a');
    source.rewrite('a', { count: 2 });
    expect(await world.run({}, slow(source, 7000))).toMatchObject({ archived: 2, replayed: true });
  });

  test('goes on with a second watch where the first broke', async () => {
    const { world, source, first } = await started();
    const written = [first, source.create('a'), source.rewrite('a', { count: 2 }), source.rewrite('a', { count: 3 })];
    const breaksOnce = async function* (after) {
      for await (const change of source.watch(after)) {
        yield change;
        if (after === '101') throw new Error('reset');
      }
    };
    expect(await world.run({}, watching(breaksOnce))).toMatchObject({ replayed: true });
    expect(versionsOf(world.records)).toEqual(versionsOf(written));
  });

  test('takes a restore between its head and its list for one, though the checkpoint lies before both', async () => {
    const { world, source } = await started();
    const backup = source.snapshot();
    source.create('lost');
    const list = (request) => {
      source.restore(backup);
      return source.list(request);
    };
    expect(await world.run({}, { source: { list } })).toMatchObject({ gaps: [{ reason: 'revision-rewound' }] });
  });

  test('leaves a backlog of versions to the next runs, and loses none', async () => {
    const { world, source, first } = await started();
    const written = [first, ...[2, 3, 4].map((count) => source.rewrite('first', { count }))];
    const caughtUp = [];
    for (const _ of [1, 2, 3]) caughtUp.push((await world.run({ maxBatchBytes: -1 })).caughtUp);
    expect([caughtUp, versionsOf(world.records)]).toEqual([[false, false, true], versionsOf(written)]);
  });
});

describe('on a quiet cluster', () => {
  test('a run does not wait for its watch, and the next one keeps the Event that came and went', async () => {
    const { world, source } = await started();
    source.create('brief');
    source.remove('brief');
    source.touch();
    const waits = [];
    expect(await world.run({}, slow(source, 100, waits))).toMatchObject({ archived: 0, resourceVersion: '101' });
    expect(await world.run({}, slow(source, 100, waits))).toMatchObject({ archived: 1, replayed: true });
    expect(waits).toEqual([0, 250]);
  });

  test('a watch that is too slow for a glance is listened to before etcd can forget what came and went', async () => {
    const { world, source } = await started();
    source.create('brief');
    source.remove('brief');
    const waits = [];
    for (let runs = 0; runs < 4; runs++) {
      source.touch();
      await world.run({}, slow(source, 2000, waits));
    }
    expect([waits, world.records.length]).toEqual([[0, 250, 0, 3000], 2]);
  });

  test('a glance is no ground to pass over a history that is gone, so the loss is told', async () => {
    const { world, source } = await started();
    source.create('brief');
    source.remove('brief');
    for (const _ of [1, 2]) await world.run({}, slow(source, 2000));
    source.compact(source.revision);
    source.create('later');
    expect(await world.run()).toMatchObject({ archived: 1, replayed: false });
  });

  test('a namespace that came and went with many Events is listened for at once', async () => {
    const { world, source } = await started();
    for (let index = 0; index < 600; index++) source.remove(source.create(`e${index}`).metadata.name);
    expect(await world.run({}, slow(source, 2000))).toMatchObject({ archived: 600 });
  });

  test('a silent watch moves nothing, so a later one still brings what came and went', async () => {
    const { world, source } = await started();
    source.create('brief');
    source.remove('brief');
    for (let runs = 0; runs < 4; runs++) await world.run({}, slow(source, Number.POSITIVE_INFINITY));
    expect(await world.run()).toMatchObject({ archived: 1 });
  });

  test.each([
    ['list', 1],
    ['list', 2],
    ['list', 3],
    ['list', 4],
    ['follow', 2],
  ])('the replay outlives compactions: %s mode, every %i minutes', async (mode, minutes) => {
    const { world, source } = await started();
    const heads = [];
    const run = () => {
      world.now += (minutes - 1) * MINUTE;
      source.touch(10);
      heads.push({ at: world.now, revision: source.revision });
      source.compact(heads.findLast(({ at }) => at <= world.now - 5 * MINUTE)?.revision ?? 0);
      return world.run({ mode }, mode === 'list' ? slow(source, 100) : {});
    };
    for (let runs = 0; runs < 70; runs++) expect(await run()).toMatchObject({ replayed: true, gaps: [] });
    source.create('a');
    source.rewrite('a', { count: 2 });
    expect(await run()).toMatchObject({ archived: 2, replayed: true });
  });
});

describe('with no replay to be had', () => {
  const denied = () => {
    throw new DeniedError('this identity may not watch Events (403).');
  };
  const stalled = (source) =>
    async function* (after) {
      yield (await source.watch(after).next()).value;
    };
  const unanswered = async function* () {
    yield { type: 'UNANSWERED' };
  };

  test.each([
    ['a compacted history', (source) => source.compact(), /compacted/],
    ['over 50,000 revisions', (source) => source.touch(50_000), /50,000/],
    ['no right to watch', () => watching(denied), /403/],
    ['a stall', (source) => watching(stalled(source)), /did not send/],
    ['a watch with no reply', () => watching(unanswered), /did not send/],
  ])('after %s, the run keeps the list, records no gap, and says so', async (_, spoil, why) => {
    const { world, source, first } = await started();
    source.create('a');
    const live = [first, source.rewrite('a', { count: 2 }), source.create('b')];
    const summary = await world.run({}, spoil(source));
    expect(summary).toMatchObject({ replayed: false, whyNotReplayed: expect.stringMatching(why), gaps: [] });
    const unreplayed = { since: '2026-03-04T10:01:00.000Z', until: '2026-03-04T10:02:00.000Z' };
    expect(await statusOf(world)).toMatchObject({ replayed: false, unreplayed, lagSeconds: 0 });

    live.push(source.create('c'));
    expect(await world.run()).toMatchObject({ replayed: true });
    expect(await statusOf(world)).toMatchObject({ replayed: true, unreplayed });
    expect(versionsOf(world.records)).toEqual(versionsOf(live));
  });

  test('the span begins before an Event that came and went, and that the previous run had left to this one', async () => {
    const { world, source } = await started();
    source.create('brief');
    source.remove('brief');
    await world.run({}, slow(source, 100));
    source.compact();
    await world.run();
    expect((await statusOf(world)).unreplayed).toMatchObject({ since: '2026-03-04T10:01:00.000Z' });
  });

  test('a second span within the hour does not hide the first', async () => {
    const { world, source } = await started();
    for (const [name, overrides] of [
      ['a', watching(denied)],
      ['b', {}],
      ['c', watching(denied)],
    ]) {
      source.create(name);
      await world.run({}, overrides);
    }
    const unreplayed = { since: '2026-03-04T10:01:00.000Z', until: '2026-03-04T10:04:00.000Z' };
    expect(await statusOf(world)).toMatchObject({ unreplayed });
  });

  test('runs in a row make one span, which is told for a week', async () => {
    const { world, source } = await started();
    for (const name of ['a', undefined, 'b']) {
      if (name) source.create(name);
      source.touch();
      expect(await world.run({}, watching(denied))).toMatchObject({ replayed: false });
    }
    const unreplayed = { since: '2026-03-04T10:01:00.000Z', until: '2026-03-04T10:04:00.000Z' };
    const told = [];
    for (const days of [6, 1]) {
      world.now += days * DAY;
      source.create(`after-${days}`);
      await world.run();
      told.push((await statusOf(world)).unreplayed);
    }
    expect(told).toMatchObject([unreplayed, undefined]);
  });
});

describe('an outage longer than the TTL', () => {
  async function afterOutage() {
    const { world, source } = await started();
    source.create('expires');
    for (const name of ['first', 'expires']) source.remove(name);
    world.now += 2 * HOUR;
    return { world, source };
  }

  test.each([
    ['a live Event', (source) => source.create('live'), 3],
    ['the last expiry', () => {}, 2],
  ])('is no gap where the replay reaches %s', async (_, act, records) => {
    const { world, source } = await afterOutage();
    act(source);
    for (const _ of [1, 2, 3]) {
      source.touch();
      expect(await world.run()).toMatchObject({ caughtUp: true, replayed: true, gaps: [] });
    }
    expect(world.records).toHaveLength(records);
  });

  test.each([0, 1])('is a gap where the watch stalls after %i lines', async (lines) => {
    const { world, source } = await afterOutage();
    const watch = async function* (after) {
      if (lines > 0) yield (await source.watch(after).next()).value;
    };
    expect(await world.run({}, watching(watch))).toMatchObject({ gaps: [{ reason: 'events-expired' }] });
  });
});
