import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeHeader, encodeBatch } from '../../../lambda/archive/header.js';
import { LineWriter } from '../../../lambda/archive/line-writer.js';
import { Verification } from '../../../lambda/archive/verify.js';
import { DAY, HOUR } from '../../../lambda/time.js';
import { batchKeys } from '../../support/stored.js';
import { crash, World } from '../../support/world.js';

const GAP = 'gaps/cluster=prod/2026-03-04-000000000003.json';

/** Four batches, of which the third has a gap. */
async function archived() {
  const world = new World();
  for (const name of 'abcd') {
    world.source.create(name);
    if (name === 'c') world.now += 2 * HOUR;
    await world.run();
  }
  const verify = (checkpoints = world.checkpoints) =>
    new Verification(world.archive, 'prod', world.now).run(checkpoints);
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
  world.now += 2 * HOUR;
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
