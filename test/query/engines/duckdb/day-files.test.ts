// slow: it opens an archive for each case
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { writeLog } from '../../../../bench/log.js';
import { compact } from '../../../../lambda/compact/run.js';
import { DeniedError } from '../../../../lambda/errors.js';
import { decodeHeader, encodeBatch } from '../../../../lambda/log/header.js';
import { batchKey, dayFileKey, dayIndexKey, importKey } from '../../../../lambda/log/keys.js';
import { lineOf } from '../../../../lambda/log/record-lines.js';
import { identityOf, importHash, toLine, toRecord } from '../../../../lambda/model/record.js';
import { FolderArchive, FolderDayStore } from '../../../../lambda/stores/folder/archive.js';
import { DAY, dayOf, formatTime, HOUR, MINUTE } from '../../../../lambda/time.js';
import { importEvents } from '../../../support/answers.js';
import { folderWorld } from '../../../support/archives.js';
import { compactFolder, eventAt, importLate, liveDays } from '../../../support/compaction.js';
import { all, openInTest } from '../../../support/reader.js';
import { scratchFolder } from '../../../support/scratch.js';

const START = Date.parse('2026-03-01');
const day = (index) => dayOf(START + index * DAY);
const COUNT = 'SELECT count(*) AS n FROM events';

/** Four closed days, compacted, and an open one. Day n has the batches 4n + 1 to 4n + 4. */
async function fiveDays() {
  const { folder, world } = folderWorld();
  await liveDays(world, START, 5);
  await compactFolder(folder);
  return { folder, world, path: (key) => join(folder, key) };
}

/** The keys of the objects that are fetched whole from now on, in any folder. */
function watchFetches() {
  const spies = ['read', 'stream'].map((name) => vi.spyOn(FolderArchive.prototype, name));
  onTestFinished(() => spies.map((spy) => spy.mockRestore()));
  return () => spies.flatMap((spy) => spy.mock.calls.flatMap(([key, length]) => (length ? [] : key)));
}

async function answersOf(options) {
  const reader = await openInTest(options);
  const answers = [
    reader.events({ columns: ['event_name', 'count', 'last_seen', 'node'] }),
    reader.events({ types: ['Warning'], allVersions: true }),
    reader.events({ tail: 2 }),
    reader.occurrences(),
    reader.query('SELECT * FROM events_raw ORDER BY uid, count'),
  ];
  const rows = await Promise.all(answers.map(all));
  await reader.close();
  return { rows, warnings: reader.coverage.warnings };
}

test('any range gives the same answers with days/ deleted', async () => {
  const { folder, world } = folderWorld();
  await liveDays(world, START, 5);
  await importLate(world.archive, 'before', START + DAY + HOUR);
  const hours = fc.option(fc.integer({ min: -10, max: 130 }), { nil: undefined });
  const ranges = fc.sample(fc.tuple(hours, hours), 6).map((ends) => {
    const [since, until] = ends.includes(undefined) ? ends : ends.sort((a, b) => a - b);
    const date = (it) => (it === undefined ? undefined : new Date(START + it * HOUR));
    return { archive: folder, since: date(since), until: date(until) };
  });
  await compactFolder(folder);
  await importLate(world.archive, 'after', START + 2 * DAY + HOUR);
  const withFiles = [];
  for (const range of ranges) withFiles.push((await answersOf(range)).rows);
  rmSync(join(folder, 'days'), { recursive: true });
  for (const [index, range] of ranges.entries()) expect((await answersOf(range)).rows).toEqual(withFiles[index]);
  expect(withFiles.flat(2).map(({ event_name }) => event_name)).toEqual(expect.arrayContaining(['before', 'after']));
});

test('wherever a run of compaction is killed, and while two overlap, the counts are the same', async () => {
  const { folder, world } = folderWorld();
  await liveDays(world, START, 3);
  await compactFolder(folder);
  const earlier = { metadata: { name: 'chronic', uid: 'x' }, firstTimestamp: formatTime(START), count: 7 };
  await importEvents(world.archive, 'prod', [eventAt('chronic', START + DAY, earlier)]);
  for (const count of [30, 31]) {
    world.now += MINUTE;
    world.source.rewrite('chronic', eventAt('chronic', world.now, { ...earlier, count }));
    await world.run();
  }
  const counts = async () => {
    const reader = await openInTest({ archive: folder });
    const [row] = await all(reader.query('SELECT count(*) AS versions, sum(occurrences) AS n FROM occurrences'));
    await reader.close();
    return row;
  };

  // A kill leaves what some write left.
  const seen = [];
  const store = new FolderDayStore(world.archive);
  const watched =
    (name) =>
    (...args) =>
      store[name](...args).finally(async () => seen.push(await counts()));
  const days = { listAll: (prefix) => store.listAll(prefix), replace: watched('replace'), remove: watched('remove') };
  const run = (partBytes) => compact({ checkAll: true, partBytes }, { archive: world.archive, days }, Date.now);
  await Promise.all([run(1), run(undefined)]);
  expect((await run(undefined)).waiting).toBe(0);
  expect(seen.length).toBeGreaterThan(15);
  expect(seen).toEqual(seen.map(() => ({ versions: 21, n: 40 })));
}, 120_000);

