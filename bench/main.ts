import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { howToGet, provide } from '../scripts/programs.js';
import { benchAlerting } from './alerting.js';
import { benchBacklog } from './backlog.js';
import { benchCollecting, benchQuiet } from './collecting.js';
import { benchLargeDay, benchYear } from './compacting.js';
import { benchForwarding } from './forwarding.js';
import { benchMonth, benchTrino } from './month.js';
import { benchLargeBatch, benchReading } from './reading.js';
import { benchRedacting } from './redacting.js';
import { benchReport } from './report.js';
import { benchStarting } from './starting.js';
import { benchSummary } from './summary.js';
import { benchTrends } from './trends.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '5' },
    events: { type: 'string' },
    data: { type: 'string' },
    batch: { type: 'string', default: '40' },
  },
});
const rounds = Number(values.rounds);
const events = values.events === undefined ? undefined : Number(values.events);
const PARTS: Record<string, () => Promise<void>> = {
  start: () => benchStarting(rounds * 5),
  collect: () => benchCollecting(rounds, events),
  quiet: benchQuiet,
  backlog: benchBacklog,
  read: () => benchReading(rounds),
  batch: () => benchLargeBatch(rounds),
  month: () => benchMonth(rounds, values.data),
  trino: () => benchTrino(rounds, values.data),
  summary: () => benchSummary(rounds, values.data),
  redact: () => benchRedacting(1, values.data),
  trends: () => benchTrends(rounds, values.data),
  day: benchLargeDay,
  year: () => benchYear(Number(values.batch), values.data && join(values.data, 'year')),
  forward: () => benchForwarding(rounds),
  alerts: () => benchAlerting(rounds),
  report: () => benchReport(rounds),
};

if (!(rounds >= 1) || !((events ?? 10_000) >= 10_000) || positionals.some((name) => !(name in PARTS))) {
  console.error(
    `Usage: npm run bench -- [${Object.keys(PARTS).join('] [')}] [--rounds 5] [--events 10000 or more] [--data folder] [--batch 40]`,
  );
  process.exit(2);
}
for (const set of ['node24', 'time', 'kubernetes', 'minio', 'moto', 'trino', 'chromium'] as const)
  if (!provide(set)) throw new Error(howToGet(set));

const scratch = mkdtempSync(join(tmpdir(), 'logbook-bench-'));
process.env.TMPDIR = scratch;
process.on('exit', () => rmSync(scratch, { recursive: true, force: true })).on('SIGINT', () => process.exit(130));

console.log(`${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`);
const usual = Object.keys(PARTS).filter((name) => name !== 'year');
for (const name of positionals.length > 0 ? positionals : usual) await PARTS[name]();
