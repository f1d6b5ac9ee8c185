// slow: it opens an archive for each case
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../../../lambda/stores/folder/checkpoints.js';
import { DAY, HOUR } from '../../../../lambda/time.js';
import { Feed } from '../../../support/feed.js';
import { every, happened, minute, noise, podOf, TWO_HOURS, told, WEEK } from '../../../support/incidents.js';
import { openInTest, readerOf } from '../../../support/reader.js';
import { scratchFolder } from '../../../support/scratch.js';
import { batchKeys, objectsIn } from '../../../support/stored.js';

const DAY_MINUTES = 24 * 60;
const crash = () => happened(podOf('web'), 'BackOff', 60);
const statuses = ({ findings }) => Object.fromEntries(findings.map(({ workload, status }) => [workload, status]));

/** The real collector runs every two hours from `from` to `to`, except while `isDown`, and finds that time's noise. */
async function collected({ from = -WEEK - 120, to = 120, isDown = (_) => false } = {}) {
  const archive = scratchFolder();
  const feed = new Feed({ archive: new FolderArchive(archive), checkpoints: new FileCheckpointStore(archive) });
  for (let time = from; time <= to; time += 120) {
    if (isDown(time)) continue;
    const events = every(30, [time - 115, time], podOf('search'), 'Unhealthy');
    if (time === 120) events.push(crash());
    await feed.collectAt(events, () => Date.parse(minute(time)), { eventTtl: 3 * HOUR });
  }
  return archive;
}

const summaryOf = async (archive, options = { baseline: '7d' }, range = TWO_HOURS) =>
  (await openInTest({ archive, ...range })).summary(options);

describe('a log', () => {
  test('that covers the baseline needs no caveat', async () => {
    const summary = await summaryOf(await collected());
    expect([statuses(summary), summary.warnings]).toEqual([{ web: 'new', search: 'usual' }, []]);
  });

  test('of two days cannot speak for a week, but can for a day, and by default for what it has', async () => {
    const archive = await collected({ from: -2 * DAY_MINUTES });
    const summary = await summaryOf(archive);
    expect(summary.findings.map(({ workload, status, usual }) => [workload, status, usual])).toEqual([
      ['web', 'unknown', null],
      ['search', 'unknown', null],
    ]);
    expect(summary.warnings).toEqual([expect.stringMatching(/^prod: the archive covers 2d\w* of the 7d before/)]);
    for (const options of [{ baseline: DAY }, {}]) {
      expect(statuses(await summaryOf(archive, options))).toEqual({ web: 'new', search: 'usual' });
    }
  });

  test('of less than a day is by default no baseline', async () => {
    const summary = await summaryOf(await collected({ from: -1320 }), {});
    expect(statuses(summary)).toEqual({ web: 'unknown', search: 'unknown' });
    expect(summary.warnings).toEqual([expect.stringContaining('less than a day before the range')]);
  });

  test('with a gap names it, and takes its rate from the rest', async () => {
    const summary = await summaryOf(
      await collected({ isDown: (it) => it > -5 * DAY_MINUTES && it < -2 * DAY_MINUTES }),
    );
    expect(summary.gaps).toMatchObject([{ reason: 'events-expired' }]);
    expect(summary.findings[1]).toMatchObject({ workload: 'search', status: 'usual', usual: expect.closeTo(4, 1) });
    expect(summary.warnings).toEqual([expect.stringContaining('What is called new may have happened in the rest')]);
  });

  test('with a gap over most of the baseline says unknown', async () => {
    const archive = await collected({ isDown: (it) => it > -6 * DAY_MINUTES && it < -DAY_MINUTES });
    expect(statuses(await summaryOf(archive))).toEqual({ web: 'unknown', search: 'unknown' });
  });

  test('that has lost most of its batches says unknown', async () => {
    const archive = await collected();
    for (const key of batchKeys(objectsIn(archive)).slice(10, 70)) rmSync(join(archive, key));
    expect(statuses(await summaryOf(archive))).toEqual({ web: 'unknown', search: 'unknown' });
  });

  test('with a gap over most of the range calls nothing usual', async () => {
    const archive = await collected({ to: 480, isDown: (it) => it > 120 && it < 480 });
    const summary = await summaryOf(archive, {}, { since: TWO_HOURS.since, until: new Date(minute(480)) });
    expect(statuses(summary)).toEqual({ web: 'new', search: 'unknown' });
    expect(summary.warnings).toEqual([expect.stringContaining('too little to call anything usual')]);
  });

  test('that ends within the range is compared only as far as it goes', async () => {
    const { findings, warnings } = await summaryOf(await collected(), { baseline: '7d' }, { since: TWO_HOURS.since });
    expect(warnings).toEqual([expect.stringContaining(`the archive ends at about ${minute(120)}`)]);
    expect(findings[1]).toMatchObject({ workload: 'search', occurrences: 4, usual: 4 });
  });
});

describe('imports', () => {
  const statusOfCrash = async (events) =>
    statuses(await (await readerOf([...events, crash()], TWO_HOURS)).summary()).web;
  const dump = (day) => every(2, [-day * DAY_MINUTES, -day * DAY_MINUTES + 60], podOf('search'), 'Unhealthy');

  test.each([
    ["an exporter's log", 'new', () => noise()],
    ['the log of a cluster with one Event a day', 'new', () => every(DAY_MINUTES, [-WEEK, 0], 'Job/a', 'Failed')],
    ['a dump of one hour from each day', 'unknown', () => [1, 2, 3, 4, 5, 6, 7].flatMap(dump)],
    ['one old Event', 'unknown', () => [happened('Job/a', 'Failed', -WEEK + 1)]],
    ["one Event with a week's count", 'unknown', () => [happened('Job/a', 'Failed', 5, { first: -WEEK, count: 999 })]],
  ])('of %s make a crash %s', async (_, status, events) => {
    expect(await statusOfCrash(events())).toBe(status);
  });

  test('are said to be taken on trust', async () => {
    const { warnings } = await (await readerOf(noise(), TWO_HOURS)).summary();
    expect(warnings).toEqual([expect.stringMatching(/^prod: 6d23h of the baseline is .* from imports/)]);
  });
});

test('with no baseline, of two that are alike, what began in the range leads, and still has its rollout', async () => {
  const old = happened(podOf('old'), 'BackOff', 60, { first: -WEEK, count: 9000 });
  const events = [old, crash(), told('Deployment/web', 'ScalingReplicaSet', 59)];
  expect((await (await readerOf(events, TWO_HOURS)).summary()).findings).toMatchObject([
    { workload: 'web', status: 'unknown', before: [{ name: 'web' }] },
    { workload: 'old', status: 'unknown', began: minute(-WEEK), before: [] },
  ]);
});

test('a range with no start holds everything, and is compared with nothing', async () => {
  const summary = await (await readerOf([...noise(), crash()])).summary();
  expect(summary).toMatchObject({ since: minute(-WEEK + 5), warnings: [expect.stringContaining('has no start')] });
  expect(summary.findings).toMatchObject([
    { workload: 'search', status: 'unknown', occurrences: 340 },
    { workload: 'web', status: 'unknown', occurrences: 1 },
  ]);
});
