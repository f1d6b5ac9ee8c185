import { compact } from '../lambda/compact/run.js';
import { listDays } from '../lambda/log/listing.js';
import { S3DayStore } from '../lambda/stores/aws/day-store.js';
import { GlueCatalog } from '../lambda/stores/aws/glue.js';
import { DAY, dayOf, formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { startMoto } from '../test/support/servers/aws.js';
import { createCatalog, startTrino } from '../test/support/servers/trino.js';
import { synth } from '../test/support/template.js';
import { BUCKET, type Bucket, RELEASED, startBucket } from './bucket.js';
import { CLUSTER, type Log, RUNS_A_DAY, warningsIn, writeLog } from './log.js';
import { type Figures, interleave } from './measure.js';
import { atLeast, atMost, printTable } from './results.js';

const CLOSED_DAYS = 30;
const OPEN_RUNS = 720;

export const WARNINGS_BY_WORKLOAD =
  "SELECT workload, sum(occurrences) AS n FROM occurrences WHERE type = 'Warning' GROUP BY 1";

export const totalOf = (rows: Figures[]): number => rows.reduce((sum, { n }) => sum + Number(n), 0);

/** Thirty closed days, which are compacted, and half of an open one. A `folder` keeps them for the next time. */
export async function openMonth(folder: string | undefined): Promise<{ bucket: Bucket; log: Log }> {
  const bucket = await startBucket(folder);
  const [kept] = await listDays(bucket.archive, CLUSTER);
  const start = Date.parse(kept ?? dayOf(Date.now() - (CLOSED_DAYS + 1) * DAY));
  const log = { start, runs: CLOSED_DAYS * RUNS_A_DAY + OPEN_RUNS, records: 40 };
  const put = (key: string, body: Buffer) => ['', RELEASED].map((it) => bucket.archive.putIfAbsent(it + key, body));
  if (!kept) await writeLog(log, (key, body) => Promise.all(put(key, body)));

  const isUpToDate = (stdout: string): boolean => JSON.parse(stdout).waiting === 0;
  const compacting = {
    '`compact`': await bucket.command(['compact', '--json'], isUpToDate),
    '`compact`, 0.2.0': await bucket.command(['compact', '--json'], isUpToDate, { isReleased: true }),
  };
  if (!kept) printTable('A month on MinIO', compacting);
  return { bucket, log };
}

export async function benchMonth(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const month = ['query', WARNINGS_BY_WORKLOAD, '--since', formatTime(log.start), '-o', 'json'];
  const countsAll = (stdout: string): boolean => totalOf(JSON.parse(stdout)) === warningsIn(log, log.runs);
  const lastHour = ['events', '--all-versions', '--since', formatTime(log.start + log.runs * MINUTE - HOUR)];
  const showsAll = (stdout: string): boolean => stdout.trim().split('\n').length === 1 + 60 * log.records;
  const results = await interleave(
    [
      { name: 'Warnings by workload', run: () => bucket.command(month, countsAll) },
      { name: 'Warnings by workload, 0.2.0', run: () => bucket.command(month, countsAll, { isReleased: true }) },
      { name: '`events`, last hour', run: () => bucket.command(lastHour, showsAll) },
    ],
    rounds,
  );
  await bucket.stop();
  printTable('The CLI, cold', results);
  const [warnings, released, hour] = Object.values(results);
  atLeast(2.5, 'the month, times as fast as 0.2.0', released.wall / warnings.wall);
  atMost(80, 'the month, requests', warnings.requests);
  atMost(500, 'the month, MB', warnings.memory);
  atMost(150, 'the last hour, requests', hour.requests);
}

/** The template's own tables, as compaction leaves them. */
export async function benchTrino(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const moto = await startMoto();
  const stack = synth({ cluster: CLUSTER, firstDay: dayOf(log.start) }, { 'AWS::S3::Bucket': BUCKET });
  const database = `kube_logbook_${CLUSTER}`;
  const catalog = new GlueCatalog(await createCatalog(moto, stack), database, new AbortController().signal);
  const trino = await startTrino(moto, bucket, database);
  const way = (name: string, sql: string, total: number) => ({
    name,
    async run(): Promise<Figures> {
      const started = performance.now();
      const rows = await trino.query(sql);
      if (totalOf(rows) !== total) throw new Error(`${name} gave ${totalOf(rows)}, not ${total}`);
      return { wall: (performance.now() - started) / 1000 };
    },
  });
  await compact({}, { archive: bucket.archive, days: new S3DayStore(...bucket.ports), catalog }, Date.now);
  const results = await interleave(
    [
      way('Count by reason', 'SELECT reason, count(*) AS n FROM events GROUP BY 1', log.runs * log.records),
      way('Warnings by workload', WARNINGS_BY_WORKLOAD, warningsIn(log, log.runs)),
    ],
    rounds,
  );
  for (const server of [trino, moto, bucket]) await server.stop();

  printTable('Trino', results);
  const [plain, counted] = Object.values(results);
  atMost(1.5, 'warnings through occurrences ÷ count by reason', counted.wall / plain.wall);
}
