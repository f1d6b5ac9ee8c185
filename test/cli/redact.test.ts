// slow: it starts the CLI for each case
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compact } from '../../lambda/compact/run.js';
import { parseRules } from '../../lambda/rules/parse.js';
import { openStorage } from '../../lambda/stores/open.js';
import { DAY } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { BIN, launch } from '../support/cli.js';
import { down } from '../support/fakes/forward.js';
import { copyToFolder } from '../support/frozen.js';
import { holding, LABEL, leakInto, SECRET, TRACE } from '../support/leak.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { objectsIn, recordsIn } from '../support/stored.js';

const COUNTS =
  'SELECT name, dt, count(*) AS versions, sum(occurrences) AS n FROM occurrences GROUP BY 1, 2 ORDER BY 1, 2';

async function setUp() {
  const folder = scratchFolder();
  return { folder, ...(await leakInto({ archive: folder })) };
}

test('it is gone from every file and cache, and nothing else has changed', async () => {
  const { folder, run, json, env, redact, log } = await setUp();
  const other = commandsOn(folder);
  const [counts, before, records] = [await json('query', COUNTS), objectsIn(folder), recordsIn(folder)];
  await other.json('query', 'SELECT raw FROM events_raw');
  const dirty = await holding(before);
  expect(
    new Set(
      dirty.map((it) => /events\/|import|parquet|rollup|_part|_forward/.exec(it.replace(/.*\/import/, 'import'))[0]),
    ).size,
  ).toBe(6);
  expect(await holding(objectsIn(other.env.XDG_CACHE_HOME))).not.toEqual([]);

  const { status, stdout, stderr } = await run(...redact);
  expect([status, JSON.parse(stdout)]).toMatchObject([
    0,
    { ok: true, records: 9, batches: 4, imports: 1, alertMemories: 1 },
  ]);
  expect(stdout + stderr).not.toContain(TRACE);
  const after = objectsIn(folder);
  expect([await holding(after), await holding(objectsIn(env.XDG_CACHE_HOME))]).toEqual([[], []]);
  for (const [key, bytes] of before)
    if (key.startsWith('events/') && !dirty.includes(key)) expect(after.get(key), key).toEqual(bytes);
  const versions = (all) =>
    all.map(({ uid, resource_version, count, last_seen, batch }) => [uid, resource_version, count, last_seen, batch]);
  expect(versions(recordsIn(folder))).toEqual(versions(records));
  expect(recordsIn(folder).find(({ name }) => name === 'web-0')).toMatchObject({
    message: 'login with [redacted] failed',
    redacted: true,
  });

  expect(await other.json('query', COUNTS)).toEqual(counts);
  expect(await holding(objectsIn(other.env.XDG_CACHE_HOME))).toEqual([]);
  expect(JSON.parse((await run('import', log, '--cluster', 'prod', '--json')).stdout).archived).toBe(0);
  expect([(await run('verify')).status, (await run('compact')).status, await json('query', COUNTS)]).toEqual([
    0,
    0,
    counts,
  ]);
  expect(JSON.parse((await run(...redact)).stdout)).toMatchObject({
    ok: true,
    records: 0,
    dayFiles: 0,
    alertMemories: 0,
  });
});

test('nothing is sent again, and what waits or resolves later goes without it, under its old key', async () => {
  const { run, redact, world } = await setUp();
  const keys = world.taken.splice(0).flatMap(({ alerts = [] }) => alerts.map(({ key }) => key));
  await run(...redact);
  world.answers = {};
  await world.minute();
  expect(new Set(world.taken.map(({ to }) => to))).toEqual(new Set(['slack']));
  for (let step = 0; step < 3; step++)
    await world.collectAt([], () => world.now + step * 11 * DAY, { eventTtl: 99 * DAY });
  await world.forward();
  const resolved = world.taken.flatMap(({ to, alerts }) => (to === 'webhook' ? alerts.map(({ key }) => key) : []));
  expect([resolved.sort(), JSON.stringify(world.taken).includes(TRACE)]).toEqual([[...new Set(keys)].sort(), false]);
});

test('a destination that had a part of a batch loses none of the rest', async () => {
  const { run, redact, world } = await setUp();
  const pods = Array.from({ length: 2500 }, (_, index) => `pod${index}`);
  world.taken.length = 0;
  world.answers.otlp = () => (world.namesAt('otlp').length > 0 ? down() : undefined);
  await world.minute(pods.map((pod) => world.happen(pod, 1, { type: 'Normal', message: `${SECRET} `.repeat(9) })));
  await run(...redact);
  world.answers = {};
  await world.forward();
  expect(new Set(world.namesAt('otlp'))).toEqual(new Set(pods));
});

