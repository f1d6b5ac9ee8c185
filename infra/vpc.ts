import { CfnOutput } from 'aws-cdk-lib';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { Effect } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { Job } from './job.js';

const INTERFACE_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Works from ids alone, so that a synth needs no credentials to look the VPC up. */
export function placeInVpc(job: Job, vpcConfig: CfnFunction.VpcConfigProperty): void {
  (job.function.node.defaultChild as CfnFunction).vpcConfig = vpcConfig;

  // Lambda itself manages the network interfaces with this role. The function's code is denied the same actions.
  const interfaces = { actions: INTERFACE_ACTIONS, resources: ['*'] };
  const fromCode = { ArnLike: { 'lambda:SourceFunctionArn': 'arn:*:lambda:*:*:function:*' } };
  job.allow(interfaces, { ...interfaces, effect: Effect.DENY, conditions: fromCode });
}

/** For a collector that was given none. Gives its id. */
export function addSecurityGroup(scope: Construct, vpcId: string, cluster: string): string {
  const group = new CfnSecurityGroup(scope, 'SecurityGroup', {
    vpcId,
    groupDescription: `kube-logbook for ${cluster}`,
  });
  const description = "Allow this group in the API server's security group, on its port";
  new CfnOutput(scope, 'SecurityGroupToAllow', { value: group.attrGroupId, description });
  return group.attrGroupId;
}
