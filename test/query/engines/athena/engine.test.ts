// needs: minio moto trino
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compact } from '../../../../lambda/compact/run.js';
import { readDayFiles } from '../../../../lambda/days/files.js';
import { batchKey, dayFileKey } from '../../../../lambda/log/keys.js';
import { listImports } from '../../../../lambda/log/listing.js';
import { sqlTime } from '../../../../lambda/model/sql.js';
import { S3DayStore } from '../../../../lambda/stores/aws/day-store.js';
import { GlueCatalog } from '../../../../lambda/stores/aws/glue.js';
import { S3Archive } from '../../../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../../../lambda/time.js';
import { openAthena } from '../../../../query/engines/athena/engine.js';
import { findTables } from '../../../../query/engines/athena/find-tables.js';
import { takeSnapshot } from '../../../../query/plan/snapshot.js';
import { engineContract } from '../../../contract/engine.js';
import { importEvents, writeAnswers } from '../../../support/answers.js';
import { commandsOn } from '../../../support/archives.js';
import { cli, cliJson, startCli } from '../../../support/cli.js';
import { eventAt, importLate, liveDays } from '../../../support/compaction.js';
import { anyHistory, HISTORY_DAYS, liveHistory, tally, trueCounts } from '../../../support/histories.js';
import { collectRises, happened, incident, podOf, TWO_HOURS, told } from '../../../support/incidents.js';
import { blocksOf } from '../../../support/manual.js';
import { all, openInTest } from '../../../support/reader.js';
import { scratchFolder } from '../../../support/scratch.js';
import { startAthena } from '../../../support/servers/athena.js';
import { startMinio, startMoto } from '../../../support/servers/aws.js';
import { waitFor } from '../../../support/servers/process.js';
import { answer, startRelay, strike } from '../../../support/servers/relay.js';
import { createCatalog, startTrino } from '../../../support/servers/trino.js';
import { MIDNIGHT, writeStory } from '../../../support/story.js';
import { forSuite } from '../../../support/suite.js';
import { synth } from '../../../support/template.js';
import { World } from '../../../support/world.js';

const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const bucket = await minio.createBucket();
const url = `s3://${bucket}`;
const daysAgo = (days) => dayOf(MIDNIGHT - days * DAY);
const context = { extraClusters: 'sample,cases,names,answers,week,incident,rises,h0,h1,h2', firstDay: daysAgo(45) };
const stack = synth(context, { 'AWS::S3::Bucket': bucket });
const glue = await createCatalog(moto, stack);

const { signal } = new AbortController();
const [archive, days] = [S3Archive, S3DayStore].map((Port) => new Port(minio.client, { bucket, prefix: '' }, signal));
await writeStory(archive);
await writeAnswers(archive, 'answers');
const stopped = { message: 'Stopping container app' };
const planned = [told(podOf('db'), 'Killing', 50, stopped), happened(podOf('db'), 'Unhealthy', 50.1)];
await importEvents(archive, 'incident', [...incident(), ...planned]);
await collectRises(archive, 'rises');
await liveDays(new World({ archive, request: { cluster: 'week' } }), MIDNIGHT - 7 * DAY, 7);
const histories = [];
for (const [index, history] of fc.sample(anyHistory, { seed: 7, numRuns: 3 }).entries()) {
  const cluster = `h${index}`;
  histories.push({
    cluster,
    ...(await liveHistory(history, { start: MIDNIGHT - HISTORY_DAYS * DAY, archive, cluster })),
  });
}
const catalog = new GlueCatalog(glue, 'kube_logbook_prod', signal);
await histories[0].importLate();
await compact({}, { archive, days }, Date.now);
await histories[1].importLate();
await compact({ timeLeft: () => 0 }, { archive, days, catalog }, Date.now);
await histories[2].importLate();

const trino = await forSuite(startTrino(moto, minio, 'kube_logbook_prod'));
const own = stack.one('Athena::WorkGroup');
const tiny = { Name: 'tiny', WorkGroupConfiguration: { BytesScannedCutoffPerQuery: 1 } };
const athena = await forSuite(startAthena(trino, [own, tiny]));
Object.assign(process.env, {
  AWS_ENDPOINT_URL: moto.url,
  AWS_ENDPOINT_URL_S3: minio.url,
  AWS_ENDPOINT_URL_ATHENA: athena.url,
});
const { run, json } = commandsOn(url);
const WEEK = ['--cluster', 'week', '--since', daysAgo(7)];
const COUNT = 'SELECT count(*) AS n FROM events';

