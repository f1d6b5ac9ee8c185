import { DEFAULT_EVENT_TTL } from '../../lambda/collect/settings.js';
import type { EksCluster } from '../../lambda/kubernetes/eks/describe.js';
import type { KubeContext } from '../../lambda/kubernetes/login/context.js';
import { formatDuration } from '../../lambda/time.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';

interface EksName {
  name: string;
  region?: string;
  profile?: string;
}

/** What would keep the stack's function out. It checks nothing for a context that is not on EKS. */
export async function checkEks(list: Checklist, context: KubeContext, eventTtl = DEFAULT_EVENT_TTL): Promise<void> {
  const found = eksNameOf(context);
  if (!found) return;
  const { name, ...where } = found;
  const { createEksClient, describeCluster } = await import('../../lambda/kubernetes/eks/describe.js');
  const cluster = await list.check(
    'EKS access',
    () => describeCluster(createEksClient(where), name, new AbortController().signal),
    (described) => judgeAuthentication(described, found),
    (message) => warn(`not checked: ${message}`),
  );
  if (!cluster) return;
  list.add('EKS endpoint', judgeEndpoint(cluster));
  if (cluster.eventTtl === undefined || cluster.eventTtl >= eventTtl) return;
  const ttl = formatDuration(cluster.eventTtl);
  list.add('EKS Event TTL', warn(`Events last only ${ttl}, so a gap could go unrecorded. Pass --event-ttl ${ttl}.`));
}

/** From an ARN as the context's name, or from the arguments that `aws eks update-kubeconfig` and eksctl write. */
function eksNameOf({ name: context, user }: KubeContext): EksName | undefined {
  const args = (user.exec?.args ?? []).flatMap((it) => it.split('='));
  const after = (...flags: string[]): string | undefined =>
    args.find((_, index) => flags.includes(args[index - 1] ?? ''));
  const variable = (name: string): string | undefined => user.exec?.env?.find((it) => it.name === name)?.value;
  const [, arnRegion, arnName] = /^arn:[^:]+:eks:([^:]+):\d+:cluster\/(.+)$/.exec(context) ?? [];
  const name =
    arnName ?? (args.includes('get-token') || args[0] === 'token' ? after('--cluster-name', '-i') : undefined);
  const region = arnRegion ?? after('--region') ?? variable('AWS_DEFAULT_REGION');
  return name === undefined ? undefined : { name, region, profile: after('--profile') ?? variable('AWS_PROFILE') };
}

function judgeAuthentication({ details }: EksCluster, { name, region }: EksName): Finding {
  const mode = details.accessConfig?.authenticationMode ?? 'CONFIG_MAP';
  if (mode !== 'CONFIG_MAP') return ok(`the authentication mode is ${mode}`);
  return fail(
    "the authentication mode is CONFIG_MAP, which takes no access entry for the stack's function. Deploy with " +
      `-c access=none and map its role in aws-auth, or change the mode for good with: aws eks update-cluster-config ` +
      `--name ${name}${region ? ` --region ${region}` : ''} --access-config authenticationMode=API_AND_CONFIG_MAP`,
  );
}

function judgeEndpoint({ details }: EksCluster): Finding {
  const {
    endpointPublicAccess,
    endpointPrivateAccess,
    publicAccessCidrs,
    vpcId,
    subnetIds = [],
    clusterSecurityGroupId,
  } = details.resourcesVpcConfig ?? {};
  if (endpointPublicAccess !== false && (publicAccessCidrs?.includes('0.0.0.0/0') ?? true)) return ok('it is public');
  const throughNat =
    endpointPublicAccess !== false && endpointPrivateAccess === false
      ? ". Private access is off, so it goes out through the VPC's NAT gateway: allow that address too, or turn private access on"
      : '';
  return warn(
    `it is ${endpointPublicAccess === false ? 'private' : 'open to some addresses only'}, so the stack's function must ` +
      `run in the VPC. Deploy with -c vpcId=${vpcId} -c securityGroupIds=${clusterSecurityGroupId}, and the private ` +
      `ones of -c subnetIds=${subnetIds.join(',')}${throughNat}`,
  );
}
