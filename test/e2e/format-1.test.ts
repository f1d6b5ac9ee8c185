// needs: minio moto
// Every release must pass this, with the fixture as it is: it stands for what users have stored.
import { readFileSync } from 'node:fs';
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { beforeEach, describe, expect, test } from 'vitest';
import { openStorage } from '../../lambda/stores/open.js';
import { commandsOn } from '../support/archives.js';
import { cliJson } from '../support/cli.js';
import { anEvent, versionsOf } from '../support/events.js';
import { copyToFolder, resetBucket } from '../support/frozen.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { objectsIn, recordsOf } from '../support/stored.js';
import { forSuite } from '../support/suite.js';
import { World } from '../support/world.js';

const FIXTURE = 'test/fixtures/format-1';
const FROZEN = new Map([...objectsIn(`${FIXTURE}/archive`)].filter(([key]) => !key.startsWith('_checkpoints')));
const GAP = { batch: 4, reason: 'events-expired', gap_end: '2026-12-25T01:58:00.000Z' };

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
Object.assign(process.env, { AWS_ENDPOINT_URL_S3: minio.url, AWS_ENDPOINT_URL_DYNAMODB: moto.url });

// The fixture's DynamoDB item names it.
const BUCKET = await minio.createBucket('format-1');

async function inFolder() {
  return copyToFolder(FIXTURE);
}

async function inBucket() {
  const Bucket = BUCKET;
  await resetBucket(minio, Bucket, FROZEN);
  const table = await moto.createTable();
  const Item = JSON.parse(readFileSync(`${FIXTURE}/dynamodb-item.json`, 'utf8'));
  await moto.dynamo.send(new PutItemCommand({ TableName: table, Item }));
  return { archive: `s3://${Bucket}`, table, download: () => minio.download(Bucket) };
}

describe.each([
  ['a folder', inFolder],
  ['a bucket', inBucket],
])('format 1 in %s', (_, restore) => {
  let [archive, table, download] = [];
  beforeEach(async () => {
    ({ archive, table, download } = await restore());
  });
  const verify = () => cliJson(['verify', '--archive', archive, ...(table ? ['--table', table] : []), '--json']);

  test('verifies, as far as its last heartbeat', async () => {
    const counts = { batches: 4, imports: 1, records: 8, expiredBatches: 0 };
    expect(await verify()).toMatchObject([
      { ok: true, ...counts, coveredUntil: '2026-12-25T01:59:00.000Z', gaps: [GAP] },
    ]);
  });

  test('reads whole', async () => {
    const { json } = commandsOn(archive);
    const range = ['--since', '2026-12-24', '--until', '2026-12-25'];
    const records = await json('events', '--all-versions', ...range);
    expect(versionsOf(records)).toEqual(versionsOf(recordsOf(FROZEN)));
    expect(records).toEqual(expect.arrayContaining(recordsOf(FROZEN).map((it) => expect.objectContaining(it))));
    expect(await json('query', 'SELECT * FROM gaps', ...range)).toMatchObject([GAP]);
  });

  test('is collected onward, with no duplicate, no gap, and no old object changed', async () => {
    const world = new World({ ...(await openStorage({ archive, table })), now: Date.parse('2026-12-25T02:00:00Z') });
    Object.assign(world.source, { uid: 'format-1', revision: 105 });
    world.source.create('node', anEvent('node', { metadata: { uid: 'frozen-node' } }));
    world.source.touch(5);
    const fresh = world.source.create('fresh', anEvent('fresh'));
    await world.run();

    const objects = await download();
    for (const [key, body] of FROZEN) expect(objects.get(key), key).toEqual(body);
    expect(versionsOf(recordsOf(objects))).toEqual(versionsOf([...recordsOf(FROZEN), fresh]));
    expect(await verify()).toMatchObject([{ ok: true, batches: 5, records: 9, gaps: [GAP] }]);
  });
});