const put = (Key, Body) => minio.client.send(new PutObjectCommand({ Bucket: bucket, Key, Body }));
const remove = (Key) => minio.client.send(new DeleteObjectCommand({ Bucket: bucket, Key }));

describe('the contract', () =>
  engineContract(async (scope) => {
    const files = new Map([['prod', await readDayFiles(archive, days, 'prod')]]);
    return openAthena(
      { ...(await takeSnapshot({ archive }, ['prod'])), ...scope },
      await findTables({ archive: url }, signal),
      files,
    );
  }));

describe('Athena answers as DuckDB does', () => {
  const past = { cluster: 'week', since: new Date(MIDNIGHT - 5.5 * DAY), until: new Date(MIDNIGHT - 3.5 * DAY) };
  const lately = { cluster: 'answers', since: new Date(MIDNIGHT) };
  test.each([
    ['records, with raw', past, (it) => it.events({ allVersions: true })],
    ['occurrences', past, (it) => it.occurrences({ types: ['warning'] })],
    ['rises after a silence', { cluster: 'rises', ...TWO_HOURS }, (it) => it.occurrences()],
    ['a saved query', past, (it) => it.savedQuery('top-warnings')],
    ["a node's story", lately, (it) => it.events({ for: 'node/n1', columns: ['name', 'reason', 'node'] })],
    ["a node's counts", lately, (it) => it.occurrences({ for: 'node/n1', namespace: ['shop', 'pay'] })],
    ['the newest of a Job', { cluster: 'answers' }, (it) => it.events({ for: 'job/render', grep: 'BACK', tail: 2 })],
    ['a selector', { ...past, selector: 'team!=shop' }, (it) => it.query(COUNT)],
  ])('for %s', async (_, options, ask) => {
    const answerOf = async (engine) => {
      const reader = await openInTest({ archive: url, ...options, ...engine });
      return { coverage: reader.coverage.gaps, rows: await all(ask(reader)), notes: await ask(reader).notes() };
    };
    const expected = await answerOf({});
    expect(expected.rows).not.toEqual([]);
    expect(await answerOf({ athena: true })).toEqual(expected);
  });

  test('for a summary', async () => {
    const summaryOf = async (engine) =>
      (await openInTest({ archive: url, cluster: 'incident', ...TWO_HOURS, ...engine })).summary();
    const expected = await summaryOf({});
    expect(expected.findings.map(({ status, before }) => [status, before.length])).toEqual([
      ['new', 0],
      ['new', 1],
      ['worse', 1],
      ['usual', 0],
    ]);
    expect(await summaryOf({ athena: true })).toEqual(expected);
  });

  test('for events and report, and says what it scanned', async () => {
    const { stdout, stderr } = await run('events', ...WEEK, '--athena');
    expect(stdout).toBe((await run('events', ...WEEK)).stdout);
    expect(stderr).toMatch(/Athena scanned [1-9][\d.]* kB for 1 statement/);
    const report = await run('report', ...WEEK, '--athena', own.Name, '--out', `${scratchFolder()}/week.html`);
    expect(report).toMatchObject({ status: 0, stderr: expect.stringContaining('with 42 records') });
  });

  test('for a workgroup alone, and for SQL right after the flag', async () => {
    const alone = await cli(['query', COUNT, ...WEEK, '--athena', own.Name, '-o', 'json']);
    expect([JSON.parse(alone.stdout), await json('query', '--athena', COUNT, ...WEEK)]).toEqual([
      [{ n: 42 }],
      [{ n: 42 }],
    ]);
  });
});

// The first is compacted. The others got imports since, and the view has heard of only the second's.
test.each(histories)('Trino gives the true counts of the random history $cluster', async ({ cluster, runs, rises }) => {
  const sum = 'SELECT workload, sum(occurrences) AS n FROM occurrences';
  const countsOf = (rows) => tally(rows.map(({ workload, n, occurrences }) => [workload, n ?? occurrences]));
  const [since, until] = [runs[1], runs.at(-2)];
  const reader = await openInTest({
    archive: url,
    cluster,
    since: new Date(since),
    until: new Date(until),
    athena: true,
  });
  const inView = `${sum} WHERE cluster = '${cluster}' AND dt >= '${dayOf(since)}'
    AND last_seen BETWEEN ${sqlTime(since)} AND ${sqlTime(until)} GROUP BY 1`;
  const answers = [
    await all(reader.query(`${sum} GROUP BY 1`)),
    (await reader.summary()).findings,
    await trino.query(inView),
  ];
  const truth = trueCounts(rises, since, until);
  expect(truth).not.toEqual({});
  expect(answers.map(countsOf)).toEqual([truth, truth, truth]);
});

