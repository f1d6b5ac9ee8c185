import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { EVENTS } from '../../../lambda/catalog/views.js';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { batchKey, dayFileKey, dayIndexKey } from '../../../lambda/log/keys.js';
import { sha256 } from '../../../lambda/stored.js';
import { DAY, dayOf, HOUR } from '../../../lambda/time.js';
import { compactorOf, eventAt, importLate, liveDays, rowsOfDayFile } from '../../support/compaction.js';
import { CASES, versionsOf } from '../../support/events.js';
import { recordsOf } from '../../support/stored.js';
import { synth } from '../../support/template.js';
import { World } from '../../support/world.js';

const START = Date.parse('2026-03-01');
const day = (index) => dayOf(START + index * DAY);
const tablesOf = (context) =>
  synth(context)
    .all('Glue::Table')
    .map(({ TableInput }) => TableInput);
const TABLES = tablesOf({});

/** Four closed days and an open one. Day n has the batches 4n + 1 to 4n + 4, of which the last is empty. */
async function fiveDays(tables = TABLES) {
  const world = new World();
  await liveDays(world, START, 5);
  const { objects } = world.archive;
  const compactor = compactorOf(world, tables);
  return {
    world,
    objects,
    ...compactor,
    under: (prefix) => [...objects.keys()].filter((key) => key.startsWith(prefix)).sort(),
    expectAthenaRight: async () => expect(await compactor.seenByAthena()).toEqual(versionsOf(world.records)),
  };
}

const files = (keys) => keys.filter((key) => !/\/dt=[^/]+\/_/.test(key));
const ownColumns = ({ workload, node, container, occurrences, counted_from, span_ms, previous_run_ms, ...own }) => own;

const daysOf = (places) => places.map((it) => it.day);

test('each closed day becomes one file of every column but raw, and the log stays as it is', async () => {
  const { world, objects, run, under, viewSql } = await fiveDays();
  const log = new Map(objects);
  expect(await run()).toMatchObject({ problems: [], waiting: 0, lagSeconds: 0 });
  expect(files(under('days/'))).toEqual([
    dayIndexKey('prod'),
    ...[0, 1, 2, 3].map((it) => dayFileKey('prod', day(it))),
  ]);
  const rows = await rowsOfDayFile(objects.get(dayFileKey('prod', day(1))));
  expect(rows[0]).toMatchObject({ workload: 'cart', node: 'node-a', count: 8, occurrences: 2 });
  expect(rows.map(ownColumns)).toEqual(
    world.records.filter(({ batch }) => batch > 4 && batch <= 8).map(({ raw, ...rest }) => ({ ...rest, dt: day(1) })),
  );
  expect(new Map([...objects].filter(([key]) => !key.startsWith('days/')))).toEqual(log);
  expect(viewSql()).toContain(`WHEN 'prod' THEN '${day(3)}'`);

  const done = new Map(objects);
  expect((await run()).compacted).toEqual([]);
  expect(objects).toEqual(done);
});

test('hard Events keep every value', async () => {
  const world = new World();
  for (const { event } of CASES) world.source.create(event.metadata.name, event);
  await world.run();
  const records = world.records.map(({ raw, ...rest }) => ({ ...rest, dt: '2026-03-04' }));
  world.now += DAY;
  await world.run();
  await compactorOf(world, TABLES).run();
  const rows = await rowsOfDayFile(world.archive.objects.get(dayFileKey('prod', '2026-03-04')));
  expect(rows.map(ownColumns)).toEqual(records);
});

test('a day is closed by a header and not by the clock, unless the log has only imports', async () => {
  const { world, run } = await fiveDays();
  world.now += 10 * DAY;
  for (const ago of [0, 1, 2]) await importLate(world.archive, `i${ago}`, world.now - ago * DAY, { cluster: 'old' });
  await importLate(world.archive, 'later', world.now - 5 * DAY);
  const { compacted, lagSeconds } = await run();
  expect([daysOf(compacted), lagSeconds]).toEqual([[0, 1, 2, 3, 12].map(day), 0]);
});

