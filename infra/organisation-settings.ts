import * as z from 'zod';
import { regionName } from '../lambda/catalog/deployment.js';
import { CLUSTER_NAME } from '../lambda/log/keys.js';
import { BUCKET_NAME, clusterName } from '../lambda/log/location.js';
import { KEPT_SETTINGS } from './kept-settings.js';
import { list, text } from './setting-types.js';

const TAGS_RULE =
  'must be up to 50 pairs such as team=platform,env=prod, with each key once. Keys and values take letters, digits, ' +
  'spaces and _ . : / = + - @, and no key starts with aws:';

const TAG_TEXT = /^[\p{L}\p{N} _.:/=+@-]*$/u;

/** Text that is not pairs is left as it is, for the schema to refuse. */
function splitTags(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const pairs = value.split(',').flatMap((pair) => pair.trim() || []);
  const entries = pairs.map((pair) => pair.split(/\s*=\s*(.*)/s, 2));
  const tags = Object.fromEntries(entries);
  return Object.keys(tags).length === entries.length ? tags : value;
}

const tags = z.preprocess(
  splitTags,
  z
    .record(
      z
        .string(TAGS_RULE)
        .regex(TAG_TEXT)
        .regex(/^(?!aws:).{1,128}$/iu),
      // A value may come from another construct.
      z.string(TAGS_RULE).refine((it) => it.includes('${Token[') || (TAG_TEXT.test(it) && it.length <= 256), TAGS_RULE),
      TAGS_RULE,
    )
    .refine((it) => Object.keys(it).length <= 50, TAGS_RULE),
);

/** What an organisation asks of everything that is deployed in it. */
export const standardsSchema = z.object({
  kmsKeyArn: text(
    /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/([0-9a-f-]{36}|mrk-[0-9a-f]{32})$/,
    'must be the ARN of a KMS key, not an alias or an id. "aws kms describe-key" shows it',
  ).optional(),
  permissionsBoundary: text(
    /^(arn:[\w-]+:iam::(\d{12}|aws):policy\/)?[\w+=,.@-][\w+=,.@/-]*$/,
    'must be the name or the ARN of an IAM policy',
  ).optional(),
  tags: tags.optional(),
});

export const alarmSchema = z.object({
  alarmEmail: z.email('must be one email address').optional(),
  alarmTopicArn: text(/^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$/, 'must be the ARN of a standard SNS topic').optional(),
});

const ACCOUNT = /^\d{12}$/;
const ACCOUNT_RULE = "must be an AWS account's 12 digits, as text";

export const writerSchema = z.object({
  account: text(ACCOUNT, ACCOUNT_RULE),
  clusters: z.array(clusterName, 'must name at least one cluster').min(1),
});

const WRITERS_RULE =
  'must be pairs of an account and a cluster, such as 222222222222:prod-eu,222222222222:prod-us. Repeat the account ' +
  'for each of its clusters';

function isWriter(pair: string): boolean {
  const [account = '', cluster = '', ...rest] = pair.split(':');
  return ACCOUNT.test(account) && CLUSTER_NAME.test(cluster) && rest.length === 0;
}

export const writers = list(z.string(WRITERS_RULE).refine(isWriter, WRITERS_RULE), WRITERS_RULE, 0);

export const bucketName = text(BUCKET_NAME, "must be a bucket's name, with no s3:// and no path");

export const tableArn = text(
  /^arn:[\w-]+:dynamodb:[\w-]+:\d{12}:table\/[\w.-]{3,255}$/,
  "must be the ARN of the archive's table, as in its stack's output CollectorFlags. A name tells no account or region",
);

const DROPPABLE = Object.keys(KEPT_SETTINGS);
const DROP_RULE = `must be some of these, with commas between them: ${DROPPABLE.join(', ')}`;

/** The keys that say which stack to make, where, and what the deployed one may lose. They are not props. */
export const stackSchema = z.object({
  archive: clusterName.optional(),
  archiveBucket: bucketName.optional(),
  archiveTable: tableArn.optional(),
  account: text(ACCOUNT, ACCOUNT_RULE).optional(),
  region: regionName.optional(),
  drop: list(z.enum(DROPPABLE, DROP_RULE), DROP_RULE, 0).default([]),
});
