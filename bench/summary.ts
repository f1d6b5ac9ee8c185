import { formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { warningsIn } from './log.js';
import { interleave } from './measure.js';
import { openMonth, totalOf } from './month.js';
import { atLeast, atMost, printTable } from './results.js';

const RANGE_RUNS = 120;

/** The month's last two hours against the four weeks before them, or two. */
export async function benchSummary(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const since = log.start + log.runs * MINUTE - 2 * HOUR;
  const args = ['summary', '--since', formatTime(since), '-o', 'json'];
  const twoWeeks = [...args, '--baseline', '14d'];
  const findsAll = (stdout: string): boolean => {
    const findings: { status: string; occurrences: number }[] = JSON.parse(stdout).findings;
    const total = totalOf(findings.map(({ occurrences }) => ({ n: occurrences })));
    return total === warningsIn(log, RANGE_RUNS) && findings.every(({ status }) => status !== 'unknown');
  };
  const results = await interleave(
    [
      { name: '`summary`', run: () => bucket.command(args, findsAll) },
      { name: '`summary`, two weeks', run: () => bucket.command(twoWeeks, findsAll) },
      { name: '`summary`, two weeks, 0.2.0', run: () => bucket.command(twoWeeks, findsAll, { isReleased: true }) },
    ],
    rounds,
  );
  await bucket.stop();
  printTable('Two hours, cold', results);
  const [summary, shorter, released] = Object.values(results);
  atLeast(3, 'summary, times as fast as 0.2.0', released.wall / Math.max(summary.wall, shorter.wall));
  atMost(60, 'summary, requests', Math.max(summary.requests, shorter.requests));
}
