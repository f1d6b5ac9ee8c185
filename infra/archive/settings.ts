import type { IBucket, LifecycleRule } from 'aws-cdk-lib/aws-s3';
import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { groupBy } from '../../lambda/lists.js';
import { storedDay } from '../../lambda/log/checkpoint.js';
import { CLUSTER_NAME, DEFAULT_FIRST_DAY } from '../../lambda/log/keys.js';
import { BUCKET_NAME, clusterName } from '../../lambda/log/location.js';
import { trueOrFalse } from '../../lambda/settings.js';
import type { AlarmOptions } from '../alarms.js';
import { alarmSchema, list, number, parseProps, refuseTwins, standardsSchema, text, wholeNumber } from '../settings.js';
import type { StandardsOptions } from '../standards.js';

/** The settings of an archive. Each that takes no construct is also a context key of the app. */
export interface EventArchiveProps extends StandardsOptions, AlarmOptions {
  /**
   * An existing bucket to use, such as the one that a destroyed stack left. Collection carries on from its newest
   * batch. Without `keepBucketPolicy` the stack sets the bucket's policy, so it must have none. Its other settings stay.
   * @default - a new bucket
   */
  readonly bucketName?: string;
  /**
   * Leaves the policy of `bucketName` to its owner, and prints the statements to add to it.
   * @default false
   */
  readonly keepBucketPolicy?: boolean;
  /**
   * Collectors in other accounts, each as `<account>:<cluster>`. `allowWriter` does the same.
   * @default []
   */
  readonly writers?: readonly string[];
  /**
   * The ARNs of roles or users that the bucket's policy lets rewrite the log, for `redact`. Their own policies must
   * allow it too, as an administrator's does. `grantRedact` does both.
   * @default []
   */
  readonly redactors?: readonly string[];
  /**
   * After how many days batches are deleted. Gap records are always kept.
   * @default - for ever
   */
  readonly retentionDays?: number;
  /**
   * The first day that Athena looks at, as YYYY-MM-DD. Compaction moves it back to reach older imports.
   * @default '2026-01-01'
   */
  readonly firstDay?: string;
  /**
   * Retired or imported clusters, which have no collector and should be in Athena's tables. Compaction adds those
   * that it finds in the bucket.
   * @default []
   */
  readonly extraClusters?: readonly string[];
  /**
   * Whether a function writes each closed day as Parquet, and keeps Athena's tables in step with the bucket.
   * @default true
   */
  readonly compact?: boolean;
  /**
   * Athena cancels a query that scans more than this.
   * @default 10
   */
  readonly scanLimitGb?: number;
  /**
   * What `--from` takes. It also names the Athena database and workgroup: `fleet` gives `kube_logbook_fleet` and
   * `kube-logbook-fleet`.
   * @default - the stack's name
   */
  readonly name?: string;
  /**
   * An existing bucket, whose policy stays its owner's. One that this app makes gets our statements beside its own.
   * For an imported one they are printed.
   * @default - a new bucket
   */
  readonly bucket?: IBucket;
  /**
   * More rules for a new bucket, beside that of `retentionDays` and the one that discards unfinished uploads.
   * @default []
   */
  readonly lifecycleRules?: readonly LifecycleRule[];
}

export const accountId = text(/^\d{12}$/, "must be an AWS account's 12 digits, as text");

const WRITERS_RULE =
  'must be pairs of an account and a cluster, such as 222222222222:prod-eu,222222222222:prod-us. Repeat the account ' +
  'for each of its clusters';

/** An account whose collectors write to the archive. */
export interface Writer {
  /** Its 12 digits. */
  readonly account: string;
  /** The only clusters that it can read and write. Each belongs to one account. */
  readonly clusters: readonly string[];
}

const writerPair = text(new RegExp(`^\\d{12}:${CLUSTER_NAME.source.slice(1)}`), WRITERS_RULE);

/** With each account once, which keeps the policies short. */
export function groupWriters(pairs: readonly string[]): Writer[] {
  const byAccount = groupBy(pairs, (pair) => pair.replace(/:.*/, ''));
  return [...byAccount].map(([account, own]) => ({ account, clusters: own.map((pair) => pair.replace(/.*:/, '')) }));
}

export const bucketName = text(BUCKET_NAME, "must be a bucket's name, with no s3:// and no path");

export const tableArn = text(
  /^arn:[\w-]+:dynamodb:[\w-]+:\d{12}:table\/[\w.-]{3,255}$/,
  "must be the ARN of the archive's table, as in its stack's output CollectorFlags. A name tells no account or region",
);

const REDACTOR = /^arn:[\w-]+:iam::\d{12}:(role|user)\/(?!\*$)[\w+=,.@/*-]+$/;
const REDACTORS_RULE =
  "must be ARNs of IAM roles or users, such as arn:aws:iam::111111111111:role/Admin. A session's ARN will not do";

const DAY_RULE = 'must be a past or present day, such as 2026-01-01';

export const archiveSchema = z.object({
  bucketName: bucketName.optional(),
  keepBucketPolicy: trueOrFalse.default(false),
  writers: list(writerPair, WRITERS_RULE, 0).default([]),
  redactors: list(text(REDACTOR, REDACTORS_RULE), REDACTORS_RULE, 0).default([]),
  retentionDays: wholeNumber('must be a whole number of days, 1 or more', 1).optional(),
  firstDay: z
    .string(DAY_RULE)
    .refine((day) => storedDay.safeParse(day).success && Date.parse(day) <= Date.now(), DAY_RULE)
    .default(DEFAULT_FIRST_DAY),
  extraClusters: list(clusterName, 'must be names of clusters, with commas between them', 0).default([]),
  compact: trueOrFalse.default(true),
  scanLimitGb: number('must be a number from 0.01 to 1000000', (it) => it >= 0.01 && it <= 1e6).default(10),
});

const propsSchema = archiveSchema.extend({ ...standardsSchema.shape, ...alarmSchema.shape });

export type ArchiveSettings = EventArchiveProps & z.output<typeof propsSchema>;

export function parseArchiveSettings(props: EventArchiveProps): ArchiveSettings {
  refuseTwins({ ...props });
  const settings = parseProps(propsSchema, props);
  const existing = props.bucket ? 'bucket' : settings.bucketName && 'bucketName';
  if (existing && settings.retentionDays !== undefined) {
    throw new UsageError(
      `retentionDays cannot be set on the existing bucket in ${existing}, which keeps the lifecycle rule that it has. ` +
        'Remove retentionDays, and change the rule on the bucket itself if you need to.',
    );
  }
  if (settings.keepBucketPolicy && !existing) {
    throw new UsageError('keepBucketPolicy is for an existing bucket. Add bucketName, or remove keepBucketPolicy.');
  }
  return settings;
}
