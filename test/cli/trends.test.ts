// slow: it collects three weeks
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { DAY, dayOf, HOUR } from '../../lambda/time.js';
import { openArchive } from '../../query/index.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';

const MONDAY = Date.parse('2026-03-02');
const iso = (days) => new Date(MONDAY + days * DAY).toISOString();
const HOSTILE = '=a|b`<img src=x>\u001b[2J';

// A run every six hours for three weeks, but for a gap over days 9 and 10. `cart` crashes four times as often in the last.
const { folder, world, run, json } = folderWorld();
const happened = [];
const counts = new Map();
function happen(name, times, fields) {
  const count = (counts.get(name) ?? 0) + times;
  const involvedObject = { kind: 'Pod', name, namespace: name.startsWith('cart') ? 'shop' : 'bank' };
  const stamps = { firstTimestamp: iso(0), lastTimestamp: new Date(world.now).toISOString() };
  world.source[counts.has(name) ? 'rewrite' : 'create'](name, { involvedObject, count, ...stamps, ...fields });
  counts.set(name, count);
  happened.push({ day: dayOf(world.now), namespace: involvedObject.namespace, times, type: fields.type });
}
world.request = { eventTtl: 7 * HOUR };
world.now = MONDAY - HOUR;
world.source.create('first', { type: 'Normal', firstTimestamp: iso(-0.1), lastTimestamp: iso(-0.1) });
await world.run();
for (let step = 0; step <= 21 * 4; step++) {
  if (step >= 9 * 4 && step < 11 * 4) world.outage(0);
  else {
    world.now = MONDAY + step * 6 * HOUR + HOUR;
    happen('cart-0', step >= 14 * 4 ? 8 : 2, {
      type: 'Warning',
      reason: 'BackOff',
      source: { component: 'kubelet', host: 'n1' },
    });
    if (step < 8) happen('ledger-0', 1, { type: 'Warning', reason: HOSTILE });
    happen('cart-1', 1, { type: 'Normal', reason: 'Pulled' });
    await world.run();
  }
}
const compacted = scratchFolder();
cpSync(folder, compacted, { recursive: true });
await commandsOn(compacted).run('compact');
const RANGE = ['--since', iso(-2), '--until', '2026-03-22'];

test.each([
  ['Warning', folder],
  ['Warning', compacted],
  ['Normal', compacted],
])('each day has the %s occurrences that happened on it', async (type, archive) => {
  const rows = await commandsOn(archive).json('trends', '--types', type, '--since', iso(0), '--until', '2026-03-22');
  expect(rows.length % 21).toBe(0);
  for (const { period, namespace, occurrences } of rows) {
    const own = happened.filter((it) => it.day === period && it.namespace === namespace && it.type === type);
    expect(occurrences ?? 0, `${period} ${namespace}`).toBe(own.reduce((sum, { times }) => sum + times, 0));
  }
  expect(rows.length).toBeGreaterThan(0);
});

test.each([
  [['--by', 'workload,reason', '--per', 'week'], 0.3, 17.3],
  [['--by', 'cluster'], 3.05, 4.04],
  [['--by', 'node,labels.team'], 1, 20],
  [['--for', 'sts/cart'], 8, 12],
])('%j from day %d to %d adds up to sum(occurrences)', async (flags, since, until) => {
  const { json } = commandsOn(compacted);
  const range = ['--since', iso(since), '--until', iso(until)];
  const rows = await json('trends', ...flags, ...range);
  const [{ n }] = await json('query', "SELECT sum(occurrences) AS n FROM occurrences WHERE type = 'Warning'", ...range);
  expect(rows.reduce((sum, { occurrences }) => sum + occurrences, 0)).toBe(n);
});

test('a gap and the time before the archive are missing, and a quiet day is zero', async () => {
  const rows = (await json('trends', ...RANGE)).filter(({ namespace }) => namespace === 'bank');
  expect([rows[0], rows[2], rows[5], rows[11]]).toEqual([
    { period: '2026-02-28', namespace: 'bank', occurrences: null, covered: 0 },
    { period: '2026-03-02', namespace: 'bank', occurrences: 4, covered: 1 },
    { period: '2026-03-05', namespace: 'bank', occurrences: 0, covered: 1 },
    { period: '2026-03-11', namespace: 'bank', occurrences: null, covered: 0 },
  ]);
  const { stdout, stderr } = await run('trends', ...RANGE);
  expect(stdout).toMatch(/\nshop +··▃{8}.··▃▃▃█{7} +320 +32 +16 +\+9\d%\nbank +··██▁{7}··▁{10} +8 +0 /);
  expect(stderr).toContain('Events may be missing in a gap');
});

