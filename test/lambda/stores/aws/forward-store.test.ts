// needs: moto
import { randomBytes } from 'node:crypto';
import { DeleteItemCommand, DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { expect, test } from 'vitest';
import { CLUSTER_NAME } from '../../../../lambda/log/keys.js';
import { DynamoCheckpointStore } from '../../../../lambda/stores/aws/dynamodb.js';
import { DynamoForwardStore } from '../../../../lambda/stores/aws/forward-store.js';
import { forwardStoreContract } from '../../../contract/forward-store.js';
import { Forwarding, routesOf } from '../../../support/fakes/forward.js';
import { startMoto } from '../../../support/servers/aws.js';
import { loseReply, startRelay } from '../../../support/servers/relay.js';
import { forSuite } from '../../../support/suite.js';

const moto = await forSuite(startMoto());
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

test('no item can be taken for a cluster, and pages go when the state shrinks', async () => {
  const table = await moto.createTable();
  const store = new DynamoForwardStore(moto.dynamo, table, signal);
  await store.write(KEY, { version: 1, text: '{}' }, randomBytes(500_000));
  expect((await itemsOf(table)).map(({ cluster }) => CLUSTER_NAME.test(cluster.S))).toEqual([false, false, false]);
  expect(await new DynamoCheckpointStore(moto.dynamo, table, 's3://bucket', signal).clusters()).toEqual([]);
  await store.write(KEY, { version: 2, text: '{}' }, randomBytes(5));
  expect(await itemsOf(table)).toHaveLength(1);
});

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
  const bytes = randomBytes(20_000);
  await store.write(KEY, { version: 1, text: '' }, randomBytes(20_000));
  expect(await store.write(KEY, { version: 2, text: '' }, bytes)).toBe('written');
  expect(await store.readBytes(KEY)).toEqual(bytes);
});

test('pages that outlive a deleted head do not block the state that follows', async () => {
  const table = await moto.createTable();
  const store = new DynamoForwardStore(moto.dynamo, table, signal);
  for (const version of [1, 2, 3]) await store.write(KEY, { version, text: '' }, randomBytes(20_000));
  await moto.dynamo.send(new DeleteItemCommand({ TableName: table, Key: { cluster: { S: '_forward/prod/chat' } } }));
  const bytes = randomBytes(20_000);
  expect(await store.write(KEY, { version: 1, text: '' }, bytes)).toBe('written');
  expect(await store.readBytes(KEY)).toEqual(bytes);
});

test('50,000 groups fire and resolve in two chat messages, with no item over 400 KB', async () => {
  const table = await moto.createTable();
  const state = new DynamoForwardStore(moto.dynamo, table, signal);
  const world = new Forwarding({ routes: routesOf({ alert: {}, to: ['slack'] }), state });
  await world.minute();
  await world.minute(Array.from({ length: 50_000 }, (_, index) => world.happen(`service${index}`)));
  const sizes = (await itemsOf(table)).map(({ bytes }) => bytes?.B.length ?? 0);
  expect(sizes.length).toBeGreaterThan(3);
  expect(Math.max(...sizes)).toBeLessThan(399_000);

  await world.collect([], 20 * 60_000);
  await world.forward();
  expect(world.taken.map(({ alerts }) => [alerts[0].status, alerts.length])).toEqual([
    ['firing', 50_000],
    ['resolved', 50_000],
  ]);
});
