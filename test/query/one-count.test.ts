// slow: it opens many archives
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LookBack } from '../../lambda/days/look-back.js';
import { AlertEngine } from '../../lambda/forward/alerts/engine.js';
import { runTimeOf } from '../../lambda/log/checkpoint.js';
import { dayFileKey } from '../../lambda/log/keys.js';
import { listDays } from '../../lambda/log/listing.js';
import { readLog } from '../../lambda/log/reader.js';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../lambda/stores/folder/checkpoints.js';
import { DAY, HOUR, MINUTE } from '../../lambda/time.js';
import { openArchive } from '../../query/index.js';
import { importEvents } from '../support/answers.js';
import { compactFolder, rowsOfDayFile } from '../support/compaction.js';
import { routesOf } from '../support/fakes/forward.js';
import { anyHistory, boundsOf, liveHistory, tally, trueCounts, WORKLOADS } from '../support/histories.js';
import { all } from '../support/reader.js';
import { scratchFolder } from '../support/scratch.js';

const START = Date.parse('2026-03-01');
const SUM = 'SELECT workload, sum(occurrences) AS n FROM occurrences GROUP BY 1';
process.env.XDG_CACHE_HOME = scratchFolder();

async function inFolder(history) {
  const folder = scratchFolder();
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  return { folder, ...(await liveHistory(history, { start: START, ...stores })) };
}

async function answers(archive, since?, until?) {
  const reader = await openArchive({ archive, since: since && new Date(since), until: until && new Date(until) });
  try {
    const summary = await reader.summary({ baseline: '14d' });
    const query = tally((await all(reader.query(SUM))).map(({ workload, n }) => [workload, n]));
    return { query, summary: tally(summary.findings.map((it) => [it.workload, it.occurrences])), whole: summary };
  } finally {
    await reader.close();
  }
}

/** By the time of each run that wrote a batch, what the alerts had counted by then. */
async function countedByAlerts({ archive, checkpoints }) {
  const { alertRoutes } = routesOf({
    name: 'all',
    include: [{ type: 'Warning' }],
    alert: { within: '12h' },
    to: ['webhook'],
  });
  const engine = new AlertEngine({
    cluster: 'prod',
    routes: alertRoutes,
    silences: [],
    past: new LookBack(archive, 'prod'),
  });
  const log = { archive, cluster: 'prod', end: await checkpoints.load('prod') };
  const [ended, counted] = [[], new Map()];
  for await (const step of readLog(log, { day: '2026-01-01', batch: 1 })) {
    ended.push(...(await engine.read(step)).filter((it) => it.alert.status === 'resolved'));
    const totals = tally([...ended, ...engine.firing()].map(({ alert }) => [alert.group.workload, alert.occurrences]));
    if (step.kind === 'batch' && step.header.count > 0) counted.set(runTimeOf(step.header.checkpoint), totals);
  }
  return counted;
}

/** What the day files hold, once a later run has closed every day. */
async function foldedRows({ folder, feed, runs }) {
  await feed.collectAt([], () => runs.at(-1) + DAY, { eventTtl: 99 * DAY });
  await compactFolder(folder);
  const days = (await listDays(feed.archive, 'prod')).filter((day) => Date.parse(day) <= runs.at(-1));
  const files = days.map((day) => readFileSync(join(folder, dayFileKey('prod', day))));
  return (await Promise.all(files.map(rowsOfDayFile))).flat();
}

const pick = fc.tuple(fc.nat(), fc.nat());

test('the fold, SQL, the summary and the alerts all give the true count', { timeout: 600_000 }, async () => {
  const property = fc.asyncProperty(anyHistory, pick, pick, async (history, ends, cuts) => {
    const lived = await inFolder(history);
    const { folder, feed, runs, rises } = lived;
    const runsAt = (places) => places.map((it) => runs[it % runs.length]).sort((a, b) => a - b);
    const [since, until] = runsAt(ends);
    const [cutSince, cutUntil] = runsAt(cuts).map((it, end) => Math.max(runs[0], it - (2 - end) * 9000));
    const { least, most } = boundsOf(rises, cutSince, cutUntil);

    const check = async () => {
      const [exact, cut] = [await answers(folder, since, until), await answers(folder, cutSince, cutUntil)];
      const truth = trueCounts(rises, since, until);
      expect([exact.query, exact.summary, (await answers(folder)).query]).toEqual([truth, truth, total()]);
      for (const name of WORKLOADS) {
        for (const count of [cut.query[name] ?? 0, cut.summary[name] ?? 0]) {
          expect(count).toSatisfy((it) => it >= (least[name] ?? 0) && it <= (most[name] ?? 0));
        }
      }
      for (const [time, counted] of await countedByAlerts(feed))
        expect(counted).toEqual(trueCounts(rises, runs[0], time));
      return [exact, cut];
    };
    let isImported = false;
    const total = () => (isImported ? trueCounts(rises) : expect.any(Object));

    const plain = await check();
    await compactFolder(folder);
    expect(await check()).toEqual(plain);
    await lived.importLate();
    isImported = true;
    const imported = await check();
    await compactFolder(folder);
    expect(await check()).toEqual(imported);

    const rows = await foldedRows(lived);
    const inRange = rows.filter(({ last_seen }) => Date.parse(last_seen) >= since && Date.parse(last_seen) <= until);
    expect([rows, inRange].map((own) => tally(own.map((it) => [it.workload, it.occurrences])))).toEqual([
      trueCounts(rises),
      trueCounts(rises, since, until),
    ]);
  });
  await fc.assert(property, { numRuns: Number(process.env.SEEDS ?? 4), endOnFailure: true });
});

const burst = (times) => [{ workload: 'web', times }];

test.each([
  ['six still days', 6 * DAY],
  ['five still hours', 5 * HOUR],
])('after %s, 17 more are 17 everywhere', async (_, wait) => {
  const steps = [
    { wait: MINUTE, outage: 0, happenings: burst(40) },
    { wait, outage: 0, happenings: burst(17) },
  ];
  const { folder, feed, runs } = await inFolder({ before: [], steps });
  for (const prepare of [() => {}, () => compactFolder(folder)]) {
    await prepare();
    expect(await answers(folder, runs.at(-1) - HOUR)).toMatchObject({ query: { web: 17 }, summary: { web: 17 } });
    expect([...(await countedByAlerts(feed)).values()].at(-1)).toEqual({ web: 57 });
  }
});

test('a clock that steps back does not count an Event all over again', async () => {
  const { folder, feed } = await inFolder({ before: [], steps: [] });
  feed.now = START + 11 * HOUR;
  await feed.collect([feed.happen('web', 500)]);
  await feed.collect([feed.happen('web', 1, {}, feed.now - 3000)]);
  await feed.collect([], DAY);
  for (const prepare of [() => {}, () => compactFolder(folder)]) {
    await prepare();
    expect((await answers(folder)).query).toEqual({ web: 501 });
  }
});

test('a copy that is imported into the day before takes nothing from a backtest', async () => {
  const { folder, feed } = await inFolder({ before: [], steps: [] });
  feed.now = START + 11 * HOUR;
  await feed.collect([feed.happen('web', 3)]);
  await feed.collect([], 3 * DAY - 11 * HOUR - 90_000);
  const late = feed.happen('web', 5, {}, feed.now + 20_000);
  await feed.collect([late]);
  await importEvents(feed.archive, 'prod', [late]);
  for (const prepare of [() => {}, () => compactFolder(folder)]) {
    await prepare();
    expect([...(await countedByAlerts(feed)).values()].at(-1)).toEqual({ web: 8 });
  }
});
