// The rights on an archive, as data, since each goes into an identity's policy, a resource's, or both.

import { ArnFormat, Aws, Stack, Token } from 'aws-cdk-lib';
import { AccountPrincipal, Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { PARAMETER_PATH, parameterName } from '../lambda/catalog/deployment.js';
import { FORWARD_KEY_PREFIX } from '../lambda/forward/state/progress.js';
import { DAYS_PREFIX, EVENTS_PREFIX, GAPS_PREFIX, REDACTIONS_PREFIX } from '../lambda/log/keys.js';
import type { IEventArchive } from './archive/types.js';

export interface Right {
  actions: string[];
  resources: string[];
  conditions?: Record<string, Record<string, unknown>>;
}

export interface Access {
  /** With none, every cluster. */
  cluster?: string | readonly string[];
  /** A collector has no use for the closed days. Its account does, since people there read them. */
  use: 'read' | 'collect' | 'read and collect';
}

export const KEY_USE = ['kms:Encrypt', 'kms:Decrypt', 'kms:ReEncrypt*', 'kms:GenerateDataKey*', 'kms:DescribeKey'];

/** None of them can delete. */
export function archiveRights(archive: IEventArchive, access: Access): Right[] {
  return [...bucketRights(archive, access), tableRight(archive, access), ...keyRights(archive, access)];
}

export function bucketRights({ bucket }: IEventArchive, { cluster, use }: Access): Right[] {
  const under = (prefix: string): string[] =>
    cluster === undefined ? [`${prefix}*`] : [cluster].flat().map((name) => `${prefix}cluster=${name}/*`);
  const log = [...under(EVENTS_PREFIX), ...under(GAPS_PREFIX)];
  const days = use === 'collect' ? [] : under(DAYS_PREFIX);
  // For `status` and backtests.
  const forward = cluster === undefined && use === 'read' ? [`${FORWARD_KEY_PREFIX}*`] : [];
  const [written, onlyRead] = use === 'read' ? [[], [...log, ...days, ...forward]] : [log, days];
  const objects = (patterns: string[]): string[] => patterns.map((pattern) => bucket.arnForObjects(pattern));
  return [
    { actions: ['s3:GetObject', 's3:PutObject'], resources: objects(written) },
    { actions: ['s3:GetObject'], resources: objects(onlyRead) },
    {
      actions: ['s3:ListBucket'],
      resources: [bucket.bucketArn],
      conditions: {
        StringLike: { 's3:prefix': [...log, ...days, ...forward, ...(use === 'collect' ? [] : [REDACTIONS_PREFIX])] },
      },
    },
  ].filter(({ resources }) => resources.length > 0);
}

export function tableRight({ table }: IEventArchive, { cluster, use }: Access): Right {
  const actions = ['dynamodb:GetItem', ...(use === 'read' ? [] : ['dynamodb:PutItem'])];
  const resources = [table.tableArn];
  // A scan names no key, so a condition on keys would not hold it back.
  if (cluster === undefined) return { actions: [...actions, 'dynamodb:Scan'], resources };
  const conditions = { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [cluster].flat() } };
  return { actions, resources, conditions };
}

/** It can write no cluster's checkpoint. */
export function forwardStateRight({ table }: IEventArchive): Right {
  const conditions = { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [`${FORWARD_KEY_PREFIX}*`] } };
  return { actions: ['dynamodb:UpdateItem', 'dynamodb:DeleteItem'], resources: [table.tableArn], conditions };
}

/** An existing bucket can have another key than the archive's table. */
export function keysOf({ encryptionKey, bucket }: IEventArchive): IKey[] {
  return [...new Set([encryptionKey, bucket.encryptionKey])].flatMap((key) => key ?? []);
}

export function keyUse({ env }: IEventArchive, { use }: Access): Omit<Right, 'resources'> {
  const actions = ['kms:Decrypt', ...(use === 'read' ? [] : ['kms:GenerateDataKey'])];
  return { actions, conditions: viaServices(env.region, 's3', 'dynamodb') };
}

