// needs: minio moto
// Every release must pass this, with the fixture as it is: it stands for what users of 0.3.0 have stored.
//
// It was frozen at 00:02 on 4 March, with the earlier days compacted, the open one in a part, and a secret redacted.
// - The crash loop of web is firing. `hook` has been told, and its team's chat has been down. That of db is silenced.
// - node-a is lost. `logs` is down, and lacks the last three records.
// - The cluster `team` has one namespace.
import { readFileSync } from 'node:fs';
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { beforeEach, describe, expect, test } from 'vitest';
import { compact } from '../../lambda/compact/run.js';
import { compileRoutes, readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { openStorage } from '../../lambda/stores/open.js';
import { commandsOn } from '../support/archives.js';
import { Teams } from '../support/fakes/teams.js';
import { copyToFolder, resetBucket } from '../support/frozen.js';
import { scratchFile } from '../support/scratch.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { objectsIn } from '../support/stored.js';
import { forSuite } from '../support/suite.js';

const FIXTURE = 'test/fixtures/format-3';
const KEYS = { web: '59949e7e19c84e7df45ae0dfda91d2ed', 'node-a': '4185892c55b4dc7d505e57d878d8e345' };

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
Object.assign(process.env, { AWS_ENDPOINT_URL_S3: minio.url, AWS_ENDPOINT_URL_DYNAMODB: moto.url });

// The fixture's checkpoints in DynamoDB name it.
const BUCKET = await minio.createBucket('format-3');

async function inBucket() {
  await resetBucket(minio, BUCKET, objectsIn(`${FIXTURE}/bucket`));
  const table = await moto.createTable();
  for (const line of readFileSync(`${FIXTURE}/dynamodb-items.ndjson`, 'utf8').trim().split('\n'))
    await moto.dynamo.send(new PutItemCommand({ TableName: table, Item: JSON.parse(line) }));
  return { archive: `s3://${BUCKET}`, table };
}

/** The cluster lives through the same minutes again, and is then given what was stored. */
async function resume(where) {
  const routes = compileRoutes(readRoutesFile(`${FIXTURE}/routes.yaml`));
  const world = new Teams({ routes, now: Date.parse('2026-03-03T23:55:00Z') });
  world.objects.put({ kind: 'Namespace', metadata: { name: 'shop' } });
  world.addPod('web-0', { team: 'checkout', exit: 'OOMKilled', node: 'node-b' });
  await world.collect();
  await world.collect([world.happen('web-0', 3), world.happen('key-0', 1, { reason: 'Failed' })]);
  await world.collect(world.lose('node-a', []));
  await world.collect();
  await world.collect();
  await world.collect([world.happen('web-0', 5), world.happen('db-0', 4)]);
  await world.collect([world.happen('web-0', 6)]);
  const { archive, checkpoints, state, memory, openDays } = await openStorage(where);
  return { world: Object.assign(world, { archive, checkpoints, state, memory }), days: await openDays() };
}

describe.each([
  ['a folder', async () => ({ archive: copyToFolder(FIXTURE).archive })],
  ['a bucket', inBucket],
])('format 3 in %s', (_, restore) => {
  let [where, json] = [];
  beforeEach(async () => {
    where = await restore();
    ({ json } = commandsOn(where.archive));
  });
  const inspect = (command) => json(command, ...(where.table ? ['--table', where.table] : []));
  async function counts() {
    const sql = 'SELECT workload, sum(occurrences) AS n FROM occurrences GROUP BY 1';
    return Object.fromEntries((await json('query', sql, '--since', '2026-03-01')).map(Object.values));
  }
  const COUNTS = { old: 4, web: 14, key: 1, db: 4, 'node-a': 1 };

  test('verifies, and its status has its namespace and the destinations that were down', async () => {
    expect(await inspect('verify')).toMatchObject([
      { ok: true, batches: 6, imports: 1, records: 8 },
      { ok: true, batches: 1 },
    ]);
    const [prod, team] = await inspect('status');
    expect(prod.destinations.filter(({ error }) => error).map((it) => it.destination)).toEqual([
      'chat-checkout',
      'logs',
    ]);
    expect(team.namespace).toBe('shop');
  });

  test('has the same counts before and after it is collected and compacted onward', async () => {
    expect(await counts()).toEqual(COUNTS);
    const { world, days } = await resume(where);
    expect(await world.collect([world.happen('web-0', 2)])).toMatchObject({ archived: 1, gaps: [] });
    const { problems } = await compact({ checkAll: true }, { archive: world.archive, days }, () => world.now);
    expect([problems, await counts()]).toEqual([[], { ...COUNTS, web: 16 }]);
    expect(await inspect('verify')).toMatchObject([{ ok: true, records: 9 }, { ok: true }]);
  });

  test('does not take its redacted import back', async () => {
    const involvedObject = { kind: 'Pod', namespace: 'shop', name: 'old-0' };
    const event = { involvedObject, type: 'Warning', reason: 'Failed', count: 4, message: 'bad key plumberry77' };
    const times = { firstTimestamp: '2026-03-01T10:00:00Z', lastTimestamp: '2026-03-01T10:04:00Z' };
    const file = scratchFile('old.json', JSON.stringify({ ...event, ...times }));
    expect(await json('import', file, '--cluster', 'prod')).toMatchObject({ archived: 0, alreadyArchived: 1 });
  });

  test('sends what waited, pages nobody again, keeps its silence, and resolves each alert under its key', async () => {
    const { world } = await resume(where);
    await world.minute();
    expect(world.namesAt('logs')).toEqual(['web-0', 'db-0', 'web-0']);
    expect([world.storyAt('chat-checkout'), world.storyAt('hook')]).toEqual([['firing web 3'], []]);

    await world.minute(world.tell('Node/node-a', 'NodeReady'));
    await world.minutes(16);
    const atHook = world.taken.flatMap(({ to, alerts }) => (to === 'hook' ? alerts : []));
    expect(atHook.map(({ status, group, key }) => [status, group.workload, key])).toEqual([
      ['resolved', 'node-a', KEYS['node-a']],
      ['resolved', 'web', KEYS.web],
    ]);
  });
});
