import { Aws, CfnRule, Fn, Stack, Tags, Token, TokenComparison } from 'aws-cdk-lib';
import { AccountPrincipal, type IManagedPolicy, ManagedPolicy, PermissionsBoundary } from 'aws-cdk-lib/aws-iam';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';
import { UsageError } from '../lambda/errors.js';
import { KEY_USE } from './grants.js';
import { addToKeyPolicy } from './resource-policy.js';

/** An organisation's rules. A collector on an `EventArchive` of its own app takes the archive's by default. */
export interface StandardsOptions {
  /**
   * A customer-managed key in the stack's region, for the buckets, the table, the topic, and each function's code,
   * variables, log and schedule. A key that this app makes gets the policy that they need. For another it is printed.
   * @default - each service's own key
   */
  readonly encryptionKey?: IKey;
  /**
   * `encryptionKey`, by its ARN.
   * @default - each service's own key
   */
  readonly kmsKeyArn?: string;
  /**
   * The boundary of every role that is made: a policy, its name or its ARN.
   * @default - none
   */
  readonly permissionsBoundary?: string | IManagedPolicy;
  /**
   * Tags for everything that takes them.
   * @default {}
   */
  readonly tags?: Readonly<Record<string, string>>;
}

/** What an organisation asks of all that a construct makes. */
export interface Standards {
  readonly key?: IKey;
  readonly boundary?: IManagedPolicy;
  readonly tags: Readonly<Record<string, string>>;
}

export function resolveStandards(scope: Construct, props: StandardsOptions, inherited?: Standards): Standards {
  const { kmsKeyArn, permissionsBoundary: policy, tags } = props;
  const key = kmsKeyArn === undefined ? props.encryptionKey : Key.fromKeyArn(scope, 'Key', kmsKeyArn);
  if (key) adoptKey(scope, key);
  const boundary = typeof policy === 'string' ? importBoundary(scope, policy) : policy;
  return {
    key: key ?? inherited?.key,
    boundary: boundary ?? inherited?.boundary,
    tags: { ...inherited?.tags, ...tags },
  };
}

/** Refuses a key that the stack's services could not use, and lets in the stack's account if the key is not its own. */
function adoptKey(scope: Construct, key: IKey): void {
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
  if (key.env.account !== account) addToKeyPolicy(key, new AccountPrincipal(account), [...KEY_USE, 'kms:CreateGrant']);
}

function importBoundary(scope: Construct, policy: string): IManagedPolicy {
  const owner = /^arn:[^:]+:iam::(\d{12}):/.exec(policy)?.[1];
  const { account } = Stack.of(scope);
  if (owner !== undefined && Token.compareStrings(owner, account) === TokenComparison.DIFFERENT) {
    throw new UsageError(
      `permissionsBoundary is a policy of account ${owner}, and the stack goes to ${account}. Give the policy's name alone, which serves in each account.`,
    );
  }
  // A value from another construct is taken for an ARN, as `managedPolicyArn` gives.
  return policy.startsWith('arn:') || policy.startsWith('${')
    ? ManagedPolicy.fromManagedPolicyArn(scope, 'Boundary', policy)
    : ManagedPolicy.fromManagedPolicyName(scope, 'Boundary', policy);
}

/** Covers what is added under `scope` later too. The key is for each resource to take. */
export function applyStandards(scope: Construct, { boundary, tags }: Standards): void {
  if (boundary) PermissionsBoundary.of(scope).apply(boundary);
  for (const [name, value] of Object.entries(tags)) Tags.of(scope).add(name, value);
}
