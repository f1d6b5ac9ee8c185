// What each service needs of a customer-managed key's policy. No statement names a resource of ours: that resource
// names the key, and CloudFormation refuses a cycle.

import { Aws, CfnRule, Fn, Stack, Token, TokenComparison } from 'aws-cdk-lib';
import { AccountPrincipal, type IPrincipal, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';
import { UsageError } from '../lambda/errors.js';
import { ResourcePolicy } from './resource-policy.js';

export const USE = ['kms:Encrypt', 'kms:Decrypt', 'kms:ReEncrypt*', 'kms:GenerateDataKey*', 'kms:DescribeKey'];

export function addToKeyPolicy(
  key: IKey,
  principal: IPrincipal,
  actions: string[],
  conditions?: Record<string, unknown>,
): void {
  const statement = new PolicyStatement({ principals: [principal], actions, resources: ['*'], conditions });
  ResourcePolicy.of(key, 'the KMS key, before the deploy').add(statement);
}

/** Refuses a key that the stack's services could not use, and lets in the stack's account if the key is not its own. */
export function adoptKey(scope: Construct, key: IKey): void {
  if (key.keyArn.includes(':alias/')) {
    throw new UsageError('encryptionKey is an alias, to which IAM can grant nothing. Import the key by its own ARN.');
  }
  const { account, region } = Stack.of(scope);
  const fix = `A key serves only its own region: give the stack a key in its region, or deploy with -c region=${key.env.region}.`;
  const regions = Token.compareStrings(key.env.region, region);
  if (regions === TokenComparison.DIFFERENT) {
    throw new UsageError(`the KMS key is in ${key.env.region}, and the stack in ${region}. ${fix}`);
  }
  if (regions === TokenComparison.ONE_UNRESOLVED && Token.isUnresolved(region)) {
    const assert = Fn.conditionEquals(Aws.REGION, key.env.region);
    const assertDescription = `The KMS key is in another region than the stack. ${fix}`;
    new CfnRule(scope, 'KeyRegion', { assertions: [{ assert, assertDescription }] });
  }
  if (key.env.account !== account) addToKeyPolicy(key, new AccountPrincipal(account), [...USE, 'kms:CreateGrant']);
}

/** For a function's log group and its code. Its variables and its schedule go by the rights of roles. */
export function allowFunctions(scope: Construct, key: IKey): void {
  const { account, partition } = Stack.of(scope);
  const { region } = key.env;
  addToKeyPolicy(key, ServicePrincipal.fromStaticServicePrincipleName(`logs.${region}.amazonaws.com`), USE, {
    ArnLike: { 'kms:EncryptionContext:aws:logs:arn': `arn:${partition}:logs:${region}:${account}:log-group:*` },
  });
  addToKeyPolicy(key, new ServicePrincipal('lambda.amazonaws.com'), ['kms:GenerateDataKey', 'kms:Decrypt'], {
    StringLike: {
      'kms:EncryptionContext:aws:lambda:FunctionArn': `arn:${partition}:lambda:${region}:${account}:function:*`,
    },
  });
}

/** For a topic that alarms publish to. */
export function allowAlarms(scope: Construct, key: IKey): void {
  addToKeyPolicy(key, new ServicePrincipal('cloudwatch.amazonaws.com'), ['kms:GenerateDataKey*', 'kms:Decrypt'], {
    StringEquals: { 'aws:SourceAccount': Stack.of(scope).account },
  });
}
