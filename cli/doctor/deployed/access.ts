import { DescribeAccessEntryCommand, EKSClient } from '@aws-sdk/client-eks';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { type DeployedJob, type Deployment, RBAC_GROUP } from '../../../lambda/catalog/deployment.js';
import { CHECK_EVENT, type CheckFinding, checkReport } from '../../../lambda/collect/check.js';
import { manifestsFor } from '../../../lambda/collect/event-source.js';
import { LogbookError } from '../../../lambda/errors.js';
import type { FoundDeployment } from '../../../lambda/stores/aws/parameters.js';
import { type Checklist, type Finding, fail, ok, warnIfDenied } from '../checklist.js';
import { clientConfig, lookUp, REDEPLOY } from './aws.js';

type Collector = NonNullable<Deployment['collector']>;

/** Only the function has its role and its place in the network, so it is asked to make these checks itself. */
export async function checkFunctionAccess(
  list: Checklist,
  deployment: FoundDeployment,
  job: DeployedJob,
): Promise<void> {
  const { collector } = deployment;
  if (collector && collector.access !== 'none')
    await list.prove('access entry', () => checkEntry(deployment, collector));
  const findings = await list.check(
    'function',
    () => askFunction(deployment, job.function),
    () => ok(`${job.function} answers`),
    warnIfDenied,
  );
  for (const { check, status, message } of findings ?? [])
    list.add(check, { status, message: `as the function: ${message}` });
}

async function checkEntry(deployment: FoundDeployment, collector: Collector): Promise<Finding> {
  const { role, access, namespace } = collector;
  const cluster = collector.eksName ?? collector.cluster;
  const client = new EKSClient(clientConfig(deployment));
  const describe = new DescribeAccessEntryCommand({ clusterName: cluster, principalArn: role });
  const found = await lookUp('eks:DescribeAccessEntry', `the cluster ${cluster}`, () => client.send(describe));

  const aws = (verb: string, more: string): string =>
    `aws eks ${verb} --region ${deployment.region} --cluster-name ${cluster} --principal-arn ${role}${more}`;
  const group = ` --kubernetes-groups ${RBAC_GROUP}`;
  if (!found) {
    const viewPolicy = `arn:${role.split(':')[1]}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`;
    const associate = aws(
      'associate-access-policy',
      ` --policy-arn ${viewPolicy} --access-scope type=${namespace ? `namespace,namespaces=${namespace}` : 'cluster'}`,
    );
    const fix =
      access === 'group' ? aws('create-access-entry', group) : `${aws('create-access-entry', '')} && ${associate}`;
    return fail(
      `the function has none in ${cluster}. It goes when a cluster is rebuilt, and a deploy does not make it again. Run: ${fix}`,
    );
  }
  if (access === 'group' && !found.accessEntry?.kubernetesGroups?.includes(RBAC_GROUP)) {
    return fail(
      `it lacks the group ${RBAC_GROUP}, which ${manifestsFor(namespace).base} binds. Run: ${aws('update-access-entry', group)}`,
    );
  }
  return ok(`${cluster} has one for the function's role`);
}

async function askFunction(deployment: FoundDeployment, FunctionName: string): Promise<CheckFinding[]> {
  const client = new LambdaClient(clientConfig(deployment));
  const invoke = new InvokeCommand({ FunctionName, Payload: JSON.stringify(CHECK_EVENT) });
  const explain = (error: unknown): never => {
    // It is the function that was refused, and not whoever asks.
    if (!(error instanceof Error && /^(KMS|EC2)/.test(error.name))) throw error;
    throw new LogbookError(`Lambda cannot start ${FunctionName} (${error.name}): "${error.message}"`);
  };
  const reply = await lookUp('lambda:InvokeFunction', FunctionName, () => client.send(invoke).catch(explain));
  if (!reply) throw new LogbookError(`${FunctionName} does not exist. ${REDEPLOY}`);

  const text = reply.Payload?.transformToString() || 'null';
  const report = reply.FunctionError ? undefined : checkReport.safeParse(JSON.parse(text)).data;
  if (report) return report.findings;
  throw new LogbookError(`${FunctionName} failed, or is not of this release. It answered: ${text.slice(0, 500)}`);
}
