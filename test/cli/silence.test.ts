// slow: it starts the CLI for each case
import { expect, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../lambda/stores/folder/checkpoints.js';
import { HOUR } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { Feed } from '../support/feed.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';

const ROUTES = '{ destinations: { out: { type: stdout } }, routes: [{ name: all, alert: {}, to: [out] }] }';

async function setUp(...clusters) {
  const folder = scratchFolder();
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  const feeds = clusters.map((cluster) => new Feed({ ...stores, cluster }));
  for (const feed of feeds) await feed.collectAt([], Date.now);
  const { run } = commandsOn(folder);
  const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout);
  return { feed: feeds[0], run, json };
}

test('a silence holds an alert back until it is ended, and status and a backtest know it', async () => {
  const { feed, run, json } = await setUp('prod');
  const forward = ['forward', '--routes', scratchFile('routes.yaml', ROUTES)];
  async function round(...pods) {
    await feed.collectAt(
      pods.map((pod) => feed.happen(pod, 1, {}, Date.now())),
      Date.now,
    );
    const lines = (await run(...forward)).stdout.split('\n').filter(Boolean);
    return lines.map((line) => JSON.parse(line).data.workload);
  }
  await round();
  const silence = await json(
    'silence',
    '-n',
    'shop',
    '--for',
    'deploy/web',
    '--duration',
    '2h',
    '--comment',
    'upgrade \x1b[2J',
  );
  expect(Date.parse(silence.endsAt) - Date.parse(silence.startsAt)).toBe(2 * HOUR);
  expect(await round('web-7d9c6b5f4-x2k8q', 'db-0')).toEqual(['db']);
  expect([await json('silence', '--list'), (await json('status'))[0].silences]).toEqual([[silence], [silence]]);
  const { stdout } = await run('status');
  expect([stdout.includes('-n shop --for deploy/web'), stdout.includes('\x1b')]).toEqual([true, false]);
  expect(await json(...forward, '--backtest', '--since', '1h')).toMatchObject([{ workload: 'db', to: ['out'] }]);

  expect((await run('silence', '--end', silence.id)).status).toBe(0);
  expect([await round(), await json('silence', '--list')]).toEqual([['web'], []]);
  expect(await json(...forward, '--backtest', '--since', '1h')).toMatchObject([
    { workload: 'db' },
    { workload: 'web' },
  ]);
});

test.each([
  ['--cluster prod --comment x', 2, 'needs --duration'],
  ['--cluster prod --duration 2h', 2, 'needs --comment'],
  ['--duration 2h --comment x', 2, 'Add --cluster, with one of: dev, prod'],
  ['--cluster prd --duration 2h --comment x', 1, 'there is no cluster "prd"'],
  ['--cluster prod -n shop-* --duration 2h --comment x', 2, 'whole names of namespaces'],
  ['--cluster prod --for web --duration 2h --comment x', 2, 'KIND/NAME'],
  ['--end 12345678', 1, 'no silence with that id'],
  ['--list --duration 2h', 2, 'cannot be used with'],
])('silence %s exits %i, and stores nothing', async (args, status, words) => {
  const { run, json } = await setUp('prod', 'dev');
  expect(await run('silence', ...args.split(' '))).toMatchObject({ status, stderr: expect.stringContaining(words) });
  expect(await json('silence', '--list')).toEqual([]);
});
