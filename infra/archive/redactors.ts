// Who may run `redact`. They are the only ones that the bucket's policy lets replace an object of the log.

import { Stack } from 'aws-cdk-lib';
import { type Grant, type IGrantable, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { UsageError } from '../../lambda/errors.js';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { DAYS_PREFIX, EVENTS_PREFIX, REDACTIONS_PREFIX } from '../../lambda/log/keys.js';
import {
  archiveRights,
  forwardStateRight,
  grantAll,
  granteeKindOf,
  keyRights,
  parameterRight,
  type Right,
} from '../grants.js';
import { bucketPolicyOf, DENY_ALL } from './storage.js';
import type { OwnArchive } from './types.js';

export class Redactors {
  readonly #archive: OwnArchive;
  readonly #writtenOnce: PolicyStatement;
  readonly #results: IBucket;
  readonly #arns: string[] = [];

  /** `writtenOnce` is the statement that denies any put without If-None-Match. */
  constructor(archive: OwnArchive, writtenOnce: PolicyStatement, results: IBucket) {
    this.#archive = archive;
    this.#writtenOnce = writtenOnce;
    this.#results = results;
  }

  /** The bucket's half. Even they cannot put with no condition. */
  allow(arn: string): void {
    const { bucket } = this.#archive;
    this.#arns.push(arn);
    this.#writtenOnce.addCondition('ArnNotLike', { 'aws:PrincipalArn': [...this.#arns] });
    const conditions = { Null: { 's3:if-none-match': 'true', 's3:if-match': 'true' } };
    const resources = [bucket.arnForObjects(`${EVENTS_PREFIX}*`)];
    bucketPolicyOf(bucket).add(
      new PolicyStatement({ ...DENY_ALL, sid: 'PutsHaveACondition', actions: ['s3:PutObject'], resources, conditions }),
    );
  }

  grant(grantee: IGrantable): Grant {
    const { roleArn, userArn } = grantee.grantPrincipal as { roleArn?: string; userArn?: string };
    const arn = roleArn ?? userArn;
    if (arn === undefined || granteeKindOf(grantee, this.#archive.env.account) === 'outside') {
      throw new UsageError(
        "grantRedact takes a role or a user of the archive's own account. Make a role there, for others to assume.",
      );
    }
    this.allow(arn);
    return grantAll(grantee, this.#rights());
  }

  #rights(): Right[] {
    const archive = this.#archive;
    const { bucket, workgroupName: resourceName } = archive;
    const under = (...prefixes: string[]): string[] => prefixes.map((prefix) => bucket.arnForObjects(`${prefix}*`));
    const workgroup = Stack.of(archive).formatArn({ service: 'athena', resource: 'workgroup', resourceName });
    return [
      ...archiveRights(archive, { use: 'read' }),
      ...keyRights(archive, { use: 'read and collect' }),
      parameterRight(archive),
      forwardStateRight(archive),
      {
        actions: ['s3:GetBucketVersioning', 's3:GetLifecycleConfiguration', 's3:ListBucketVersions'],
        resources: [bucket.bucketArn],
      },
      {
        actions: ['s3:PutObject', 's3:GetObjectVersion', 's3:DeleteObjectVersion'],
        resources: under(EVENTS_PREFIX, DAYS_PREFIX, FORWARD_KEY_PREFIX),
      },
      { actions: ['s3:PutObjectTagging'], resources: under(EVENTS_PREFIX) },
      { actions: ['s3:DeleteObject', 's3:AbortMultipartUpload'], resources: under(DAYS_PREFIX) },
      { actions: ['s3:PutObject'], resources: under(REDACTIONS_PREFIX) },
      { actions: ['athena:GetWorkGroup'], resources: [workgroup] },
      {
        actions: ['s3:ListBucket', 's3:GetObject', 's3:DeleteObject'],
        resources: [this.#results.bucketArn, this.#results.arnForObjects('*')],
      },
    ];
  }
}
