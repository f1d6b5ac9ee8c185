import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { DeniedError, TransientError } from '../../../lambda/errors.js';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { LineWriter } from '../../../lambda/log/line-writer.js';
import { Verification } from '../../../lambda/log/verify.js';
import { DAY, HOUR } from '../../../lambda/time.js';
import { batchKeys } from '../../support/stored.js';
import { crash, World } from '../../support/world.js';

const GAP = 'gaps/cluster=prod/2026-03-04-000000000003.json';

/** Four batches, of which the third has a gap. */
async function archived() {
  const world = new World();
  for (const name of 'abcd') {
    world.source.create(name);
    if (name === 'c') world.outage(2 * HOUR);
    await world.run();
  }
  const verify = (checkpoints = world.checkpoints) =>
    new Verification(world.archive, 'prod', () => world.now).run(checkpoints);
  const faulty = async () => (await verify()).problems.map(({ key }) => key);
  return { world, objects: world.archive.objects, keys: batchKeys(world.archive.objects), verify, faulty };
}

/** Gives a batch other lines, under a header that is right for them. */
async function rewrite(objects, key, batch, text, fields = {}) {
  const writer = new LineWriter();
  for (const line of text.match(/.*\n/g)) writer.add(line);
  const { gzip, count, sha256 } = await writer.finish();
  objects.set(key, encodeBatch({ ...decodeHeader(objects.get(key), batch, key), count, sha256, ...fields }, gzip));
}

test('a sound archive passes, with the time covered and its gaps', async () => {
  const { world, verify } = await archived();
  await world.run();
  expect(await verify()).toEqual({
    cluster: 'prod',
    ok: true,
    batches: 4,
    imports: 0,
    records: 4,
    expiredBatches: 0,
    coveredFrom: '2026-03-04T10:01:00.000Z',
    coveredUntil: '2026-03-04T12:05:00.000Z',
    gaps: world.gaps,
    problems: [],
  });
});

test('any one byte that is changed is found, in the batch and in the gap record', async () => {
  const { objects, keys, faulty } = await archived();
  for (const key of [keys[2], GAP]) {
    const sound = objects.get(key);
    for (let index = 0; index < sound.length; index++) {
      const spoilt = Buffer.from(sound);
      spoilt[index] ^= 0xff;
      objects.set(key, spoilt);
      expect(await faulty(), `byte ${index}`).toEqual([key]);
    }
    objects.set(key, sound);
  }
});

test.each([
  ['cut short', (bytes) => bytes.subarray(0, -3)],
  ['emptied', () => Buffer.alloc(0)],
  ['padded', (bytes) => Buffer.concat([bytes, Buffer.alloc(9)])],
  ['zipped again', (bytes) => gzipSync(gunzipSync(bytes))],
])('a batch that was %s is named', async (_, spoil) => {
  const { objects, keys, faulty } = await archived();
  objects.set(keys[1], spoil(objects.get(keys[1])));
  expect(await faulty()).toEqual([keys[1]]);
});

test.each([[[0]], [[1]], [[3]], [[1, 2]], [[0, 1, 2, 3]]])('the missing batches %j are named', async (indexes) => {
  const { objects, keys, faulty } = await archived();
  for (const index of indexes) objects.delete(keys[index]);
  expect(await faulty()).toEqual(indexes.map((index) => keys[index]));
});

test('the oldest batches of an older log count as expired, and their gap records stay', async () => {
  const { world, objects, keys, verify } = await archived();
  world.now += 2 * DAY;
  for (const key of keys.slice(0, 3)) objects.delete(key);
  expect(await verify()).toMatchObject({ ok: true, batches: 1, expiredBatches: 3, gaps: [{ batch: 3 }] });
  objects.delete(keys[3]);
  expect(await verify()).toMatchObject({ ok: true, batches: 0, expiredBatches: 4 });
});

