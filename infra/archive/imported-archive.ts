import { ArnFormat, type ResourceEnvironment, Stack } from 'aws-cdk-lib';
import { type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import { archiveRights, grantAll, granteeKindOf } from '../grants.js';
import { parseProps } from '../settings.js';
import { bucketName, tableArn } from './settings.js';
import type { IEventArchive } from './types.js';

/** The output `CollectorFlags` of the archive's stack has the first two. */
export interface EventArchiveAttributes {
  readonly bucketName: string;
  /** It also tells the archive's account and region. */
  readonly tableArn: string;
  /**
   * The archive's customer-managed key.
   * @default - grants cover whichever key the bucket and the table use, and for nothing else
   */
  readonly encryptionKey?: IKey;
}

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
    const { bucketName, tableArn } = parseProps(attributesSchema, attributes);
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

export function grantImported(scope: Construct, archive: IEventArchive, grantee: IGrantable, cluster?: string): Grant {
  if (granteeKindOf(grantee, Stack.of(scope).account) === 'outside') {
    throw new UsageError(
      "this stack can write neither that grantee's policy nor the imported archive's. Call grantRead on the " +
        'EventArchive itself, in the app that makes it.',
    );
  }
  return grantAll(grantee, archiveRights(archive, { cluster, use: 'read' }));
}
