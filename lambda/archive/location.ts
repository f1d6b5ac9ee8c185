import * as z from 'zod';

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
