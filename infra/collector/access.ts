import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { Aws, CfnOutput, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import type { Construct } from 'constructs';
import { RBAC_GROUP } from '../../lambda/catalog/deployment.js';
import { manifestsFor } from '../../lambda/collect/event-source.js';
import { secretsRight } from '../grants.js';
import type { Job } from '../job.js';
import { packagePath } from '../names.js';
import type { CollectorSettings } from './settings.js';

/** Gives the role what it needs to log in to the cluster, and tells the user the step that is left. */
export function addClusterAccess(scope: Construct, job: Job, settings: CollectorSettings): void {
  const { role } = job;
  const { access, endpoint, kubeconfigSecret, namespace } = settings;
  const cluster = settings.eksName ?? settings.cluster;
  const stack = Stack.of(scope);
  const eksArn = stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: cluster });
  if (kubeconfigSecret) job.allow(secretsRight(stack, [kubeconfigSecret]));
  else if (endpoint === undefined) job.allow({ actions: ['eks:DescribeCluster'], resources: [eksArn] });

  const entry = { clusterName: cluster, principalArn: role.roleArn, type: 'STANDARD' };
  if (access === 'view-policy') {
    const policyArn = `arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`;
    new CfnAccessEntry(scope, 'AccessEntry', {
      ...entry,
      accessPolicies: [
        { policyArn, accessScope: namespace ? { type: 'namespace', namespaces: [namespace] } : { type: 'cluster' } },
      ],
    });
    return;
  }
  if (access === 'group') new CfnAccessEntry(scope, 'AccessEntry', { ...entry, kubernetesGroups: [RBAC_GROUP] });
  else if (kubeconfigSecret === undefined) {
    new CfnOutput(scope, 'RoleToMap', { value: role.roleArn, description: `Map this role to the group ${RBAC_GROUP}` });
  }
  const login = kubeconfigSecret ? '' : `aws eks update-kubeconfig --region ${stack.region} --name ${cluster} && `;
  const { base, enrich } = manifestsFor(namespace);
  const manifests = settings.enrich ? [base, enrich] : [base];
  const value = `${login}kubectl apply ${namespace ? `-n ${namespace} ` : ''}${manifests.map((name) => `-f ${shellPath(name)}`).join(' ')}`;
  new CfnOutput(scope, 'ApplyRbac', { value, description: `Run this once against ${cluster}` });
}

/** A project that `init` wrote has its own copy. */
function shellPath(manifest: string): string {
  if (existsSync(manifest)) return manifest;
  const path = relative(process.cwd(), packagePath(manifest));
  return /^[\w./-]+$/.test(path) ? path : `"${path}"`;
}
