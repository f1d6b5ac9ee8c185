import { CfnOutput, Duration, Stack } from 'aws-cdk-lib';
import {
  type Alarm,
  AlarmWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  LogQueryWidget,
  type Metric,
  type MetricOptions,
} from 'aws-cdk-lib/aws-cloudwatch';
import { type Grant, type IGrantable, type IRole, Role } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { CollectMetricName } from '../../lambda/collect/telemetry.js';
import { UsageError } from '../../lambda/errors.js';
import { maxLag } from '../../lambda/log/checkpoint.js';
import { CLUSTER_DIMENSION } from '../../lambda/metrics.js';
import { formatDuration, SECOND } from '../../lambda/time.js';
import { Alarms } from '../alarms.js';
import { EventArchive } from '../archive/event-archive.js';
import { grantImported } from '../archive/imported-archive.js';
import type { IEventArchive } from '../archive/types.js';
import { DeploymentParameter } from '../deployment-parameter.js';
import { archiveRights, grantAll, granteeKindOf, parameterRight } from '../grants.js';
import { addJob, type Job } from '../job.js';
import { resourceName } from '../names.js';
import { resolveStandards } from '../standards.js';
import { addSecurityGroup, placeInVpc } from '../vpc.js';
import { addClusterAccess } from './access.js';
import type { EventCollectorProps } from './props.js';
import { type CollectorSettings, environmentOf, parseCollectorSettings } from './settings.js';

/** Archives one cluster's Events on a schedule, and raises an alarm when it falls behind or records a gap. */
export class EventCollector extends Construct {
  readonly cluster: string;
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly gapAlarm: Alarm;
  readonly #archive: IEventArchive;
  readonly #job: Job<CollectMetricName>;

  constructor(scope: Construct, id: string, props: EventCollectorProps) {
    super(scope, id);
    const settings = parseCollectorSettings(props);
    const { archive, cluster, interval, vpcId, subnetIds, access = 'none' } = settings;
    const own = archive instanceof EventArchive ? archive : undefined;
    const parameter = DeploymentParameter.of(this, cluster);
    own?._addCollector(this, cluster, parameter);
    const standards = resolveStandards(this, settings, own?._shared.standards);
    // DynamoDB finds a table in another account only by its ARN, from which the collector also takes the region.
    const location = own?._location ?? { url: archive.url, table: archive.table.tableArn, ...archive.env };
    this.cluster = cluster;
    this.#archive = archive;

    const job = addJob(this, {
      name: 'collect',
      standards,
      parameter,
      description: `Archives the Kubernetes Events of ${cluster}`,
      memorySize: settings.memoryMb,
      timeout: Duration.millis(settings.timeout),
      environment: environmentOf(settings, location),
      interval: Duration.minutes(Duration.millis(interval).toMinutes()),
      scheduleDescription: `Runs kube-logbook for ${cluster}`,
      role: props.role ?? this.#importRole(settings),
      dimensionsMap: { [CLUSTER_DIMENSION]: cluster },
      wildcardReason:
        "Objects are named by the cluster's own prefixes, network interfaces have no ARN yet, and a key that is not " +
        "named is held to the archive's bucket and table.",
    });
    this.#job = job;
    this.function = job.function;
    this.logGroup = job.logGroup;
    job.allow(...archiveRights(archive, { cluster, use: 'collect' }));
    addClusterAccess(this, job, settings);
    if (vpcId !== undefined) {
      const securityGroupIds = settings.securityGroupIds ?? [addSecurityGroup(this, vpcId, cluster)];
      placeInVpc(job, { subnetIds, securityGroupIds });
    }
    parameter.describe(() => ({
      archive: location,
      collector: { cluster, role: job.role.roleArn, access, eksName: settings.eksName, namespace: settings.namespace },
    }));

    const statusCommand =
      `AWS_REGION=${location.region} kube-logbook status --cluster ${cluster} --archive ${location.url} ` +
      `--table ${location.table}`;
    new CfnOutput(this, 'Status', { value: statusCommand, description: 'Shows the lag and the gaps' });

    const alarmScope = new Construct(this, 'Alarms');
    const alarms = new Alarms(alarmScope, settings, standards.key);
    this.lagAlarm = alarms.addLag(alarmScope, {
      alarmName: `${resourceName(cluster)}-lag`,
      alarmDescription:
        `Events of ${cluster} have not been archived for over ${formatDuration(maxLag(interval))}, and are lost once they expire. ` +
        `First check "error" in the newest line of the log group ${job.logGroup.logGroupName}: it names the cause and the fix. ` +
        'If there is no new line, check that the schedule is enabled and the function is not throttled.',
      metric: this.metricCheckpointLag(),
      threshold: maxLag(interval) / SECOND,
      evaluationPeriods: 3,
    });
    this.gapAlarm = alarms.addLoss(alarmScope, 'Gaps', {
      alarmName: `${resourceName(cluster)}-gaps`,
      alarmDescription:
        `Some Events of ${cluster} may be missing from the archive. Collection goes on, and this alarm clears by itself. ` +
        `First check the gap's reason and its times with: ${statusCommand}`,
      metric: this.metricGaps(),
      evaluationPeriods: 5,
    });
    own?._alarms.fallBackOn(alarms);
    if (settings.dashboard) addDashboard(this, cluster, job, this.lagAlarm, this.gapAlarm);
  }

