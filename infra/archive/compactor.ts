import { Duration } from 'aws-cdk-lib';
import type { Alarm, Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { EVENTS_PARQUET, EVENTS_RAW, GAPS, VIEWS } from '../../lambda/catalog/views.js';
import type { CompactMetricName } from '../../lambda/compact/result.js';
import { DAYS_PREFIX, EVENTS_PREFIX, GAPS_PREFIX } from '../../lambda/log/keys.js';
import { asVariable } from '../../lambda/settings.js';
import type { Alarms } from '../alarms.js';
import type { Right } from '../grants.js';
import { addJob, type Job, type JobOwner } from '../job.js';
import { glueArns } from './catalog.js';
import type { OwnArchive } from './types.js';

/** Writes an archive's closed days as Parquet, and raises an alarm when it falls two days behind. */
export class Compactor extends Construct {
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly #job: Job<CompactMetricName>;

  /** `name` is the archive's, as every service takes it. */
  constructor(archive: OwnArchive, name: string, owner: JobOwner, alarms: Alarms) {
    super(archive, 'Compactor');
    this.#job = addJob(this, {
      name: 'compact',
      ...owner,
      description: `Writes the closed days of the archive ${name} as Parquet`,
      // One whole core. The work is all CPU, so less would cost the same and take longer.
      memorySize: 1769,
      // A run has ended before the next begins.
      timeout: Duration.minutes(14),
      environment: { [asVariable('archive')]: archive.url, [asVariable('database')]: archive.databaseName },
      interval: Duration.minutes(15),
      scheduleDescription: `Compacts the kube-logbook archive ${name}`,
      wildcardReason: "Objects are named by the archive's prefixes.",
    });
    this.function = this.#job.function;
    this.logGroup = this.#job.logGroup;
    this.#job.allow(...compactionRights(archive));

    this.lagAlarm = alarms.addLag(this, {
      alarmName: `KubeLogbook-${name}-compaction`,
      alarmDescription:
        `A day of the archive ${name} has waited over two days for its Parquet file, or compaction does not run. No Event is ` +
        'lost, but queries are slower, and Athena may lack new imports. ' +
        `First check "error" in the newest line of the log group ${this.logGroup.logGroupName}.`,
      metric: this.metricLag(),
      threshold: Duration.days(2).toSeconds(),
      // An old import puts it behind for a run or two.
      evaluationPeriods: 4,
    });
  }

  /** Seconds since the end of the oldest closed day that has no file, or 0. By default the maximum over one interval. */
  metricLag(options?: MetricOptions): Metric {
    return this.#job.metric('CompactionLagSeconds', options);
  }
}

/** It reads the log, writes only under `days/`, and changes only the archive's own tables. */
function compactionRights(archive: OwnArchive): Right[] {
  const { bucket } = archive;
  const under = (...prefixes: string[]): string[] => prefixes.map((prefix) => bucket.arnForObjects(`${prefix}*`));
  const listed = [EVENTS_PREFIX, GAPS_PREFIX, DAYS_PREFIX].map((prefix) => `${prefix}*`);
  const tables = glueArns(archive, [EVENTS_RAW, EVENTS_PARQUET, GAPS, ...VIEWS]);
  return [
    { actions: ['s3:GetObject'], resources: under(EVENTS_PREFIX, DAYS_PREFIX) },
    { actions: ['s3:PutObject', 's3:AbortMultipartUpload', 's3:DeleteObject'], resources: under(DAYS_PREFIX) },
    { actions: ['s3:ListBucket'], resources: [bucket.bucketArn], conditions: { StringLike: { 's3:prefix': listed } } },
    { actions: ['glue:GetTable', 'glue:UpdateTable'], resources: tables },
  ];
}
