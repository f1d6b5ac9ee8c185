// needs: minio moto
// Every release must pass this, with the fixture as it is: it stands for what users have stored.
//
// It was frozen at 00:02 on 4 March, with 3 March compacted, and in the middle of everything:
// - A list has stored the Events a1 and a2, and has yet to reach z1 and z2. `logs` is down, and lacks a1 and a2.
// - The crash loop of web is firing. `hook` has been told, and `chat` has been down. That of db is one short of firing.
// - 14 failed mounts are one alert at `pager`, whose state is so large that DynamoDB holds it in a page.
import { readFileSync } from 'node:fs';
import { PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { beforeEach, describe, expect, test } from 'vitest';
import { compact } from '../../lambda/compact/run.js';
import { compileRoutes, readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { openStorage } from '../../lambda/stores/open.js';
import { MINUTE } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { cliJson } from '../support/cli.js';
import { rowsOfDayFile } from '../support/compaction.js';
import { anEvent, versionsOf } from '../support/events.js';
import { Forwarding } from '../support/fakes/forward.js';
import { copyToFolder, resetBucket } from '../support/frozen.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { batchKeys, objectsIn, recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { World } from '../support/world.js';

const FIXTURE = 'test/fixtures/format-2';
const FROZEN = new Map([...objectsIn(`${FIXTURE}/archive`)].filter(([key]) => !key.startsWith('_')));
const FROZEN_AT = Date.parse('2026-03-04T00:02:00Z');
const DAY_FILE = 'days/cluster=prod/dt=2026-03-03/events.parquet';
const ENRICHED = {
  owner_kind: 'Deployment',
  owner_name: 'web',
  node_name: 'node-a',
  exit_reason: 'OOMKilled',
  exit_code: 137,
  labels: '{"team":"checkout"}',
};

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
Object.assign(process.env, { AWS_ENDPOINT_URL_S3: minio.url, AWS_ENDPOINT_URL_DYNAMODB: moto.url });

// The fixture's checkpoint in DynamoDB names it.
const BUCKET = await minio.createBucket('format-2');

async function inFolder() {
  return copyToFolder(FIXTURE);
}

/** The objects are the folder's, but for the index, which holds their ETags. */
async function inBucket() {
  const Bucket = BUCKET;
  const objects = new Map(FROZEN).set('days/cluster=prod/_index.json', readFileSync(`${FIXTURE}/s3-day-index.json`));
  await resetBucket(minio, Bucket, objects);
  const table = await moto.createTable();
  for (const line of readFileSync(`${FIXTURE}/dynamodb-items.ndjson`, 'utf8').trim().split('\n')) {
    const Item = JSON.parse(line, (key, value) => (key === 'B' ? Buffer.from(value, 'base64') : value));
    await moto.dynamo.send(new PutItemCommand({ TableName: table, Item }));
  }
  return { archive: `s3://${Bucket}`, table, download: () => minio.download(Bucket) };
}

/** The three jobs on what was stored, and the cluster as it was left. */
async function resume(where) {
  const storage = await openStorage(where);
  const { archive, checkpoints } = storage;
  const world = new World({ archive, checkpoints, now: FROZEN_AT });
  world.source.uid = 'format-2';
  for (const event of recordsOf(FROZEN).sort((a, b) => a.resource_version - b.resource_version)) {
    world.source.create(event.event_name, JSON.parse(event.raw));
  }
  const normal = (name) => anEvent(name, { involvedObject: { kind: 'Pod', name }, type: 'Normal', reason: 'Pulled' });
  const unlisted = ['z1', 'z2'].map((name) => world.source.create(name, normal(name)));

  const { state, memory } = storage;
  const routes = compileRoutes(readRoutesFile(`${FIXTURE}/routes.yaml`));
  const forwarding = new Forwarding({ archive, checkpoints, state, memory, routes });
  async function runAfter(minutes) {
    world.now += (minutes - 1) * MINUTE;
    await world.run();
    forwarding.now = world.now;
    return forwarding.forward();
  }
  /** What each destination was told since this was last asked. */
  function told() {
    const alerts = forwarding.taken.splice(0).flatMap(({ to, alerts = [] }) => alerts.map((it) => ({ ...it, to })));
    return alerts.map((it) => `${it.to}: ${it.status} ${it.group.workload ?? it.route} ${it.occurrences}`).sort();
  }
  const compactNow = async () =>
    compact({ checkAll: true }, { archive, days: await storage.openDays() }, () => world.now);
  return { world, unlisted, normal, forwarding, runAfter, told, compactNow };
}

describe.each([
  ['a folder', inFolder],
  ['a bucket', inBucket],
])('format 2 in %s', (_, restore) => {
  let [archive, table, download] = [];
  beforeEach(async () => {
    ({ archive, table, download } = await restore());
  });
  const inspect = (command) => cliJson([command, '--archive', archive, ...(table ? ['--table', table] : []), '--json']);

  test('verifies, and its status shows which destinations were down', async () => {
    const dayFiles = { checked: 0, outdated: 1 };
    expect(await inspect('verify')).toMatchObject([
      { ok: true, batches: 5, records: 19, coveredUntil: '2026-03-04T00:01:00.000Z', gaps: [], dayFiles },
    ]);
    const [{ destinations }] = await inspect('status');
    expect(destinations.map(({ destination, error }) => [destination, error])).toEqual([
      ['chat', 'it is down.'],
      ['hook', null],
      ['logs', 'it is down.'],
      ['pager', null],
    ]);
  });

  test('reads whole, with its enriched columns', async () => {
    const { json } = commandsOn(archive);
    const range = ['--since', '2026-03-03', '--until', '2026-03-04'];
    expect(versionsOf(await json('events', '--all-versions', ...range))).toEqual(versionsOf(recordsOf(FROZEN)));
    const crashes = "SELECT * FROM events WHERE reason = 'BackOff'";
    expect(await json('query', crashes, '-l', 'team=checkout', ...range)).toMatchObject([ENRICHED]);
  });

  test('gives the same counts before and after its day file is made again', async () => {
    const sql = 'SELECT workload, sum(occurrences) AS n FROM occurrences GROUP BY 1 ORDER BY 1';
    const counts = () => commandsOn(archive).json('query', sql, '--since', '2026-03-03');
    const before = await counts();
    const latest = new Map(recordsOf(FROZEN).map(({ event_name, count }) => [event_name, count]));
    expect(before.reduce((sum, { n }) => sum + n, 0)).toBe([...latest.values()].reduce((sum, count) => sum + count));
    expect((await (await resume({ archive, table })).compactNow()).compacted).toHaveLength(1);
    expect(await counts()).toEqual(before);
  });

  test('has its list finished by the next run, with no duplicate, no gap, and no old batch changed', async () => {
    const { world, unlisted, normal } = await resume({ archive, table });
    const later = world.source.create('later', normal('later'));
    expect(await world.run()).toMatchObject({ archived: 2, caughtUp: true, coveredUntil: '2026-03-04T00:02:00.000Z' });
    expect(await world.run()).toMatchObject({ archived: 1 });

    const objects = await download();
    for (const key of batchKeys(FROZEN)) expect(objects.get(key), key).toEqual(FROZEN.get(key));
    expect(versionsOf(recordsOf(objects))).toEqual(versionsOf([...recordsOf(FROZEN), ...unlisted, later]));
    expect(await inspect('verify')).toMatchObject([{ ok: true, batches: 7, records: 22, gaps: [] }]);
  });

  test('is compacted onward, and its day file keeps its rows', async () => {
    const { world, compactNow } = await resume({ archive, table });
    await world.run();
    world.now = Date.parse('2026-03-05T00:00:00Z');
    await world.run();
    const { compacted, repaired, problems } = await compactNow();
    expect(compacted).toMatchObject([
      { day: '2026-03-03', records: 3 },
      { day: '2026-03-04', records: 18 },
    ]);
    expect([repaired, problems]).toEqual([[], []]);

    const rows = await rowsOfDayFile(FROZEN.get(DAY_FILE));
    expect(rows).toContainEqual(expect.objectContaining(ENRICHED));
    expect(await rowsOfDayFile((await download()).get(DAY_FILE))).toMatchObject(rows);
    expect(await inspect('verify')).toMatchObject([{ ok: true, dayFiles: { checked: 2, outdated: 0 } }]);
  });

  test('has its records forwarded from where each cursor stood', async () => {
    const { forwarding, runAfter } = await resume({ archive, table });
    const { logs } = await runAfter(1);
    expect(logs).toMatchObject({ state: 'caught-up', isNew: false, lostBatches: 0 });
    expect(forwarding.namesAt('logs')).toEqual(['a1', 'a2', 'z1', 'z2']);
  });

  test('loses no record to a destination that refuses everything for a while', async () => {
    const { forwarding, runAfter } = await resume({ archive, table });
    forwarding.answers.logs = () => ({ kind: 'refused', why: 'it answered 422.' });
    expect((await runAfter(1)).logs).toMatchObject({ state: 'failed', skipped: 0 });
    forwarding.answers = {};
    await runAfter(1);
    expect(forwarding.namesAt('logs')).toEqual(['a1', 'a2', 'z1', 'z2']);
  });

  test('has its alerts closed where their routes are gone, and keeps none of their text beside the cursors', async () => {
    const { forwarding, runAfter, told } = await resume({ archive, table });
    const document = readRoutesFile(`${FIXTURE}/routes.yaml`);
    forwarding.routes = compileRoutes({ ...document, routes: document.routes.slice(2) });
    await runAfter(1);
    expect(told()).toEqual([
      'chat: firing web 3',
      'chat: resolved web 3',
      'hook: resolved web 3',
      'pager: resolved mounts 14',
    ]);
    for (const key of await forwarding.state.keys()) expect(await forwarding.state.readBytes(key)).toBeUndefined();
    if (table)
      expect(JSON.stringify(await moto.dynamo.send(new ScanCommand({ TableName: table })))).not.toContain('"B"');
  });

  test('has the alerts of a destination that comes back later resolved too', async () => {
    const { forwarding, runAfter, told } = await resume({ archive, table });
    const { routes } = forwarding;
    const {
      destinations,
      routes: [crashes],
    } = readRoutesFile(`${FIXTURE}/routes.yaml`);
    forwarding.routes = compileRoutes({
      destinations: { chat: destinations.chat },
      routes: [{ ...crashes, to: ['chat'] }],
    });
    for (const minutes of [1, 1, 20]) await runAfter(minutes);
    expect(told()).toEqual(['chat: firing web 3', 'chat: resolved web 3']);
    forwarding.routes = routes;
    await runAfter(1);
    expect(told()).toEqual(['hook: resolved web 3', 'pager: resolved mounts 14']);
  });

  test('has its alerts go on: none fires again, none is lost, and each resolves under its key', async () => {
    const { world, forwarding, runAfter, told } = await resume({ archive, table });
    await runAfter(1);
    expect(forwarding.taken.find(({ to }) => to === 'chat').id).toBe('msg_51ebbc67480f285d3e9a2cabc4a571e1');
    expect(told()).toEqual(['chat: firing web 3']);

    const lastTimestamp = '2026-03-04T00:03:30Z';
    world.source.rewrite('web.crash', { count: 4, lastTimestamp });
    world.source.rewrite('db.crash', { count: 3, lastTimestamp });
    await runAfter(1);
    expect(told()).toEqual(['chat: firing db 3', 'hook: firing db 3']);

    await runAfter(14);
    expect(forwarding.taken).toMatchObject([
      { to: 'pager', alerts: [{ key: 'bc9c2b4487c98ab5bba3c7d71d2d7357', groups: 14 }] },
    ]);
    expect(told()).toEqual(['pager: resolved mounts 14']);

    await runAfter(1);
    const keys = forwarding.taken.flatMap(({ alerts }) => alerts.filter(({ group }) => group.workload === 'web'));
    expect(keys.map(({ key }) => key)).toEqual(Array(2).fill('59949e7e19c84e7df45ae0dfda91d2ed'));
    expect(forwarding.alerts.filter(({ routeChanged }) => routeChanged)).toEqual([]);
    expect(told()).toEqual([
      'chat: resolved db 3',
      'chat: resolved web 4',
      'hook: resolved db 3',
      'hook: resolved web 4',
    ]);
  });
});
