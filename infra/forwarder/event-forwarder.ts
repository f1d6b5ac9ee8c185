import { Duration, Stack } from 'aws-cdk-lib';
import type { Alarm, Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { UsageError } from '../../lambda/errors.js';
import type { ForwardMetricName } from '../../lambda/forward/result.js';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { asKey, asVariable } from '../../lambda/settings.js';
import type { EventArchive } from '../archive/event-archive.js';
import { addJob, type Job } from '../job.js';
import { placeInVpc } from '../vpc.js';
import { deployableRoutes, destinationRights, ROUTES_PATH, routesLayer } from './routes.js';
import { type EventForwarderProps, parseForwarderSettings } from './settings.js';

const MAX_LAG = Duration.minutes(10);

const forwarded = new WeakSet<EventArchive>();

/** Sends alerts and records from an archive's log, and raises an alarm when a destination falls behind or refuses any. */
export class EventForwarder extends Construct {
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly skipAlarm: Alarm;
  readonly #job: Job<ForwardMetricName>;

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
    const routes = deployableRoutes(settings.routes, settings.environment);

    const job = addJob(this, {
      name: 'forward',
      ...archive._shared,
      description: 'Sends alerts and Kubernetes Events from the archive',
      layers: [routesLayer(this, routes)],
      memorySize: settings.memoryMb,
      // A run begins new work for about a minute. The rest is for its last message, and for saving.
      timeout: Duration.seconds(80),
      environment: {
        ...settings.environment,
        [asVariable('archive')]: archive.url,
        [asVariable('table')]: archive.table.tableName,
        [asVariable('routes')]: ROUTES_PATH,
      },
      interval: Duration.minutes(1),
      scheduleDescription: "Runs kube-logbook's routes",
      wildcardReason: "Objects and log streams are named by their prefixes, a secret's ARN by all but its ending.",
    });
    this.#job = job;
    this.function = job.function;
    this.logGroup = job.logGroup;
    archive.grantRead(job.role);
    // It can write no cluster's checkpoint.
    job.allow({
      actions: ['dynamodb:UpdateItem', 'dynamodb:DeleteItem'],
      resources: [archive.table.tableArn],
      conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [`${FORWARD_KEY_PREFIX}*`] } },
    });
    job.allow(...destinationRights(this, routes, settings.environment));
    const { vpcId, subnetIds, securityGroupIds } = settings;
    if (vpcId !== undefined) placeInVpc(job, { subnetIds, securityGroupIds });

    const name = archive.workgroupName.replace('kube-logbook', 'KubeLogbook');
    const status = `kube-logbook status --archive ${archive.url} --table ${archive.table.tableName}`;
    this.lagAlarm = archive._alarms.addLag(this, {
      alarmName: `${name}-forward-lag`,
      alarmDescription:
        `A destination has waited over ${MAX_LAG.toMinutes()} minutes for alerts or Events. It catches up when it is back. ` +
        `First check which one, and why, with: ${status}. If none lags, read the log group ${this.logGroup.logGroupName}.`,
      metric: this.metricLag(),
      threshold: MAX_LAG.toSeconds(),
      evaluationPeriods: 5,
    });
    this.skipAlarm = archive._alarms.addLoss(this, 'Skipped', {
      alarmName: `${name}-forward-skipped`,
      alarmDescription: `A destination did not get some alerts or Events, and never will. First check which one, and why, with: ${status}`,
      metric: this.metricSkipped(),
      // One alarm should cover a spell of refusals.
      evaluationPeriods: 15,
    });
  }

  /** Seconds that the destination furthest behind has waited. By default the maximum over a minute. */
  metricLag(options?: MetricOptions): Metric {
    return this.#job.metric('ForwardLagSeconds', options);
  }

  /** Messages that were refused, and batches that were gone before they were read. By default the sum over a minute. */
  metricSkipped(options?: MetricOptions): Metric {
    return this.#job.metric('ForwardSkipped', options);
  }
}
