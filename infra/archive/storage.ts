// An archive's bucket and table. The ids "Bucket" and "Checkpoints" must never change: CloudFormation would start
// users on empty ones.

import { Annotations, Duration, RemovalPolicy, Stack, Token, TokenComparison, Validations } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountPrincipal, AnyPrincipal, Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import {
  BlockPublicAccess,
  Bucket,
  BucketEncryption,
  BucketPolicy,
  type BucketProps,
  type IBucket,
  type LifecycleRule,
} from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { DAYS_PREFIX, EVENTS_PREFIX } from '../../lambda/log/keys.js';
import { DAYS_LEFT_TAG, daysLeftSteps } from '../../lambda/log/retention.js';
import { ResourcePolicy } from '../resource-policy.js';
import type { ArchiveSettings } from './settings.js';

/** It outlives the stack, but a first deploy that fails takes its empty one away again. */
const RETAINED = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

/** A function that is killed cannot abort its upload, whose parts are billed and show in no listing. */
export const DISCARD_PARTS: LifecycleRule = { abortIncompleteMultipartUploadAfter: Duration.days(1) };

export function privateBucket(key: IKey | undefined): BucketProps {
  // With no bucket key, each of a month's 43,000 batches would cost a KMS request whenever it is read.
  const ownKey = { encryption: BucketEncryption.KMS, encryptionKey: key, bucketKeyEnabled: true };
  return {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    ...(key ? ownKey : { encryption: BucketEncryption.S3_MANAGED }),
    removalPolicy: RETAINED,
  };
}

export function bucketPolicyOf(bucket: IBucket): ResourcePolicy {
  return ResourcePolicy.of(bucket, "the archive's bucket");
}

/** The archive's bucket. A new and an adopted one have the same policy under the same logical id. */
export function archiveBucket(
  scope: Construct,
  settings: ArchiveSettings,
  key: IKey | undefined,
): { bucket: IBucket; guard: PolicyStatement } {
  const { bucket: given, bucketName, keepBucketPolicy } = settings;
  const existing = bucketName ? Bucket.fromBucketName(scope, 'Bucket', bucketName) : given;
  const bucket = existing ?? newBucket(scope, settings, key);
  if (!given && !keepBucketPolicy) bucket.policy = new BucketPolicy(scope, 'BucketPolicy', { bucket });
  if (existing && key && !existing.encryptionKey) {
    Annotations.of(scope).addWarningV2(
      'kube-logbook:bucketEncryption',
      "Events are encrypted by the existing bucket's default encryption, which the stack does not set. Check that it names this KMS key.",
    );
  }
  const guard = writtenOnce(bucket, 'BatchesAreWrittenOnce', EVENTS_PREFIX);
  for (const statement of [tlsOnly(bucket), guard, ...forOwnAccount(scope, bucket)])
    bucketPolicyOf(bucket).add(statement);
  return { bucket, guard };
}

export const DENY_ALL = { effect: Effect.DENY, principals: [new AnyPrincipal()] };

function tlsOnly(bucket: IBucket): PolicyStatement {
  const resources = [bucket.bucketArn, bucket.arnForObjects('*')];
  const conditions = { Bool: { 'aws:SecureTransport': 'false' } };
  return new PolicyStatement({ ...DENY_ALL, sid: 'TlsOnly', actions: ['s3:*'], resources, conditions });
}

export function writtenOnce(bucket: IBucket, sid: string, prefix: string): PolicyStatement {
  const resources = [bucket.arnForObjects(`${prefix}*`)];
  const conditions = { Null: { 's3:if-none-match': 'true' } };
  return new PolicyStatement({ ...DENY_ALL, sid, actions: ['s3:PutObject'], resources, conditions });
}

/** A bucket of another account must let in the archive's own jobs and readers. Each role's policy narrows this. */
function forOwnAccount(scope: Construct, bucket: IBucket): PolicyStatement[] {
  const { account } = Stack.of(scope);
  if (Token.compareStrings(bucket.env.account, account) !== TokenComparison.DIFFERENT) return [];
  const everywhere = [bucket.bucketArn, bucket.arnForObjects('*')];
  return [
    { actions: ['s3:GetObject', 's3:PutObject', 's3:ListBucket', 's3:GetBucketLocation'], resources: everywhere },
    { actions: ['s3:DeleteObject', 's3:AbortMultipartUpload'], resources: [bucket.arnForObjects(`${DAYS_PREFIX}*`)] },
  ].map((right) => new PolicyStatement({ ...right, principals: [new AccountPrincipal(account)] }));
}

function newBucket(scope: Construct, settings: ArchiveSettings, key: IKey | undefined): Bucket {
  const bucket = new Bucket(scope, 'Bucket', {
    ...privateBucket(key),
    lifecycleRules: [...expiryRules(settings), DISCARD_PARTS],
  });
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason: 'Access logs would outnumber the batches. CloudTrail data events serve where an audit is needed.',
  });
  return bucket;
}

/** Compaction removes the file of a day that has expired. Without it, the bucket must, or Events would outlive retention. */
function expiryRules({ retentionDays, compact }: ArchiveSettings): LifecycleRule[] {
  if (retentionDays === undefined) return [];
  const prefixes = compact ? [EVENTS_PREFIX] : [EVENTS_PREFIX, DAYS_PREFIX];
  const ofRewritten = daysLeftSteps(retentionDays).map((days) => ({
    tagFilters: { [DAYS_LEFT_TAG]: String(days) },
    expiration: Duration.days(days),
  }));
  return [...prefixes.map((prefix) => ({ prefix, expiration: Duration.days(retentionDays) })), ...ofRewritten];
}

export function checkpointTable(scope: Construct, key: IKey | undefined): Table {
  return new Table(scope, 'Checkpoints', {
    partitionKey: { name: 'cluster', type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    encryptionKey: key,
    removalPolicy: RETAINED,
  });
}
