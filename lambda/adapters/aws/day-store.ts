import { Readable } from 'node:stream';
import { DeleteObjectCommand, paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import type { Chunks, DayStore } from '../../archive/day-ports.js';
import { assertDerived } from '../../archive/keys.js';
import { type BucketLocation, bucketUrl } from '../../archive/location.js';
import type { StoredObject } from '../../archive/ports.js';
import { MIB } from '../../sizes.js';
import { callAws, metadataOf, nameOf } from './call.js';

/** S3 takes 10,000 such parts. A smaller object is a single put. */
const PART_BYTES = 8 * MIB;

/** With If-Match, S3 says NoSuchKey where there is no object. A conflict is a rival's put that is still under way. */
const LOST_RACE = ['NoSuchKey', 'ConditionalRequestConflict'];

export class S3DayStore implements DayStore {
  readonly #client: S3Client;
  readonly #location: BucketLocation;
  readonly #root: string;
  readonly #signal: AbortSignal;

  constructor(client: S3Client, location: BucketLocation, signal: AbortSignal) {
    this.#client = client;
    this.#location = location;
    this.#root = location.prefix === '' ? '' : `${location.prefix}/`;
    this.#signal = signal;
  }

  listAll(prefix: string): Promise<StoredObject[]> {
    const input = { Bucket: this.#location.bucket, Prefix: this.#root + prefix };
    return this.#call('s3:ListBucket', prefix, async () => {
      const objects: StoredObject[] = [];
      for await (const page of paginateListObjectsV2({ client: this.#client }, input, { abortSignal: this.#signal })) {
        for (const { Key = '', Size = 0, ETag = '' } of page.Contents ?? []) {
          objects.push({ key: Key.slice(this.#root.length), size: Size, tag: ETag });
        }
      }
      return objects;
    });
  }

  async replace(key: string, chunks: Chunks, expected: string | undefined): Promise<string | undefined> {
    const condition = expected === undefined ? { IfNoneMatch: '*' } : { IfMatch: expected };
    const params = { ...this.#object(key), ...condition, Body: Readable.from(chunks, { highWaterMark: 1 }) };
    return this.#call('s3:PutObject', key, async () => {
      try {
        const { ETag } = await new Upload({ client: this.#client, params, partSize: PART_BYTES, queueSize: 2 }).done();
        return ETag;
      } catch (error) {
        if (metadataOf(error).httpStatusCode === 412 || LOST_RACE.includes(nameOf(error))) return undefined;
        throw error;
      }
    });
  }

  async remove(key: string): Promise<void> {
    const command = new DeleteObjectCommand(this.#object(key));
    await this.#call('s3:DeleteObject', key, () => this.#client.send(command, { abortSignal: this.#signal }));
  }

  #object(key: string): { Bucket: string; Key: string } {
    assertDerived(key);
    return { Bucket: this.#location.bucket, Key: this.#root + key };
  }

  #call<T>(action: string, key: string, request: () => Promise<T>): Promise<T> {
    return callAws({ action, resource: `${bucketUrl(this.#location)}/${key}` }, this.#signal, request);
  }
}
