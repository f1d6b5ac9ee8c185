// slow: it starts the CLI for each case
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { DAY } from '../../lambda/time.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { startCli } from '../support/cli.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { waitFor } from '../support/servers/process.js';
import { batchKeys, objectsIn } from '../support/stored.js';
import { at, TODAY, writeStory } from '../support/story.js';

const story = join(scratchFolder(), "it's [a] dt=x");
await writeStory(new FolderArchive(story));
const { run, json } = commandsOn(story, { XDG_CACHE_HOME: join(scratchFolder(), "o'clock [1]*") });

test('numbers are numbers, and times are spelt as in the records', async () => {
  const sql = `SELECT count(*) AS n, sum(occurrences) AS total, 1.5 AS exact, [1::BIGINT] AS list, min(last_seen) AS time,
    9007199254740993 AS huge, NULL AS nothing FROM occurrences WHERE cluster = 'prod'`;
  expect(await json('query', sql)).toEqual([
    { n: 6, total: 12, exact: 1.5, list: [1], time: at(-20), huge: '9007199254740993', nothing: null },
  ]);
});

test('a range holds every table, and occurrences still counts from before it', async () => {
  const within = (sql, since = TODAY) => json('query', sql, '--cluster', 'prod', '--since', since);
  const crash = "WHERE event_name = 'crash' ORDER BY count";
  expect(await within(`SELECT occurrences FROM occurrences ${crash}`)).toEqual([
    { occurrences: 2 },
    { occurrences: 4 },
  ]);
  expect(await within(`SELECT count FROM events_raw ${crash}`)).toEqual([{ count: 5 }, { count: 9 }]);
  expect(await within('SELECT batch FROM gaps')).toEqual([{ batch: 4 }]);
  expect(await within('SELECT batch FROM gaps', at(73))).toEqual([]);
  expect(await within('SELECT count(*) AS n FROM occurrences', '2999-01-01')).toEqual([{ n: 0 }]);
});

test('a saved query takes its subject from --like', async () => {
  const { stdout } = await run('query', '--name', 'crash-loops', '--like', 'ca%', '--cluster', 'prod');
  expect(stdout).toMatch(/^cluster +namespace +workload .*\nprod +shop +cart +app +1 +9 /);
  expect(await json('query', '--name', 'crash-loops', '--like', "'")).toEqual([]);
  expect((await run('query', '--name', 'crash-loops', '--like', 'ca*')).stderr).toMatch(
    /\nNo rows\.\n--like: .*ca%\?\n$/,
  );
});

test.each([
  [['SELECT resaon FROM events'], 1, /"resaon" not found.*\n(.*\n)*LINE 1: SELECT resaon FROM events\n +\^/],
  [['SELEC 1'], 1, /syntax error at or near "SELEC"/],
  [["SELECT CASE WHEN range = 900000 THEN error('late') END FROM range(1000000)"], 1, /late/],
  [[], 2, /give either SQL in quotes, or --name with one of: workload-timeline/],
  [['SELECT 1', '--name', 'gaps'], 2, /give either/],
  [['--name', 'top-warning'], 2, /Did you mean top-warnings\?/],
])('query %j is refused', async (args, status, message) => {
  expect(await run('query', ...args)).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
});

async function cached() {
  const archive = folderWorld();
  const add = (message) =>
    archive.world.source.create(message, { message }) && archive.world.run({ eventTtl: 9 * DAY });
  await add('a');
  await add('b');
  archive.world.now += DAY;
  await add('c');
  const messages = async () =>
    (await archive.json('query', 'SELECT message FROM events ORDER BY 1')).map(({ message }) => message).join('');
  const paths = batchKeys(objectsIn(archive.folder)).map((key) => join(archive.folder, key));
  const cache = join(archive.env.XDG_CACHE_HOME, 'kube-logbook', 'segments');
  return { ...archive, add, messages, paths, cache };
}