  /** Seconds since the time up to which Events are archived. By default the maximum over one interval. */
  metricCheckpointLag(options?: MetricOptions): Metric {
    return this.#job.metric('CheckpointLagSeconds', options);
  }

  /** Versions that runs read, new or not. By default the sum over one interval. */
  metricEventsSeen(options?: MetricOptions): Metric {
    return this.#job.metric('EventsSeen', options);
  }

  /** Versions that runs stored. By default the sum over one interval. */
  metricEventsArchived(options?: MetricOptions): Metric {
    return this.#job.metric('EventsArchived', options);
  }

  /** Gaps that runs recorded. By default the sum over one interval. */
  metricGaps(options?: MetricOptions): Metric {
    return this.#job.metric('Gaps', options);
  }

  /** Lets `grantee` read this cluster's records, gaps and checkpoint, and no other's. */
  grantRead(grantee: IGrantable): Grant {
    const { cluster } = this;
    const archive = this.#archive;
    if (archive instanceof EventArchive) return archive._readers.grantRead(grantee, cluster);
    return grantImported(this, archive, grantee, cluster).combine(grantAll(grantee, [parameterRight(this, cluster)]));
  }

  /** Stacks that share a role would overwrite each other's policy under the CDK's default name. */
  #importRole({ roleArn, cluster }: CollectorSettings): IRole | undefined {
    if (roleArn === undefined) return undefined;
    const role = Role.fromRoleArn(this, 'GivenRole', roleArn, { defaultPolicyName: resourceName(cluster) });
    if (granteeKindOf(role, Stack.of(this).account) !== 'outside') return role;
    throw new UsageError('roleArn is in another account than the stack, and Lambda takes only a role of its own.');
  }
}

const FAILED_RUNS = [
  'fields @timestamp, trigger, error',
  'filter ispresent(error)',
  'sort @timestamp desc',
  'limit 20',
];

function addDashboard(scope: Construct, cluster: string, job: Job, lag: IAlarm, gaps: IAlarm): void {
  const size = { width: 12, height: 6 };
  const events = { left: [job.metric('EventsSeen')], right: [job.metric('EventsArchived')] };
  const runs = { left: [job.function.metricDuration()], right: [job.function.metricErrors()] };
  const log = { logGroupNames: [job.logGroup.logGroupName], queryLines: FAILED_RUNS };
  // A dashboard's name is unique across an account's regions.
  const dashboardName = `${resourceName(cluster)}-${Stack.of(scope).region}`;
  // It begins a new row after each 24 of width.
  new Dashboard(scope, 'Dashboard', { dashboardName }).addWidgets(
    new AlarmWidget({ ...size, title: 'Checkpoint lag', alarm: lag }),
    new AlarmWidget({ ...size, title: 'Gaps', alarm: gaps }),
    new GraphWidget({ ...size, title: 'Events seen and archived', ...events }),
    new GraphWidget({ ...size, title: 'Duration and failed runs', ...runs }),
    new LogQueryWidget({ width: 24, title: 'Why runs failed', ...log }),
  );
}
