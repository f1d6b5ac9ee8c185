// slow: it starts the CLI for each case
import { createHash } from 'node:crypto';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { warnIfLarge } from '../../cli/reading.js';
import { decodeIndex, encodeIndex } from '../../lambda/days/index-file.js';
import { batchKey, dayFileKey, dayIndexKey } from '../../lambda/log/keys.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { compactFolder, importLate, liveDays, rowsOfDayFile } from '../support/compaction.js';
import { scratchFolder } from '../support/scratch.js';
import { objectsIn, recordsOf } from '../support/stored.js';

const START = Date.parse('2026-03-01');
const FILE = dayFileKey('prod', '2026-03-01');

async function threeDays() {
  const archive = folderWorld();
  await liveDays(archive.world, START, 3);
  return { ...archive, path: (key) => join(archive.folder, key) };
}

test('compact says what it did, verify checks it, and an import makes it out of date', async () => {
  const { run, world } = await threeDays();
  expect((await run('compact')).stdout).toMatch(
    /^prod 2026-03-01: compacted 6 records into [\d.]+ kB\nprod 2026-03-02: .*\nEvery closed day is compacted.\n$/,
  );
  await importLate(world.archive, 'late', START, { marks: false });
  expect(await run('verify')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/1 day file checked.*\nprod: 1 day file out of date/),
  });
  expect(JSON.parse((await run('compact', '--cluster', 'prod', '--json')).stdout)).toEqual({
    // The second day looked back on the first.
    compacted: [7, 6].map((records, index) => ({
      cluster: 'prod',
      day: `2026-03-0${index + 1}`,
      records,
      bytes: expect.any(Number),
    })),
    ...{ removed: [], repaired: [], problems: [], waiting: 0, lagSeconds: 0 },
  });
});

test('a message that starts with U+FEFF passes verify, and is shown whole before and after compaction', async () => {
  const { run, world } = folderWorld();
  const message = '\ufeffsaved by Notepad';
  world.now = START;
  world.source.create('marked', { message, lastTimestamp: '2026-03-01T00:00:00Z' });
  await liveDays(world, START, 3);
  const shown = async () => (await run('events', '--grep', 'Notepad', '-o', 'ndjson')).stdout;
  expect(JSON.parse(await shown())).toMatchObject({ message });
  await run('compact');
  expect(await run('verify')).toMatchObject({ status: 0, stdout: expect.stringContaining('2 day files checked') });
  expect(JSON.parse(await shown())).toMatchObject({ message });
});

test('a damaged batch fails compact by its name, after the other days are done', async () => {
  const { run, path } = await threeDays();
  const key = batchKey('prod', { day: '2026-03-01', batch: 2 });
  writeFileSync(path(key), 'junk');
  const { status, stdout, stderr } = await run('compact');
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^prod 2026-03-02: .*\n1 closed day not compacted/)]);
  expect(stderr).toContain(`${key} is damaged`);
});

test('a damaged day file is named by a query that meets it late, by verify, and by the compact that makes it again', async () => {
  const { run, path, folder } = await threeDays();
  await compactFolder(folder);
  writeFileSync(path(FILE), readFileSync(path(FILE)).subarray(1));
  const named = { stderr: expect.stringContaining(`${FILE} is damaged`) };
  const query = ['query', 'SELECT max(occurrences) AS n FROM occurrences', '--since', '2026-03-02', '-o', 'ndjson'];
  expect(await run(...query)).toMatchObject({ status: 0, stdout: '{"n":2}\n', ...named });
  expect(await run('verify')).toMatchObject({ status: 1, ...named });
  expect(await run('compact')).toMatchObject({ status: 0, ...named });
  expect(await run('verify')).toMatchObject({ status: 0, stderr: '' });
});

test('verify checks the day files of a copied archive too, though its objects have other tags', async () => {
  const { folder } = await threeDays();
  await compactFolder(folder);
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  const verify = () => commandsOn(copy).run('verify');
  expect(await verify()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^.*2 day files checked.*\n$/) });
  writeFileSync(join(copy, FILE), 'junk');
  expect(await verify()).toMatchObject({ status: 1, stderr: expect.stringContaining(`${FILE} is damaged`) });
});

test('a day file that a killed compaction replaced before its entry is out of date, and not damaged', async () => {
  const { run, world, path, folder } = await threeDays();
  await compactFolder(folder);
  const index = readFileSync(path(dayIndexKey('prod')));
  await importLate(world.archive, 'late', START);
  await compactFolder(folder);
  writeFileSync(path(dayIndexKey('prod')), index);
  expect(await run('verify')).toMatchObject({ status: 0, stdout: expect.stringContaining('1 day file out of date') });
});

test("verify holds a file's rows against the log, and not only its hash against the index", async () => {
  const { run, path, folder } = await threeDays();
  await compactFolder(folder);
  const other = readFileSync(path(dayFileKey('prod', '2026-03-02')));
  const index = decodeIndex(readFileSync(path(dayIndexKey('prod'))), '');
  index.get('2026-03-01').file.sha256 = createHash('sha256').update(other).digest('hex');
  writeFileSync(path(dayIndexKey('prod')), encodeIndex(index));
  writeFileSync(path(FILE), other);
  expect(await run('verify')).toMatchObject({ status: 1, stderr: expect.stringContaining("rows are not the log's") });
});

test('an archive of format 1 is compacted whole, and its day goes when retention has removed it', async () => {
  const folder = scratchFolder();
  cpSync('test/fixtures/format-1/archive', folder, { recursive: true });
  const { run, json } = commandsOn(folder);
  const before = await json('query', 'SELECT * FROM occurrences ORDER BY uid, count');
  expect((await run('compact')).status).toBe(0);

  const closed = recordsOf(new Map([...objectsIn(folder)].filter(([key]) => key.includes('dt=2026-12-24'))));
  const key = dayFileKey('prod', '2026-12-24');
  expect(closed).not.toEqual([]);
  expect(await rowsOfDayFile(objectsIn(folder).get(key))).toMatchObject(
    closed.map(({ raw, ...it }) => ({ ...it, dt: '2026-12-24' })),
  );
  expect(await json('query', 'SELECT * FROM occurrences ORDER BY uid, count')).toEqual(before);

  for (const name of objectsIn(folder).keys())
    if (name.startsWith('events/cluster=prod/dt=2026-12-24')) rmSync(join(folder, name));
  expect((await run('compact')).stdout).toContain('prod 2026-12-24: removed');
  expect(objectsIn(folder).has(key)).toBe(false);
});

test('an empty archive, and a cluster that it lacks, are errors', async () => {
  expect(await commandsOn(scratchFolder()).run('compact')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('nothing is archived'),
  });
  expect(await (await threeDays()).run('compact', '--cluster', 'prdo')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('It holds: prod'),
  });
});

test.each([
  ['s3://bucket', { objects: 43_200, bytes: 2e8 }, /43,200 objects and 200.0 MB.*--athena/],
  ['s3://bucket', { objects: 365, bytes: 9e8 }, /--athena/],
  ['s3://bucket', { objects: 1500, bytes: 9e7 }, /^$/],
])('a range of %s that needs %j is called large, or not', (archive, size, message) => {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  warnIfLarge(archive, size);
  const printed = write.mock.calls.join('');
  write.mockRestore();
  expect(printed).toMatch(message);
});