describe('the cache', () => {
  test('never serves a stale answer: after a batch, an import, an expiry or a replaced object', async () => {
    const { add, messages, paths, run, cache } = await cached();
    expect([await messages(), await messages(), readdirSync(cache).length]).toEqual(['abc', 'abc', 2]);
    await add('d');
    expect(await messages()).toBe('abcd');

    const event = { involvedObject: {}, message: 'e', lastTimestamp: '2026-03-04T09:00:00Z' };
    await run('import', scratchFile('old.json', JSON.stringify(event)), '--cluster', 'prod');
    expect(await messages()).toBe('abcde');
    rmSync(paths[0]);
    expect(await messages()).toBe('bcde');

    // In place, at the same size and with the same modification time.
    const replace = (from, to) => {
      const lines = String(gunzipSync(readFileSync(paths[1]))).replace(`"message":"${from}"`, `"message":"${to}"`);
      writeFileSync(paths[1], gzipSync(lines, { level: 0 }));
      utimesSync(paths[1], 1000, 1000);
    };
    replace('b', 'x');
    expect(await messages()).toBe('cdex');
    replace('x', 'y');
    expect(await messages()).toBe('cdey');
  });

  test('is private, holds only the days that were asked for, and keeps to its size', async () => {
    const { folder, json, cache, env } = await cached();
    await json('events', '--until', '2026-03-03');
    expect([readdirSync(cache).length, statSync(cache).mode & 0o777]).toEqual([1, 0o700]);
    expect(await commandsOn(folder, { ...env, KUBE_LOGBOOK_CACHE_MB: '0' }).json('events')).toHaveLength(3);
    expect(readdirSync(cache)).toEqual([]);
  });

  test('that cannot be written, or was damaged, does not stand in the way', async () => {
    const { folder, messages, cache } = await cached();
    expect(await commandsOn(folder, { XDG_CACHE_HOME: scratchFile('file', '') }).json('events')).toHaveLength(3);
    await messages();
    for (const name of readdirSync(cache)) writeFileSync(join(cache, name), 'PAR1 cut');
    expect(await messages()).toBe('abc');
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('holds no work folder after %s', async (signal) => {
    const { env, cache } = await cached();
    const { child, done } = startCli(['query', 'SELECT sum(hash(range)) FROM range(1000000000000)'], { env });
    const workFolders = () => (existsSync(cache) ? readdirSync(cache).filter((it) => it.startsWith('work-')) : []);
    await waitFor('the work folder', () => workFolders().length > 0);
    child.kill(signal);
    expect([(await done).stderr.includes('kube-logbook:'), child.signalCode, workFolders()]).toEqual([
      false,
      signal,
      [],
    ]);
  });

  test('serves several commands at once, even while each evicts it all', async () => {
    const { folder, env } = await cached();
    const { json } = commandsOn(folder, { ...env, KUBE_LOGBOOK_CACHE_MB: '0' });
    const answers = await Promise.all([1, 2, 3, 4].map(() => json('events')));
    expect(answers.map(({ length }) => length)).toEqual([3, 3, 3, 3]);
  });
});

test.each([
  ['cut short', (bytes) => bytes.subarray(0, -12), 'is damaged'],
  ['wrong in its checksum', (bytes) => bytes.map((byte, at) => (at === bytes.length - 6 ? ~byte : byte)), 'is damaged'],
  ['empty', () => '', 'is damaged'],
  ['no gzip', () => 'text', 'is damaged'],
  ['not JSON', () => gzipSync('{"format":1,"raw":\n'), 'is damaged'],
  ['of the wrong types', () => gzipSync('{"format":1,"raw":"{}","count":"many"}\n'), 'is damaged'],
  ['from a later release', () => gzipSync('{"format":2,"raw":"{}"}\n'), 'has format 2'],
])('a batch that is %s is named, and gives no half answer', async (_, spoil, message) => {
  const { paths, run } = await cached();
  writeFileSync(paths[1], spoil(readFileSync(paths[1])));
  expect(await run('events')).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining(`${paths[1]} ${message}`),
  });
});

test('a damaged batch outside the range is not read', async () => {
  const { folder, json } = await cached();
  mkdirSync(join(folder, 'events/cluster=prod/dt=2026-03-01'));
  writeFileSync(join(folder, 'events/cluster=prod/dt=2026-03-01/import-ab.ndjson.gz'), 'junk');
  expect(await json('events', '--since', '2026-03-03')).toHaveLength(3);
});
