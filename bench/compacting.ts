import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { listDays } from '../lambda/log/listing.js';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { DAY, dayOf, formatTime } from '../lambda/time.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { scratchFolder } from '../test/support/scratch.js';
import { startBucket } from './bucket.js';
import { CLUSTER, RUNS_A_DAY, warningsIn, writeLog } from './log.js';
import { type Figures, timeProcess } from './measure.js';
import { totalOf, WARNINGS_BY_WORKLOAD } from './month.js';
import { atMost, printTable } from './results.js';

/** For each batch: a little over 2,400,000 a day. */
const LARGE_BATCH = 1670;

const daysAgo = (days: number): number => Date.parse(dayOf(Date.now() - days * DAY));

/** One round. */
export async function benchLargeDay(): Promise<void> {
  const bucket = await startBucket();
  const log = { start: daysAgo(2), runs: RUNS_A_DAY + 1, records: LARGE_BATCH };
  await writeLog(log, (key, body) => bucket.archive.putIfAbsent(key, body));
  const total = LARGE_BATCH * RUNS_A_DAY;
  const compactsAll = (stdout: string): boolean => JSON.parse(stdout).compacted[0].records === total;
  const figures = await bucket.command(['compact', '--json'], compactsAll);
  await bucket.stop();
  printTable('Compacting one day', { [`${total} records`]: figures });
  atMost(512, 'a large day, MB', figures.memory);
}

/**
 * The month's log for a year, in a folder, with so many `records` in each batch. It has no target, and runs only when it
 * is named. A `kept` folder saves writing and compacting it the next time.
 */
export async function benchYear(records: number, kept?: string): Promise<void> {
  const archive = kept ?? scratchFolder();
  const [firstDay] = await listDays(new FolderArchive(archive), CLUSTER);
  const log = { start: firstDay ? Date.parse(firstDay) : daysAgo(366), runs: 365 * RUNS_A_DAY + 1, records };
  if (!firstDay) {
    await writeLog(log, (key, body) => {
      mkdirSync(dirname(join(archive, key)), { recursive: true });
      writeFileSync(join(archive, key), body);
    });
  }
  const command = (args: string[], check: (answer: never) => boolean): Promise<Figures> =>
    timeProcess([program('node'), BIN, ...args, '--archive', archive], (stdout) => check(JSON.parse(stdout) as never), {
      XDG_CACHE_HOME: scratchFolder(),
    });
  const query = (sql: string, total: number): Promise<Figures> =>
    command(['query', sql, '--since', formatTime(log.start), '-o', 'json'], (rows) => totalOf(rows) === total);
  const compactsAll = ({ compacted }: { compacted: [] }): boolean => firstDay !== undefined || compacted.length >= 365;
  printTable('A year in a folder', { '`compact`': await command(['compact', '--json'], compactsAll) });
  printTable('A year in a folder, cold', {
    'Count by reason': await query('SELECT reason, count(*) AS n FROM events GROUP BY 1', log.runs * log.records),
    'Warnings by workload': await query(WARNINGS_BY_WORKLOAD, warningsIn(log, log.runs)),
  });
}
