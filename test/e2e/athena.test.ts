// needs: kubernetes minio moto trino
import { GetTableCommand } from '@aws-sdk/client-glue';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SAVED_QUERIES } from '../../lambda/catalog/saved-queries.js';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { ANSWERS, NODE_STORIES, told, writeAnswers } from '../support/answers.js';
import { commandsOn } from '../support/archives.js';
import { CASES } from '../support/events.js';
import { loseNode } from '../support/lost-node.js';
import { blocksOf } from '../support/manual.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { createCatalog, startTrino } from '../support/servers/trino.js';
import { recordsOf } from '../support/stored.js';
import { at, MIDNIGHT, TODAY, WORKLOADS, writeStory, YESTERDAY } from '../support/story.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';
import { World } from '../support/world.js';

const minio = await forSuite(startMinio());
const moto = await forSuite(startMoto());
const bucket = await minio.createBucket();
const firstDay = dayOf(MIDNIGHT - 35 * DAY);
const stack = synth({ extraClusters: 'sample,cases,names,trap,answers,lost', firstDay }, { 'AWS::S3::Bucket': bucket });

const glue = await createCatalog(moto, stack);
const archive = new S3Archive(minio.client, { bucket, prefix: '' }, new AbortController().signal);
await writeStory(archive);
await writeAnswers(archive, 'answers');
const records = recordsOf(await minio.download(bucket));
const { query } = await forSuite(startTrino(moto, minio, 'kube_logbook_prod'));
process.env.AWS_ENDPOINT_URL_S3 = minio.url;

const savedSql = (name) => stack.all('Athena::NamedQuery').find(({ Name }) => Name === name).QueryString;
// The story's days stand in for the clock, which may pass midnight while the suite runs.
const saved = (name, like = '%') =>
  query(savedSql(name).replaceAll('current_date', `DATE '${TODAY}'`).replace("LIKE '%' --", `LIKE '${like}' --`));
const only = (cluster) => `cluster = '${cluster}' AND dt >= '${YESTERDAY}'`;

describe('the tables and views', () => {
  test('events_raw holds every field of every line, past empty batches and headers', async () => {
    const rows = await query("SELECT * FROM events_raw WHERE cluster <> 'lost'");
    const lines = rows.map(({ dt, ...row }) =>
      Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)),
    );
    const byVersion = (list) =>
      Object.fromEntries(list.map((it) => [`${it.cluster} ${it.uid ?? it.name} ${it.resource_version}`, it]));
    expect(rows).toHaveLength(records.length);
    expect(byVersion(lines)).toEqual(byVersion(records));
  });

  test('events has each case as it should be', async () => {
    const rows = await query(`SELECT * FROM events WHERE ${only('cases')}`);
    for (const { event, record } of CASES) {
      expect(rows.find(({ event_name }) => event_name === event.metadata.name)).toMatchObject(record);
    }
  });

  test('workload strips what Kubernetes generated, and nothing else', async () => {
    const rows = await query(`SELECT kind, name, workload FROM events WHERE ${only('names')}`);
    expect(rows.map(Object.values).sort()).toEqual([...WORKLOADS].sort());
  });

  test("the recording's 83 versions happened 83 times, where their counts add up to 162", async () => {
    const sql = `SELECT count(*) AS versions, sum(occurrences) AS occurrences, sum(count) AS counts FROM occurrences`;
    expect(await query(`${sql} WHERE ${only('sample')}`)).toEqual([{ versions: 83, occurrences: 83, counts: 162 }]);
  });

  test('an Event adds up across midnight and across its recreation, also when one day is asked for', async () => {
    const sql = "SELECT dt, count, occurrences FROM occurrences WHERE cluster = 'prod' AND event_name = 'crash'";
    const rows = [
      { dt: YESTERDAY, count: 3, occurrences: 3 },
      { dt: TODAY, count: 5, occurrences: 2 },
      { dt: TODAY, count: 9, occurrences: 4 },
    ];
    expect(await query(`${sql} ORDER BY count`)).toEqual(rows);
    expect(await query(`${sql} AND dt = '${TODAY}' ORDER BY count`)).toEqual(rows.slice(1));
  });
});

