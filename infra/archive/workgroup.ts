import { Duration, Stack, Validations } from 'aws-cdk-lib';
import { CfnNamedQuery, CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { SAVED_QUERIES, type Scope } from '../../lambda/catalog/saved-queries.js';
import { VIEWS } from '../../lambda/catalog/views.js';
import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';
import { grantAll, useThrough } from '../grants.js';
import { DISCARD_PARTS, privateBucket } from './storage.js';
import type { OwnArchive } from './types.js';

const day = (sign: '+' | '-', days: number): string => `CAST(current_date ${sign} INTERVAL '${days}' DAY AS varchar)`;

/** A collector whose clock is fast files today's batches under tomorrow. */
const SINCE_YESTERDAY: Scope = {
  firstDay: day('-', 1),
  lastDay: day('+', 1),
  like: '%',
  history: `(SELECT * FROM events WHERE dt >= ${day('-', 1 + LOOK_BACK_DAYS)}) AS history`,
};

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

  const save = (name: string, description: string, queryString: string): CfnNamedQuery =>
    new CfnNamedQuery(scope, name, {
      name,
      description,
      queryString,
      database: databaseName,
      workGroup: workgroup.ref,
    });
  for (const query of SAVED_QUERIES) save(query.name, query.about, query.sql(SINCE_YESTERDAY));
  for (const { name, sql } of VIEWS) {
    const description = `Makes the view ${name} again, should Athena call it stale or invalid`;
    save(`create-view-${name}`, description, `CREATE OR REPLACE VIEW ${name} AS\n${sql([])}`);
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
