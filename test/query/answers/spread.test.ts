import { cpSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { MINUTE } from '../../../lambda/time.js';
import { collectRises, minute } from '../../support/incidents.js';
import { all, openInTest } from '../../support/reader.js';
import { scratchFolder } from '../../support/scratch.js';

const archive = scratchFolder();
await collectRises(new FolderArchive(archive), 'prod');
const open = (folder = archive) =>
  openInTest({ archive: folder, since: new Date(minute(20)), until: new Date(minute(31)) });

test('a rise that the collector was there to see is a burst, and a series that was held back is spread', async () => {
  const rows = await all((await open()).occurrences({ reasons: ['Unhealthy'] }));
  const spans = rows.map(({ workload, occurrences, span_ms }) => [workload, occurrences, Math.round(span_ms / MINUTE)]);
  expect(spans.sort()).toEqual([
    ['dormant', 23, 1],
    ['series', 23, 29],
    ['starved', 23, 1],
  ]);
});

test('a summary counts all of such a burst, and finds the rollout before it', async () => {
  expect((await (await open()).summary({ for: 'deploy/dormant' })).findings).toMatchObject([
    { status: 'worse', occurrences: 23, before: [{ time: minute(28) }] },
  ]);
});

test('it counts the same against a baseline that does not reach the earlier version', async () => {
  expect(await (await open()).summary({ for: 'deploy/dormant', baseline: '1h' })).toMatchObject({
    findings: [{ status: 'new', occurrences: 23 }],
    warnings: [],
  });
});

test('with no earlier version at all, it says how much the count may lack', async () => {
  const without = scratchFolder();
  cpSync(archive, without, { recursive: true });
  rmSync(`${without}/events/cluster=prod/dt=${minute(-4399).slice(0, 10)}`, { recursive: true });
  const { warnings } = await (await open(without)).summary({ for: 'deploy/dormant', baseline: '1h' });
  expect(warnings).toEqual([expect.stringContaining('shop/dormant may have happened up to 22 more times')]);
});
