// slow: it starts the CLI for each case
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { BIN, cli, launch } from '../support/cli.js';
import { anEvent } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { recordsIn } from '../support/stored.js';
import { at, TODAY, writeStory, YESTERDAY } from '../support/story.js';

const folder = scratchFolder();
await writeStory(new FolderArchive(folder));
const { run, json, env } = commandsOn(folder);
const prod = (...flags) => json('events', '--cluster', 'prod', ...flags);
const reasonsOf = (records) => records.map(({ reason }) => reason);

/** An archive with one Event for each of these sets of fields. */
async function archiveOf(fieldSets) {
  const archive = folderWorld();
  for (const [index, fields] of fieldSets.entries()) archive.world.source.create(`e${index}`, anEvent('', fields));
  await archive.world.run();
  return archive;
}

describe('what is shown', () => {
  test('each Event once, in its latest version, oldest first, as its record', async () => {
    const stored = recordsIn(folder).filter(({ cluster }) => cluster === 'prod');
    const records = await prod();
    expect(reasonsOf(records)).toEqual(['Scheduled', 'NodeNotReady', 'BackOff', 'TaintManagerEviction']);
    expect(records[2]).toEqual(stored.find(({ count }) => count === 9));
    expect(await prod('--all-versions')).toHaveLength(stored.length);
    expect(await prod('--tail', '2')).toEqual(records.slice(2));
  });

  test('the latest version is that within the range', async () => {
    expect(await prod('--reason', 'backoff', '--until', at(1))).toMatchObject([{ count: 5 }]);
    expect(await prod('--reason', 'BackOff', '--until', YESTERDAY)).toMatchObject([{ count: 3 }]);
    expect(await prod('--since', TODAY, '--until', at(2), '--all-versions')).toHaveLength(2);
  });

  test('a record with no time of its own counts from when it was collected', async () => {
    const { json } = await archiveOf([{ firstTimestamp: null, lastTimestamp: null }]);
    expect(await json('events', '--since', '2026-03-04 10:01', '--until', '2026-03-04 10:01')).toEqual([
      expect.not.objectContaining({ last_seen: expect.anything() }),
    ]);
    expect(await json('events', '--since', '2026-03-04 10:02')).toEqual([]);
  });

  test("the table has kubectl's columns, and says its zone", async () => {
    const args = ['events', '--cluster', 'prod', '-n', 'shop', '--types', 'warning'];
    const { stdout } = await cli(args, { env: { ...env, TZ: 'Asia/Tokyo' } });
    expect(stdout.split('\n').map((line) => line.split(/ {3,}/))).toEqual([
      ['LAST SEEN (Asia/Tokyo)', 'TYPE', 'REASON', 'OBJECT', 'MESSAGE'],
      [`${TODAY} 10:10:00 (x9 over 1h30m)`, 'Warning', 'BackOff', 'Pod/cart-7d9c6b5f4-x2k8q', expect.any(String)],
      [''],
    ]);
    expect((await run('events', '-o', 'wide')).stdout).toMatch(/^CLUSTER +NAMESPACE .* CONTAINER +NODE +SOURCE /);
  });

  test.each([`${TODAY} 09:02`, `${TODAY}T9:02:00`, `${TODAY}T00:02:00Z`, `${TODAY} 05:32+0530`, `${TODAY} 00:02 UTC`])(
    'in Tokyo, "%s" is two minutes past midnight UTC',
    async (time) => {
      const args = [
        'events',
        '--cluster',
        'prod',
        '--since',
        time,
        '--until',
        time,
        '--types',
        'Normal',
        '-o',
        'ndjson',
      ];
      const { stdout } = await cli(args, { env: { ...env, TZ: 'Asia/Tokyo' } });
      expect(JSON.parse(stdout).reason).toBe('NodeNotReady');
    },
  );

  test('-n takes several namespaces, and the table then names them', async () => {
    const { run } = await archiveOf(['a', 'b', 'c'].map((namespace) => ({ involvedObject: { namespace } })));
    const lines = (await run('events', '-n', 'a, c')).stdout.split('\n');
    expect(lines.map((line) => line.split(' ')[0])).toEqual(['NAMESPACE', 'a', 'c', '']);
  });

  test('a duration counts back from now', async () => {
    const times = [10, 100].map((minutes) => new Date(Date.now() - minutes * 60_000).toISOString());
    const archive = folderWorld();
    archive.world.now = Date.now() - 60_000;
    for (const lastTimestamp of times) archive.world.source.create(lastTimestamp, { lastTimestamp });
    await archive.world.run();
    expect(await archive.json('events', '--since', '1h')).toMatchObject([{ last_seen: times[0] }]);
    expect(await archive.json('events', '--until', '1h')).toMatchObject([{ last_seen: times[1] }]);
  });
});

