import * as z from 'zod';
import { CLUSTER_NAME } from './keys.js';

export interface BucketLocation {
  bucket: string;
  /** With no slash at either end. Empty for the whole bucket. */
  prefix: string;
}

export const BUCKET_NAME = /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/;

const RULE = 'must be s3://bucket or s3://bucket/prefix';

export const bucketLocation = z
  .string(RULE)
  .refine((url) => url.startsWith('s3://') && BUCKET_NAME.test(url.split('/')[2] ?? ''), RULE)
  .transform((url): BucketLocation => {
    const [bucket = '', ...path] = url.slice('s3://'.length).split('/').filter(Boolean);
    return { bucket, prefix: path.join('/') };
  });

/** One spelling for each archive, since a checkpoint is tied to it. */
export function bucketUrl({ bucket, prefix }: BucketLocation): string {
  return prefix === '' ? `s3://${bucket}` : `s3://${bucket}/${prefix}`;
}

const CLUSTER_RULE = 'must be 1 to 100 letters, digits, dots, hyphens or underscores, and start with a letter or digit';

export const clusterName = z.string(CLUSTER_RULE).regex(CLUSTER_NAME, CLUSTER_RULE);

export const tableName = z.string('must name a DynamoDB table').regex(/^([\w.-]{3,255}|arn:\S+)$/);
