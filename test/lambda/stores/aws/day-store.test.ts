// needs: minio
import { ListMultipartUploadsCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { S3DayStore } from '../../../../lambda/stores/aws/day-store.js';
import { S3Archive } from '../../../../lambda/stores/aws/s3.js';
import { dayStoreContract } from '../../../contract/day-store.js';
import { startMinio } from '../../../support/servers/aws.js';
import { answer, startRelay } from '../../../support/servers/relay.js';
import { forSuite } from '../../../support/suite.js';

const minio = await forSuite(startMinio());

dayStoreContract(async () => {
  const parts = [minio.client, { bucket: await minio.createBucket(), prefix: 'team' }, new AbortController().signal];
  return { archive: new S3Archive(...parts), days: new S3DayStore(...parts) };
});

const KEY = 'days/cluster=prod/dt=2026-03-03/events.parquet';

/** Puts a file of three parts through `fault`. Gives the error, and the uploads that S3 still holds. */
async function failedUpload(fault) {
  const run = new AbortController();
  const { url } = await startRelay(minio, (exchange) => fault(exchange, run));
  const bucket = await minio.createBucket();
  const days = new S3DayStore(
    new S3Client({ endpoint: url, forcePathStyle: true }),
    { bucket, prefix: '' },
    run.signal,
  );
  const error = await days.replace(KEY, [Buffer.alloc(17 * 2 ** 20)], undefined).catch((it) => it);
  const { Uploads = [] } = await minio.client.send(new ListMultipartUploadsCommand({ Bucket: bucket, Prefix: KEY }));
  return [error.message, Uploads.length];
}

const isSecondPart = ({ query }) => query.get('partNumber') === '2';
const refuse = (code) => answer(400, `<Error><Code>${code}</Code><Message>no</Message></Error>`);

test('an upload leaves no parts behind when its run ends, or when a part is refused', async () => {
  const hang = (exchange, run) => isSecondPart(exchange) && (run.abort(new Error('the run gave up')) ?? true);
  expect(await failedUpload(hang)).toEqual([expect.stringContaining('the run gave up'), 0]);
  expect(await failedUpload((it) => isSecondPart(it) && refuse('BadPart')(it))).toEqual([
    expect.stringContaining('BadPart'),
    0,
  ]);
});

test('an upload that cannot be aborted still tells why it failed', async () => {
  const fault = (it) =>
    (isSecondPart(it) && refuse('BadPart')(it)) || (it.method === 'DELETE' && refuse('AccessDenied')(it));
  expect(await failedUpload(fault)).toEqual([expect.stringContaining('BadPart'), 1]);
});