test('a week that is partly missing is scaled, and so is no fall', async () => {
  const { stdout } = await run('trends', '--per', 'week', '--since', iso(0), '--until', '2026-03-15', '-n', 'shop');
  expect(stdout).toMatch(/\nshop +██ +96 +5[6-9] +56 +\+\d%/);
});

test('a day whose batches are lost is missing', async () => {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  rmSync(join(copy, 'events/cluster=prod/dt=2026-03-06'), { recursive: true });
  const rows = await commandsOn(copy).json('trends', ...RANGE);
  expect(rows.find(({ period }) => period === '2026-03-06')).toMatchObject({ occurrences: null, covered: 0 });
});

test('imports cover the days that they have records of', async () => {
  const { run, json } = commandsOn(scratchFolder());
  const lines = Array.from({ length: 48 }, (_, hour) => {
    const event = { involvedObject: { kind: 'Pod', name: 'a', namespace: 'shop' }, type: 'Warning', reason: 'Failed' };
    return JSON.stringify({ ...event, metadata: { name: `e${hour}` }, lastTimestamp: iso(hour / 24) });
  });
  await run('import', scratchFile('events.ndjson', lines.join('\n')), '--cluster', 'old');
  const rows = await json('trends', '--since', iso(-1), '--until', '2026-03-04');
  expect(rows.map(({ occurrences, covered }) => [occurrences, Math.round(covered)])).toEqual([
    [null, 0],
    [24, 1],
    [24, 1],
    [null, 0],
  ]);
});

test('Event text stays text in Markdown, CSV and the terminal', async () => {
  const shown = async (format) => (await run('trends', '--by', 'reason', ...RANGE, '-o', format)).stdout;
  const html = marked.parse(await shown('markdown'));
  expect([html.match(/<td/g).length, html.includes('<img')]).toEqual([12, false]);
  expect(await shown('csv')).toMatch(/^period,reason,occurrences,covered\n2026-02-28,BackOff,,0\n.*,'=a\|b/s);
  expect(await shown('table')).not.toContain('\u001b');
});

test('the library reads only rollups for the days within the range', async () => {
  const fetched = async (by) => {
    let bytes = 0;
    process.env.XDG_CACHE_HOME = scratchFolder();
    const range = { since: new Date(iso(-1)), until: new Date(iso(20)) };
    const onFetch = (size) => (bytes += size.bytes);
    const archive = await openArchive({ archive: compacted, ...range, prefetch: false, onFetch });
    expect(bytes).toBe(0);
    const { series } = await archive.trends({ by, per: 'week' });
    await archive.close();
    return { bytes, totals: series.map(({ total }) => total) };
  };
  const [rolledUp, whole] = [await fetched(['namespace']), await fetched(['namespace', 'node'])];
  expect([rolledUp.totals, rolledUp.bytes < whole.bytes]).toEqual([whole.totals, true]);
});

test.each([
  [['--by', 'pod'], '--by must be a list of cluster, namespace'],
  [['--by', 'labels.a"]'], '--by must be'],
  [['--per', 'hour'], '--per must be day or week'],
  [['--since', '2020-01-01', '--per', 'day'], 'over 1,000 periods'],
])('%j is refused', async (flags, words) => {
  expect(await run('trends', ...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
});

test('--json and -o json are the same on each command that prints data, and events takes --columns', async () => {
  const reading = [['events'], ['summary'], ['trends'], ['query', 'SELECT 1 AS one']].map((it) => [...it, ...RANGE]);
  for (const command of [...reading, ['verify'], ['silence', '--list']]) {
    const { stdout } = await run(...command, '--json');
    expect(JSON.parse(stdout.replace(/\(\w+ before it was read\)/, '')), command[0]).toEqual(await json(...command));
  }
  const columns = ['events', '--columns', 'workload,count', '--reason', 'BackOff'];
  expect(await json(...columns)).toEqual([{ workload: 'cart', count: counts.get('cart-0') }]);
  expect((await run(...columns)).stdout).toMatch(/^workload +count\ncart +\d+\n$/);
  expect((await run('events', '--columns', 'nmae')).stderr).toContain('--columns must be a list of one or more of');
});
