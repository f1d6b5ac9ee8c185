// needs: minio moto
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { describe, expect, test } from 'vitest';
import { CLUSTER_NAME } from '../../../../lambda/log/keys.js';
import { DynamoCheckpointStore } from '../../../../lambda/stores/aws/dynamodb.js';
import { DynamoForwardStore } from '../../../../lambda/stores/aws/forward-store.js';
import { S3MemoryStore } from '../../../../lambda/stores/aws/memory-store.js';
import { forwardStoreContract, memoryStoreContract } from '../../../contract/forward-store.js';
import { Forwarding, routesOf } from '../../../support/fakes/forward.js';
import { startMinio, startMoto } from '../../../support/servers/aws.js';
import { loseReply, startRelay } from '../../../support/servers/relay.js';
import { forSuite } from '../../../support/suite.js';

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
const { signal } = new AbortController();
const KEY = { cluster: 'prod', destination: 'chat' };

async function itemsOf(TableName) {
  const items = [];
  for await (const { Items } of paginateScan({ client: moto.dynamo }, { TableName })) items.push(...Items);
  return items;
}

// DynamoDB takes an item's writes one at a time, and moto's UpdateItem does not, so a single connection does that here.
const inTurn = new DynamoDBClient({ endpoint: moto.url, requestHandler: { httpAgent: { maxSockets: 1 } } });
forwardStoreContract(async () => new DynamoForwardStore(inTurn, await moto.createTable(), signal));

describe('memory in a bucket', () =>
  memoryStoreContract(
    async () => new S3MemoryStore(minio.client, { bucket: await minio.createBucket(), prefix: 'a/b' }, signal),
  ));

test('a write whose replies are lost still knows that it landed', async () => {
  const seen = new Set();
  const relay = await startRelay(moto, async (exchange) => {
    const body = exchange.body.toString();
    if (!exchange.headers['x-amz-target'].endsWith('UpdateItem') || seen.has(body)) return false;
    seen.add(body);
    await loseReply(exchange);
    return true;
  });
  const store = new DynamoForwardStore(new DynamoDBClient({ endpoint: relay.url }), await moto.createTable(), signal);
  await store.write(KEY, { version: 1, text: '' });
  expect(await store.write(KEY, { version: 2, text: '' })).toBe('written');
});

test('50,000 groups fire and resolve in two chat messages, and the table holds only small items that are no cluster', async () => {
  const table = await moto.createTable();
  const state = new DynamoForwardStore(moto.dynamo, table, signal);
  const world = new Forwarding({ routes: routesOf({ alert: {}, to: ['slack'] }), state });
  await world.minute();
  await world.minute(Array.from({ length: 50_000 }, (_, index) => world.happen(`service${index}`)));
  const items = await itemsOf(table);
  expect(items.filter((it) => JSON.stringify(it).length > 1000 || CLUSTER_NAME.test(it.cluster.S))).toEqual([]);
  expect(await new DynamoCheckpointStore(moto.dynamo, table, 's3://bucket', signal).clusters()).toEqual([]);

  await world.collect([], 20 * 60_000);
  await world.forward();
  expect(world.taken.map(({ alerts }) => [alerts[0].status, alerts.length])).toEqual([
    ['firing', 50_000],
    ['resolved', 50_000],
  ]);
});
