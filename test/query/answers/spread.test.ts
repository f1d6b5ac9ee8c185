import { expect, test } from 'vitest';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { MINUTE } from '../../../lambda/time.js';
import { collectRises, minute } from '../../support/incidents.js';
import { all, openInTest } from '../../support/reader.js';
import { scratchFolder } from '../../support/scratch.js';

const archive = scratchFolder();
await collectRises(new FolderArchive(archive), 'prod');
const open = () => openInTest({ archive, since: new Date(minute(20)), until: new Date(minute(31)) });

test('a rise after a long silence is a burst, and one that was held back is spread', async () => {
  const rows = await all((await open()).occurrences({ reasons: ['Unhealthy'], baseline: '7d' }));
  const spans = rows.map(({ workload, occurrences, span_ms }) => [workload, occurrences, Math.round(span_ms / MINUTE)]);
  expect(spans.sort()).toEqual([
    ['dormant', 23, 1],
    ['series', 23, 29],
    ['starved', 23, 115],
  ]);
});

test('a summary counts all of such a burst, and finds the rollout before it', async () => {
  expect((await (await open()).summary({ for: 'deploy/dormant' })).findings).toMatchObject([
    { status: 'worse', occurrences: 23, before: [{ time: minute(28) }] },
  ]);
});

test('with its earlier version out of reach, a summary says how much the count may lack', async () => {
  const { warnings } = await (await open()).summary({ for: 'deploy/dormant', baseline: '1h' });
  expect(warnings).toEqual([expect.stringContaining('shop/dormant may have happened up to 22 more times')]);
});
