import { Duration, Stack, Validations } from 'aws-cdk-lib';
import { CfnNamedQuery, CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { grantAll, useThrough } from '../grants.js';
import { DISCARD_PARTS, privateBucket } from './storage.js';
import { namedQueries } from './tables.js';
import type { OwnArchive } from './types.js';

const QUERY_ACTIONS = [
  'GetWorkGroup',
  'StartQueryExecution',
  'StopQueryExecution',
  'GetQueryExecution',
  'BatchGetQueryExecution',
  'ListQueryExecutions',
  'GetQueryResults',
  // For JDBC and ODBC.
  'GetQueryResultsStream',
  'GetNamedQuery',
  'BatchGetNamedQuery',
  'ListNamedQueries',
];

/** What the console's editor lists, on any resource as in Athena's own example. Glue's rights narrow what they show. */
const CONSOLE_ACTIONS = [
  'ListWorkGroups',
  'ListEngineVersions',
  'ListDataCatalogs',
  'GetDataCatalog',
  'ListDatabases',
  'GetDatabase',
  'ListTableMetadata',
  'GetTableMetadata',
];

export type GrantWorkgroup = (grantee: IGrantable) => Grant;

/** The Athena workgroup, with its saved queries and a bucket for its results. */
export function addWorkgroup(archive: OwnArchive, scanLimitGb: number): { grant: GrantWorkgroup; results: IBucket } {
  const { workgroupName: name, databaseName, encryptionKey: key } = archive;
  const scope = new Construct(archive, 'Workgroup');
  // A bucket of its own, so that readers of the archive need no right to write to it.
  const results = new Bucket(scope, 'Results', {
    ...privateBucket(key),
    enforceSSL: true,
    lifecycleRules: [{ expiration: Duration.days(7), ...DISCARD_PARTS }],
  });
  Validations.of(results).acknowledge({
    id: 'AwsSolutions-S1',
    reason: "It holds a week of query results, and Athena's history says who ran what.",
  });

  const workgroup = new CfnWorkGroup(scope, 'Resource', {
    name,
    // A workgroup that was used cannot be deleted otherwise.
    recursiveDeleteOption: true,
    workGroupConfiguration: {
      enforceWorkGroupConfiguration: true,
      bytesScannedCutoffPerQuery: Math.round(scanLimitGb * 1024 ** 3),
      engineVersion: { selectedEngineVersion: 'Athena engine version 3' },
      resultConfiguration: {
        outputLocation: `s3://${results.bucketName}/`,
        encryptionConfiguration: key
          ? { encryptionOption: 'SSE_KMS', kmsKey: key.keyArn }
          : { encryptionOption: 'SSE_S3' },
      },
    },
  });

  for (const query of namedQueries()) {
    new CfnNamedQuery(scope, query.name, { ...query, database: databaseName, workGroup: workgroup.ref });
  }

  // The bucket's own grants would let a grantee use the key for anything.
  const keylessResults = Bucket.fromBucketArn(scope, 'KeylessResults', results.bucketArn);
  const arn = Stack.of(scope).formatArn({ service: 'athena', resource: 'workgroup', resourceName: name });
  const grant: GrantWorkgroup = (grantee) => {
    const own = grantAll(grantee, [
      { actions: QUERY_ACTIONS.map((it) => `athena:${it}`), resources: [arn] },
      { actions: CONSOLE_ACTIONS.map((it) => `athena:${it}`), resources: ['*'] },
    ]).combine(keylessResults.grantReadWrite(grantee));
    if (!key) return own;
    return own.combine(grantAll(grantee, [useThrough(key, ['kms:Decrypt', 'kms:GenerateDataKey'], 's3', 'athena')]));
  };
  return { grant, results };
}