describe('the saved queries', () => {
  const crashTotals = { occurrences: 9, first_seen: at(-20), last_seen: at(70) };

  test('workload-timeline', async () => {
    const rows = (await saved('workload-timeline', 'cart')).filter(({ cluster }) => cluster === 'prod');
    expect(rows.map(({ reason }) => reason)).toEqual([
      'Scheduled',
      'BackOff',
      'BackOff',
      'BackOff',
      'TaintManagerEviction',
    ]);
  });

  test('top-warnings', async () => {
    const rows = await saved('top-warnings');
    expect(rows[0]).toMatchObject({ cluster: 'cases', reason: 'FailedScheduling', occurrences: 414 });
    expect(rows).toContainEqual({
      cluster: 'prod',
      namespace: 'shop',
      workload: 'cart',
      reason: 'BackOff',
      ...crashTotals,
    });
  });

  test('node-timeline', async () => {
    const rows = (await saved('node-timeline', 'node-a')).filter(({ cluster }) => cluster === 'prod');
    expect(rows.map(({ reason }) => reason)).toEqual([
      'Scheduled',
      'BackOff',
      'BackOff',
      'NodeNotReady',
      'BackOff',
      'TaintManagerEviction',
    ]);
  });

  test('crash-loops', async () => {
    expect((await saved('crash-loops')).filter(({ cluster }) => cluster === 'prod')).toEqual([
      { cluster: 'prod', namespace: 'shop', workload: 'cart', container: 'app', pods: 1, ...crashTotals },
    ]);
  });

  test('scheduling-failures', async () => {
    const failures = records.filter(({ cluster, reason }) => cluster === 'sample' && reason === 'FailedScheduling');
    const rows = (await saved('scheduling-failures')).filter(({ cluster }) => cluster === 'sample');
    expect(rows.reduce((sum, { occurrences }) => sum + occurrences, 0)).toBe(failures.length);
    expect(rows.map(({ workload }) => workload)).toEqual(expect.arrayContaining(['web', 'crunch']));
  });

  test('version-changes', async () => {
    expect(await saved('version-changes', 'cart')).toMatchObject([
      { previous_count: 3, count: 5, changed: 'count, last_seen' },
      { previous_count: 5, count: 9, changed: 'count, message, last_seen, uid' },
    ]);
  });

  test('gaps', async () => {
    const gap = { cluster: 'prod', reason: 'events-expired', gap_start: at(-7), gap_end: at(72), batch: 4 };
    expect(await saved('gaps')).toEqual([gap]);
  });

  test.each(['events', 'occurrences'])('create-view-%s makes the same view', async (name) => {
    await query(savedSql(`create-view-${name}`).replace(`VIEW ${name}`, `VIEW ${name}_again`));
    const columns = async (Name) => {
      const { Table } = await glue.send(new GetTableCommand({ DatabaseName: 'kube_logbook_prod', Name }));
      const definition = JSON.parse(atob(Table.ViewOriginalText.split(' ')[3]));
      return definition.columns.map((column) => [column.name, column.type.replace('(3)', '')]);
    };
    expect(await columns(`${name}_again`)).toEqual(await columns(name));
  });
});

