// needs: minio moto trino node24
// The template's own tables and its built function, within its own policy, with Trino for Athena.
import { readFileSync } from 'node:fs';
import { GetTableCommand, UpdateTableCommand } from '@aws-sdk/client-glue';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { compact } from '../../lambda/compact/run.js';
import { dayIndexKey } from '../../lambda/log/keys.js';
import { S3DayStore } from '../../lambda/stores/aws/day-store.js';
import { GlueCatalog } from '../../lambda/stores/aws/glue.js';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { program } from '../../scripts/programs.js';
import { cli } from '../support/cli.js';
import { eventAt, liveDays } from '../support/compaction.js';
import { CASES } from '../support/events.js';
import { resetBucket } from '../support/frozen.js';
import { accessOf, isAllowed } from '../support/iam.js';
import { startFunction } from '../support/lambda.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { createCatalog, startTrino } from '../support/servers/trino.js';
import { objectsIn } from '../support/stored.js';
import { MIDNIGHT } from '../support/story.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';
import { World } from '../support/world.js';

const daysAgo = (days) => dayOf(MIDNIGHT - days * DAY);
const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const bucket = await minio.createBucket();
const stack = synth({ firstDay: daysAgo(6) }, { 'AWS::S3::Bucket': bucket });
const glue = await createCatalog(moto, stack);

const ports = [minio.client, { bucket, prefix: '' }, new AbortController().signal];
const archive = new S3Archive(...ports);
const world = new World({ archive });
for (const { event } of CASES) world.source.create(event.metadata.name, event);
await liveDays(world, MIDNIGHT - 5 * DAY, 5);
// A day with no record at all.
for (const time of [MIDNIGHT, MIDNIGHT + DAY]) {
  world.now = time;
  await world.run({ eventTtl: 30 * DAY });
}
const { query } = await forSuite(startTrino(moto, minio, 'kube_logbook_prod'));

const statements = [...stack.statements('CompactorRole'), ...stack.one('S3::BucketPolicy').PolicyDocument.Statement];
const handler = stack.one('Lambda::Function', 'Compactor');

/** `onWrite` sees each request that changes something, and may take it over. */
async function startCompactor(onWrite = () => false) {
  const guard = (exchange) => {
    const access = accessOf(exchange);
    if (!isAllowed(statements, access)) return answer(403, '<Error><Code>AccessDenied</Code></Error>')(exchange);
    return /Put|Delete|Update/.test(access.action) && onWrite(exchange);
  };
  const env = {
    ...handler.Environment.Variables,
    AWS_ENDPOINT_URL: (await startRelay(moto, guard)).url,
    AWS_ENDPOINT_URL_S3: (await startRelay(minio, guard)).url,
  };
  const { invoke, kill } = await startFunction(env, { code: stack.assetOf(handler), execPath: program('node') });
  return { run: () => invoke({ trigger: 'schedule' }, handler.Timeout * 1000), kill };
}

const rowsOf = async (view) => (await query(`SELECT * FROM ${view}`)).map((row) => JSON.stringify(row)).sort();
const snapshot = async () => ({ events: await rowsOf('events'), occurrences: await rowsOf('occurrences') });
const parquetDays = async () =>
  (await query(`EXPLAIN SELECT count(*) FROM events`))[0]['Query Plan'].includes('events_parquet');

function deploy(template = stack) {
  return Promise.all(template.all('Glue::Table').map((table) => glue.send(new UpdateTableCommand(table))));
}

async function importInto(cluster, time) {
  const input = JSON.stringify(eventAt('late', time, { reason: 'Late' }));
  const env = { AWS_ENDPOINT_URL_S3: minio.url };
  expect((await cli(['import', '-', '--cluster', cluster, '--archive', `s3://${bucket}`], { input, env })).status).toBe(
    0,
  );
}

async function trap(Key) {
  await minio.client.send(new PutObjectCommand({ Bucket: bucket, Key, Body: 'not a gzip' }));
  onTestFinished(() => minio.client.send(new DeleteObjectCommand({ Bucket: bucket, Key })));
}

test('Trino gives the same rows before, during and after compaction, by functions that are killed and overlap', async () => {
  const before = await snapshot();
  expect(before.events).toHaveLength(30 + CASES.length);
  // One day is left in parts, so that Trino reads a file that was joined.
  let left = 2;
  await compact(
    { timeLeft: () => left, onProgress: () => (left -= 1) },
    { archive, days: new S3DayStore(...ports) },
    Date.now,
  );

  for (const writes of [1, 2, 5]) {
    let count = 0;
    const doomed = await startCompactor(async ({ forward }) => {
      count += 1;
      if (count < writes) return false;
      await forward();
      return doomed.kill();
    });
    expect(await doomed.run()).toEqual({ killed: true });
    expect(await snapshot()).toEqual(before);
  }

  const rivals = [await startCompactor(), await startCompactor()];
  const [during] = await Promise.all([rowsOf('events'), ...rivals.map(({ run }) => run())]);
  expect(during).toEqual(before.events);

  const { result, metrics } = await rivals[0].run();
  expect([result.problems, result.waiting, await parquetDays()]).toEqual([[], 0, true]);
  expect(await snapshot()).toEqual(before);
  const { MetricName, Namespace, Dimensions } = stack.one('CloudWatch::Alarm', 'Compactor');
  expect(metrics).toMatchObject([
    { [MetricName]: 0, [Dimensions[0].Name]: Dimensions[0].Value, _aws: { CloudWatchMetrics: [{ Namespace }] } },
  ]);
}, 240_000);