describe('with too little time', () => {
  test('a backlog is done over many runs, a day in parts, and the lag falls meanwhile', async () => {
    const { world, objects, run, under, expectAthenaRight } = await fiveDays();
    const lags = [];
    do {
      let objectsRead = 0;
      const summary = await run({ timeLeft: () => 3 - objectsRead, onProgress: () => (objectsRead += 1) });
      lags.push(summary.lagSeconds);
      await expectAthenaRight();
    } while (lags.at(-1) > 0 && lags.length < 20);
    const sinceEndOf = (index) => (world.now - START - (index + 1) * DAY) / 1000;
    expect(lags).toEqual([0, 1, 2, 3, 3].map(sinceEndOf).concat(0));
    // A closed day has its file, its rollup and its counts, and the open one a part and its counts.
    expect(under('days/')).toHaveLength(1 + 4 * 3 + 2);
    expect(await rowsOfDayFile(objects.get(dayFileKey('prod', day(0))))).toHaveLength(6);
  });

  async function withOnePart() {
    const archive = await fiveDays();
    let objectsRead = 0;
    await archive.run({ timeLeft: () => 1 - objectsRead, onProgress: () => (objectsRead += 1) });
    return archive;
  }

  test('a part that is damaged is named, and made again', async () => {
    const { objects, run, under, expectAthenaRight } = await withOnePart();
    objects.set(under(`days/cluster=prod/dt=${day(0)}/_part`)[0], Buffer.from('PAR1 damaged PAR1'));
    expect((await run()).problems).toMatchObject([{ day: day(0), message: expect.stringContaining('was damaged') }]);
    expect(await run()).toMatchObject({ problems: [], waiting: 0 });
    await expectAthenaRight();
  });

  test('a part whose batch has gone since is not used', async () => {
    const { objects, run, expectAthenaRight } = await withOnePart();
    objects.delete(batchKey('prod', { day: day(0), batch: 1 }));
    expect(await run()).toMatchObject({ problems: [], waiting: 0 });
    await expectAthenaRight();
  });
});

describe('a change to a closed day', () => {
  test('by an import is in Athena after the next run, even one with no time to compact', async () => {
    const { world, run, under, expectAthenaRight } = await fiveDays();
    await run();
    await importLate(world.archive, 'late', START + DAY);
    expect(await run({ timeLeft: () => 0 })).toMatchObject({ compacted: [], waiting: 2 });
    await expectAthenaRight();
    // The next day looked back on it.
    expect((await run()).compacted).toMatchObject([{ day: day(1), records: 7 }, { day: day(2) }]);
    await expectAthenaRight();
    expect(under('days/')).toHaveLength(1 + 4 * 3 + 2);
  });

  test.each([
    ['an import that leaves no mark', ({ world }) => importLate(world.archive, 'late', START, { marks: false })],
    ['a batch that is deleted', ({ objects }) => objects.delete(batchKey('prod', { day: day(1), batch: 6 }))],
  ])('by %s is there within a day', async (_, change) => {
    const archive = await fiveDays();
    await archive.run();
    await change(archive);
    archive.world.now += 21 * HOUR;
    expect((await archive.run()).compacted).toHaveLength(2);
    await archive.expectAthenaRight();
  });

  test('by imports into more days than the view can name lowers the watermark', async () => {
    const { world, run, viewSql, expectAthenaRight } = await fiveDays();
    await run();
    for (let ago = 1; ago <= 60; ago++) await importLate(world.archive, `old-${ago}`, START - ago * DAY);
    await run({ timeLeft: () => 0 });
    expect(viewSql()).toBe(EVENTS.sql([]));
    await expectAthenaRight();
  });
});

test('a day or a cluster that retention removed leaves days/', async () => {
  const { objects, run, under, expectAthenaRight } = await fiveDays();
  await run();
  for (const key of under(`events/cluster=prod/dt=${day(0)}`)) objects.delete(key);
  expect((await run()).removed).toEqual([{ cluster: 'prod', day: day(0) }]);
  await expectAthenaRight();
  for (const key of under('events/')) objects.delete(key);
  await run();
  expect(under('days/')).toEqual([dayIndexKey('prod')]);
  expect(JSON.parse(objects.get(dayIndexKey('prod'))).days).toEqual([]);
});

