import { CfnOutput, Duration, Stack, Validations } from 'aws-cdk-lib';
import { type Alarm, Metric, type MetricOptions, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import { type Grant, type IGrantable, type IRole, Role } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { CollectMetricName } from '../../lambda/collect/telemetry.js';
import { UsageError } from '../../lambda/errors.js';
import { CLUSTER_DIMENSION, METRIC_NAMESPACE } from '../../lambda/metrics.js';
import { EventArchive } from '../archive/event-archive.js';
import { granteeKindOf } from '../archive/grantee.js';
import { describeImported, grantImported } from '../archive/imported-archive.js';
import type { IEventArchive } from '../archive/types.js';
import { DeploymentParameter } from '../deployment-parameter.js';
import { archiveRights, grantAll, parameterRight, statementOf } from '../grants.js';
import { resourceName } from '../names.js';
import type { CollectorOptions } from '../props.js';
import { addScheduledFunction } from '../scheduled-function.js';
import { type CollectorSettings, parseCollectorSettings } from '../settings.js';
import { resolveStandards } from '../standards.js';
import { addSecurityGroup, placeInVpc } from '../vpc.js';
import { addClusterAccess } from './access.js';
import { CollectorAlarms } from './alarms.js';
import { addDashboard } from './dashboard.js';
import { environmentOf } from './environment.js';

export interface EventCollectorProps extends CollectorOptions {
  /** Where the Events go. For an archive in another account or region, use `EventArchive.fromAttributes`. */
  readonly archive: IEventArchive;
}

/** Archives one cluster's Events on a schedule, and raises an alarm when it falls behind or records a gap. */
export class EventCollector extends Construct {
  readonly cluster: string;
  readonly function: LambdaFunction;
  readonly logGroup: ILogGroup;
  readonly lagAlarm: Alarm;
  readonly gapAlarm: Alarm;
  readonly #archive: IEventArchive;
  readonly #interval: Duration;

  constructor(scope: Construct, id: string, props: EventCollectorProps) {
    super(scope, id);
    const settings = parseCollectorSettings(props);
    const { archive } = props;
    const { cluster, access = 'none' } = settings;
    const own = archive instanceof EventArchive ? archive : undefined;
    const parameter = DeploymentParameter.of(this, cluster);
    own?._addCollector(this, cluster, parameter);
    const standards = resolveStandards(this, props, own?._standards);
    const location = own?._location ?? describeImported(archive);
    this.cluster = cluster;
    this.#archive = archive;
    this.#interval = Duration.minutes(Duration.millis(settings.interval).toMinutes());

    const job = addScheduledFunction(this, {
      job: { name: 'collect', standards, parameter },
      description: `Archives the Kubernetes Events of ${cluster}`,
      bundle: 'dist/lambda',
      memorySize: settings.memoryMb,
      timeout: Duration.millis(settings.timeout),
      environment: environmentOf(settings, location),
      interval: this.#interval,
      scheduleDescription: `Runs kube-logbook for ${cluster}`,
      role: props.role ?? this.#importRole(settings),
    });
    this.function = job.function;
    this.logGroup = job.logGroup;
    for (const right of archiveRights(archive, { cluster, use: 'collect' })) job.addToPolicy(statementOf(right));
    addClusterAccess(this, job, settings);
    const { vpcId, subnetIds } = settings;
    if (vpcId !== undefined) {
      const securityGroupIds = settings.securityGroupIds ?? [addSecurityGroup(this, vpcId, cluster)];
      placeInVpc(job, { subnetIds, securityGroupIds });
    }
    Validations.of(job.role).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason:
        "Objects are named by the cluster's own prefixes, network interfaces have no ARN yet, and a key that is not " +
        "named is held to the archive's bucket and table.",
    });
    parameter.describe(() => ({ archive: location, collector: { cluster, role: job.role.roleArn, access } }));

    const statusCommand =
      `AWS_REGION=${location.region} kube-logbook status --cluster ${cluster} --archive ${location.url} ` +
      `--table ${location.table}`;
    new CfnOutput(this, 'Status', { value: statusCommand, description: 'Shows the lag and the gaps' });

    const alarms = new CollectorAlarms(this, 'Alarms', {
      settings,
      recipients: { ...settings, alarmTopic: props.alarmTopic, key: standards.key },
      lag: this.metricCheckpointLag(),
      gaps: this.metricGaps(),
      logGroupName: this.logGroup.logGroupName,
      statusCommand,
    });
    this.lagAlarm = alarms.lag;
    this.gapAlarm = alarms.gaps;
    own?._alarms.offerTopics(this, alarms.topics);
    if (settings.dashboard) addDashboard(this);
  }

  /** Seconds since the time up to which Events are archived. By default the maximum over one interval. */
  metricCheckpointLag(options?: MetricOptions): Metric {
    return this.#metric('CheckpointLagSeconds', { statistic: Stats.MAXIMUM, ...options });
  }

  /** Versions that runs read, new or not. By default the sum over one interval. */
  metricEventsSeen(options?: MetricOptions): Metric {
    return this.#metric('EventsSeen', options);
  }

  /** Versions that runs stored. By default the sum over one interval. */
  metricEventsArchived(options?: MetricOptions): Metric {
    return this.#metric('EventsArchived', options);
  }

  /** Gaps that runs recorded. By default the sum over one interval. */
  metricGaps(options?: MetricOptions): Metric {
    return this.#metric('Gaps', options);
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

  #metric(metricName: CollectMetricName, options: MetricOptions = {}): Metric {
    const dimensionsMap = { [CLUSTER_DIMENSION]: this.cluster };
    const defaults = { statistic: Stats.SUM, period: this.#interval };
    return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, ...defaults, ...options });
  }
}
