import { paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { type BucketLocation, bucketUrl } from '../../log/location.js';
import type { Listing } from '../../log/ports.js';
import { callAws } from './call.js';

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

  call<T>(action: string, key: string, request: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> {
    const known = {
      NoSuchBucket: `the bucket ${this.#bucket} does not exist. Create it, or correct the archive's URL.`,
      InvalidObjectState: `${this.url}/${key} is in cold storage. Restore it, and run again.`,
    };
    const call = { action, resource: `${this.url}/${key}`, known };
    return callAws(call, this.signal, () => request({ abortSignal: this.signal }));
  }
}
