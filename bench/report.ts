import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium, type Page } from 'playwright-core';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { formatBytes, formatCount } from '../lambda/text.js';
import { DAY, formatTime } from '../lambda/time.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { scratchFolder } from '../test/support/scratch.js';
import { writeLog } from './log.js';
import { type Figures, interleave, timeProcess } from './measure.js';
import { atMost } from './results.js';

const [SMALL, LARGE] = [20_000, 200_000];
const RUNS = 1000;

const STEPS = { open: 'Open', select: 'Choose a type', search: 'First search', again: 'Next search' };

export async function benchReport(rounds: number): Promise<void> {
  const reports = [await writeReport(SMALL), await writeReport(LARGE)];
  const browser = await chromium.launch({ executablePath: program('chromium'), args: ['--disable-gpu'] });
  const ways = reports.map(({ path, records }) => ({ name: path, run: () => use(browser, path, records) }));
  const results = Object.values(await interleave(ways, rounds).finally(() => browser.close()));

  const headings = ['Records', 'File', 'Write, s', ...Object.values(STEPS).map((step) => `${step}, s`)];
  const rows = reports.map(({ path, records, wall }, index) => [
    formatCount(records),
    formatBytes(statSync(path).size),
    ...[wall, ...Object.values(results[index])].map((seconds) => seconds.toFixed(2)),
  ]);
  const table = [headings, headings.map(() => '--:'), ...rows];
  console.log(`\n${table.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`);
  const [small, large] = results;
  for (const [key, step] of Object.entries(STEPS)) {
    atMost(LARGE / SMALL, `${step}, ${formatCount(LARGE)} records ÷ ${formatCount(SMALL)}`, large[key] / small[key]);
  }
}

async function writeReport(records: number): Promise<{ path: string; records: number; wall: number }> {
  const [folder, path] = [scratchFolder(), join(scratchFolder(), 'report.html')];
  const archive = new FolderArchive(folder);
  const start = (Math.floor(Date.now() / DAY) - 1) * DAY;
  await writeLog({ start, runs: RUNS, records: records / RUNS }, (key, body) => archive.putIfAbsent(key, body));
  const command = [program('node'), BIN, 'report', '--archive', folder, '--since', formatTime(start), '--out', path];
  const { wall } = await timeProcess(command, undefined, { XDG_CACHE_HOME: scratchFolder() });
  return { path, records, wall };
}

/** Each record is one occurrence. Of every five, one is a warning, and one each is Pulling, Pulled, Created and Started. */
async function use(browser: Browser, path: string, records: number): Promise<Figures> {
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 900 } });
  const figures = {
    open: await secondsUntil(page, records, () => page.goto(pathToFileURL(path).href)),
    select: await secondsUntil(page, records * 0.8, () => page.selectOption('[name=type]', 'Normal')),
    search: await secondsUntil(page, records * 0.4, () => page.fill('[name=search]', 'pull')),
    again: await secondsUntil(page, records * 0.2, () => page.fill('[name=search]', 'pulled')),
  };
  await page.close();
  return figures;
}

/** From the action to the frame after the one that shows the right total. */
async function secondsUntil(page: Page, occurrences: number, act: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await act();
  const expected = ` ${formatCount(occurrences)} occurrences`;
  await page.waitForFunction((text) => document.querySelector('#totals')?.textContent?.includes(text), expected);
  await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
  return (performance.now() - started) / 1000;
}
