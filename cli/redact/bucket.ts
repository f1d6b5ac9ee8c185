import * as s3 from '@aws-sdk/client-s3';
import type { BucketLocation } from '../../lambda/log/location.js';
import type { StoredObject } from '../../lambda/log/ports.js';
import { DAYS_LEFT_TAG } from '../../lambda/log/retention.js';
import { ignoring } from '../../lambda/stores/aws/call.js';
import { hasLostRace, S3Objects } from '../../lambda/stores/aws/s3.js';
import { DAY, dayOf } from '../../lambda/time.js';
import type { OldVersion, Rewriter } from './rewriter.js';

/** When the object was first put, which is what its retention counts from. */
const FIRST_PUT = 'first-put';

export class BucketRewriter implements Rewriter {
  readonly notes = new Set<string>();
  readonly #objects: S3Objects;
  readonly #client: s3.S3Client;
  readonly #bucket: { Bucket: string };
  #rules: Promise<s3.LifecycleRule[]> | undefined;
  #isVersioned: Promise<boolean> | undefined;

  constructor(client: s3.S3Client, location: BucketLocation) {
    this.#client = client;
    this.#objects = new S3Objects(client, location, new AbortController().signal);
    this.#bucket = { Bucket: location.bucket };
  }

  async replace({ key, tag }: StoredObject, Body: Buffer): Promise<void> {
    const address = this.#objects.address(key);
    const head = new s3.HeadObjectCommand(address);
    const old = await this.#objects.call('s3:GetObject', key, () =>
      this.#client.send(head).catch(ignoring('NotFound')),
    );
    if (!old) return;
    const firstPut = old.Metadata?.[FIRST_PUT] ?? (old.LastModified as Date).toISOString();
    const daysLeft = await this.#daysLeft(address.Key, Date.parse(firstPut));
    const put = new s3.PutObjectCommand({
      ...{ ...address, Body, IfMatch: tag, ContentType: old.ContentType },
      Metadata: { ...old.Metadata, [FIRST_PUT]: firstPut },
      Tagging: daysLeft && `${DAYS_LEFT_TAG}=${daysLeft}`,
    });
    const right = `s3:PutObject with If-Match${daysLeft ? ' and s3:PutObjectTagging' : ''} (the rights of grantRedact)`;
    await this.#objects.call(right, key, async () => {
      try {
        await this.#client.send(put);
      } catch (error) {
        if (!hasLostRace(error)) throw error;
      }
    });
  }

  async *oldVersions(prefix: string): AsyncGenerator<OldVersion> {
    const versioning = new s3.GetBucketVersioningCommand(this.#bucket);
    this.#isVersioned ??= this.#objects.call('s3:GetBucketVersioning', '', async () =>
      Boolean((await this.#client.send(versioning)).Status),
    );
    if (!(await this.#isVersioned)) return;
    const { Key: Prefix } = this.#objects.address(prefix);
    let page: Partial<s3.ListObjectVersionsOutput> = { IsTruncated: true };
    while (page.IsTruncated) {
      const next = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
      const list = new s3.ListObjectVersionsCommand({ ...this.#bucket, Prefix, ...next });
      page = await this.#objects.call('s3:ListBucketVersions', prefix, () => this.#client.send(list));
      for (const { Key = '', VersionId = '', IsLatest } of page.Versions ?? []) {
        if (!IsLatest) yield this.#oldVersion(prefix + Key.slice(Prefix.length), VersionId);
      }
    }
  }

  async sweep(): Promise<void> {}

  #oldVersion(key: string, id: string): OldVersion {
    const address = { ...this.#objects.address(key), VersionId: id };
    const read = async (): Promise<Buffer> => {
      const { Body } = await this.#client.send(new s3.GetObjectCommand(address));
      return Buffer.from((await Body?.transformToByteArray()) ?? []);
    };
    const remove = async (): Promise<void> => void (await this.#client.send(new s3.DeleteObjectCommand(address)));
    return {
      ...{ key, id },
      read: () => this.#objects.call('s3:GetObjectVersion', key, read),
      remove: () => this.#objects.call('s3:DeleteObjectVersion', key, remove),
    };
  }

  /** A put restarts an object's age. The stack has rules for a tag that says how many days it has left. */
  async #daysLeft(key: string, firstPut: number): Promise<string | undefined> {
    this.#rules ??= this.#objects.call('s3:GetLifecycleConfiguration', '', async () => {
      const get = new s3.GetBucketLifecycleConfigurationCommand(this.#bucket);
      return (await this.#client.send(get).catch(ignoring('NoSuchLifecycleConfiguration')))?.Rules ?? [];
    });
    const rules = (await this.#rules).flatMap(({ Status, Expiration, Filter, Prefix }) => {
      const prefix = Filter?.And?.Prefix ?? Filter?.Prefix ?? Prefix ?? '';
      const [tag] = Filter?.And?.Tags ?? [Filter?.Tag];
      return Status === 'Enabled' && Expiration?.Days && key.startsWith(prefix) ? { days: Expiration.Days, tag } : [];
    });
    const retention = Math.min(...rules.filter(({ tag }) => !tag).map(({ days }) => days));
    const expiresAt = firstPut + retention * DAY;
    const left = Math.ceil((expiresAt - Date.now()) / DAY);
    const tagged = rules.filter(({ tag }) => tag?.Key === DAYS_LEFT_TAG).sort((a, b) => a.days - b.days);
    if (left < retention && tagged.length === 0) {
      this.notes.add(
        `The bucket's lifecycle rule counts from the rewrite. Delete what is left of ${/dt=[\d-]+/.exec(key)?.[0]} after ${dayOf(expiresAt + DAY)}.`,
      );
    }
    return tagged.find(({ days }) => days >= left)?.tag?.Value;
  }
}
