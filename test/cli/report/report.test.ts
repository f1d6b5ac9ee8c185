// needs: chromium
// The suites beside this file share its browser and its reports, which take longer to make than to test.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { batchKey } from '../../../lambda/log/keys.js';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { formatUtc } from '../../../lambda/time.js';
import { importEvents } from '../../support/answers.js';
import { commandsOn, folderWorld } from '../../support/archives.js';
import { startBrowser } from '../../support/browser.js';
import { liveDays } from '../../support/compaction.js';
import { anEvent } from '../../support/events.js';
import { happened, minute, podOf, told } from '../../support/incidents.js';
import { scratchFolder } from '../../support/scratch.js';
import { forSuite } from '../../support/suite.js';
import { addressSuite } from './address.js';
import { incidentArchive, oddArchive, RANGE } from './archives.js';
import { chartsSuite } from './charts.js';
import { devicesSuite } from './devices.js';
import { bars, soon, sum, times, typeTime } from './page.js';
import { summarySuite } from './summary.js';
import { tablesSuite } from './tables.js';
import { zoomSuite } from './zoom.js';

const browser = await forSuite(startBrowser());
const incident = await incidentArchive();

/** Gives a function that opens the report. */
async function report({ run }, ...flags) {
  const out = join(scratchFolder(), 'report.html');
  const { status, stdout, stderr } = await run('report', '--out', out, ...flags);
  if (status !== 0 || stdout !== '') throw new Error(`exit ${status}: ${stdout}${stderr}`);
  return Object.assign((options?) => browser.open(out, options), { html: readFileSync(out, 'utf8') });
}

const [open, openShop, openOdd] = await Promise.all([
  report(incident, ...RANGE),
  report(incident, ...RANGE, '--cluster', 'prod', '-n', 'shop', '--types', 'Warning'),
  report(await oddArchive()),
]);
const reports = { open, openShop, openOdd };

describe('the summary and the marks', () => summarySuite(reports));
describe('the address', () => addressSuite(reports));
describe('the charts', () => chartsSuite(reports));
describe('zoom', () => zoomSuite(reports));
describe('the tables', () => tablesSuite(reports));
describe('screens, keys and fingers', () => devicesSuite(reports));

test('an empty report says so, and markup in a flag stays text', async () => {
  const markup = '</script><img src=x onerror=alert(1)>$&';
  const { rows, text } = await (await report(incident, '--cluster', 'prod', '--grep', markup))();
  expect([await rows('#events'), await rows('#top')]).toEqual([[['No Events match.']], [['No warnings match.']]]);
  expect(await text('#verdict')).toBe('No archived warning matches.');
  expect(await text('#about')).toContain(markup);
  expect(await text('#warnings')).toMatch(/covered until 2026-03-04 12:01:00 \(\w+ before it was read\)/);
});

test('a damaged batch in the baseline costs only the summary, and the page says so', async () => {
  const archive = folderWorld();
  await liveDays(archive.world, Date.parse('2026-03-01'), 5, 1);
  writeFileSync(join(archive.folder, batchKey('prod', { day: '2026-03-01', batch: 2 })), 'not a gzip');
  const { rows, text } = await (await report(archive, '--since', '2026-03-05'))();
  expect(await rows('#events')).toHaveLength(2);
  expect(await text('#summary-warnings')).toMatch(/000000000002.ndjson.gz is damaged/);
});

test('across midnight a time finds its day, and a lost node is marked though no warning names it', async () => {
  const folder = scratchFolder();
  const message = 'Successfully assigned shop/web-64c966cf88-x2k8q to node-c';
  await importEvents(new FolderArchive(folder), 'prod', [
    told(podOf('web'), 'Scheduled', 700, { node: null, message }),
    told('Node/node-c', 'NodeNotReady', 960, { first: 950, count: 6 }),
    happened(podOf('web', 'zzzzz'), 'FailedScheduling', 965, { node: null, message: 'no nodes are available' }),
  ]);
  const flags = ['--since', minute(600), '--until', minute(1080), '-n', 'shop', '--types', 'Warning'];
  const { page, text } = await (await report(commandsOn(folder), ...flags))();
  await page.click('.mark.node');
  expect(await text('#changes')).toContain('NodeNotReady (6 times by then)');

  await typeTime(page, 'from', '02:00');
  await typeTime(page, 'to', '02:45');
  expect(await times(page)).toEqual([minute(960), minute(1005.99)].map(formatUtc));
  for (const end of [minute(1080).slice(0, 10), '04:00']) {
    await typeTime(page, 'to', end);
    expect(await text('#time-fault')).toBe('');
  }
  await page.fill('[name=search]', '"nodes available"');
  await soon(() => text('#totals')).toMatch(/^0 Events/);
  await page.fill('[name=search]', '"are available"');
  await soon(() => text('#totals')).toMatch(/^1 Event/);
});

