// slow: it starts the CLI for each case
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../lambda/stores/folder/checkpoints.js';
import { DAY, MINUTE } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { Feed } from '../support/feed.js';
import { scratchFolder } from '../support/scratch.js';

const GATE = ['summary', '--since', '10m', '--fail-on', 'new,worse,recent'];

/** Collected for so long, up to a minute ago. `web` was deployed and is healthy, and `db` crashes. */
async function deployed(age) {
  const folder = scratchFolder();
  const feed = new Feed({ archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) });
  const collect = (events, time = Date.now()) => feed.collectAt(events, () => time, { eventTtl: 9 * DAY });
  const at = Date.now() - 2 * MINUTE;
  await collect([], Date.now() - age);
  await collect(
    [feed.happen('web-0', 1, { type: 'Normal', reason: 'Started' }, at), feed.happen('db-0', 1, {}, at)],
    at + MINUTE,
  );
  return { collect, ...commandsOn(folder) };
}

const { run } = await deployed(2 * DAY);
const COVERED = ['--until', new Date(Date.now() - 90_000).toISOString()];

test.each([
  [['--for', 'sts/web', ...COVERED], 0, 'Passed'],
  [['--for', 'sts/db', ...COVERED], 3, 'Failed: 1 finding'],
  [['--for', 'sts/web'], 4, 'the archive ends at'],
  [['--for', 'sts/web', '--wait', '1s'], 4, 'the archive ends at'],
  [['--for', 'sts/wbe', ...COVERED], 4, 'a filter matches no Event'],
  [['--for', 'sts/web', '-n', 'shop,shpo', ...COVERED], 4, 'Did you mean shop?'],
  [['-l', 'team=shop', ...COVERED], 4, 'a filter matches no Event'],
  [['--fail-on', 'nwe'], 2, '--fail-on must be one or more of'],
])('with %j, a gate exits %i', async (args, status, why) => {
  expect(await run(...GATE, ...args)).toMatchObject({ status, stderr: expect.stringContaining(why) });
});

test('it cannot tell where the archive is too young for a status, or began within the range', async () => {
  const young = await deployed(5 * MINUTE);
  const until = ['--until', '90s'];
  expect(await young.run(...GATE, ...until, '--since', '4m')).toMatchObject({
    status: 4,
    stderr: expect.stringContaining('baseline is too short'),
  });
  expect(await young.run(...GATE, ...until, '--for', 'sts/web')).toMatchObject({
    status: 4,
    stderr: expect.stringContaining('does not cover all'),
  });
});

test('it waits for a run that covers the time when it began, though that finds nothing', async () => {
  const { run, collect } = await deployed(2 * DAY);
  const waiting = run(...GATE, '--for', 'sts/web', '--wait', '1m', '-o', 'json');
  while (!(await Promise.race([waiting, sleep(1000)]))) await collect([]);
  const result = await waiting;
  // The archive's first two runs are days apart.
  const unreplayed = expect.stringContaining('overwritten or deleted');
  const { until, coveredUntil, warnings } = JSON.parse(result.stdout);
  expect([result.status, coveredUntil >= until, warnings]).toEqual([0, true, [unreplayed]]);
});
