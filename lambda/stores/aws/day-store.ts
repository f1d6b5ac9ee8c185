import { Readable } from 'node:stream';
import { AbortMultipartUploadCommand, DeleteObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import type { DayStore } from '../../days/files.js';
import { assertDerived } from '../../log/keys.js';
import type { BucketLocation } from '../../log/location.js';
import type { Chunks, StoredObject } from '../../log/ports.js';
import { MIB } from '../../sizes.js';
import { SECOND } from '../../time.js';
import { hasLostRace, S3Objects } from './s3.js';

/** S3 takes 10,000 such parts. A smaller object is a single put. */
const PART_BYTES = 5 * MIB;

/** Half of what a run that has ended keeps back for its log line. */
const ABORT_MS = SECOND;

export class S3DayStore implements DayStore {
  readonly #s3: S3Objects;

  constructor(client: S3Client, location: BucketLocation, signal: AbortSignal) {
    this.#s3 = new S3Objects(client, location, signal);
  }

  async listAll(prefix: string): Promise<StoredObject[]> {
    return (await this.#s3.list(prefix)).objects;
  }

  async replace(key: string, chunks: Chunks, expected: string | undefined): Promise<string | undefined> {
    const condition = expected === undefined ? { IfNoneMatch: '*' } : { IfMatch: expected };
    const params = { ...this.#address(key), ...condition, Body: Readable.from(chunks, { highWaterMark: 1 }) };
    // By itself it would go on after the run has ended, and report a failed abort in place of the cause.
    const upload = new Upload({
      client: this.#s3.client,
      params,
      partSize: PART_BYTES,
      queueSize: 1,
      leavePartsOnError: true,
    });
    let tag: string | undefined;
    try {
      tag = await this.#s3.call('s3:PutObject', key, () => tagOf(upload));
      return tag;
    } finally {
      if (tag === undefined) await this.#abort(upload, key);
    }
  }

  async remove(key: string): Promise<void> {
    const command = new DeleteObjectCommand(this.#address(key));
    await this.#s3.call('s3:DeleteObject', key, (options) => this.#s3.client.send(command, options));
  }

  /** S3 bills the parts of an upload until it is aborted. Where that fails, the bucket's lifecycle rule does it. */
  async #abort(upload: Upload, key: string): Promise<void> {
    await upload.abort();
    if (upload.uploadId === undefined) return;
    const command = new AbortMultipartUploadCommand({ ...this.#address(key), UploadId: upload.uploadId });
    await this.#s3.client.send(command, { abortSignal: AbortSignal.timeout(ABORT_MS) }).catch(() => {});
  }

  #address(key: string): { Bucket: string; Key: string } {
    assertDerived(key);
    return this.#s3.address(key);
  }
}

/** Undefined where a rival's put came first. */
async function tagOf(upload: Upload): Promise<string | undefined> {
  try {
    return (await upload.done()).ETag;
  } catch (error) {
    if (hasLostRace(error)) return undefined;
    throw error;
  }
}