test('killed before any of its writes and run again, it leaves nothing, and the log is sound in between', async () => {
  const { folder: original, redact, json } = await setUp();
  const counts = await json('query', COUNTS);
  let kills = 0;
  for (let isKilled = true; isKilled; kills++) {
    const folder = scratchFolder();
    cpSync(original, folder, { recursive: true });
    const { run, json } = commandsOn(folder);
    await run('compact');
    const killing = {
      NODE_OPTIONS: `--import=${resolve('test/support/kill-at-write.js')}`,
      KILL_AT: String(kills + 1),
    };
    isKilled = (await commandsOn(folder, killing).run(...redact)).status === null;
    expect([(await run('verify')).status, (await run(...redact)).status], `kill ${kills}`).toEqual([0, 0]);
    expect(await holding(objectsIn(folder)), `kill ${kills}`).toEqual([]);
    if (kills % 8 === 0) expect(await json('query', COUNTS)).toEqual(counts);
  }
  expect(kills).toBeGreaterThan(20);
}, 600_000);

describe('beside a job that has read the log before it', () => {
  test.each(['events.parquet', '_part'])("compaction's %s does not stay", async (name) => {
    const { folder, run, redact } = await setUp();
    const storage = await openStorage({ archive: folder });
    const days = await storage.openDays();
    for (const { key } of await days.listAll('days/')) if (key.includes(name)) await days.remove(key);
    let redacting = null;
    const replace = async (key, chunks, expected) => {
      const bytes = [];
      for await (const chunk of chunks) bytes.push(chunk);
      if (key.includes(name)) redacting ??= run(...redact);
      await redacting;
      return days.replace(key, bytes, expected);
    };
    await compact(
      {},
      {
        archive: storage.archive,
        days: Object.assign(Object.create(null), {
          replace,
          listAll: days.listAll.bind(days),
          remove: days.remove.bind(days),
        }),
      },
      Date.now,
    );
    expect([(await redacting).status, await holding(objectsIn(folder))]).toEqual([0, []]);
  });

  test('the forwarder neither stores nor sends it', async () => {
    const { folder, run, redact, world } = await setUp();
    await run(...redact);
    await world.collect([world.happen('late-0', 1, { message: SECRET })]);
    const write = world.memory.write.bind(world.memory);
    world.memory.write = async (...args) => {
      if (args[0].includes('_alerts-')) await run(...redact);
      return write(...args);
    };
    world.taken.length = 0;
    await world.forward();
    expect([await holding(objectsIn(folder)), world.storyAt('webhook')]).toEqual([[], []]);
  });
});

test('a batch that outlasts its day is no damage, and a missing one after that is', async () => {
  const { folder, run, redact, world } = await setUp();
  const [straggler] = (await holding(objectsIn(folder))).filter((key) => /^events.*\d{12}\.nd/.test(key));
  await run(...redact);
  const batches = () => [...objectsIn(folder).keys()].filter((key) => /^events.*\/\d{12}\.nd/.test(key));
  const lastDay = /dt=[^/]+/.exec(batches().at(-1))[0];
  await world.minute(world.happen('a'));
  for (const key of batches()) if (key !== straggler && !key.includes(lastDay)) rmSync(join(folder, key));
  expect((await run('verify')).status).toBe(0);
  rmSync(join(folder, batches().at(-2)));
  expect((await run('verify')).status).toBe(1);
});

test('--dry-run shows masked examples, and on a terminal it asks. Neither changes anything', async () => {
  const { folder, run, texts, env } = await setUp();
  const before = objectsIn(folder);
  const { status, stdout } = await run('redact', '--text-file', texts, '--dry-run');
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/9 records; 4 batches, 1 import.*Pod\/web-0: login with \[redacted\] failed/s),
  ]);
  const typing = (input) =>
    launch('script', ['-qec', `${process.execPath} ${BIN} redact --text-file ${texts}`, '/dev/null'], { env, input })
      .done;
  expect([(await typing('n\n')).status, objectsIn(folder)]).toEqual([1, before]);

  const done = await typing('y\n');
  expect([done.status, await holding(objectsIn(folder))]).toEqual([0, []]);
  expect(done.stdout).toMatch(/\[#*\.*\] \d+%.*finds it nowhere.*live Event.*Rotate the secret/s);
  expect(stdout + done.stdout).not.toContain(TRACE);
  const [redactor] = parseRules(/start from: (.*?)\r?\n/.exec(done.stdout)[1]).redactors;
  expect(redactor('login with another-secret, or with none')).toBe('login with [redacted] or with none');
});