describe('a damaged batch stops its day alone, and is named until it is restored', () => {
  const key = batchKey('prod', { day: day(1), batch: 6 });
  const withLines = (edit) => (bytes) =>
    encodeBatch(decodeHeader(bytes, 6, key), [gzipSync(edit(String(gunzipSync(bytes))))]);
  const ofLaterRelease = (bytes) => {
    const lines = String(gunzipSync(bytes)).replace('"format":1', '"format":9');
    return encodeBatch({ ...decodeHeader(bytes, 6, key), sha256: sha256(lines) }, [gzipSync(lines)]);
  };
  test.each([
    ['cut off', (bytes) => bytes.subarray(0, -9), /does not unzip/],
    ['zipped again', (bytes) => gzipSync(gunzipSync(bytes)), /extra field/],
    ['edited', withLines((lines) => lines.replace('Pulled', 'Pushed')), /header's hash/],
    ['short of a line', withLines((lines) => lines.replace(/.*\n/, '')), /its header says 2/],
    ['of a later release', ofLaterRelease, /has format 9/],
  ])('%s', async (_, damage, cause) => {
    const { world, objects, run, viewSql, expectAthenaRight } = await fiveDays();
    const good = objects.get(key);
    objects.set(key, damage(good));
    const problems = [{ cluster: 'prod', day: day(1), message: expect.stringMatching(cause) }];
    const first = await run();
    expect([daysOf(first.compacted), first.problems]).toEqual([[0, 2, 3].map(day), problems]);
    expect(first.problems[0].message).toContain(key);
    expect(viewSql()).toContain(`dt IN ('${day(1)}')`);
    expect(await run()).toMatchObject({ problems, waiting: 1, lagSeconds: (world.now - START - 2 * DAY) / 1000 });

    objects.set(key, good);
    expect(await run()).toMatchObject({ problems: [], compacted: [{ day: day(1) }, { day: day(2) }] });
    await expectAthenaRight();
  });

  test('and an older file of the day goes, since it may hold what the log does not', async () => {
    const { objects, run } = await fiveDays();
    await run();
    objects.set(key, Buffer.from('junk'));
    await run({ checkAll: true });
    await run();
    expect(objects.has(dayFileKey('prod', day(1)))).toBe(false);
  });
});

describe('what is wrong under days/ is made again', () => {
  const file = dayFileKey('prod', day(2));
  const flip = (objects, key) =>
    objects.set(key, Buffer.from(objects.get(key).map((byte, at) => (at === 40 ? byte ^ 1 : byte))));
  test.each([
    ['a flipped bit', ({ objects }) => flip(objects, file), [file]],
    ['a damaged index', ({ objects }) => flip(objects, dayIndexKey('prod')), ['_index.json']],
    ['a copy beside a file', ({ objects }) => objects.set(`${file}.bak`, objects.get(file)), [`${file}.bak`]],
    [
      'a damaged rollup',
      ({ objects, under }) => flip(objects, under(`days/cluster=prod/dt=${day(2)}/_rollup`)[0]),
      ['_rollup'],
    ],
    ['deleted counts', ({ objects, under }) => objects.delete(under(`days/cluster=prod/dt=${day(2)}/_counts`)[0]), []],
    ['a deleted file', ({ objects }) => objects.delete(file), []],
    ['all of it deleted', ({ objects, under }) => under('days/').map((key) => objects.delete(key)), []],
  ])('%s', async (_, damage, named) => {
    const archive = await fiveDays();
    await archive.run();
    const good = archive.under('days/');
    damage(archive);
    const { repaired } = await archive.run({ timeLeft: () => 0 });
    expect(repaired.map(({ message }) => message)).toEqual(named.map((it) => expect.stringContaining(it)));
    await archive.expectAthenaRight();
    expect(await archive.run()).toMatchObject({ problems: [], waiting: 0 });
    expect(archive.under('days/')).toEqual(good);
    await archive.expectAthenaRight();
  });

  test("but a later release's index is left alone, and its cluster is read as lines", async () => {
    const { objects, run, viewSql } = await fiveDays();
    await run();
    objects.set(dayIndexKey('prod'), Buffer.from('{"format":2}'));
    expect(await run()).toMatchObject({
      problems: [{ message: expect.stringContaining('Upgrade') }],
      lagSeconds: null,
    });
    expect([String(objects.get(dayIndexKey('prod'))), viewSql()]).toEqual(['{"format":2}', EVENTS.sql([])]);
  });
});

describe('the catalog', () => {
  test('gains an imported cluster and its first day, but no day before Kubernetes', async () => {
    const { world, run, catalog } = await fiveDays(tablesOf({ extraClusters: 'named' }));
    for (const time of ['2023-05-06', '1970-01-01'])
      await importLate(world.archive, time, Date.parse(time), { cluster: 'old' });
    await run();
    const projected = (name) =>
      ['cluster.values', 'dt.range'].map((it) => catalog.tables.get(name).parameters[`projection.${it}`]);
    expect(['events_raw', 'events_parquet', 'gaps'].map(projected)).toEqual([
      ['named,old,prod', '2023-05-06,NOW+1DAYS'],
      ['named,old,prod', '2023-05-06,NOW+1DAYS'],
      ['named,old,prod', undefined],
    ]);
  });

  test('gets no watermark once a deploy has turned compaction off', async () => {
    const { run, viewSql } = await fiveDays(tablesOf({ compact: 'false' }));
    await run();
    expect(viewSql()).toBe(EVENTS.sql([]));
  });

  test('that fails is named, and holds up no day', async () => {
    const { run, catalog } = await fiveDays();
    catalog.tables.delete('events');
    const { compacted, problems } = await run();
    expect([compacted.length, problems]).toEqual([4, [{ message: expect.stringContaining('events is gone') }]]);
  });
});

test('a day of many row groups and parts keeps its rows in order', async () => {
  const world = new World();
  world.source.pageSize = 5000;
  for (let run = 0; run < 3; run++) {
    const message = `${run}`.padEnd(8000, 'x');
    for (let index = 0; index < 1100; index++)
      world.source.create(`${run}-${index}`, eventAt('e', world.now, { message }));
    await world.run();
  }
  world.now += DAY;
  await world.run({ eventTtl: 2 * DAY });
  await compactorOf(world, TABLES).run({ partBytes: 1 });
  const rows = await rowsOfDayFile(world.archive.objects.get(dayFileKey('prod', '2026-03-04')));
  const told = ({ event_name, message, last_seen }) => `${event_name} ${message[0]} ${last_seen}`;
  expect(rows.map(told)).toEqual(recordsOf(world.archive.objects).map(told));
});