test('a count within the log, and each hint for an empty answer, take no statement of their own', async () => {
  const within = ['--cluster', 'week', '--since', daysAgo(5), '--athena'];
  expect((await run('query', '--name', 'top-warnings', ...within)).stderr).toContain('for 1 statement');
  const { stderr } = await run(
    'events',
    '-n',
    'shp',
    '--reason',
    'BackOf',
    '--types',
    'Warn',
    '--for',
    'deploy/crt',
    ...within,
  );
  expect(stderr.match(/Did you mean \w+|for \d statements/g)).toEqual([
    ...['shop', 'cart', 'Warning', 'BackOff'].map((it) => `Did you mean ${it}`),
    'for 2 statements',
  ]);
});

test('on a bucket, a closed day costs two requests while its check is recent, and an import shows at once', async () => {
  const paths = [];
  const relay = await startRelay(minio, ({ url }) => void paths.push(decodeURIComponent(url.href)));
  const ask = async () => {
    paths.length = 0;
    const env = { AWS_ENDPOINT_URL_S3: relay.url };
    const [{ n }] = await cliJson(['query', COUNT, ...WEEK, '--archive', url, '-o', 'json'], { env });
    const own = paths.filter((path) => path.includes(`dt=${daysAgo(4)}`));
    return { n, requests: own.length, listsBatches: own.some((path) => /prefix=events[^&]*\/(&|$)/.test(path)) };
  };
  expect(await ask()).toEqual({ n: 42, requests: 2, listsBatches: false });

  await importLate(archive, 'unmarked', MIDNIGHT - 4 * DAY, { marks: false, cluster: 'week' });
  expect(await ask()).toMatchObject({ n: 43 });
  await remove((await listImports(archive, 'week', daysAgo(4)))[0].key);

  await compact({ checkAll: true, cluster: 'week' }, { archive, days }, () => Date.now() - DAY);
  onTestFinished(() => compact({ cluster: 'week' }, { archive, days }, Date.now));
  expect(await ask()).toMatchObject({ n: 42, listsBatches: true });
});

test("the manual's commands pass", async () => {
  const [[, text]] = blocksOf('console').filter(([page]) => page === 'docs/compaction.md');
  for (const line of text.trim().split('\n')) {
    const args = line.replace('s3://my-bucket', url).split(' ').slice(2);
    expect(await cli(args)).toMatchObject({ status: 0, stdout: expect.stringContaining('web') });
  }
});

test('a statement reads no day outside its range, and no batch of a compacted day', async () => {
  // Any query that opens one of these fails.
  const traps = [20, 6].map((ago) => `events/cluster=week/dt=${daysAgo(ago)}/trap.ndjson.gz`);
  for (const key of traps) await put(key, 'not a gzip');
  onTestFinished(() => Promise.all(traps.map(remove)));
  expect(await json('query', 'SELECT sum(occurrences) AS n FROM occurrences', ...WEEK, '--athena')).toEqual([
    { n: 63 },
  ]);
  const lines = await run('query', 'SELECT count(raw) FROM events_raw', ...WEEK, '--athena');
  expect(lines).toMatchObject({ status: 1, stderr: expect.stringContaining(`dt=${daysAgo(6)}/trap`) });
});

test('a day file that is damaged is named, one that is gone is not, and neither changes the answer', async () => {
  const [damaged, gone] = [5, 4].map((ago) => dayFileKey('week', daysAgo(ago)));
  await put(damaged, await archive.read(gone));
  await remove(gone);
  onTestFinished(() => compact({}, { archive, days }, Date.now));
  const { stdout, stderr } = await run('query', 'SELECT count(DISTINCT uid) AS n FROM events', ...WEEK, '--athena');
  expect(stdout).toMatch(/\b22\b/);
  expect([stderr.includes(`${damaged} is damaged`), stderr.includes(gone)]).toEqual([true, false]);
});

test('an answer with raw says so if a batch has gone since its day was compacted', async () => {
  const key = batchKey('week', { day: daysAgo(7), batch: 2 });
  const bytes = await archive.read(key);
  await remove(key);
  onTestFinished(() => put(key, bytes));
  const { stderr } = await run('events', ...WEEK, '--athena', '-o', 'json');
  expect(stderr.match(/Events of \S+ may be missing/g)).toEqual([`Events of ${daysAgo(7)} may be missing`]);
});

test('an import into a compacted day shows at once', async () => {
  const input = JSON.stringify(eventAt('late', MIDNIGHT - 6.5 * DAY, { reason: 'Late' }));
  const imported = await cli(['import', '-', '--cluster', 'week', '--archive', url, '--json'], { input });
  onTestFinished(() => remove(JSON.parse(imported.stdout).objects[0]));
  expect(await json('query', `${COUNT} WHERE reason = 'Late'`, ...WEEK, '--athena')).toEqual([{ n: 1 }]);
});

