// The rights on an archive, as data, since each goes into an identity's policy, a resource's, or both.

import { ArnFormat, Aws, Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';
import { PARAMETER_PATH, parameterName } from '../lambda/catalog/deployment.js';
import { DAYS_PREFIX, EVENTS_PREFIX, GAPS_PREFIX } from '../lambda/log/keys.js';
import type { IEventArchive } from './archive/types.js';
import { viaServices } from './key.js';

export interface Right {
  actions: string[];
  resourceArns: string[];
  conditions?: Record<string, Record<string, unknown>>;
}

export interface Access {
  /** With none, every cluster. */
  cluster?: string | readonly string[];
  /** A collector has no use for the closed days. Its account does, since people there read them. */
  use: 'read' | 'collect' | 'read and collect';
}

/** None of them can delete. */
export function archiveRights(archive: IEventArchive, access: Access): Right[] {
  return [...bucketRights(archive, access), tableRight(archive, access), ...keyRights(archive, access)];
}

export function bucketRights({ bucket }: IEventArchive, { cluster, use }: Access): Right[] {
  const under = (prefix: string): string[] =>
    cluster === undefined ? [`${prefix}*`] : [cluster].flat().map((name) => `${prefix}cluster=${name}/*`);
  const log = [...under(EVENTS_PREFIX), ...under(GAPS_PREFIX)];
  const days = use === 'collect' ? [] : under(DAYS_PREFIX);
  const [written, onlyRead] = use === 'read' ? [[], [...log, ...days]] : [log, days];
  const objects = (patterns: string[]): string[] => patterns.map((pattern) => bucket.arnForObjects(pattern));
  return [
    { actions: ['s3:GetObject', 's3:PutObject'], resourceArns: objects(written) },
    { actions: ['s3:GetObject'], resourceArns: objects(onlyRead) },
    {
      actions: ['s3:ListBucket'],
      resourceArns: [bucket.bucketArn],
      conditions: { StringLike: { 's3:prefix': [...log, ...days] } },
    },
  ].filter(({ resourceArns }) => resourceArns.length > 0);
}

export function tableRight({ table }: IEventArchive, { cluster, use }: Access): Right {
  const actions = ['dynamodb:GetItem', ...(use === 'read' ? [] : ['dynamodb:PutItem'])];
  const resourceArns = [table.tableArn];
  // A scan names no key, so a condition on keys would not hold it back.
  if (cluster === undefined) return { actions: [...actions, 'dynamodb:Scan'], resourceArns };
  const conditions = { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [cluster].flat() } };
  return { actions, resourceArns, conditions };
}

/** An existing bucket can have another key than the archive's table. */
export function keysOf({ encryptionKey, bucket }: IEventArchive): IKey[] {
  return [...new Set([encryptionKey, bucket.encryptionKey])].flatMap((key) => key ?? []);
}

export function keyUse({ env }: IEventArchive, { use }: Access): Omit<Right, 'resourceArns'> {
  const actions = ['kms:Decrypt', ...(use === 'read' ? [] : ['kms:GenerateDataKey'])];
  return { actions, conditions: { StringEquals: viaServices(env.region, 's3', 'dynamodb') } };
}

function keyRights(archive: IEventArchive, access: Access): Right[] {
  const use = keyUse(archive, access);
  const keys = keysOf(archive);
  if (keys.length > 0) return [{ ...use, resourceArns: keys.map(({ keyArn }) => keyArn) }];
  if (archive.table.node.defaultChild) return [];

  // An imported archive may have a key, or get one later. The key's own policy says who may use it.
  const { bucket, table, env } = archive;
  const resourceArns = [`arn:${Aws.PARTITION}:kms:${env.region}:*:key/*`];
  return [
    { 'kms:EncryptionContext:aws:s3:arn': [bucket.bucketArn, bucket.arnForObjects('*')] },
    { 'kms:EncryptionContext:aws:dynamodb:tableName': table.tableName },
  ].map((context) => ({ ...use, resourceArns, conditions: { ...use.conditions, StringLike: context } }));
}

/** For `--from` and `use`: one name, or with none every name in the region. */
export function parameterRight(scope: Construct, name?: string): Right {
  const arnOf = (path: string): string => Stack.of(scope).formatArn({ service: 'ssm', resource: `parameter${path}` });
  if (name !== undefined) return { actions: ['ssm:GetParameter'], resourceArns: [arnOf(parameterName(name))] };
  const resourceArns = [PARAMETER_PATH, parameterName('*')].map(arnOf);
  return { actions: ['ssm:GetParameter', 'ssm:GetParametersByPath'], resourceArns };
}

/** Secrets Manager ends an ARN with six characters of its own, which a name or a partial ARN lacks. */
export function secretArns(stack: Stack, secret: string): string[] {
  // A value from another construct is taken for an ARN, as `secretArn` gives.
  if (secret.startsWith('arn:') || secret.startsWith('${')) return [secret, `${secret}-??????`];
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return [
    stack.formatArn({ service: 'secretsmanager', resource: 'secret', resourceName: `${secret}-??????`, arnFormat }),
  ];
}

export function statementOf({ actions, resourceArns, conditions }: Right): PolicyStatement {
  return new PolicyStatement({ actions, resources: resourceArns, conditions });
}

/** In the grantee's own policy. */
export function grantAll(grantee: IGrantable, rights: Right[]): Grant {
  return rights.map((right) => Grant.addToPrincipal({ grantee, ...right })).reduce((all, it) => all.combine(it));
}
