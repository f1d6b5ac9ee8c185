import { relative } from 'node:path';
import { ArnFormat, Aws, CfnOutput, Stack } from 'aws-cdk-lib';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { RBAC_GROUP } from '../lambda/archive/deployment.js';
import { packagePath } from './names.js';
import type { ScheduledFunction } from './scheduled-function.js';
import type { CollectorSettings } from './settings.js';

const INTERFACE_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Gives the role what it needs to log in to the cluster, and tells the user the step that is left. */
export function addClusterAccess(scope: Construct, job: ScheduledFunction, settings: CollectorSettings): void {
  const { role } = job;
  const { cluster, access, endpoint, kubeconfigSecret } = settings;
  const stack = Stack.of(scope);
  const allow = (action: string, resources: string[]): void => {
    job.addToPolicy(new PolicyStatement({ actions: [action], resources }));
  };
  if (kubeconfigSecret !== undefined) allow('secretsmanager:GetSecretValue', secretArns(stack, kubeconfigSecret));
  else if (endpoint === undefined) {
    allow('eks:DescribeCluster', [stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: cluster })]);
  }

  const entry = { clusterName: cluster, principalArn: role.roleArn, type: 'STANDARD' };
  if (access === 'view-policy') {
    const policyArn = `arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`;
    new CfnAccessEntry(scope, 'AccessEntry', {
      ...entry,
      accessPolicies: [{ policyArn, accessScope: { type: 'cluster' } }],
    });
    return;
  }
  if (access === 'group') new CfnAccessEntry(scope, 'AccessEntry', { ...entry, kubernetesGroups: [RBAC_GROUP] });
  else if (kubeconfigSecret === undefined) {
    new CfnOutput(scope, 'RoleToMap', { value: role.roleArn, description: `Map this role to the group ${RBAC_GROUP}` });
  }
  const login = kubeconfigSecret ? '' : `aws eks update-kubeconfig --region ${stack.region} --name ${cluster} && `;
  const manifests = settings.enrich ? ['rbac.yaml', 'rbac-enrich.yaml'] : ['rbac.yaml'];
  const value = `${login}kubectl apply ${manifests.map((name) => `-f ${shellPath(name)}`).join(' ')}`;
  new CfnOutput(scope, 'ApplyRbac', { value, description: `Run this once against ${cluster}` });
}

function shellPath(manifest: string): string {
  const path = relative(process.cwd(), packagePath(manifest));
  return /^[\w./-]+$/.test(path) ? path : `"${path}"`;
}

/** Secrets Manager ends an ARN with six characters of its own, which a name or a partial ARN lacks. */
function secretArns(stack: Stack, secret: string): string[] {
  // A value from another construct is taken for an ARN, as `secretArn` gives.
  if (secret.startsWith('arn:') || secret.startsWith('${')) return [secret, `${secret}-??????`];
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return [
    stack.formatArn({ service: 'secretsmanager', resource: 'secret', resourceName: `${secret}-??????`, arnFormat }),
  ];
}

/** Works from ids alone, so that a synth needs no credentials to look the VPC up. */
export function placeInVpc(scope: Construct, job: ScheduledFunction, settings: CollectorSettings): void {
  const { vpcId, subnetIds } = settings;
  if (vpcId === undefined) return;
  const securityGroupIds = settings.securityGroupIds ?? [newSecurityGroup(scope, vpcId, settings.cluster)];
  (job.function.node.defaultChild as CfnFunction).vpcConfig = { subnetIds, securityGroupIds };

  // Lambda itself manages the network interfaces with this role. The function's code is denied the same actions.
  const interfaces = { actions: INTERFACE_ACTIONS, resources: ['*'] };
  const fromCode = { ArnLike: { 'lambda:SourceFunctionArn': 'arn:*:lambda:*:*:function:*' } };
  job.addToPolicy(new PolicyStatement(interfaces));
  job.addToPolicy(new PolicyStatement({ ...interfaces, effect: Effect.DENY, conditions: fromCode }));
}

function newSecurityGroup(scope: Construct, vpcId: string, cluster: string): string {
  const group = new CfnSecurityGroup(scope, 'SecurityGroup', {
    vpcId,
    groupDescription: `kube-logbook for ${cluster}`,
  });
  const description = "Allow this group in the API server's security group, on its port";
  new CfnOutput(scope, 'SecurityGroupToAllow', { value: group.attrGroupId, description });
  return group.attrGroupId;
}
