import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeHeader, encodeBatch } from '../../../lambda/log/header.js';
import { later } from '../../contract/checkpoints.js';

const header = { format: 1, checkpoint: later, count: 1, sha256: 'a'.repeat(64), runId: 'run', trigger: 'cli' };
const batchWith = (fields = {}) => encodeBatch({ ...header, ...fields }, [gzipSync('{}\n')]);
const decode = (bytes, batch = 1) => decodeHeader(bytes, batch, 's3://bucket/key');

test('a batch is a plain gzip with its header as JSON in the extra field KL', () => {
  const batch = batchWith();
  expect(String(gunzipSync(batch))).toBe('{}\n');
  expect(batch.toString('latin1', 12, 14)).toBe('KL');
  expect(JSON.parse(batch.subarray(16, 16 + batch.readUInt16LE(14)))).toMatchObject(header);
  expect(decode(batch)).toEqual(header);
});

test('no byte of a header can change or go missing unnoticed', () => {
  const batch = batchWith();
  for (let index = 0; index < 16 + batch.readUInt16LE(14); index++) {
    const changed = Buffer.from(batch);
    changed[index] ^= 1;
    expect(() => decode(changed)).toThrow(/the header of s3:\/\/bucket\/key is damaged .* Restore the object/);
    expect(() => decode(batch.subarray(0, index))).toThrow(/is damaged/);
  }
});

test('a batch that was unzipped and zipped again has lost its header', () => {
  expect(() => decode(gzipSync('{}\n'))).toThrow(/does not start as a gzip with a KL extra field/);
});

test("a batch under another batch's number is refused", () => {
  expect(() => decode(batchWith(), 9)).toThrow(/it belongs to batch 1/);
});

test('a later format asks for an upgrade, whatever else has changed', () => {
  expect(() => decode(batchWith({ format: 3, checkpoint: 'new' }))).toThrow(/has format 3.* Upgrade kube-logbook/);
});
