import { listDays } from '../lambda/log/listing.js';
import { DAY, dayOf, formatTime, MINUTE } from '../lambda/time.js';
import { startBucket } from './bucket.js';
import { CLUSTER, warningsIn, writeLog } from './log.js';
import { interleave } from './measure.js';
import { totalOf } from './month.js';
import { atMost, printTable } from './results.js';

/** A tenth of the month's batches on each day, so that the year is written in minutes. `trends` reads none of them. */
const INTERVAL = 10 * MINUTE;

export async function benchTrends(rounds: number, folder?: string): Promise<void> {
  const bucket = await startBucket(folder && `${folder}-year`);
  const [kept] = await listDays(bucket.archive, CLUSTER);
  const start = Date.parse(kept ?? dayOf(Date.now() - 366 * DAY));
  const log = { start, runs: (365.5 * DAY) / INTERVAL, records: 40, interval: INTERVAL };
  if (!kept) await writeLog(log, (key, body) => bucket.archive.putIfAbsent(key, body));
  await bucket.command(['compact', '--json'], (stdout) => JSON.parse(stdout).waiting === 0);

  const over = (name: string, days: number) => {
    const since = formatTime(start + log.runs * INTERVAL - days * DAY);
    const addsUp = (stdout: string): boolean =>
      totalOf(JSON.parse(stdout).map((row: { occurrences: number }) => ({ n: row.occurrences }))) ===
      warningsIn(log, (days * DAY) / INTERVAL);
    return { name, run: () => bucket.command(['trends', '--by', 'namespace', '--since', since, '--json'], addsUp) };
  };
  const results = await interleave([over('A week', 7), over('A year', 365)], rounds);
  await bucket.stop();
  printTable('`trends`, cold', results);
  const [week, year] = Object.values(results);
  atMost(3, 'trends, a year ÷ a week', year.wall / week.wall);
  atMost(500, 'trends, MB', year.memory);
}
