import { Duration, Validations } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  Metric,
  type MetricOptions,
  Stats,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { EVENTS, EVENTS_PARQUET, EVENTS_RAW, GAPS } from '../../lambda/catalog/views.js';
import type { CompactMetricName } from '../../lambda/compact/result.js';
import { DAYS_PREFIX, EVENTS_PREFIX, GAPS_PREFIX } from '../../lambda/log/keys.js';
import { ARCHIVE_DIMENSION, METRIC_NAMESPACE } from '../../lambda/metrics.js';
import { asVariable } from '../../lambda/settings.js';
import { addScheduledFunction, type Job } from '../scheduled-function.js';
import type { Catalog } from './catalog.js';

const INTERVAL = Duration.minutes(15);
const MAX_LAG = Duration.days(2);

export interface CompactorProps {
  /** The archive's, as every service takes it. */
  name: string;
  bucket: IBucket;
  databaseName: string;
  catalog: Catalog;
  job: Job;
}

/** Writes an archive's closed days as Parquet, and raises an alarm when it falls two days behind. */
export class Compactor extends Construct {
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly #bucket: IBucket;

  constructor(scope: Construct, id: string, props: CompactorProps) {
    super(scope, id);
    const { name, bucket, databaseName } = props;
    this.#bucket = bucket;
    const job = addScheduledFunction(this, {
      job: props.job,
      description: `Writes the closed days of the archive ${name} as Parquet`,
      bundle: 'dist/compact',
      // One whole core. The work is all CPU, so less would cost the same and take longer.
      memorySize: 1769,
      // A run has ended before the next begins.
      timeout: Duration.minutes(14),
      environment: {
        [asVariable('archive')]: `s3://${bucket.bucketName}`,
        [asVariable('database')]: databaseName,
      },
      interval: INTERVAL,
      scheduleDescription: `Compacts the kube-logbook archive ${name}`,
    });
    this.function = job.function;
    this.logGroup = job.logGroup;
    grantCompaction(job.role, props);

    this.lagAlarm = new Alarm(this, 'Lag', {
      alarmName: `KubeLogbook-${name}-compaction`,
      alarmDescription:
        `A day of the archive ${name} has waited over two days for its Parquet file, or compaction does not run. No Event is ` +
        'lost, but queries are slower, and Athena may lack new imports. ' +
        `First check "error" in the newest line of the log group ${this.logGroup.logGroupName}.`,
      metric: this.metricLag(),
      threshold: MAX_LAG.toSeconds(),
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      // An old import puts it behind for a run or two.
      evaluationPeriods: 4,
      treatMissingData: TreatMissingData.BREACHING,
    });
  }

  /** Seconds since the end of the oldest closed day that has no file, or 0. By default the maximum over one interval. */
  metricLag(options?: MetricOptions): Metric {
    return new Metric({
      namespace: METRIC_NAMESPACE,
      metricName: 'CompactionLagSeconds' satisfies CompactMetricName,
      dimensionsMap: { [ARCHIVE_DIMENSION]: this.#bucket.bucketName },
      statistic: Stats.MAXIMUM,
      period: INTERVAL,
      ...options,
    });
  }
}

/** It reads the log, writes only under `days/`, and changes only the archive's own tables. */
function grantCompaction(role: IRole, { bucket, catalog }: CompactorProps): void {
  const under = (...prefixes: string[]): string[] => prefixes.map((prefix) => bucket.arnForObjects(`${prefix}*`));
  const listed = [EVENTS_PREFIX, GAPS_PREFIX, DAYS_PREFIX].map((prefix) => `${prefix}*`);
  const tables = [EVENTS_RAW, EVENTS_PARQUET, GAPS, EVENTS].map(({ name }) => name);
  const statements = [
    { actions: ['s3:GetObject'], resources: under(EVENTS_PREFIX, DAYS_PREFIX) },
    { actions: ['s3:PutObject', 's3:AbortMultipartUpload', 's3:DeleteObject'], resources: under(DAYS_PREFIX) },
    { actions: ['s3:ListBucket'], resources: [bucket.bucketArn], conditions: { StringLike: { 's3:prefix': listed } } },
    { actions: ['glue:GetTable', 'glue:UpdateTable'], resources: catalog.arnsOf(tables) },
  ];
  for (const statement of statements) role.addToPrincipalPolicy(new PolicyStatement(statement));
  Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM5', reason: "Objects are named by the archive's prefixes." });
}