/** It opens nothing by itself: each of these services first asks for a right of its own. */
export function useThrough(key: IKey, actions: string[], ...services: string[]): Right {
  return { actions, resources: [key.keyArn], conditions: viaServices(key.env.region, ...services) };
}

/** Holds a use of the key to requests that these services make for the caller. The suffix is that of every partition. */
function viaServices(region: string, ...services: string[]): Right['conditions'] {
  return { StringEquals: { 'kms:ViaService': services.map((service) => `${service}.${region}.amazonaws.com`) } };
}

export function keyRights(archive: IEventArchive, access: Access): Right[] {
  const use = keyUse(archive, access);
  const keys = keysOf(archive);
  if (keys.length > 0) return [{ ...use, resources: keys.map(({ keyArn }) => keyArn) }];
  if (archive.table.node.defaultChild) return [];

  // An imported archive may have a key, or get one later. The key's own policy says who may use it.
  const { bucket, table, env } = archive;
  const resources = [`arn:${Aws.PARTITION}:kms:${env.region}:*:key/*`];
  return [
    { 'kms:EncryptionContext:aws:s3:arn': [bucket.bucketArn, bucket.arnForObjects('*')] },
    { 'kms:EncryptionContext:aws:dynamodb:tableName': table.tableName },
  ].map((context) => ({ ...use, resources, conditions: { ...use.conditions, StringLike: context } }));
}

/** For `--from` and `use`: one name, or with none every name in the region. */
export function parameterRight(scope: Construct, name?: string): Right {
  const arnOf = (path: string): string => Stack.of(scope).formatArn({ service: 'ssm', resource: `parameter${path}` });
  if (name !== undefined) return { actions: ['ssm:GetParameter'], resources: [arnOf(parameterName(name))] };
  const resources = [PARAMETER_PATH, parameterName('*')].map(arnOf);
  return { actions: ['ssm:GetParameter', 'ssm:GetParametersByPath'], resources };
}

/** Secrets Manager ends an ARN with six characters of its own, which a name or a partial ARN lacks. */
export function secretsRight(stack: Stack, secrets: string[]): Right {
  const common = { service: 'secretsmanager', resource: 'secret', arnFormat: ArnFormat.COLON_RESOURCE_NAME };
  const resources = secrets.flatMap((secret) => {
    // A value from another construct is taken for an ARN, as `secretArn` gives.
    if (secret.startsWith('arn:') || secret.startsWith('${')) return [secret, `${secret}-??????`];
    return stack.formatArn({ ...common, resourceName: `${secret}-??????` });
  });
  return { actions: ['secretsmanager:GetSecretValue'], resources };
}

/** In the grantee's own policy. */
export function grantAll(grantee: IGrantable, rights: Right[]): Grant {
  const grants = rights.map(({ resources, ...it }) =>
    Grant.addToPrincipal({ grantee, resourceArns: resources, ...it }),
  );
  return grants.reduce((all, it) => all.combine(it));
}

/**
 * `inside`: an identity of this account, whose own policy is all that it takes. `outside`: one of another account, or
 * a bare principal, which has no policy that we could write. `unsure`: its account is known, and the stack's is not.
 */
export function granteeKindOf({ grantPrincipal }: IGrantable, account: string): 'inside' | 'outside' | 'unsure' {
  // Roles, users, groups and policies are constructs, or stand for one, and all know their account.
  const theirs = grantPrincipal.principalAccount;
  const isBare =
    theirs === undefined ? !Construct.isConstruct(grantPrincipal) : grantPrincipal instanceof AccountPrincipal;
  if (isBare) return 'outside';
  if (theirs === undefined || theirs === account || Token.isUnresolved(theirs)) return 'inside';
  return Token.isUnresolved(account) ? 'unsure' : 'outside';
}
