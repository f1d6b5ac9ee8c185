// needs: minio
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { createS3Client, S3Archive } from '../../../../lambda/stores/aws/s3.js';
import { archiveContract } from '../../../contract/archive.js';
import { startMinio } from '../../../support/servers/aws.js';
import { freePort } from '../../../support/servers/process.js';
import { answer, loseReply, reset, startRelay, strike } from '../../../support/servers/relay.js';
import { forSuite } from '../../../support/suite.js';

const minio = await forSuite(startMinio());
const isPut = ({ method }) => method === 'PUT';
const isRead = ({ method, query }) => method === 'GET' && !query.has('list-type');
const s3Error = (status, code, message = '') =>
  answer(status, `<Error><Code>${code}</Code><Message>${message}</Message></Error>`);

const denial = (action, resource, cause) =>
  `User: arn:aws:sts::222222222222:assumed-role/${'Role'.repeat(16)}/${'Function'.repeat(8)} is not authorized to perform: ${action} on resource: ${resource} ${cause}`;
const DENIED_BY_SCP = denial(
  's3:PutObject',
  'arn:aws:s3:::kms/key',
  'with an explicit deny in a service control policy',
);
const DENIED_BY_KEY = denial(
  'kms:GenerateDataKey',
  'arn:aws:kms:us-west-2:111111111111:key/1',
  'because no policy allows it',
);

async function open({ url = minio.url, prefix = '', bucket = undefined } = {}) {
  // A host name, where the SDK would put the bucket in front unless it is told to use paths.
  process.env.AWS_ENDPOINT_URL_S3 = url.replace('127.0.0.1', 'localhost');
  const client = createS3Client(process.env);
  return new S3Archive(
    client,
    { bucket: bucket ?? (await minio.createBucket()), prefix },
    new AbortController().signal,
  );
}

describe('a whole bucket', () => archiveContract(open));
describe('a prefix', () => archiveContract(() => open({ prefix: 'team a/logbook' })));

test('a put whose reply was lost still counts as created', async () => {
  const archive = await open(await startRelay(minio, strike(isPut, loseReply)));
  expect(await archive.putIfAbsent('key', Buffer.from('ours'))).toBe('created');
  expect(String(await archive.read('key'))).toBe('ours');
});

test("a retried put does not take a rival's object for its own", async () => {
  const bucket = await minio.createBucket();
  await (await open({ bucket })).putIfAbsent('key', Buffer.from('same'));
  const { url } = await startRelay(minio, strike(isPut, loseReply));
  expect(await (await open({ url, bucket })).putIfAbsent('key', Buffer.from('same'))).toBe('exists');
});

test('a put that meets a 409 conflict is tried again', async () => {
  const archive = await open(await startRelay(minio, strike(isPut, s3Error(409, 'ConditionalRequestConflict'), 2)));
  expect(await archive.putIfAbsent('key', Buffer.from('ours'))).toBe('created');
  expect(String(await archive.read('key'))).toBe('ours');
});

test('a 403 is a missing key only where a listing agrees', async () => {
  const archive = await open(await startRelay(minio, strike(isRead, s3Error(403, 'AccessDenied'), 9)));
  await archive.putIfAbsent('key-2', Buffer.from('x'));
  expect(await archive.read('key')).toBeUndefined();
  await expect(archive.read('key-2')).rejects.toThrow(/may not do s3:GetObject/);
});

test('a missing bucket is never taken for a missing key', async () => {
  const archive = await open({ bucket: 'no-such-bucket' });
  await expect(archive.read('key', 10)).rejects.toThrow(/bucket no-such-bucket does not exist\. Create it/);
  await expect(archive.list('events/')).rejects.toThrow(/bucket no-such-bucket does not exist/);
});

test.each([
  [s3Error(403, 'AccessDenied'), /may not do s3:PutObject on s3:\/\/bucket-\d+\/key\. Allow it/],
  [s3Error(403, 'SignatureDoesNotMatch', 'x-amz-security-token:s3cr3t'), /^(?!.*s3cr3t)no valid AWS credentials/],
  [
    s3Error(403, 'AccessDenied', DENIED_BY_SCP),
    /may not do s3:PutObject.*AWS says: "User: .* service control policy"$/,
  ],
  [s3Error(403, 'AccessDenied', DENIED_BY_KEY), /^the KMS key refused s3:PutObject.*perform: kms:GenerateDataKey on/],
  [s3Error(400, 'KMS.DisabledException', 'The key is disabled.'), /^the KMS key refused .*"The key is disabled\."$/],
  [s3Error(507, 'XMinioStorageFull', 'Storage is full'), /failed with 507 XMinioStorageFull: "Storage is full"/],
])('a refused put says why: %#', async (refusal, message) => {
  const archive = await open(await startRelay(minio, strike(isPut, refusal, 9)));
  await expect(archive.putIfAbsent('key', Buffer.from('x'))).rejects.toThrow(message);
});

test('an endpoint that is down says what to check', async () => {
  const archive = await open({ url: `http://127.0.0.1:${await freePort()}` });
  await expect(archive.read('key')).rejects.toThrow(/cannot reach AWS .*ECONNREFUSED.*Check the network/);
});

test.each([
  ['DeniedError', s3Error(403, 'AccessDenied')],
  ['DeniedError', s3Error(400, 'ExpiredToken')],
  ['DeniedError', s3Error(403, 'AllAccessDisabled')],
  ['TransientError', s3Error(503, 'SlowDown')],
  ['TransientError', s3Error(400, 'RequestTimeout')],
  ['TransientError', reset],
  ['LogbookError', s3Error(403, 'InvalidObjectState')],
])('a failed read is a %s: %#', async (name, refusal) => {
  const archive = await open(await startRelay(minio, strike(isRead, refusal, 99)));
  await archive.putIfAbsent('key', Buffer.from('x'));
  await expect(archive.read('key')).rejects.toMatchObject({ name });
  await expect(buffer(archive.stream('key'))).rejects.toMatchObject({ name });
});

test('a stream that is cut off is a failure that may pass, and not a shorter object', async () => {
  const cutOff = ({ response }) =>
    response.writeHead(200, { 'Content-Length': 9 }).write('x', () => response.destroy());
  const archive = await open(await startRelay(minio, strike(isRead, cutOff, 99)));
  await expect(buffer(archive.stream('key'))).rejects.toMatchObject({ name: 'TransientError' });
});
