import { DAY, formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { RUNS_A_DAY, warningsIn } from './log.js';
import { interleave } from './measure.js';
import { openMonth, totalOf } from './month.js';
import { atMost, printTable } from './results.js';

const RANGE_RUNS = 120;

/** The month's last two hours against the week before them, and a count of the same records. */
export async function benchSummary(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const since = log.start + log.runs * MINUTE - 2 * HOUR;
  const count = ['query', 'SELECT count(*) AS n FROM events', '--since', formatTime(since - 7 * DAY), '-o', 'json'];
  const countsAll = (stdout: string): boolean =>
    totalOf(JSON.parse(stdout)) === (7 * RUNS_A_DAY + RANGE_RUNS) * log.records;
  const findsAll = (stdout: string): boolean => {
    const findings: { status: string; occurrences: number }[] = JSON.parse(stdout).findings;
    const total = totalOf(findings.map(({ occurrences }) => ({ n: occurrences })));
    return total === warningsIn(log, RANGE_RUNS) && findings.every(({ status }) => status !== 'unknown');
  };
  const results = await interleave(
    [
      { name: 'A count of the week', run: () => bucket.command(count, countsAll) },
      {
        name: '`summary`',
        run: () => bucket.command(['summary', '--since', formatTime(since), '-o', 'json'], findsAll),
      },
    ],
    rounds,
  );
  await bucket.stop();
  printTable('Two hours against a week, cold', results);
  const [plain, summary] = Object.values(results);
  atMost(2, 'summary, times a plain count', summary.wall / plain.wall);
}
