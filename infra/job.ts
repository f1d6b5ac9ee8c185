// What the functions of the three jobs have in common. The ids make logical ids, which must not change.

import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AssetStaging, Duration, RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import { Alarm, Metric, type MetricOptions, Stats } from 'aws-cdk-lib/aws-cloudwatch';
import { type IRole, PolicyStatement, type PolicyStatementProps, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Architecture, Code, type FunctionOptions, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { type ILogGroup, LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke } from 'aws-cdk-lib/aws-scheduler-targets';
import type { Construct } from 'constructs';
import { isLag, METRIC_NAMESPACE } from '../lambda/metrics.js';
import type { DeploymentParameter } from './deployment-parameter.js';
import { KEY_USE, useThrough } from './grants.js';
import { packagePath } from './names.js';
import { addStatementsOutput, addToKeyPolicy } from './resource-policy.js';
import { applyStandards, type Standards } from './standards.js';

export interface JobOwner {
  standards: Standards;
  /** Where `doctor` finds it. */
  parameter: DeploymentParameter;
  /** Those of its metrics. */
  dimensionsMap: Record<string, string>;
}

interface JobProps
  extends JobOwner,
    Pick<FunctionOptions, 'description' | 'memorySize' | 'environment' | 'layers' | 'role'> {
  /** That of the command which runs the same code. */
  name: keyof typeof BUNDLES;
  timeout: Duration;
  interval: Duration;
  scheduleDescription: string;
  /** What cdk-nag is told of the wildcards in its rights. */
  wildcardReason: string;
}

export interface Job<MetricName extends string = string> {
  function: LambdaFunction;
  /** It may write the function's log, and use the key through the services that it is given rights to. */
  role: IRole;
  logGroup: ILogGroup;
  /** Adds to the role's policy, and for a role that was given, to the output that says what it needs. */
  allow(...rights: PolicyStatementProps[]): void;
  /** By default over one interval: the maximum of a lag, and the sum of a count. */
  metric(name: MetricName, options?: MetricOptions): Metric;
}

const BUNDLES = { collect: 'dist/lambda', compact: 'dist/compact', forward: 'dist/forward' };

/** The next run is the retry, and a run that starts late would only race it. */
const NO_RETRIES = { retryAttempts: 0, maxEventAge: Duration.minutes(1) };

/** The standards cover all under `scope`, and every alarm there is listed as the job's. */
export function addJob(scope: Construct, props: JobProps): Job {
  const { name, standards, parameter, dimensionsMap, interval, scheduleDescription, wildcardReason, ...options } =
    props;
  const { key } = standards;
  for (const it of [scope, parameter]) applyStandards(it, standards);

  const role = props.role ?? new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM5', reason: wildcardReason });
  const needs: PolicyStatement[] = [];
  const allow: Job['allow'] = (...rights) => {
    for (const statement of rights.map((right) => new PolicyStatement(right))) {
      needs.push(statement);
      role.addToPrincipalPolicy(statement);
    }
  };
  if (props.role) {
    addStatementsOutput(scope, 'RoleStatements', 'What the role needs. Add these if it is immutable', needs);
  }

  const logGroup = new LogGroup(scope, 'Logs', {
    retention: RetentionDays.ONE_MONTH,
    encryptionKey: key,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  allow({ actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logGroup.logGroupArn] });
  if (key) {
    allowFunctions(scope, key);
    allow(useThrough(key, ['kms:Decrypt', 'kms:GenerateDataKey'], 's3', 'dynamodb', 'secretsmanager', 'sns'));
    // CloudWatch Logs asks as much of its caller as of itself.
    allow(useThrough(key, KEY_USE, 'logs'));
  }

  const lambda = new LambdaFunction(scope, 'Function', {
    ...options,
    code: Code.fromAsset(packagePath(BUNDLES[name]), { sourceKMSKey: key }),
    handler: 'handler.handler',
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    environmentEncryption: key,
    role,
    logGroup,
    ...NO_RETRIES,
  });
  makeAssetsReadable(scope);
  Validations.of(lambda).acknowledge({
    id: 'AwsSolutions-L1',
    reason: 'The runtime is pinned to the one that the bundle is tested on.',
  });
  const schedule = addSchedule(scope, lambda, props);

  parameter.describe(() => ({
    job: {
      name,
      function: lambda.functionName,
      schedule: schedule.scheduleName,
      logGroup: logGroup.logGroupName,
      alarms: scope.node.findAll().flatMap((it) => (it instanceof Alarm ? it.alarmName : [])),
      intervalSeconds: interval.toSeconds(),
      timeoutSeconds: props.timeout.toSeconds(),
    },
  }));
  const metric: Job['metric'] = (metricName, given) => {
    const statistic = isLag(metricName) ? Stats.MAXIMUM : Stats.SUM;
    const identity = { namespace: METRIC_NAMESPACE, metricName, dimensionsMap };
    return new Metric({ ...identity, statistic, period: interval, ...given });
  };
  return { function: lambda, role, logGroup, allow, metric };
}

/** For a function's log group and its code. Its variables and its schedule go by the rights of roles. */
function allowFunctions(scope: Construct, key: IKey): void {
  const { account, partition } = Stack.of(scope);
  const { region } = key.env;
  addToKeyPolicy(key, ServicePrincipal.fromStaticServicePrincipleName(`logs.${region}.amazonaws.com`), KEY_USE, {
    ArnLike: { 'kms:EncryptionContext:aws:logs:arn': `arn:${partition}:logs:${region}:${account}:log-group:*` },
  });
  addToKeyPolicy(key, new ServicePrincipal('lambda.amazonaws.com'), ['kms:GenerateDataKey', 'kms:Decrypt'], {
    StringLike: {
      'kms:EncryptionContext:aws:lambda:FunctionArn': `arn:${partition}:lambda:${region}:${account}:function:*`,
    },
  });
}

function addSchedule(scope: Construct, lambda: LambdaFunction, props: JobProps): Schedule {
  const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } };
  const role = new Role(scope, 'ScheduleRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
  });
  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: "The wildcard is the one function's own versions.",
  });
  const input = ScheduleTargetInput.fromObject({ trigger: 'schedule' });
  return new Schedule(scope, 'Schedule', {
    description: props.scheduleDescription,
    schedule: ScheduleExpression.rate(props.interval),
    target: new LambdaInvoke(lambda, { input, role, ...NO_RETRIES }),
    // The CDK lets the role decrypt with it.
    key: props.standards.key,
  });
}

/** Lambda runs code as another user. The CDK zips the modes that it finds, which under `umask 077` lock that user out. */
export function makeAssetsReadable(scope: Construct): void {
  for (const it of scope.node.findAll()) if (it instanceof AssetStaging) makeReadable(it.absoluteStagedPath);
}

function makeReadable(path: string): void {
  const stats = statSync(path);
  const wanted = stats.isDirectory() ? 0o555 : 0o444;
  if ((stats.mode & wanted) !== wanted) chmodSync(path, stats.mode | wanted);
  if (stats.isDirectory()) for (const name of readdirSync(path)) makeReadable(join(path, name));
}
