import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import type { BucketLocation } from '../../log/location.js';
import { deletedMeanwhile } from '../../log/objects.js';
import type { Archive, Listing } from '../../log/ports.js';
import { CLIENT_CONFIG, explain, metadataOf, nameOf } from './call.js';
import { S3Objects } from './s3-objects.js';

const CONFLICT_ATTEMPTS = 5;

/** A bucket in another region than `region` is found too, at the cost of a redirect for each request. */
export function createS3Client(env: NodeJS.ProcessEnv, region?: string): S3Client {
  // S3's stand-ins seldom have a DNS name for each bucket.
  const forcePathStyle = Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL);
  return new S3Client({ ...CLIENT_CONFIG, region, forcePathStyle, followRegionRedirects: true });
}

export class S3Archive implements Archive {
  readonly url: string;
  readonly #s3: S3Objects;

  constructor(client: S3Client, location: BucketLocation, signal: AbortSignal) {
    this.#s3 = new S3Objects(client, location, signal);
    this.url = this.#s3.url;
  }

  putIfAbsent(key: string, body: Buffer): Promise<'created' | 'exists'> {
    const putId = randomUUID();
    const input = {
      ...this.#s3.address(key),
      Body: body,
      IfNoneMatch: '*',
      // No Content-Encoding: clients would unzip a batch as they download it, and drop its header.
      ContentType: key.endsWith('.gz') ? 'application/gzip' : 'application/json',
      Metadata: { 'put-id': putId },
    };
    return this.#s3.call('s3:PutObject', key, async (options) => {
      for (let attempt = 1; ; attempt++) {
        try {
          await this.#s3.client.send(new PutObjectCommand(input), options);
          return 'created';
        } catch (error) {
          const { httpStatusCode, attempts = 1 } = metadataOf(error);
          if (httpStatusCode === 412) {
            if (attempt === 1 && attempts === 1) return 'exists';
            // An earlier try may have landed and lost its reply.
            const { Metadata } = await this.#s3.client.send(new HeadObjectCommand(this.#s3.address(key)), options);
            return Metadata?.['put-id'] === putId ? 'created' : 'exists';
          }
          // A rival's put is still under way. The SDK does not retry this.
          if (nameOf(error) !== 'ConditionalRequestConflict' || attempt === CONFLICT_ATTEMPTS) throw error;
          await sleep(100 * 2 ** attempt * Math.random());
        }
      }
    });
  }

  read(key: string, length?: number): Promise<Buffer | undefined> {
    const input = { ...this.#s3.address(key), Range: length === undefined ? undefined : `bytes=0-${length - 1}` };
    return this.#s3.call('s3:GetObject', key, async (options) => {
      try {
        const { Body } = await this.#s3.client.send(new GetObjectCommand(input), options);
        const bytes = (await Body?.transformToByteArray()) ?? new Uint8Array();
        return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      } catch (error) {
        if (nameOf(error) === 'NoSuchKey') return undefined;
        // An empty object has no first byte.
        if (metadataOf(error).httpStatusCode === 416) return Buffer.alloc(0);
        // S3 admits that a key is missing only to one who may list it, and a right held to a prefix may not count.
        if (nameOf(error) === 'AccessDenied' && !(await this.#exists(key))) return undefined;
        throw error;
      }
    });
  }

  async *stream(key: string): AsyncGenerator<Buffer> {
    const { Body } = await this.#s3.call('s3:GetObject', key, async (options) => {
      try {
        return await this.#s3.client.send(new GetObjectCommand(this.#s3.address(key)), options);
      } catch (error) {
        throw nameOf(error) === 'NoSuchKey' ? deletedMeanwhile(this, key) : error;
      }
    });
    try {
      yield* Body as Readable;
    } catch (error) {
      throw explain(error, { action: 's3:GetObject', resource: `${this.url}/${key}` }, this.#s3.signal);
    }
  }

  list(prefix: string, nameStart = ''): Promise<Listing> {
    return this.#s3.list(prefix, { nameStart, delimiter: '/' });
  }

  #exists(key: string): Promise<boolean> {
    const { Bucket, Key } = this.#s3.address(key);
    return this.#s3.call('s3:ListBucket', key, async (options) => {
      const page = await this.#s3.client.send(new ListObjectsV2Command({ Bucket, Prefix: Key, MaxKeys: 1 }), options);
      return page.Contents?.[0]?.Key === Key;
    });
  }
}
