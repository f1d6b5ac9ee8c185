// needs: moto
import { GetItemCommand, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { expect, test } from 'vitest';
import { DynamoCheckpointStore } from '../../../../lambda/stores/aws/dynamodb.js';
import { checkpointContract, fresh, later } from '../../../contract/checkpoints.js';
import { startMoto } from '../../../support/servers/aws.js';
import { forSuite } from '../../../support/suite.js';

const moto = await forSuite(startMoto());
const storeOn = (table, url = 's3://archive') =>
  new DynamoCheckpointStore(moto.dynamo, table, url, new AbortController().signal);
const Key = { cluster: { S: 'prod' } };

checkpointContract(async () => storeOn(await moto.createTable()));

test("the item is the checkpoint's fields, the cluster and the archive", async () => {
  const TableName = await moto.createTable();
  await storeOn(TableName).write('prod', fresh, 'absent');
  expect((await moto.dynamo.send(new GetItemCommand({ TableName, Key }))).Item).toEqual({
    ...Key,
    archive: { S: 's3://archive' },
    format: { N: '1' },
    nextBatch: { N: '1' },
    day: { S: '2026-03-04' },
    createdAt: { S: '2026-03-04T10:00:00.000Z' },
  });
});

test("another archive's checkpoint is neither read nor replaced", async () => {
  const table = await moto.createTable();
  await storeOn(table).write('prod', fresh, 'absent');
  const other = storeOn(table, 's3://other');
  await expect(other.load('prod')).rejects.toThrow(/belongs to the archive s3:\/\/archive, not s3:\/\/other/);
  expect(await other.write('prod', later, { nextBatch: 1 })).toBe('moved');
  expect(await other.clusters()).toEqual([]);
});

test.each([
  ['nextBatch', { S: 'two' }, /is damaged \(nextBatch is missing or wrong\)\. Delete the item/],
  ['resourceVersion', { N: '5' }, /is damaged \(resourceVersion/],
  ['archive', { NULL: true }, /is damaged \(archive/],
  ['format', { N: '3' }, /has format 3.*Upgrade kube-logbook/],
])('an item with a changed %s is refused', async (name, value, message) => {
  const TableName = await moto.createTable();
  await storeOn(TableName).write('prod', later, 'absent');
  const change = { ExpressionAttributeNames: { '#n': name }, ExpressionAttributeValues: { ':v': value } };
  await moto.dynamo.send(new UpdateItemCommand({ TableName, Key, UpdateExpression: 'SET #n = :v', ...change }));
  await expect(storeOn(TableName).load('prod')).rejects.toThrow(message);
});

test('a missing table, and one with another key, say what table is needed', async () => {
  await expect(storeOn('missing').load('prod')).rejects.toThrow(
    /table missing does not exist.*partition key named "cluster"/,
  );
  const wrong = storeOn(await moto.createTable({ key: 'id' }));
  await expect(wrong.load('prod')).rejects.toThrow(/cannot hold checkpoints.*partition key named "cluster"/);
});