test.each([{}, { allVersions: true }, { tail: 5500 }])(
  'a long answer with raw has the rows of one without, for %j',
  async (options) => {
    const folder = scratchFolder();
    const archive = new FolderArchive(folder);
    await writeLog({ start: START, runs: 24, records: 300 }, (key, body) => archive.putIfAbsent(key, body));
    const reader = await openInTest({ archive: folder });
    const columns = ['uid', 'count', 'last_seen', 'workload'];
    const rows = await all(reader.events({ ...options, columns: [...columns, 'raw'] }));
    expect(rows.length).toBeGreaterThan(5000);
    expect(rows.map(({ raw, ...row }) => ({ ...row, uid: JSON.parse(raw).metadata.uid }))).toEqual(
      await all(reader.events({ ...options, columns })),
    );
  },
);

test('a Node that was stored with a namespace has none, in each table and for a route', async () => {
  const folder = scratchFolder();
  const archive = new FolderArchive(folder);
  const nodes = ['v1', 'longhorn.io/v1beta2'].map((apiVersion) => {
    const event = eventAt(apiVersion, START, { involvedObject: { kind: 'Node', name: 'n1', apiVersion } });
    return {
      ...toRecord(event, { cluster: 'prod', origin: 'import', collectedAt: formatTime(START) }),
      namespace: 'default',
    };
  });
  await archive.putIfAbsent(
    importKey('prod', day(0), importHash(nodes.map(identityOf))),
    gzipSync(nodes.map(toLine).join('')),
  );
  expect(nodes.map((it) => lineOf(it).record.namespace)).toEqual([undefined, 'default']);
  for (const prepare of [() => {}, () => compactFolder(folder)]) {
    await prepare();
    const reader = await openInTest({ archive: folder });
    const tables = ['events', 'occurrences', 'events_raw'].map((it) => reader.query(`SELECT * FROM ${it}`));
    for (const rows of await Promise.all([...tables, reader.events()].map(all))) {
      expect(rows.filter(({ namespace }) => !namespace).map(({ api_version }) => api_version)).toEqual(['v1']);
    }
  }
});

describe('a reader fetches', () => {
  const closedBatches = (keys) => keys.filter((key) => key.startsWith('events/') && !key.includes(day(4)));

  test('no batch of a compacted day, and for raw only those of its answer', async () => {
    const { folder } = await fiveDays();
    const fetched = watchFetches();
    const reader = await openInTest({ archive: folder });
    expect(await all(reader.query('SELECT sum(occurrences) AS n FROM occurrences'))).toEqual([{ n: 45 }]);
    expect(closedBatches(fetched())).toEqual([]);
    const [first] = await all(reader.events({ for: 'pod/cart-7d9c6b5f4-x2k8q', reasons: ['Pulled'], tail: 5 }));
    expect(JSON.parse(first.raw).metadata.name).toBe('once-3-1');
    expect(closedBatches(fetched()).sort()).toEqual([14, 15].map((batch) => batchKey('prod', { day: day(3), batch })));
  });

  test('of the open day, only the batches since the last compaction', async () => {
    const { folder, world } = await fiveDays();
    world.source.create('later', eventAt('later', world.now));
    const { batches } = await world.run();
    const fetched = watchFetches();
    expect(await all((await openInTest({ archive: folder })).query(COUNT))).toEqual([{ n: 31 }]);
    expect(fetched().filter((key) => key.startsWith('events/'))).toEqual(batches);
  });

  test("rollups for a summary's baseline, and day files where those are damaged or lack a filter", async () => {
    const { folder, path } = await fiveDays();
    const fetched = watchFetches();
    const summaryOf = async (filters = {}) => {
      const before = fetched().filter((key) => key.endsWith('.parquet')).length;
      const reader = await openInTest({ archive: folder, since: new Date(START + 4 * DAY + 2 * HOUR) });
      const { findings } = await reader.summary({ baseline: '5d', ...filters });
      return {
        findings,
        dayFiles: new Set(
          fetched()
            .filter((key) => key.endsWith('.parquet'))
            .slice(before),
        ).size,
      };
    };
    const { findings, dayFiles } = await summaryOf();
    expect([findings, dayFiles]).toMatchObject([[{ status: 'usual', occurrences: 4 }], 2]);
    expect(await summaryOf({ grep: 'Back-off' })).toEqual({ findings, dayFiles: 4 });
    for (const key of fetched().filter((it) => it.includes('_rollup'))) writeFileSync(path(key), 'junk');
    expect(await summaryOf()).toEqual({ findings, dayFiles: 4 });
  });

  test('no day file whose times miss the range', async () => {
    const { folder } = await fiveDays();
    const fetched = watchFetches();
    const reader = await openInTest({ archive: folder, since: new Date(START + 3 * DAY) });
    expect(await all(reader.query(COUNT))).toEqual([{ n: 12 }]);
    expect(fetched().filter((key) => key.endsWith('.parquet'))).toEqual([dayFileKey('prod', day(3))]);
  });

  test('about an hour and a half of batches for the last hour of twelve', async () => {
    const folder = scratchFolder();
    const start = START + 12 * HOUR;
    const archive = new FolderArchive(folder);
    await writeLog({ start: START, runs: 720, records: 1 }, (key, body) => archive.putIfAbsent(key, body));
    const fetched = watchFetches();
    const reader = await openInTest({ archive: folder, since: new Date(start - HOUR) });
    expect(await all(reader.query(COUNT))).toEqual([{ n: 60 }]);
    expect(fetched().length).toBeLessThan(105);
  });
});

