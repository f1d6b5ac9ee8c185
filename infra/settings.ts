import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import * as z from 'zod';
import {
  accessSettings,
  checkAccess,
  checkInterval,
  collectorSettings,
  enrichedLabels,
} from '../lambda/collect/settings.js';
import { UsageError } from '../lambda/errors.js';
import { storedDay } from '../lambda/log/checkpoint.js';
import { DEFAULT_FIRST_DAY } from '../lambda/log/keys.js';
import { clusterName } from '../lambda/log/location.js';
import { asKey, duration, trueOrFalse } from '../lambda/settings.js';
import { DAY, MINUTE, SECOND } from '../lambda/time.js';
import { alarmSchema, bucketName, writers } from './organisation-settings.js';
import type { CollectorOptions, EventArchiveProps } from './props.js';
import { list, number, parseWithTokens, refuseBoth, text } from './setting-types.js';

const ids = (prefix: string, max: number): z.ZodType<string[]> => {
  const rule = `must be 1 to ${max} ids such as ${prefix}-0123abcd, with commas between them`;
  return list(text(new RegExp(`^${prefix}-[0-9a-z]+$`), rule), rule, 1, max);
};

const DAY_RULE = 'must be a past or present day, such as 2026-01-01';

export const archiveSchema = z.object({
  ...alarmSchema.shape,
  bucketName: bucketName.optional(),
  keepBucketPolicy: trueOrFalse.default(false),
  writers: writers.default([]),
  retentionDays: number(
    'must be a whole number of days, 1 or more',
    (it) => Number.isInteger(it) && it >= 1,
  ).optional(),
  firstDay: z
    .string(DAY_RULE)
    .refine((day) => storedDay.safeParse(day).success && Date.parse(day) <= Date.now(), DAY_RULE)
    .default(DEFAULT_FIRST_DAY),
  extraClusters: list(clusterName, 'must be names of clusters, with commas between them', 0).default([]),
  compact: trueOrFalse.default(true),
  scanLimitGb: number('must be a number from 0.01 to 1000000', (it) => it >= 0.01 && it <= 1e6).default(10),
});

export const collectorSchema = collectorSettings.extend({
  ...accessSettings.shape,
  interval: duration
    .refine((ms) => ms % MINUTE === 0 && ms <= DAY, 'must be whole minutes up to a day, such as 1m or 5m')
    .default(MINUTE),
  rules: z.union([z.string().min(1), z.looseObject({})], 'must be the path of a rules file, or the rules').optional(),
  ...alarmSchema.shape,
  dashboard: trueOrFalse.default(false),
  access: z.enum(['group', 'view-policy', 'none'], 'must be group, view-policy or none').optional(),
  roleArn: text(/^arn:[\w-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'must be the ARN of an IAM role').optional(),
  vpcId: text(/^vpc-[0-9a-z]+$/, 'must be an id such as vpc-0123abcd').optional(),
  subnetIds: ids('subnet', 16).optional(),
  securityGroupIds: ids('sg', 5).optional(),
  memoryMb: number(
    'must be a whole number from 256 to 10240',
    (it) => Number.isInteger(it) && it >= 256 && it <= 10240,
  ).default(1024),
  timeout: duration
    .refine(
      (ms) => ms % SECOND === 0 && ms >= 10 * SECOND && ms <= 15 * MINUTE,
      'must be whole seconds from 10s to 15m',
    )
    .default(2 * MINUTE),
});

export type ArchiveSettings = z.output<typeof archiveSchema>;
export type CollectorSettings = z.output<typeof collectorSchema>;

export function parseArchiveSettings(props: EventArchiveProps): ArchiveSettings {
  refuseBoth(props, 'bucket', 'bucketName');
  const settings = parseWithTokens(archiveSchema, props, ['bucketName', ...Object.keys(alarmSchema.shape)]);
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

export function parseCollectorSettings(props: CollectorOptions): CollectorSettings {
  refuseBoth(props, 'role', 'roleArn');
  const late = [
    ...Object.keys(accessSettings.shape),
    ...Object.keys(alarmSchema.shape),
    'roleArn',
    'vpcId',
    'subnetIds',
    'securityGroupIds',
  ];
  const settings = parseWithTokens(collectorSchema, { ...props, ...networkIds(props) }, late);
  const { interval, access, kubeconfigSecret, vpcId, subnetIds, securityGroupIds } = settings;
  checkInterval(interval, settings, asKey);
  checkAccess(settings, asKey);
  if ((vpcId || subnetIds || securityGroupIds) && !(vpcId && subnetIds)) {
    const missing = [!vpcId && 'vpcId', !subnetIds && 'subnetIds'].filter(Boolean).join(' and ');
    throw new UsageError(`a function in a VPC needs both vpcId and subnetIds. Add ${missing}.`);
  }
  if (kubeconfigSecret !== undefined && access !== undefined && access !== 'none') {
    throw new UsageError(`access is ${access}, which is for EKS, but kubeconfigSecret is set. Remove one of them.`);
  }
  const enrich = enrichedLabels(settings, asKey) !== undefined;
  return { ...settings, enrich, access: access ?? (kubeconfigSecret === undefined ? 'group' : 'none') };
}

function networkIds(props: CollectorOptions): Pick<CollectorOptions, 'vpcId' | 'subnetIds' | 'securityGroupIds'> {
  refuseBoth(props, 'vpc', 'vpcId');
  refuseBoth(props, 'vpcSubnets', 'subnetIds');
  refuseBoth(props, 'securityGroups', 'securityGroupIds');
  const { vpc, vpcSubnets, securityGroups } = props;
  if (vpcSubnets && !vpc) throw new UsageError('vpcSubnets selects from a VPC. Add vpc, or use subnetIds.');
  return {
    vpcId: props.vpcId ?? vpc?.vpcId,
    subnetIds: props.subnetIds ?? (vpc && privateSubnetIds(vpc, vpcSubnets)),
    securityGroupIds: props.securityGroupIds ?? securityGroups?.map(({ securityGroupId }) => securityGroupId),
  };
}

function privateSubnetIds(vpc: IVpc, selection: SubnetSelection | undefined): string[] {
  const { subnetIds, hasPublic } = vpc.selectSubnets(selection);
  if (!hasPublic) return subnetIds;
  throw new UsageError('a function gets no public address, so it needs private subnets. Select those in vpcSubnets.');
}
