import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { type BucketLocation, bucketUrl } from '../../log/location.js';
import { deletedMeanwhile } from '../../log/objects.js';
import type { Archive, Listing } from '../../log/ports.js';
import { type AwsRequest, CLIENT_CONFIG, callAws, explain, metadataOf, nameOf } from './call.js';

const CONFLICT_ATTEMPTS = 5;

/** A bucket in another region than `region` is found too, at the cost of a redirect for each request. */
export function createS3Client(env: NodeJS.ProcessEnv, region?: string): S3Client {
  // S3's stand-ins seldom have a DNS name for each bucket.
  const forcePathStyle = Boolean(env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL);
  return new S3Client({ ...CLIENT_CONFIG, region, forcePathStyle, followRegionRedirects: true });
}

/** Of a conditional put. With If-Match, S3 says NoSuchKey where there is no object. A conflict is a rival's put. */
export function hasLostRace(error: unknown): boolean {
  return (
    metadataOf(error).httpStatusCode === 412 || ['NoSuchKey', 'ConditionalRequestConflict'].includes(nameOf(error))
  );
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
        // An empty object has no first byte.
        if (metadataOf(error).httpStatusCode === 416) return Buffer.alloc(0);
        if (await this.#s3.isMissing(key, error)) return undefined;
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
}

/** The objects under an archive's prefix, by their keys within the archive. */
export class S3Objects {
  readonly url: string;
  readonly client: S3Client;
  readonly signal: AbortSignal;
  readonly #bucket: string;
  readonly #root: string;

  constructor(client: S3Client, location: BucketLocation, signal: AbortSignal) {
    this.url = bucketUrl(location);
    this.client = client;
    this.#bucket = location.bucket;
    this.#root = location.prefix === '' ? '' : `${location.prefix}/`;
    this.signal = signal;
  }

  address(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#root + key };
  }

  /** With no `delimiter`, the objects at any depth. */
  list(prefix: string, { nameStart = '', delimiter }: { nameStart?: string; delimiter?: '/' } = {}): Promise<Listing> {
    const input = { Bucket: this.#bucket, Prefix: this.#root + prefix + nameStart, Delimiter: delimiter };
    return this.call('s3:ListBucket', prefix, async (options) => {
      const listing: Listing = { prefixes: [], objects: [] };
      for await (const page of paginateListObjectsV2({ client: this.client }, input, options)) {
        for (const { Prefix = '' } of page.CommonPrefixes ?? []) listing.prefixes.push(Prefix.slice(this.#root.length));
        for (const { Key = '', Size = 0, ETag = '' } of page.Contents ?? []) {
          listing.objects.push({ key: Key.slice(this.#root.length), size: Size, tag: ETag });
        }
      }
      return listing;
    });
  }

  /** Whether a read failed for want of the key. S3 admits that only to one who may list, and not just under a prefix. */
  async isMissing(key: string, error: unknown): Promise<boolean> {
    if (nameOf(error) !== 'AccessDenied') return nameOf(error) === 'NoSuchKey';
    const { Bucket, Key } = this.address(key);
    return this.call('s3:ListBucket', key, async (options) => {
      const page = await this.client.send(new ListObjectsV2Command({ Bucket, Prefix: Key, MaxKeys: 1 }), options);
      return page.Contents?.[0]?.Key !== Key;
    });
  }

  call<T>(action: string, key: string, request: AwsRequest<T>): Promise<T> {
    const known = {
      NoSuchBucket: `the bucket ${this.#bucket} does not exist. Create it, or correct the archive's URL.`,
      InvalidObjectState: `${this.url}/${key} is in cold storage. Restore it, and run again.`,
    };
    return callAws({ action, resource: `${this.url}/${key}`, known }, this.signal, request);
  }
}
