import { Duration, Stack, Validations } from 'aws-cdk-lib';
import { CfnNamedQuery, CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { SAVED_QUERIES, type Scope } from '../../lambda/catalog/saved-queries.js';
import { VIEWS } from '../../lambda/catalog/views.js';
import { LOOK_BACK_DAYS } from '../../lambda/model/node.js';
import { viaServices } from '../key.js';
import { DISCARD_PARTS, privateBucket } from './storage.js';

export interface WorkgroupProps {
  name: string;
  databaseName: string;
  scanLimitGb: number;
  key?: IKey;
}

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

/** The Athena workgroup, with its saved queries and a bucket for its results. */
export class Workgroup extends Construct {
  readonly #name: string;
  readonly #results: Bucket;
  /** The same bucket. Its own grants would let a grantee use the key for anything. */
  readonly #keylessResults: IBucket;

  constructor(scope: Construct, id: string, { name, databaseName, scanLimitGb, key }: WorkgroupProps) {
    super(scope, id);
    this.#name = name;
    // A bucket of its own, so that readers of the archive need no right to write to it.
    this.#results = new Bucket(this, 'Results', {
      ...privateBucket(key),
      enforceSSL: true,
      lifecycleRules: [{ expiration: Duration.days(7), ...DISCARD_PARTS }],
    });
    this.#keylessResults = Bucket.fromBucketArn(this, 'KeylessResults', this.#results.bucketArn);
    Validations.of(this.#results).acknowledge({
      id: 'AwsSolutions-S1',
      reason: "It holds a week of query results, and Athena's history says who ran what.",
    });

    const workgroup = new CfnWorkGroup(this, 'Resource', {
      name,
      // A workgroup that was used cannot be deleted otherwise.
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        bytesScannedCutoffPerQuery: Math.round(scanLimitGb * 1024 ** 3),
        engineVersion: { selectedEngineVersion: 'Athena engine version 3' },
        resultConfiguration: {
          outputLocation: `s3://${this.#results.bucketName}/`,
          encryptionConfiguration: key
            ? { encryptionOption: 'SSE_KMS', kmsKey: key.keyArn }
            : { encryptionOption: 'SSE_S3' },
        },
      },
    });

    const save = (name: string, description: string, queryString: string): void => {
      new CfnNamedQuery(this, name, {
        name,
        description,
        queryString,
        database: databaseName,
        workGroup: workgroup.ref,
      });
    };
    for (const query of SAVED_QUERIES) save(query.name, query.about, query.sql(SINCE_YESTERDAY));
    for (const { name, sql } of VIEWS) {
      const description = `Makes the view ${name} again, should Athena call it stale or invalid`;
      save(`create-view-${name}`, description, `CREATE OR REPLACE VIEW ${name} AS\n${sql}`);
    }
  }

  grantQuery(grantee: IGrantable): Grant {
    const workgroup = Stack.of(this).formatArn({ service: 'athena', resource: 'workgroup', resourceName: this.#name });
    const allow = (actions: string[], arn: string): Grant =>
      Grant.addToPrincipal({ grantee, actions: actions.map((action) => `athena:${action}`), resourceArns: [arn] });
    const grant = allow(QUERY_ACTIONS, workgroup)
      .combine(allow(CONSOLE_ACTIONS, '*'))
      .combine(this.#keylessResults.grantReadWrite(grantee));
    const key = this.#results.encryptionKey;
    if (!key) return grant;
    const conditions = { StringEquals: viaServices(key.env.region, 's3', 'athena') };
    const actions = ['kms:Decrypt', 'kms:GenerateDataKey'];
    return grant.combine(Grant.addToPrincipal({ grantee, actions, resourceArns: [key.keyArn], conditions }));
  }
}
