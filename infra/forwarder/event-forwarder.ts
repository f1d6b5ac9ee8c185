import { Duration, Stack } from 'aws-cdk-lib';
import type { Alarm, Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import * as z from 'zod';
import { UsageError } from '../../lambda/errors.js';
import type { ForwardMetricName } from '../../lambda/forward/result.js';
import type { RoutesDocument } from '../../lambda/forward/routes/document.js';
import { FORWARD_KEY_PREFIX } from '../../lambda/forward/state/progress.js';
import { asKey, asVariable, type Fields, isFields, type Naming } from '../../lambda/settings.js';
import type { EventArchive } from '../archive/event-archive.js';
import { bucketRights, forwardStateRight, keyRights } from '../grants.js';
import { addJob, type Job } from '../job.js';
import { memoryMb, networkSchema, parseProps } from '../settings.js';
import { placeInVpc } from '../vpc.js';
import { deployableRoutes, destinationRights, ROUTES_PATH, routesLayer } from './routes.js';

export interface EventForwarderProps {
  /** Whose clusters' Events are forwarded. An archive has one forwarder. */
  readonly archive: EventArchive;
  /** The path of a routes file, or the routes. */
  readonly routes: string | RoutesDocument;
  /**
   * The function's variables: those that the routes name with `{ env: NAME }`, and any such as `HTTPS_PROXY`. The
   * template shows them, so they are not for credentials.
   * @default - none
   */
  readonly environment?: Record<string, string>;
  /** @default 1024 */
  readonly memoryMb?: number;
  /**
   * For a destination that only a VPC reaches. It needs `subnetIds` and `securityGroupIds`.
   * @default - outside any VPC, wherever the collectors are
   */
  readonly vpcId?: string;
  readonly subnetIds?: string[];
  readonly securityGroupIds?: string[];
}

const VARIABLES_RULE = "must be variables, as in HTTPS_PROXY=http://proxy:3128,TOPIC=… and none of kube-logbook's own";

/** A comma that no name follows belongs to the value, as in NO_PROXY. */
const pairsOf = (text: string): unknown =>
  Object.fromEntries(text.split(/,(?=\w+=)/).map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1) ?? ['', '']));

const forwarderSchema = z.object({
  routes: z.custom<string | RoutesDocument>(
    (it) => (typeof it === 'string' && it !== '') || isFields(it),
    'must be the path of a routes file, or the routes',
  ),
  environment: z
    .preprocess(
      (it) => (typeof it === 'string' ? pairsOf(it) : it),
      z.record(z.string().regex(/^(?!KUBE_LOGBOOK_)[A-Za-z]\w+$/), z.string(VARIABLES_RULE), VARIABLES_RULE),
    )
    .default({}),
  memoryMb,
  ...networkSchema.shape,
});

type ForwarderSettings = z.output<typeof forwarderSchema>;

const FORWARDER_PROPS = Object.keys(forwarderSchema.shape);

/** `memoryMb` is the collector's context key, and `routesMemoryMb` this function's. */
const asContextKey: Naming = (prop) => (prop === 'routes' ? prop : `routes${prop[0]?.toUpperCase()}${prop.slice(1)}`);

export const FORWARDER_KEYS = FORWARDER_PROPS.map(asContextKey);

/** Undefined for a context that has none of the forwarder's keys. */
export function forwarderFromContext(context: Fields): ForwarderSettings | undefined {
  if (FORWARDER_KEYS.every((key) => context[key] === undefined)) return undefined;
  const props = Object.fromEntries(FORWARDER_PROPS.map((prop) => [prop, context[asContextKey(prop)]]));
  return parseForwarderSettings(props, asContextKey);
}

function parseForwarderSettings(props: object, name: Naming): ForwarderSettings {
  const network = networkSchema.keyof().options;
  const settings = parseProps(forwarderSchema, props, name);
  const missing = network.filter((key) => settings[key] === undefined);
  if (missing.length > 0 && missing.length < network.length) {
    throw new UsageError(
      `in a VPC, the routes need ${network.map(name).join(', ')}. Add ${missing.map(name).join(' and ')}.`,
    );
  }
  return settings;
}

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
    const { bucket, table } = archive;
    job.allow(...bucketRights(archive, { use: 'read' }), ...keyRights(archive, { use: 'read and collect' }));
    job.allow({ actions: ['s3:PutObject'], resources: [bucket.arnForObjects(`${FORWARD_KEY_PREFIX}*`)] });
    job.allow({ actions: ['dynamodb:GetItem'], resources: [table.tableArn] });
    job.allow(forwardStateRight(archive));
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
