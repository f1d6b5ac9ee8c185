import { randomBytes } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { readLog } from '../../../lambda/log/reader.js';
import { DAY } from '../../../lambda/time.js';
import { Feed } from '../../support/feed.js';
import { batchKeys } from '../../support/stored.js';

const FIRST = { day: '2026-03-04', batch: 1 };

/** Each record's name, and each run of missing batches, goes into `told` as it comes. */
async function read({ archive, checkpoints }, told = []) {
  for await (const step of readLog({ archive, cluster: 'prod', end: await checkpoints.load('prod') }, FIRST)) {
    if (step.kind === 'missing') told.push(`${step.batches} from ${step.place.batch}`);
    else for await (const lines of step.records) told.push(...lines.map(({ record }) => record.name));
  }
  return told;
}

test.each([
  [[], ['a', 'b', 'c', 'd']],
  [[1], ['1 from 1', 'b', 'c', 'd']],
  [[3], ['a', 'b', '1 from 3', 'c', 'd']],
  [
    [2, 3, 4],
    ['a', '3 from 2', 'd'],
  ],
  [[5], ['a', 'b', 'c', '1 from 5']],
])('a log of two days that lacks the batches %j names them in their place', async (deleted, expected) => {
  const feed = new Feed();
  for (const name of 'abcd') await feed.collect([feed.happen(name)], name === 'c' ? DAY : undefined);
  const keys = batchKeys(feed.archive.objects);
  for (const batch of deleted) feed.archive.objects.delete(keys[batch - 1]);
  expect(await read(feed)).toEqual(expected);
});

describe.each([
  ['a small batch', 5, 0],
  ['a batch that unzips to more than is held', 300, 1],
  ['a batch that is more than is held even zipped', 1200, 2],
])('%s', (_, count, streams) => {
  async function collected() {
    const feed = new Feed();
    const names = Array.from({ length: count }, (_, index) => `pod${index}`);
    await feed.collect(names.map((name) => feed.happen(name, 1, { message: randomBytes(6000).toString('base64') })));
    return { feed, names };
  }

  test(`is read whole, in ${1 + streams} requests, and never in one large piece`, async () => {
    const { feed, names } = await collected();
    const [reads, streamed] = ['read', 'stream'].map((name) => vi.spyOn(feed.archive, name));
    expect(await read(feed)).toEqual(names);
    expect(reads.mock.calls.map(([, length]) => length)).toEqual([128 * 1024]);
    expect(streamed).toHaveBeenCalledTimes(streams);
  });

  test.each([
    ['is cut off', (bytes) => bytes.subarray(0, -1)],
    ['has bytes after its end', (bytes) => Buffer.concat([bytes, Buffer.alloc(9)])],
  ])('gives no record if it %s', async (_, spoil) => {
    const { feed } = await collected();
    const [key] = batchKeys(feed.archive.objects);
    feed.archive.objects.set(key, spoil(feed.archive.objects.get(key)));
    const told = [];
    await expect(read(feed, told)).rejects.toThrow(`${key} is damaged`);
    expect(told).toEqual([]);
  });
});
