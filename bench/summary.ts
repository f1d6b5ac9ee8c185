import { formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { warningsIn } from './log.js';
import { interleave } from './measure.js';
import { openMonth, totalOf } from './month.js';
import { atLeast, atMost, printTable } from './results.js';

const RANGE_RUNS = 120;

/** The month's last two hours against the two weeks before them. */
export async function benchSummary(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const since = log.start + log.runs * MINUTE - 2 * HOUR;
  const args = ['summary', '--since', formatTime(since), '--baseline', '14d', '-o', 'json'];
  const findsAll = (stdout: string): boolean => {
    const findings: { status: string; occurrences: number }[] = JSON.parse(stdout).findings;
    const total = totalOf(findings.map(({ occurrences }) => ({ n: occurrences })));
    return total === warningsIn(log, RANGE_RUNS) && findings.every(({ status }) => status !== 'unknown');
  };
  const results = await interleave(
    [
      { name: '`summary`', run: () => bucket.command(args, findsAll) },
      { name: '`summary`, 0.2.0', run: () => bucket.command(args, findsAll, { isReleased: true }) },
    ],
    rounds,
  );
  await bucket.stop();
  printTable('Two hours against two weeks, cold', results);
  const [summary, released] = Object.values(results);
  atLeast(3, 'summary, times as fast as 0.2.0', released.wall / summary.wall);
  atMost(60, 'summary, requests', summary.requests);
}
