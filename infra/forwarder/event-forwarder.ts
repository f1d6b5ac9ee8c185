import { Duration, Stack, Validations } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  Metric,
  type MetricOptions,
  Stats,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { UsageError } from '../../lambda/errors.js';
import type { ForwardMetricName } from '../../lambda/forward/result.js';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { ARCHIVE_DIMENSION, METRIC_NAMESPACE } from '../../lambda/metrics.js';
import { asKey, asVariable } from '../../lambda/settings.js';
import type { EventArchive } from '../archive/event-archive.js';
import { addScheduledFunction } from '../scheduled-function.js';
import { placeInVpc } from '../vpc.js';
import { deployableRoutes, destinationRights, ROUTES_PATH, routesLayer } from './routes.js';
import { type ForwarderOptions, parseForwarderSettings } from './settings.js';

export interface EventForwarderProps extends ForwarderOptions {
  /** Whose clusters' Events are forwarded. An archive has one forwarder. */
  readonly archive: EventArchive;
}

const INTERVAL = Duration.minutes(1);

/** A run begins new work for about a minute. The rest is for its last message, and for saving. */
const TIMEOUT = Duration.seconds(80);

const MAX_LAG = Duration.minutes(10);

const forwarded = new WeakSet<EventArchive>();

/** Sends alerts and records from an archive's log, and raises an alarm when a destination falls behind or refuses any. */
export class EventForwarder extends Construct {
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly skipAlarm: Alarm;
  readonly #archive: EventArchive;

  constructor(scope: Construct, id: string, props: EventForwarderProps) {
    super(scope, id);
    const settings = parseForwarderSettings(props, asKey);
    const { archive } = props;
    if (forwarded.has(archive))
      throw new UsageError('this archive already has a forwarder. Put all its routes in one.');
    if (Stack.of(this) !== Stack.of(archive)) {
      throw new UsageError("a forwarder must be in its archive's stack, which lists it for --from. Move it there.");
    }
    forwarded.add(archive);
    this.#archive = archive;
    const routes = deployableRoutes(settings.routes, settings.environment);

    const job = addScheduledFunction(this, {
      job: archive._job('forward'),
      description: 'Sends alerts and Kubernetes Events from the archive',
      bundle: 'dist/forward',
      layers: [routesLayer(this, routes)],
      memorySize: settings.memoryMb,
      timeout: TIMEOUT,
      environment: {
        ...settings.environment,
        [asVariable('archive')]: archive.url,
        [asVariable('table')]: archive.table.tableName,
        [asVariable('routes')]: ROUTES_PATH,
      },
      interval: INTERVAL,
      scheduleDescription: "Runs kube-logbook's routes",
    });
    this.function = job.function;
    this.logGroup = job.logGroup;
    archive.grantRead(job.role);
    for (const right of [stateRight(archive), ...destinationRights(this, routes, settings.environment)]) {
      job.addToPolicy(right);
    }
    const { vpcId, subnetIds, securityGroupIds } = settings;
    if (vpcId !== undefined) placeInVpc(job, { subnetIds, securityGroupIds });
    Validations.of(job.role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "Objects and log streams are named by their prefixes, a secret's ARN by all but its ending.",
    });

    const name = archive.workgroupName.replace('kube-logbook', 'KubeLogbook');
    const status = `kube-logbook status --archive ${archive.url} --table ${archive.table.tableName}`;
    this.lagAlarm = new Alarm(this, 'Lag', {
      alarmName: `${name}-forward-lag`,
      alarmDescription:
        `A destination has waited over ${MAX_LAG.toMinutes()} minutes for alerts or Events. It catches up when it is back. ` +
        `First check which one, and why, with: ${status}. If none lags, read the log group ${this.logGroup.logGroupName}.`,
      metric: this.metricLag(),
      threshold: MAX_LAG.toSeconds(),
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      evaluationPeriods: 5,
      // A function that does not run reports nothing.
      treatMissingData: TreatMissingData.BREACHING,
    });
    this.skipAlarm = new Alarm(this, 'Skipped', {
      alarmName: `${name}-forward-skipped`,
      alarmDescription: `A destination did not get some alerts or Events, and never will. First check which one, and why, with: ${status}`,
      metric: this.metricSkipped(),
      threshold: 0,
      comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
      // A point can arrive after its minute was evaluated, and one alarm should cover a spell of refusals.
      evaluationPeriods: 15,
      datapointsToAlarm: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
    for (const alarm of [this.lagAlarm, this.skipAlarm]) archive._alarms.add(alarm);
  }

  /** Seconds that the destination furthest behind has waited. By default the maximum over a minute. */
  metricLag(options?: MetricOptions): Metric {
    return this.#metric('ForwardLagSeconds', { statistic: Stats.MAXIMUM, ...options });
  }

  /** Messages that were refused, and batches that were gone before they were read. By default the sum over a minute. */
  metricSkipped(options?: MetricOptions): Metric {
    return this.#metric('ForwardSkipped', { statistic: Stats.SUM, ...options });
  }

  #metric(metricName: ForwardMetricName, options: MetricOptions): Metric {
    const dimensionsMap = { [ARCHIVE_DIMENSION]: this.#archive.bucket.bucketName };
    return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, period: INTERVAL, ...options });
  }
}

/** It can write no cluster's checkpoint. */
function stateRight({ table }: EventArchive): PolicyStatement {
  return new PolicyStatement({
    actions: ['dynamodb:UpdateItem', 'dynamodb:DeleteItem'],
    resources: [table.tableArn],
    conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [`${FORWARD_KEY_PREFIX}*`] } },
  });
}