describe('hard cases', () => {
  test.each(ANSWERS)('%s', async (_, sql, rows) => {
    expect(await query(sql)).toEqual(rows);
  });

  test.each(NODE_STORIES)('node-timeline for %s', async (_, node, story) => {
    const rows = (await saved('node-timeline', node)).filter(({ cluster }) => cluster === 'answers');
    expect(rows.map(told)).toEqual(story);
  });

  test('filters on type, reason and namespace reach the scan under occurrences, which picks the earlier days', async () => {
    const [plan] = await query(`EXPLAIN SELECT sum(occurrences) FROM occurrences
      WHERE dt = '${TODAY}' AND type = 'Warning' AND reason = 'BackOff' AND namespace = 'shop'`);
    const scans = plan['Query Plan'].split('\n').filter((line) => /Scan\w*\[table/.test(line));
    expect(scans).toEqual([expect.stringMatching(/dynamicFilters = .*"dt"/), expect.any(String)]);
    for (const value of ['Warning', 'BackOff', 'shop']) expect(scans[1]).toContain(`'${value}'`);
  });
});

test('the CLI and the saved query tell the whole story of a node that the real controllers lost', async () => {
  const { events, pods, lostAt } = await loseNode('doomed');
  // The Pods were placed ten days before the outage.
  const world = new World({ archive, request: { cluster: 'lost', eventTtl: 20 * DAY } });
  for (const [now, part] of [
    [lostAt - 10 * DAY, events.before],
    [lostAt, events.after],
  ]) {
    world.now = now;
    for (const event of part) world.source.create(event.metadata.name, event);
    await world.run();
  }

  const { json } = commandsOn(`s3://${bucket}`);
  const outage = ['--cluster', 'lost', '--since', new Date(lostAt).toISOString()];
  const story = [
    'doomed NodeNotReady',
    ...pods.flatMap((pod) => [`${pod} NodeNotReady`, `${pod} TaintManagerEviction`]),
  ];
  const tellings = [
    await json('events', '--for', 'node/doomed', ...outage),
    await json('query', '--name', 'node-timeline', '--like', 'doomed', ...outage),
    await query(savedSql('node-timeline').replace("LIKE '%' --", "LIKE 'doomed' --")),
  ];
  expect(pods).toHaveLength(4);
  for (const rows of tellings) expect([...new Set(rows.map(told))].sort()).toEqual(story.sort());
}, 180_000);

describe('DuckDB gives the same rows as Trino', () => {
  const { json } = commandsOn(`s3://${bucket}`, { AWS_ENDPOINT_URL_S3: minio.url });
  const duck = (...args) => json('query', ...args, '--since', '0001-01-01');
  const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

  test.each(['events_raw', 'events', 'occurrences', 'gaps'])('for %s', async (name) => {
    const rows = await query(`SELECT * FROM ${name}`);
    expect(rows).not.toEqual([]);
    expect(sorted(await duck(`SELECT * FROM ${name}`))).toEqual(sorted(rows));
  });

  test.each(SAVED_QUERIES.map(({ name }) => name))('for %s, in the same order', async (name) => {
    const everyDay = savedSql(name).replaceAll("current_date - INTERVAL '1' DAY", `DATE '${firstDay}'`);
    expect(await duck('--name', name)).toEqual(await query(everyDay));
  });

  test.each(blocksOf('sql'))('for the SQL in %s (%#)', async (_, written) => {
    // The manual's today is 2026-12-25.
    const sql = written.replace(/2026-12-(\d\d)/g, (_, day) => dayOf(MIDNIGHT + (day - 25) * DAY));
    const rows = await query(sql);
    expect(rows).not.toEqual([]);
    expect(sorted(await duck(sql))).toEqual(sorted(rows));
  });
});

test('a query of one day, and each saved query, does not read the rest of the week', async () => {
  // Any query that opens one of these fails.
  const trap = async (days) => {
    const Key = `events/cluster=trap/dt=${dayOf(MIDNIGHT - days * DAY)}/000000000001.ndjson.gz`;
    await minio.client.send(new PutObjectCommand({ Bucket: bucket, Key, Body: Buffer.from('not a gzip') }));
    onTestFinished(() => minio.client.send(new DeleteObjectCommand({ Bucket: bucket, Key })));
  };
  const lookingBack = ['node-timeline', 'unplaced-pods'];
  await trap(33);
  for (const name of lookingBack) await query(savedSql(name));

  for (let days = 3; days <= 7; days++) await trap(days);
  await expect(query('SELECT sum(occurrences) FROM occurrences')).rejects.toThrow(/cluster=trap/);
  expect(await query(`SELECT count(*) AS n FROM occurrences WHERE dt = '${YESTERDAY}' AND cluster <> 'lost'`)).toEqual([
    { n: 2 },
  ]);
  for (const { Name, QueryString } of stack.all('Athena::NamedQuery')) {
    if (!Name.startsWith('create-view') && !lookingBack.includes(Name)) await query(QueryString);
  }
});
