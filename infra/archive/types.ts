import type { ResourceEnvironment } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IConstruct } from 'constructs';

/** An archive that this app makes, or one that is anywhere else. */
export interface IEventArchive extends IConstruct {
  readonly bucket: IBucket;
  /** The checkpoints, one item for each cluster. */
  readonly table: ITable;
  /** `s3://<bucket>`, as `--archive` takes it. */
  readonly url: string;
  /** The archive's own account and region. */
  readonly env: ResourceEnvironment;
  /** The customer-managed key, where there is one and it is known. */
  readonly encryptionKey?: IKey;
  /** Lets `grantee` read every cluster's records, gaps and checkpoint, as the CLI does. */
  grantRead(grantee: IGrantable): Grant;
}

/** An archive that this app makes, as its own parts see it. */
export interface OwnArchive extends IEventArchive {
  readonly name: string;
  readonly databaseName: string;
  readonly workgroupName: string;
}