test('--pattern and --rules take out what they match, within --since', async () => {
  const { folder, run, world } = await setUp();
  const since = new Date(world.now - DAY).toISOString();
  const { stdout } = await run('redact', '--pattern', `${LABEL}|red[a-z]+`, '--since', since, '--yes');
  expect([stdout.includes(LABEL), stdout.includes('records outside --since')]).toEqual([false, true]);
  expect(recordsIn(folder).filter((it) => JSON.stringify(it).includes(LABEL))).toMatchObject([{ origin: 'import' }]);

  const off = parseRules('defaultRedaction: false');
  await world.collectAt(
    [world.happen('dsn-0', 1, { message: 'dial postgres://app:plumpass@db failed' })],
    () => world.now + 1000,
    { rules: off },
  );
  const rules = scratchFile('rules.yaml', "{ exclude: [{ type: Warning }], redact: [{ pattern: 'plum[^p ]\\S*' }] }");
  const count = recordsIn(folder).length;
  expect((await run('redact', '--rules', rules, '--yes')).status).toBe(0);
  expect([recordsIn(folder).length, await holding(objectsIn(folder))]).toEqual([count, []]);
});

test('a silence loses it too, and a line that was found nowhere is named', async () => {
  const { folder, run } = await setUp();
  await run('silence', '--cluster', 'prod', '--duration', '2h', '--reason', 'Other', '--comment', `leak of ${SECRET}`);
  const texts = scratchFile('a.txt', `"${SECRET}" \r\n\u200b${LABEL}\r\nnot-in-it`);
  const { status, stderr } = await run('redact', '--text-file', texts, '--yes');
  expect([status, await holding(objectsIn(folder))]).toEqual([0, []]);
  expect(stderr).toContain('Found nowhere: line 3 of');
  expect((await run('silence', '--list')).stdout).toContain('leak of [redacted]');
});

test('a name is not redacted in only some versions of an Event', async () => {
  const { folder, run } = await setUp();
  const before = objectsIn(folder);
  const { status, stderr } = await run('redact', '--pattern', 'web-0', '--since', '300d', '--yes');
  expect([status, stderr, objectsIn(folder)]).toEqual([2, expect.stringContaining('it is in a name'), before]);
});

test('the alerts that format 2 stored lose it too', async () => {
  const { archive } = copyToFolder('test/fixtures/format-2');
  const { state } = await openStorage({ archive });
  const stored = async () => new Map([['hook', await state.readBytes({ cluster: 'prod', destination: 'hook' })]]);
  expect(await holding(await stored(), 'restarting')).toEqual(['hook']);
  const { run } = commandsOn(archive);
  expect((await run('redact', '--text-file', scratchFile('a.txt', 'restarting'), '--yes')).status).toBe(0);
  expect([await holding(await stored(), 'restarting'), await holding(objectsIn(archive), 'restarting')]).toEqual([
    [],
    [],
  ]);
  expect((await run('verify')).status).toBe(0);
});

test('it fails while a copy may be left: in a damaged batch, or in a uid', async () => {
  const { folder, run, redact } = await setUp();
  const [key] = (await holding(objectsIn(folder))).filter((it) => /\d{12}\.nd/.test(it));
  writeFileSync(join(folder, key), objectsIn(folder).get(key).subarray(0, -9));
  mkdirSync(join(folder, '_tmp'), { recursive: true });
  writeFileSync(join(folder, '_tmp', '_left'), SECRET);
  expect(await run(...redact)).toMatchObject({ status: 1, stderr: expect.stringContaining(`${key} is damaged`) });
  expect(objectsIn(folder).has('_tmp/_left')).toBe(false);
  const uid = await run('redact', '--text-file', scratchFile('a.txt', 'uid-clean-0'), '--yes');
  expect(uid).toMatchObject({ status: 1, stderr: expect.stringContaining('in a uid') });
});

test.each([
  [[], 'say what to take out'],
  [['--text-file', 'plum\n'], 'line 1: a text of under 6 characters'],
  [['--text-file', 'plumberry\nredact\n'], 'line 2'],
  [['--text-file', ' \n'], 'is empty'],
  ...['.*', '.+', '\\S+', '\\w{4,}', '(?s).{20,}', 'plum|'].map((it) => [['--pattern', it], 'matches nearly any text']),
  [['--pattern', 'plum(?=x)'], 'not valid RE2'],
  [['--rules', "redact: [{ pattern: 'plumberry(' }]"], 'not valid RE2'],
  [['--rules', "redact: [{ pattern: '.+' }]"], 'matches nearly any text'],
  [['--pattern', 'plumberry', 'and no --yes'], 'no terminal'],
])('%j is refused', async ([flag, value, unconfirmed], words) => {
  const given = flag ? [flag, flag === '--pattern' ? value : scratchFile('given', value)] : [];
  const { status, stdout, stderr } = await commandsOn(scratchFolder()).run(
    'redact',
    ...given,
    ...(unconfirmed ? [] : ['--yes']),
  );
  expect([status > 0, stdout, stderr.includes(TRACE)]).toEqual([true, '', false]);
  expect(stderr).toContain(words);
});