describe('--for', async () => {
  const long = 'a'.repeat(52);
  const objects = [
    ...['Deployment/web', 'ReplicaSet/web-64c966cf88', 'Pod/web-64c966cf88-x2k8q', 'Service/web'],
    ...['Deployment/web-api', 'ReplicaSet/web-api-64c966cf88', 'Pod/web-api-64c966cf88-x2k8q', 'Pod/web-0'],
    ...['CronJob/backup', 'Job/backup-29471130', 'Pod/backup-29471130-x2k8q', 'Pod/a.b-x2k8q', 'Pod/aXb-x2k8q'],
    ...[`Pod/${long}-64c96x2k8q`, 'NetworkPolicy/deny', 'Ingress/web'],
  ];
  const archive = await archiveOf(
    objects.map((it) => ({ involvedObject: { kind: it.split('/')[0], name: it.split('/')[1], namespace: 'shop' } })),
  );

  test.each([
    ['deploy/web', [0, 1, 2, 3, 15]],
    ['Deployments.apps/web', [0, 1, 2, 3, 15]],
    ['rs/web-64c966cf88', [1, 2]],
    ['po/web-0', [7]],
    ['sts/web', [3, 7, 15]],
    ['cj/backup', [8, 9, 10]],
    ['job/backup', []],
    ['ds/a.b', [11]],
    [`deployment/${long}`, [13]],
    ['networkpolicies/deny', [14]],
    ['ingress/web', [15]],
    ["deploy/web') OR (true --", []],
  ])('%s', async (subject, indexes) => {
    const found = (await archive.json('events', '--for', subject)).map(({ kind, name }) => `${kind}/${name}`);
    expect(found).toEqual(indexes.map((index) => objects[index]));
  });

  test('a node comes with all that befell the Pods on it, even if they were placed before the range', async () => {
    expect(await prod('--for', 'no/node-a', '-n', 'shop')).toHaveLength(4);
    expect(reasonsOf(await prod('--for', 'node/node-a', '--since', at(71)))).toEqual(['TaintManagerEviction']);
    expect(await prod('--for', 'node/node-b')).toEqual([]);
  });
});

