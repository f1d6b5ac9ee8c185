import { compact } from '../lambda/compact/run.js';
import { dayIndexKey } from '../lambda/log/keys.js';
import { listDays } from '../lambda/log/listing.js';
import { S3DayStore } from '../lambda/stores/aws/day-store.js';
import { GlueCatalog } from '../lambda/stores/aws/glue.js';
import { DAY, dayOf, formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { startMoto } from '../test/support/servers/aws.js';
import { createCatalog, startTrino } from '../test/support/servers/trino.js';
import { synth } from '../test/support/template.js';
import { BUCKET, type Bucket, startBucket } from './bucket.js';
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
  if (!kept) await writeLog(log, (key, body) => bucket.archive.putIfAbsent(key, body));
  if (await bucket.archive.read(dayIndexKey(CLUSTER))) return { bucket, log };

  const compactsAll = (stdout: string): boolean => JSON.parse(stdout).compacted.length === CLOSED_DAYS;
  printTable('A month on MinIO', { '`compact`': await bucket.command(['compact', '--json'], compactsAll) });
  return { bucket, log };
}

/** Each baseline takes minutes, and runs once. */
export async function benchMonth(rounds: number, folder?: string): Promise<void> {
  const { bucket, log } = await openMonth(folder);
  const month = ['query', WARNINGS_BY_WORKLOAD, '--since', formatTime(log.start), '-o', 'json'];
  const countsAll = (stdout: string): boolean => totalOf(JSON.parse(stdout)) === warningsIn(log, log.runs);
  const lastHour = ['events', '--all-versions', '--since', formatTime(log.start + log.runs * MINUTE - HOUR)];
  const showsAll = (stdout: string): boolean => stdout.trim().split('\n').length === 1 + 60 * log.records;
  const results = {
    ...(await interleave(
      [
        { name: 'Warnings by workload', run: () => bucket.command(month, countsAll) },
        { name: '`events`, last hour', run: () => bucket.command(lastHour, showsAll) },
      ],
      rounds,
    )),
    'Warnings by workload, without `days/`': await bucket.command(month, countsAll, true),
  };
  await bucket.stop();
  printTable('The CLI, cold', results);
  const [warnings, hour, baseline] = Object.values(results);
  atLeast(10, 'the month, times as fast as without days/', baseline.wall / warnings.wall);
  atMost(4 * CLOSED_DAYS + OPEN_RUNS, 'the month, requests', warnings.requests);
  atMost(1000, 'the month, MB', warnings.memory);
  atMost(150, 'the last hour, requests', hour.requests);
}

/** The template's own tables: first as they are deployed, and then as compaction leaves them. */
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
  const ways = (suffix: string) => [
    way(`Count by reason${suffix}`, 'SELECT reason, count(*) AS n FROM events GROUP BY 1', log.runs * log.records),
    way(`Warnings by workload${suffix}`, WARNINGS_BY_WORKLOAD, warningsIn(log, log.runs)),
  ];
  const before = await interleave(ways(', lines alone'), 1);
  await compact({}, { archive: bucket.archive, days: new S3DayStore(...bucket.ports), catalog }, Date.now);
  const after = await interleave(ways(''), rounds);
  for (const server of [trino, moto, bucket]) await server.stop();

  printTable('Trino', { ...before, ...after });
  const [count, warnings] = Object.values(before).map(({ wall }, index) => wall / Object.values(after)[index].wall);
  atLeast(20, 'count by reason, times as fast as on lines', count);
  atLeast(10, 'warnings through occurrences, times as fast as on lines', warnings);
}
