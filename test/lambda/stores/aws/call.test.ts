import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { LogbookError, TransientError } from '../../../../lambda/errors.js';
import { callAws } from '../../../../lambda/stores/aws/call.js';
import { freePort } from '../../../support/servers/process.js';

const failureOf = (request) =>
  callAws({ action: 's3:GetObject', resource: 's3://b/k' }, new AbortController().signal, request).catch((it) => it);

async function get(input) {
  const client = new S3Client({
    endpoint: `http://127.0.0.1:${await freePort()}`,
    forcePathStyle: true,
    maxAttempts: 1,
  });
  return client.send(new GetObjectCommand(input));
}

test.each([
  ['a TypeError', async () => undefined.key, /Cannot read properties of undefined/],
  ['a wrong argument to Node', async () => Buffer.from(7), /argument must be/],
  ['a command that lacks a field', () => get({ Bucket: 'b' }), /No value provided/],
])('%s is our own mistake, and is not laid on AWS', async (_, request, message) => {
  const error = await failureOf(request);
  expect([error instanceof LogbookError, error.message]).toEqual([false, expect.stringMatching(message)]);
});

test('a refused connection is still one that may pass', async () => {
  const error = await failureOf(() => get({ Bucket: 'b', Key: 'k' }));
  expect([error instanceof TransientError, error.message]).toEqual([true, expect.stringContaining('ECONNREFUSED')]);
});
