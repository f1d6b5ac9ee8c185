import { GetObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import type { MemoryStore } from '../../forward/state/memory-store.js';
import { FORWARD_KEY_PREFIX } from '../../forward/state/progress.js';
import type { BucketLocation } from '../../log/location.js';
import { hasLostRace, S3Objects } from './s3.js';

/** The forwarder's documents in an archive's bucket, each one object. */
export class S3MemoryStore implements MemoryStore {
  readonly #s3: S3Objects;

  constructor(client: S3Client, location: BucketLocation, signal: AbortSignal) {
    this.#s3 = new S3Objects(client, location, signal);
  }

  describe(name: string): string {
    return `the object ${this.#s3.url}/${keyOf(name)}`;
  }

  read(name: string): Promise<{ bytes: Buffer; tag: string } | undefined> {
    const key = keyOf(name);
    return this.#s3.call('s3:GetObject', key, async (options) => {
      try {
        const { Body, ETag = '' } = await this.#s3.client.send(new GetObjectCommand(this.#s3.address(key)), options);
        return { bytes: Buffer.from((await Body?.transformToByteArray()) ?? []), tag: ETag };
      } catch (error) {
        if (await this.#s3.isMissing(key, error)) return undefined;
        throw error;
      }
    });
  }

  write(name: string, Body: Buffer, expected: string | undefined): Promise<string | undefined> {
    const condition = expected === undefined ? { IfNoneMatch: '*' } : { IfMatch: expected };
    const put = new PutObjectCommand({ ...this.#s3.address(keyOf(name)), ...condition, Body });
    return this.#s3.call('s3:PutObject', keyOf(name), async (options) => {
      try {
        return (await this.#s3.client.send(put, options)).ETag;
      } catch (error) {
        if (hasLostRace(error)) return undefined;
        throw error;
      }
    });
  }
}

const keyOf = (name: string): string => `${FORWARD_KEY_PREFIX}${name}.json.gz`;