test("the view opens no batch of a compacted day, and no day file outside a query's days", async () => {
  await trap(`events/cluster=prod/dt=${daysAgo(1)}/trap.ndjson.gz`);
  expect(await query('SELECT count(*) AS n FROM events')).toEqual([{ n: 30 + CASES.length }]);

  await trap(`days/cluster=prod/dt=${daysAgo(3)}/trap.parquet`);
  await expect(query('SELECT sum(occurrences) FROM occurrences')).rejects.toThrow(/trap/);
  const chronic = (days) => `SELECT sum(occurrences) AS n FROM occurrences WHERE event_name = 'chronic' AND ${days}`;
  const between = (from, to) => `dt BETWEEN '${daysAgo(from)}' AND '${daysAgo(to)}'`;
  // The two ways that the manual gives in place of ranges joined by OR.
  expect(await query(chronic(`dt IN ('${daysAgo(5)}', '${daysAgo(4)}', '${daysAgo(1)}')`))).toEqual([{ n: 18 }]);
  expect(await query(`${chronic(between(6, 4))} UNION ALL ${chronic(between(1, 0))} ORDER BY 1`)).toEqual([
    { n: 6 },
    { n: 12 },
  ]);
});

test('after imports and the next run, and after a deploy resets the view, the rows are those of the lines', async () => {
  const late = "SELECT cluster, dt FROM events WHERE reason = 'Late' ORDER BY 1";
  await importInto('prod', MIDNIGHT - 3 * DAY);
  await importInto('retired', MIDNIGHT - 9 * DAY);
  const { run } = await startCompactor();
  expect((await run()).result.compacted).toHaveLength(3);
  expect(await query(late)).toEqual([
    { cluster: 'prod', dt: daysAgo(3) },
    { cluster: 'retired', dt: daysAgo(9) },
  ]);
  const compacted = await snapshot();

  const view = stack.all('Glue::Table').find(({ TableInput }) => TableInput.Name === 'events');
  await glue.send(new UpdateTableCommand(view));
  expect([await parquetDays(), await snapshot()]).toEqual([false, compacted]);
  await deploy();
  await run();
  expect([await parquetDays(), await rowsOf('events')]).toEqual([true, compacted.events]);
}, 240_000);

test('a view that the saved query made again gets its watermark, and a damaged batch fails the run by its name', async () => {
  const before = await rowsOf('events');
  await query(stack.all('Athena::NamedQuery').find(({ Name }) => Name === 'create-view-events').QueryString);
  // Glue gives NumberOfBuckets a default, without which Trino cannot read its own view back. moto does not.
  const DatabaseName = 'kube_logbook_prod';
  const { Table } = await glue.send(new GetTableCommand({ DatabaseName, Name: 'events' }));
  const StorageDescriptor = { ...Table.StorageDescriptor, NumberOfBuckets: 0 };
  await glue.send(new UpdateTableCommand({ DatabaseName, TableInput: { ...Table, StorageDescriptor } }));
  await importInto('prod', MIDNIGHT - 4 * DAY);
  const Key = `events/cluster=prod/dt=${daysAgo(4)}/import-abc.ndjson.gz`;
  await minio.client.send(new PutObjectCommand({ Bucket: bucket, Key, Body: 'junk' }));
  const { logs } = await (await startCompactor()).run();
  expect(logs).toMatchObject([{ error: expect.stringContaining(`${Key} is damaged`), waiting: 1 }]);
  await expect(rowsOf('events')).rejects.toThrow(/import-abc/);

  await minio.client.send(new DeleteObjectCommand({ Bucket: bucket, Key }));
  expect([await parquetDays(), (await rowsOf('events')).length]).toEqual([true, before.length + 1]);
});

test('a day file of format 2 is left out of both views, until it is made again', async () => {
  const fixture = 'test/fixtures/format-2';
  const Bucket = await minio.createBucket();
  const objects = new Map([...objectsIn(`${fixture}/archive`)].filter(([key]) => !key.startsWith('_')));
  await resetBucket(minio, Bucket, objects.set(dayIndexKey('prod'), readFileSync(`${fixture}/s3-day-index.json`)));
  await deploy(synth({ firstDay: '2026-03-03' }, { 'AWS::S3::Bucket': Bucket }));
  const old = [minio.client, { ...ports[1], bucket: Bucket }, ports[2]];
  const catalog = new GlueCatalog(glue, 'kube_logbook_prod', ports[2]);
  const run = (request) =>
    compact(request, { archive: new S3Archive(...old), days: new S3DayStore(...old), catalog }, Date.now);
  const rows = () => query("SELECT * FROM occurrences WHERE dt <= '2026-03-04' ORDER BY uid, count");

  const before = await rows();
  expect(before).toHaveLength(19);
  expect(await run({ timeLeft: () => 0 })).toMatchObject({ problems: [], waiting: 1 });
  expect(await rows()).toEqual(before);
  expect(await run({})).toMatchObject({ problems: [], waiting: 0 });
  expect([await parquetDays(), await rows()]).toEqual([true, before]);
});

test.each([
  ['s3:PutObject', `arn:aws:s3:::${bucket}/events/cluster=prod/x`],
  ['s3:DeleteObject', `arn:aws:s3:::${bucket}/events/cluster=prod/x`],
  ['s3:PutObject', `arn:aws:s3:::${bucket}/gaps/cluster=prod/x`],
  ['glue:UpdateTable', 'arn:aws:glue:us-west-2:123456789012:table/sales/events'],
  ['glue:UpdateTable', 'arn:aws:glue:us-west-2:123456789012:table/kube_logbook_prod/mine'],
  ['glue:DeleteTable', 'arn:aws:glue:us-west-2:123456789012:table/kube_logbook_prod/events'],
])('its role may not %s on %s', (action, resource) => {
  expect(isAllowed(statements, { action, resource, context: { 's3:if-none-match': '*' } })).toBe(false);
});