test("a cluster or a day that Athena's tables lack is no silent empty answer", async () => {
  await importEvents(archive, 'unknown', [eventAt('a', MIDNIGHT)]);
  await importEvents(archive, 'names', [eventAt('a', MIDNIGHT - 60 * DAY)]);
  const warningsOf = async (cluster) => (await openInTest({ archive: url, cluster, athena: true })).coverage.warnings;
  expect(await warningsOf('unknown')).toContainEqual(expect.stringContaining('do not know this cluster'));
  expect(await warningsOf('names')).toContainEqual(expect.stringContaining(`do not reach 1 day (${daysAgo(60)})`));
});

describe('Ctrl-C', () => {
  const thousands = [...'abcd'].map((it) => `UNNEST(sequence(1, 9000)) AS ${it} (${it})`).join(' CROSS JOIN ');
  const ENDLESS = `SELECT max(a * b + c * d) FROM ${thousands}`;

  async function interrupt(env = {}) {
    const before = athena.executions.size;
    const { child, done } = startCli(['query', ENDLESS, ...WEEK, '--archive', url, '--athena'], { env });
    const execution = await waitFor('the query', () => [...athena.executions.values()][before]);
    await waitFor('Trino', () => execution.state === 'RUNNING');
    child.kill('SIGINT');
    return { execution, ...(await done) };
  }

  test('stops the query', async () => {
    const { execution, stdout } = await interrupt();
    await waitFor('the end', () => execution.state === 'CANCELLED');
    const states = await trino.query(
      `SELECT error_code FROM system.runtime.queries WHERE query_id = '${execution.trinoId}'`,
    );
    expect([stdout, states]).toEqual(['', [{ error_code: 'USER_CANCELED' }]]);
  });

  test('says so if it may not', async () => {
    const isStop = ({ headers }) => headers['x-amz-target'].endsWith('StopQueryExecution');
    const relay = await startRelay(athena, strike(isStop, answer(400, '{"__type":"AccessDeniedException"}')));
    const { execution, stderr } = await interrupt({ AWS_ENDPOINT_URL_ATHENA: relay.url });
    execution.cancelled = 'by the test';
    expect(stderr).toMatch(/may still be running.*aws athena stop-query-execution --query-execution-id [\w-]{36}/);
  });
});

test("a table's name in a filter, a string or a comment is only text", async () => {
  expect(await run('events', '--athena', '--grep', "it's events_parquet", '-o', 'json', ...WEEK)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^\[\s*\]/),
  });
  const sql = `SELECT 'events_parquet' AS "it's" /* events_parquet */ -- events_parquet`;
  const { stdout } = await run('query', sql, '--athena', '-o', 'json', ...WEEK);
  expect(JSON.parse(stdout)).toEqual([{ "it's": 'events_parquet' }]);
});

test.each([
  [
    'a quoted table with no bounds',
    [`SELECT 1 AS "'" FROM "events_parquet" WHERE 'a' = 'a'`, '--athena'],
    1,
    /not be held/,
  ],
  ['a mistake in the SQL', ['SELECT 1,\n  resaon FROM events', '--athena'], 1, /line 2:3: Column 'resaon'/],
  ['what is not a query', ['DROP TABLE events_raw', '--athena'], 1, /only a query runs/],
  ['a table with no bounds', ['SELECT count(*) FROM events_parquet', '--athena'], 1, /not be held to the range/],
  ['the scan limit', [COUNT, '--athena', 'tiny'], 1, /limit was exceeded.*scanLimitGb/],
  ['an unknown workgroup', [COUNT, '--athena', 'nope'], 1, /cannot use the workgroup nope/],
  ['a folder', [COUNT, '--athena', '--archive', scratchFolder()], 2, /cannot read the folder/],
])('%s is refused with its cause', async (_, args, status, message) => {
  expect(await run('query', ...args, ...WEEK)).toMatchObject({
    status,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test("a workgroup is not asked about another archive's Events", async () => {
  const other = await minio.createBucket();
  await importEvents(new S3Archive(minio.client, { bucket: other, prefix: '' }, signal), 'prod', [
    eventAt('a', MIDNIGHT),
  ]);
  const open = (athena) => openInTest({ archive: `s3://${other}`, athena });
  await expect(open(own.Name)).rejects.toThrow(`reads ${url}, not s3://${other}`);
  await expect(open(true)).rejects.toThrow(`has tables on s3://${other}`);
});