test.each([
  ['20 minutes', 20 * MINUTE],
  ['nine hours', 9 * HOUR],
  ['a century', 36_500 * DAY],
])("an Event that a node's clock dates %s ahead is found by its time", async (_, lead) => {
  const { folder, world } = folderWorld();
  world.now = START;
  const time = START + lead;
  world.source.create('ahead', eventAt('ahead', time));
  for (let run = 0; run < 24; run++) {
    await world.run();
    world.now += 29 * MINUTE;
    world.source.create(`e${run}`, eventAt(`e${run}`, world.now));
  }
  const reader = await openInTest({ archive: folder, since: new Date(Math.min(time, world.now)) });
  expect(await all(reader.query(`${COUNT} WHERE event_name = 'ahead'`))).toEqual([{ n: 1 }]);
});

describe('the answer is right', () => {
  const flip = (path, at) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, index) => (index === at ? byte ^ 1 : byte)),
    );
  const file = dayFileKey('prod', day(1));
  async function ask(folder) {
    const reader = await openInTest({ archive: folder, until: new Date(START + 4.5 * DAY) });
    const [{ n }] = await all(reader.query(`${COUNT} WHERE dt < '${day(4)}'`));
    return [n, reader.coverage.warnings];
  }

  test.each([
    ['a flipped bit in a day file', ({ path }) => flip(path(file), 200), 24, [`${file} is damaged`]],
    ['an empty day file', ({ path }) => writeFileSync(path(file), ''), 24, [`${file} is damaged`]],
    ['a wrong digit in the index', ({ path }) => flip(path(dayIndexKey('prod')), 37), 24, ['_index.json is damaged']],
    ['a day file that is gone', ({ path }) => rmSync(path(file)), 24, []],
    ["a later release's index", ({ path }) => writeFileSync(path(dayIndexKey('prod')), '{"format":2}'), 24, []],
    ['an import since', ({ world }) => importLate(world.archive, 'late', START, { marks: false }), 25, []],
    [
      'a batch deleted since',
      ({ path }) => rmSync(path(batchKey('prod', { day: day(2), batch: 10 }))),
      22,
      ['batch 10'],
    ],
  ])('after %s', async (_, change, count, warnings) => {
    const archive = await fiveDays();
    await change(archive);
    expect(await ask(archive.folder)).toEqual([count, warnings.map((it) => expect.stringContaining(it))]);
  });

  test('for a role that may not read days/', async () => {
    const { folder } = await fiveDays();
    const { read } = FolderArchive.prototype;
    const spy = vi.spyOn(FolderArchive.prototype, 'read').mockImplementation(function (key, length) {
      return key.startsWith('days/') ? Promise.reject(new DeniedError('denied')) : read.call(this, key, length);
    });
    onTestFinished(() => spy.mockRestore());
    expect(await ask(folder)).toEqual([24, []]);
  });

  test('after a batch was zipped again, and so lost its header', async () => {
    const { folder, path } = await fiveDays();
    const key = batchKey('prod', { day: day(1), batch: 6 });
    writeFileSync(path(key), gzipSync(gunzipSync(readFileSync(path(key)))));
    expect(await ask(folder)).toEqual([24, []]);
    await compactFolder(folder);
    expect(await ask(folder)).toEqual([24, [expect.stringContaining(`${key} is damaged`)]]);
  });

  test.each([
    ['lost a line', /.*\n/, '', 'it has 1 records, and its header says 2'],
    ['was edited', 'Pulled', 'Pushed', "its lines do not match its header's hash"],
  ])('or is refused, after a batch %s under its old header', async (_, from, to, cause) => {
    const { folder, path } = await fiveDays();
    const key = batchKey('prod', { day: day(1), batch: 6 });
    const bytes = readFileSync(path(key));
    const lines = String(gunzipSync(bytes)).replace(from, to);
    writeFileSync(path(key), encodeBatch(decodeHeader(bytes, 6, key), [gzipSync(lines)]));
    await expect(ask(folder)).rejects.toThrow(`${key} is damaged (${cause})`);
  });
});
