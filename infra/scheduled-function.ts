// What the functions of the three jobs have in common. The ids are released logical ids, and must not change.

import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AssetStaging, Duration, RemovalPolicy, Stack, Validations } from 'aws-cdk-lib';
import { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import { type IRole, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Architecture, Code, type FunctionOptions, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { type ILogGroup, LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke } from 'aws-cdk-lib/aws-scheduler-targets';
import type { Construct } from 'constructs';
import { addStatementsOutput } from './archive/resource-policy.js';
import type { DeploymentParameter } from './deployment-parameter.js';
import { allowFunctions, USE, viaServices } from './key.js';
import { packagePath } from './names.js';
import { applyStandards, type Standards } from './standards.js';

/** Whose rules a function follows, and where `doctor` finds it. `EventArchive._job` gives this for the archive's own. */
export interface Job {
  /** That of the command which runs the same code. */
  readonly name: string;
  readonly standards: Standards;
  readonly parameter: DeploymentParameter;
}

export interface ScheduledFunctionProps
  extends Pick<FunctionOptions, 'description' | 'memorySize' | 'timeout' | 'environment' | 'layers' | 'role'> {
  readonly job: Job;
  /** The built handler's folder in the package, such as `dist/lambda`. */
  readonly bundle: string;
  readonly interval: Duration;
  readonly scheduleDescription: string;
}

export interface ScheduledFunction {
  readonly function: LambdaFunction;
  /** It may write the function's log, and use the key through the services that it is given rights to. */
  readonly role: IRole;
  readonly logGroup: ILogGroup;
  readonly schedule: Schedule;
  /** Adds to the role's policy, and for a role that was given, to the output that says what it needs. */
  addToPolicy(statement: PolicyStatement): void;
}

/** The next run is the retry, and a run that starts late would only race it. */
const NO_RETRIES = { retryAttempts: 0, maxEventAge: Duration.minutes(1) };

/** The standards cover all under `scope`, and every alarm there is listed as the job's. */
export function addScheduledFunction(scope: Construct, props: ScheduledFunctionProps): ScheduledFunction {
  const { job, bundle, interval, scheduleDescription, ...options } = props;
  const { key } = job.standards;
  for (const it of [scope, job.parameter]) applyStandards(it, job.standards);

  const role = props.role ?? new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  const needs: PolicyStatement[] = [];
  const addToPolicy = (statement: PolicyStatement): void => {
    needs.push(statement);
    role.addToPrincipalPolicy(statement);
  };
  if (props.role) {
    addStatementsOutput(scope, 'RoleStatements', 'What the role needs. Add these if it is immutable', needs);
  }

  const logGroup = new LogGroup(scope, 'Logs', {
    retention: RetentionDays.ONE_MONTH,
    encryptionKey: key,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  const writeLog = { actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logGroup.logGroupArn] };
  addToPolicy(new PolicyStatement(writeLog));
  if (key) {
    allowFunctions(scope, key);
    addToPolicy(useThrough(key, ['kms:Decrypt', 'kms:GenerateDataKey'], ['s3', 'dynamodb', 'secretsmanager', 'sns']));
    // CloudWatch Logs asks as much of its caller as of itself.
    addToPolicy(useThrough(key, USE, ['logs']));
  }

  const lambda = new LambdaFunction(scope, 'Function', {
    ...options,
    code: Code.fromAsset(packagePath(bundle), { sourceKMSKey: key }),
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

  job.parameter.describe(() => ({
    job: {
      name: job.name,
      function: lambda.functionName,
      schedule: schedule.scheduleName,
      logGroup: logGroup.logGroupName,
      alarms: scope.node.findAll().flatMap((it) => (it instanceof Alarm ? it.alarmName : [])),
      intervalSeconds: interval.toSeconds(),
      timeoutSeconds: (props.timeout ?? Duration.seconds(3)).toSeconds(),
    },
  }));
  return { function: lambda, role, logGroup, schedule, addToPolicy };
}

/** It opens nothing by itself: each of these services first asks for a right of its own. */
function useThrough(key: IKey, actions: string[], services: string[]): PolicyStatement {
  const conditions = { StringEquals: viaServices(key.env.region, ...services) };
  return new PolicyStatement({ actions, resources: [key.keyArn], conditions });
}

function addSchedule(scope: Construct, lambda: LambdaFunction, props: ScheduledFunctionProps): Schedule {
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
    key: props.job.standards.key,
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