test.each([
  ['in one batch', (own) => own + own, {}, /holds the version .* twice/],
  ['in two batches', (own, earlier) => own + earlier, {}, /another batch may hold it too/],
  ['a wrong count', (own) => own, { count: 2 }, /has 1 records, and its header says 2/],
  ['a wrong hash', (own) => own, { sha256: '0'.repeat(64) }, /do not match its header's hash/],
  ['a later format', (own) => own.replace('"format":1', '"format":2'), {}, /Upgrade kube-logbook/],
])('a version twice or a header that lies is found: %s', async (_, lines, fields, message) => {
  const { objects, keys, verify } = await archived();
  const [earlier, own] = keys.map((key) => String(gunzipSync(objects.get(key))));
  await rewrite(objects, keys[1], 2, lines(own, earlier), fields);
  expect((await verify()).problems).toEqual([{ key: keys[1], message: expect.stringMatching(message) }]);
});

test('what a resync lists again is within the limits', async () => {
  const { world, verify } = await archived();
  world.source.uid = 'another';
  await world.run();
  expect(await verify()).toMatchObject({ ok: true, records: 8 });
});

test('a missing gap record is named with the line that mends it', async () => {
  const { objects, verify } = await archived();
  const line = String(objects.get(GAP)).trim();
  objects.delete(GAP);
  expect((await verify()).problems).toEqual([{ key: GAP, message: expect.stringContaining(line) }]);
});

test('a gap record that the next run will write is no problem yet', async () => {
  const { world, faulty } = await archived();
  world.outage(2 * HOUR);
  const putIfAbsent = (key, body) => (key.startsWith('gaps/') ? crash() : world.archive.putIfAbsent(key, body));
  await world.run({}, { archive: { putIfAbsent } }).catch(() => {});
  expect(await faulty()).toEqual([]);
});

test('a copy that Athena would read is named, and a hidden file is not', async () => {
  const { objects, keys, faulty } = await archived();
  const copies = [keys[0].replace('.ndjson', ' copy.ndjson'), keys[0].replace('03-04', '03-05')];
  for (const key of [...copies, keys[0].replace(/[^/]*$/, '.DS_Store')]) objects.set(key, objects.get(keys[0]));
  expect(await faulty()).toEqual(copies);
});

test.each([
  ['a batch', 'archive', 'read', /0{11}2/],
  ['a gap record', 'archive', 'read', /^gaps/],
  ['the checkpoint', 'checkpoints', 'load', /prod/],
])('a read of %s that is denied or fails is no damage, however late it comes', async (_, port, method, pattern) => {
  const { world, verify } = await archived();
  const sound = world[port][method].bind(world[port]);
  let calls = 0;
  const failFrom = (call, failure) => {
    calls = 0;
    world[port][method] = (key) => (pattern.test(key) && ++calls >= call ? Promise.reject(failure) : sound(key));
  };
  failFrom(Number.POSITIVE_INFINITY);
  await verify();
  for (const failure of [new DeniedError('denied'), new TransientError('reset')]) {
    failFrom(calls, failure);
    await expect(verify()).rejects.toBe(failure);
  }
});

test('a large batch is checked as it streams', async () => {
  const world = new World();
  for (let index = 0; index < 50; index++)
    world.source.create(`e${index}`, { message: randomBytes(9000).toString('hex') });
  const [key] = (await world.run()).batches;
  const sound = world.archive.objects.get(key);
  const verify = (bytes) => {
    world.archive.objects.set(key, bytes);
    return new Verification(world.archive, 'prod', () => world.now).run();
  };
  expect(sound.length).toBeGreaterThan(400_000);
  expect(await verify(sound)).toMatchObject({ ok: true, records: 50 });
  const flipped = Buffer.from(sound);
  flipped[300_000] ^= 1;
  for (const bytes of [flipped, sound.subarray(0, -1), Buffer.concat([sound, Buffer.alloc(200_000)])]) {
    expect((await verify(bytes)).problems).toMatchObject([{ key }]);
  }
});

describe('a day that retention is in the middle of', () => {
  /** Four days of four batches each, the last of which ends its day. */
  async function without(batches) {
    const world = new World({ request: { eventTtl: 2 * DAY } });
    for (let run = 1; run <= 12; run++) {
      world.source.create(`e${run}`);
      await world.run();
      if (run % 3 === 0) world.now += DAY;
    }
    const keys = batchKeys(world.archive.objects);
    for (const batch of batches) world.archive.objects.delete(keys[batch - 1]);
    return new Verification(world.archive, 'prod', () => world.now + 30 * DAY).run(world.checkpoints);
  }

  test.each([[[2]], [[1, 3]], [[1, 2, 3, 5, 7]], [[1, 2, 3, 4, 6]]])('is no fault: %j', async (batches) => {
    expect(await without(batches)).toMatchObject({ ok: true, expiredBatches: batches.length });
  });

  test.each([[[6]], [[1, 3, 6]], [[1, 2, 3, 10]]])('excuses no later day: %j', async (batches) => {
    expect((await without(batches)).problems).toEqual([
      { key: expect.stringContaining(`0${batches.at(-1)}.ndjson`), message: expect.any(String) },
    ]);
  });
});