test('only the part of a count that lies in the range is counted, and a Pod that could not be placed is named', async () => {
  const archive = folderWorld();
  const long = { count: 1001, firstTimestamp: '2026-03-04T00:00:00Z', lastTimestamp: '2026-03-04T10:00:00Z' };
  archive.world.source.create('long', anEvent('long', long));
  const lost = { involvedObject: { kind: 'Pod', name: 'db-0' }, source: {}, ...long };
  archive.world.source.create('lost', anEvent('lost', lost));
  const began = '2026-03-04T02:45:00Z';
  const later = { reason: 'Failed', action: 'Pulling', firstTimestamp: began, lastTimestamp: began };
  archive.world.source.create('later', anEvent('later', later));
  await archive.world.run();
  archive.world.source.rewrite('later', { count: 4, lastTimestamp: '2026-03-04T03:15:00Z' });
  await archive.world.run();
  const range = ['--since', '2026-03-04 02:00', '--until', '2026-03-04 02:59:59'];
  const { page, text } = await (await report(archive, '--for', 'node/node-a', ...range))();
  expect(await text('#totals')).toBe('2 Events, 101 occurrences, of which 101 warnings');
  expect(await text('#outside')).toBe('Of their counts, about 901 more came before or after.');
  expect(await text('#findings')).toContain('100 times · 2026-03-04 02:00:00 to 02:59:24 · began 00:00:00');
  expect(await text('#summary')).toMatch(/102 occurrences.*The charts and tables lack 1 of these/s);
  expect(sum((await bars(page, '#timeline')).map(({ warnings }) => warnings))).toBe(101);
  expect(await text('#warnings')).toMatch(/1 Pod could not be placed.*db-0/);
});

test('a range with no end runs to when the report was made, and a zoom does not end an Event of many versions', async () => {
  const folder = scratchFolder();
  const version = (last, count) => happened(podOf('web'), 'BackOff', last, { id: 'web', first: 1, count });
  await importEvents(new FolderArchive(folder), 'prod', [version(5, 5), version(60, 341)]);
  const { page, rows, text } = await (await report(commandsOn(folder), '--since', minute(0)))();
  expect(await text('#about')).toContain(`at ${await page.inputValue('[name=to]')}`);
  await typeTime(page, 'to', formatUtc(minute(2)));
  const [[event], [top]] = [await rows('#events'), await rows('#top')];
  expect([event[4], event[0], top[3]]).toEqual(['2 of 341', formatUtc(minute(60)), formatUtc(minute(60))]);
  expect(await text('#outside')).toContain('339 more');
});

test('an incident is one entry under its cause, as in the summary, and none that goes on is left out', async () => {
  const folder = scratchFolder();
  const lost = (name) => happened(podOf(name), 'NodeNotReady', 50, { node: 'node-c' });
  const crashes = (name) => happened(podOf(name), 'BackOff', 119, { first: 100, count: 9 });
  await importEvents(new FolderArchive(folder), 'prod', [
    told('Node/node-c', 'NodeNotReady', 50),
    told('Node/node-c', 'NodeReady', 65),
    ...[...'abcde'].map(lost),
    ...[...'fghijklmn'].map(crashes),
    happened(podOf('f', 'zzzzz'), 'BackOff', 119, { message: 'Back-off pulling image' }),
  ]);
  const [commands, range] = [commandsOn(folder), ['--since', minute(0), '--until', minute(120)]];
  const [{ stdout }, opener] = await Promise.all([
    commands.run('summary', '-o', 'json', ...range),
    report(commands, ...range),
  ]);
  const { page, text, texts } = await opener();
  expect(await texts('.state')).toEqual(Array(9).fill('ongoing'));
  expect(await text('#findings > li')).toMatch(/2 objects.*1 × Back-off pulling image/s);

  await page.click('#more-findings');
  expect([await text(':focus'), (await texts('.state')).slice(9)]).toEqual(['node-c NodeNotReady', ['recovered']]);
  await page.click('.members button:text("Show 5 more findings")');
  expect([await text(':focus'), (await texts('.members .subject')).length]).toEqual(['shop/a NodeNotReady', 5]);
  const { findings } = JSON.parse(stdout);
  expect(await texts('.subject')).toEqual(
    findings.map(({ namespace, workload, reason }) => `${namespace ? `${namespace}/` : ''}${workload} ${reason}`),
  );
});

test('a report that cannot be written says why', async () => {
  const { status, stderr } = await incident.run('report', '--out', join(scratchFolder(), 'no', 'report.html'));
  expect([status, stderr]).toEqual([1, expect.stringContaining('Its folder does not exist')]);
});
