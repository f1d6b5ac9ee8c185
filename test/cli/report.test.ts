// needs: chromium
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { typicalEvent } from '../../bench/events.js';
import { FolderArchive } from '../../lambda/adapters/folder/archive.js';
import { commandsOn, folderWorld } from '../support/archives.js';
import { startBrowser } from '../support/browser.js';
import { anEvent } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { at, writeStory } from '../support/story.js';
import { forSuite } from '../support/suite.js';

const browser = await forSuite(startBrowser());
const folder = scratchFolder();
await writeStory(new FolderArchive(folder));
const story = commandsOn(folder);
const soon = (read) => expect.poll(read, { timeout: 20_000 });

async function report({ run }, flags = [], options = {}) {
  const out = join(scratchFolder(), 'report.html');
  expect(await run('report', '--out', out, ...flags)).toMatchObject({ status: 0, stdout: '' });
  return browser.open(out, options);
}

/** How many pixels of a chart have about this colour. */
const pixels = (page, chart, rgba) =>
  page.$eval(
    `${chart} canvas`,
    (canvas, rgba) => {
      const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) count += rgba.every((it, part) => Math.abs(data[at + part] - it) < 5);
      return count;
    },
    rgba,
  );
const [WARNING, DARK_WARNING, GAP] = [
  [0xb8, 0x48, 0x0a, 255],
  [0xf5, 0x9a, 0x4e, 255],
  [0x8c, 0x95, 0x9f, 0x40],
];

test('offline, it shows true occurrences, lanes, the gap, the top warnings and the Events', async () => {
  const { page, faults, rows, text } = await report(story, ['--cluster', 'prod']);
  expect(await text('#totals')).toBe('4 Events, 12 occurrences, of which 9 warnings');
  expect(await text('#warnings')).toContain(`events-expired from ${at(-7)}`);
  expect((await rows('#top')).map((row) => row.slice(0, 3))).toEqual([['9', 'BackOff', 'shop/cart']]);
  expect((await rows('#events')).map((row) => row[2])).toEqual([
    'Scheduled',
    'NodeNotReady',
    'BackOff',
    'TaintManagerEviction',
  ]);
  for (const chart of ['#timeline', '#lanes']) {
    expect(await pixels(page, chart, WARNING)).toBeGreaterThan(20);
    expect(await pixels(page, chart, GAP)).toBeGreaterThan(10_000);
  }
  const lanes = () => page.getAttribute('#lanes canvas', 'aria-label');
  expect(await lanes()).toBe('Lanes for shop/cart, node-a');
  await page.selectOption('[name=lane]', 'node');
  await soon(lanes).toBe('Lanes for node-a');
  expect(faults).toEqual([]);
});

test('it can be searched and filtered by keyboard alone', async () => {
  const { page, rows } = await report(story, ['--cluster', 'prod']);
  const reasons = async () => (await rows('#events')).map((row) => row[2]).join(' ');
  const tabTo = async (selector) => {
    for (let tabs = 0; tabs < 60 && !(await page.$(`${selector}:focus`)); tabs++) await page.keyboard.press('Tab');
  };
  await page.keyboard.type('/NODE-A ready');
  await soon(reasons).toBe('NodeNotReady');
  await tabTo('[type=reset]');
  await page.keyboard.press('Enter');
  await soon(reasons).toContain('Scheduled');
  await tabTo('#top button');
  await page.keyboard.press('Enter');
  await soon(reasons).toBe('BackOff');
  await tabTo('[name=allVersions]');
  await page.keyboard.press('Space');
  await soon(reasons).toBe('BackOff BackOff BackOff');
  await page.fill('[name=from]', at(0).slice(0, 16));
  await soon(reasons).toBe('BackOff BackOff');
});

test('it follows the dark scheme, also while it is open', async () => {
  const { page } = await report(story, ['--cluster', 'prod'], { colorScheme: 'dark' });
  const background = () => page.$eval('body', (body) => getComputedStyle(body).backgroundColor);
  expect([await background(), await pixels(page, '#timeline', WARNING)]).toEqual(['rgb(16, 20, 25)', 0]);
  expect(await pixels(page, '#timeline', DARK_WARNING)).toBeGreaterThan(20);
  await page.emulateMedia({ colorScheme: 'light' });
  await soon(() => pixels(page, '#timeline', WARNING)).toBeGreaterThan(20);
});

test('markup in an Event or a filter stays text', async () => {
  const markup = '</script><!--<script><img src=x onerror=alert(1)>$&';
  const archive = folderWorld();
  const involvedObject = { kind: markup, name: markup, namespace: markup };
  archive.world.source.create('a', anEvent('a', { message: markup, reason: markup, involvedObject }));
  await archive.world.run();
  const { page, faults, rows, text } = await report(archive, ['--grep', markup]);
  expect((await rows('#events'))[0].at(-1)).toBe(markup);
  expect(await text('#about')).toContain(markup);
  expect([await page.$$('img'), faults]).toEqual([[], []]);
});

test('an empty report says so, and times such as 1970 do not spoil the chart', async () => {
  const empty = await report(story, ['--cluster', 'prod', '--grep', 'nothing']);
  expect([await empty.rows('#events'), empty.faults]).toEqual([[['No Events match.']], []]);
  const archive = folderWorld();
  for (const year of [1970, 2026, 2026.1, 9999]) {
    archive.world.source.create(`e${year}`, { lastTimestamp: `${Math.floor(year)}-01-01T00:00:00Z` });
  }
  await archive.world.run();
  expect(await (await report(archive)).text('#step')).toBe('in bars of 1s, less 2 records far off in time');
});

test('a long Event is spread over its time, and a Pod that could not be placed is named', async () => {
  const archive = folderWorld();
  const long = { count: 1000, firstTimestamp: '2026-03-04T00:00:00Z', lastTimestamp: '2026-03-04T10:00:00Z' };
  archive.world.source.create('long', anEvent('long', long));
  const lost = { involvedObject: { kind: 'Pod', name: 'db-0' }, source: {}, ...long };
  archive.world.source.create('lost', anEvent('lost', lost));
  await archive.world.run();
  const range = ['--since', '2026-03-04 02:00', '--until', '2026-03-04 02:59:59'];
  const { page, text } = await report(archive, ['--for', 'node/node-a', ...range]);
  expect(await text('#totals')).toMatch(
    /^1 Event, 1,000 occurrences.*About 900 of the occurrences came before or after/,
  );
  expect(await pixels(page, '#timeline', WARNING)).toBeGreaterThan(1000);
  expect(await text('#warnings')).toMatch(/1 Pod could not be placed.*db-0/);
});

test('with 50,000 records it holds one page of rows, and finds one among them all', async () => {
  const archive = folderWorld();
  for (let index = 0; index < 50_000; index++) {
    const event = typicalEvent(index, archive.world.now - index * 1000);
    archive.world.source.create(event.metadata.name, index === 777 ? { ...event, message: 'needle' } : event);
  }
  archive.world.source.pageSize = 5000;
  await archive.world.run();
  const { page, rows, text } = await report(archive);
  expect([(await rows('#events')).length, await text('#page')]).toEqual([100, '1–100 of 50,000']);
  await page.click('#next');
  expect(await text('#page')).toBe('101–200 of 50,000');
  await page.fill('[name=search]', 'needle');
  await soon(() => text('#page')).toBe('1–1 of 1');
});

test('a report that cannot be written says why', async () => {
  const { status, stderr } = await story.run('report', '--out', join(folder, 'no', 'report.html'));
  expect([status, stderr]).toEqual([1, expect.stringContaining('Its folder does not exist')]);
});
