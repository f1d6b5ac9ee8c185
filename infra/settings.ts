// What the constructs' settings share. `cdk -c` gives every value as text, and cdk.json as JSON, so a schema takes both.

import { Token } from 'aws-cdk-lib';
import type { IManagedPolicy } from 'aws-cdk-lib/aws-iam';
import * as z from 'zod';
import { accessSettings } from '../lambda/collect/settings.js';
import { UsageError } from '../lambda/errors.js';
import { asKey, type Fields, isFields, type Naming, parseSettings, splitList } from '../lambda/settings.js';

export const text = (pattern: RegExp, rule: string): z.ZodString => z.string(rule).regex(pattern);

export const number = (rule: string, isValid: (value: number) => boolean): z.ZodType<number> =>
  z.preprocess(
    (it) => (typeof it === 'string' && /^[\d.]+$/.test(it) ? Number(it) : it),
    z.number(rule).refine(isValid, rule),
  );

export const wholeNumber = (rule: string, min: number, max = Number.POSITIVE_INFINITY): z.ZodType<number> =>
  number(rule, (it) => Number.isInteger(it) && it >= min && it <= max);

export const list = <T>(item: z.ZodType<T>, rule: string, min = 1, max = Number.MAX_SAFE_INTEGER): z.ZodType<T[]> =>
  z.preprocess(splitList, z.array(item, rule).min(min).max(max));

const ids = (prefix: string, max: number): z.ZodType<string[]> => {
  const rule = `must be 1 to ${max} ids such as ${prefix}-0123abcd, with commas between them`;
  return list(text(new RegExp(`^${prefix}-[0-9a-z]+$`), rule), rule, 1, max);
};

export const networkSchema = z.object({
  vpcId: text(/^vpc-[0-9a-z]+$/, 'must be an id such as vpc-0123abcd').optional(),
  subnetIds: ids('subnet', 16).optional(),
  securityGroupIds: ids('sg', 5).optional(),
});

export const memoryMb = wholeNumber('must be a whole number from 256 to 10240', 256, 10240).default(1024);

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

const BOUNDARY_RULE = 'must be the name or the ARN of an IAM policy';
const boundaryName = text(/^(arn:[\w-]+:iam::(\d{12}|aws):policy\/)?[\w+=,.@-][\w+=,.@/-]*$/, BOUNDARY_RULE);
const boundaryPolicy = z.custom<IManagedPolicy>((it) => isFields(it) && 'managedPolicyArn' in it);

/** What an organisation asks of everything that is deployed in it. */
export const standardsSchema = z.object({
  kmsKeyArn: text(
    /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/([0-9a-f-]{36}|mrk-[0-9a-f]{32})$/,
    'must be the ARN of a KMS key, not an alias or an id. "aws kms describe-key" shows it',
  ).optional(),
  permissionsBoundary: z.union([boundaryName, boundaryPolicy], BOUNDARY_RULE).optional(),
  tags: tags.optional(),
});

export const alarmSchema = z.object({
  alarmEmail: z.email('must be one email address').optional(),
  alarmTopicArn: text(/^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$/, 'must be the ARN of a standard SNS topic').optional(),
});

/** These may come from other constructs, and then have no value to check until the deploy. */
const LATE = [
  ...[accessSettings, alarmSchema, networkSchema].flatMap(({ shape }) => Object.keys(shape)),
  ...['bucketName', 'tableArn', 'roleArn', 'kmsKeyArn', 'permissionsBoundary'],
];

/** Props that the schema does not know, such as the CDK's own objects, come back as they are. */
export function parseProps<T, Props extends object>(
  schema: z.ZodType<T>,
  props: Props,
  name: Naming = asKey,
): Omit<Props, keyof T> & T {
  const isToken = (value: unknown): boolean =>
    Token.isUnresolved(value) || (Array.isArray(value) && value.some(isToken));
  const tokens = Object.entries(props).filter(([key, value]) => LATE.includes(key) && isToken(value));
  const known = { ...props, ...Object.fromEntries(tokens.map(([key]) => [key, undefined])) };
  return { ...props, ...parseSettings(schema, known, name), ...Object.fromEntries(tokens) };
}

/** Each prop of the CDK's own type, and the text that says the same. */
const TWINS = {
  bucket: 'bucketName',
  role: 'roleArn',
  vpc: 'vpcId',
  vpcSubnets: 'subnetIds',
  securityGroups: 'securityGroupIds',
  encryptionKey: 'kmsKeyArn',
  alarmTopic: 'alarmTopicArn',
};

export function refuseTwins(props: Fields): void {
  const twins = Object.entries(TWINS).find((pair) => pair.every((key) => props[key] !== undefined));
  if (twins) throw new UsageError(`${twins.join(' and ')} say the same thing. Remove one of them.`);
}