describe('what the archive cannot tell', () => {
  const stderrOf = async (since, until) =>
    (await run('events', '--cluster', 'prod', '--grep', 'nothing', '--since', at(since), '--until', at(until))).stderr;

  test('a range that is covered says only that nothing matches', async () => {
    expect(await stderrOf(-9, -8)).toBe('No archived Event matches.\n');
  });

  test('a value that cannot match gets a hint beside the empty answer', async () => {
    const { status, stdout, stderr } = await run('events', '--cluster', 'prod', '--types', 'Warn');
    expect([status, stdout]).toEqual([0, '']);
    expect(stderr).toMatch(/No archived Event matches\.\n--types: .*"Warn"\. Did you mean Warning\?\n$/);
  });

  test("a node's story names a Pod that could not be placed, as text", async () => {
    const { run } = await archiveOf([{ involvedObject: { kind: 'Pod', name: 'db\x1b[2J' }, source: {} }]);
    for (const args of [
      ['events', '--for', 'node/a'],
      ['query', '--name', 'node-timeline'],
    ]) {
      expect((await run(...args)).stderr).toMatch(/^1 Pod could not be placed on a node.*: db\\u001b\[2J\./m);
    }
  });

  test.each([
    ['overlaps a gap', 30, 40, `prod: Events may be missing in a gap: events-expired from ${at(-7)} to ${at(72)}`],
    ['runs past coveredUntil', 80, 90, `prod: covered until ${at(72)}`],
    ['starts before the archive', -5000, -4000, `prod: the oldest batch is from ${at(-9)}`],
  ])('a range that %s says so', async (_, since, until, warning) => {
    expect((await stderrOf(since, until)).split('\n')).toEqual([
      expect.stringContaining(warning),
      expect.any(String),
      '',
    ]);
  });
});

describe('Event text stays text', async () => {
  const messages = ['\x1b]0;title\x07\x9b2J\u202e\r\nnext', '=HYPERLINK("x")', ' +1', '@a', `it's 100% "so", _\\`];
  const archive = await archiveOf(messages.map((message) => ({ message, reason: message })));
  const steers = /[^\P{Cc}\n]|\u202e/u;

  test.each(['table', 'wide', 'json', 'ndjson', 'csv'])('no control character gets into %s', async (format) => {
    const { stdout } = await archive.run('events', '-o', format);
    expect(stdout).toContain('title');
    expect(stdout).not.toMatch(steers);
  });

  test('JSON gives it back whole', async () => {
    expect((await archive.json('events')).map(({ message }) => message)).toEqual(messages);
  });

  test('CSV holds no formula, and its numbers stay numbers', async () => {
    const sql = "SELECT message, -count AS minus FROM events WHERE event_name > 'e0' ORDER BY event_name";
    expect((await archive.run('query', sql, '-o', 'csv')).stdout.split('\n')).toEqual([
      'message,minus',
      `"'=HYPERLINK(""x"")",-1`,
      "' +1,-1",
      "'@a,-1",
      `"it's 100% ""so"", _\\",-1`,
      '',
    ]);
  });

  test.each([
    ["IT'S", 1],
    ['%', 1],
    ['_\\', 1],
    ['.*', 0],
    ["')) OR true --", 0],
  ])('--grep %s finds %i', async (text, count) => {
    expect(await archive.json('events', '--grep', text)).toHaveLength(count);
  });
});

describe('the terminal', () => {
  test('warnings have colour on a terminal, unless NO_COLOR is set, and none in a pipe', async () => {
    const asTerminal = [
      '--import',
      'data:text/javascript,process.stdout.isTTY=true',
      BIN,
      'events',
      '--cluster',
      'prod',
    ];
    const coloured = async (NO_COLOR) =>
      (await launch(process.execPath, asTerminal, { env: { ...env, NO_COLOR, TERM: 'xterm' } }).done).stdout
        .split('\n')
        .filter((line) => line.includes('\x1b[33m'));
    expect(await coloured('')).toEqual([expect.stringContaining('Warning')]);
    expect(await coloured('1')).toEqual([]);
    expect((await run('events')).stdout).not.toContain('\x1b');
  });

  test('a reader that stops early is no error', async () => {
    const script = `set -o pipefail; "${process.execPath}" "${BIN}" events -o json | head -1`;
    const { status, stdout, stderr } = await launch('bash', ['-c', script], { env }).done;
    expect([status, stdout]).toEqual([0, '[\n']);
    expect(stderr).not.toMatch(/EPIPE|Error/);
  });
});

test.each([
  [['--since', 'yesterday'], 2, /--since must be a duration such as/],
  [['--until', '2026-02-30'], 2, /--until must be/],
  [['--since', '01/02/2026'], 2, /--since must be/],
  [['--since', '1h', '--until', '2h'], 2, /--since .* is after --until/],
  [['--for', 'web'], 2, /--for must be KIND\/NAME/],
  [['-o', 'yaml'], 2, /--output must be table, wide/],
  [['--cluster', 'dev'], 1, /no cluster "dev" in .*It holds: cases, names, prod, sample/],
  [['--archive', '/nonexistent'], 1, /nothing is archived in \/nonexistent/],
])('events %j is refused', async (flags, status, message) => {
  expect(await run('events', ...flags)).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
});
