import { ArnFormat, type ResourceEnvironment, Stack } from 'aws-cdk-lib';
import { type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import * as z from 'zod';
import type { Deployment } from '../../lambda/catalog/deployment.js';
import { UsageError } from '../../lambda/errors.js';
import { archiveRights, grantAll } from '../grants.js';
import { bucketName, tableArn } from '../organisation-settings.js';
import { parseWithTokens } from '../setting-types.js';
import { granteeKindOf } from './grantee.js';
import type { EventArchiveAttributes, IEventArchive } from './types.js';

const attributesSchema = z.object({ bucketName: bucketName.optional(), tableArn: tableArn.optional() });

/** An archive that another app made, in any account and region. */
export class ImportedArchive extends Construct implements IEventArchive {
  readonly bucket: IBucket;
  readonly table: ITable;
  readonly url: string;
  readonly env: ResourceEnvironment;
  readonly encryptionKey?: IKey;

  constructor(scope: Construct, id: string, attributes: EventArchiveAttributes) {
    super(scope, id);
    const { bucketName, tableArn } = parseWithTokens(attributesSchema, attributes, ['bucketName', 'tableArn']);
    if (bucketName === undefined || tableArn === undefined) {
      throw new UsageError(
        "an archive needs both bucketName and tableArn. Its stack's output CollectorFlags has them.",
      );
    }
    const { account = '', region = '' } = Stack.of(this).splitArn(tableArn, ArnFormat.SLASH_RESOURCE_NAME);
    this.env = { account, region };
    this.bucket = Bucket.fromBucketAttributes(this, 'Bucket', { bucketName, ...this.env });
    this.table = Table.fromTableArn(this, 'Checkpoints', tableArn);
    this.url = `s3://${bucketName}`;
    this.encryptionKey = attributes.encryptionKey;
  }

  /** The grantee's half. If it is in another account than the archive, the archive must let it in too. */
  grantRead(grantee: IGrantable): Grant {
    return grantImported(this, this, grantee);
  }
}

/** DynamoDB finds a table in another account only by its ARN, from which the collector also takes the region. */
export function describeImported({ url, table, env }: IEventArchive): Deployment['archive'] {
  return { url, table: table.tableArn, ...env };
}

export function grantImported(scope: Construct, archive: IEventArchive, grantee: IGrantable, cluster?: string): Grant {
  if (granteeKindOf(grantee, Stack.of(scope).account) === 'outside') {
    throw new UsageError(
      "this stack can write neither that grantee's policy nor the imported archive's. Call grantRead on the " +
        'EventArchive itself, in the app that makes it.',
    );
  }
  return grantAll(grantee, archiveRights(archive, { cluster, use: 'read' }));
}
