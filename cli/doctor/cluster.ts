import { checkRights } from '../../lambda/collect/check.js';
import { describeSkew } from '../../lambda/collect/clock.js';
import { DEFAULT_EVENT_TTL, enrichedLabels } from '../../lambda/collect/settings.js';
import type { EksCluster, EksName } from '../../lambda/kubernetes/eks/describe.js';
import type { KubeContext } from '../../lambda/kubernetes/login/context.js';
import { KubernetesObjects } from '../../lambda/kubernetes/objects.js';
import { KubernetesSource } from '../../lambda/kubernetes/source.js';
import { asFlag } from '../../lambda/settings.js';
import { formatDuration, MINUTE, SECOND } from '../../lambda/time.js';
import { type CollectFlags, connectToCluster } from '../collect-flags.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';

/** Gives the UID of `kube-system`, where it got that far. */
export async function checkCluster(
  list: Checklist,
  context: KubeContext,
  flags: CollectFlags,
): Promise<string | undefined> {
  const connection = await list.check(
    'credentials',
    () => connectToCluster(context),
    () => ok(`loaded for "${context.name}"`),
  );
  if (!connection) return undefined;
  const { signal } = new AbortController();
  const source = new KubernetesSource(connection, signal, {
    requestMs: 15 * SECOND,
    quietMs: 100,
    namespace: flags.namespace,
  });
  try {
    const server = await list.check(
      'reach',
      () => source.describe(),
      ({ version }) => ok(`${connection.server.origin} runs ${version}`),
    );
    if (!server) return undefined;
    list.add('clock', judgeClock(Date.now() - server.time));

    const objects = enrichedLabels(flags, asFlag) && new KubernetesObjects(connection, signal);
    const { findings, clusterUid } = await checkRights(source, objects, flags.mode);
    for (const { check, ...finding } of findings) list.add(check, finding);
    return clusterUid;
  } finally {
    source.close();
  }
}

function judgeClock(ahead: number): Finding {
  if (Number.isNaN(ahead)) return warn('the reply had no Date header. Compare the clocks yourself.');
  const skew = Math.abs(ahead);
  if (skew <= 30 * SECOND) return ok("agrees with the API server's");
  // AWS refuses a signature from five minutes off.
  return (skew < 5 * MINUTE ? warn : fail)(
    `this machine is ${describeSkew(ahead)} the API server, so the times of ` +
      'gaps would be wrong. Set both clocks by NTP.',
  );
}

/** What would keep the stack's function out. It checks nothing for a context that is not on EKS. */
export async function checkEks(list: Checklist, context: KubeContext, eventTtl = DEFAULT_EVENT_TTL): Promise<void> {
  const found = eksNameOf(context);
  if (!found) return;
  const { describeCluster } = await import('../../lambda/kubernetes/eks/describe.js');
  const cluster = await list.check(
    'EKS access',
    () => describeCluster(found, new AbortController().signal),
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
  const network = details.resourcesVpcConfig ?? {};
  const { vpcId, subnetIds = [], clusterSecurityGroupId } = network;
  const isPublic = network.endpointPublicAccess !== false;
  if (isPublic && (network.publicAccessCidrs?.includes('0.0.0.0/0') ?? true)) return ok('it is public');
  const throughNat =
    isPublic && network.endpointPrivateAccess === false
      ? ". Private access is off, so it goes out through the VPC's NAT gateway: allow that address too, or turn private access on"
      : '';
  return warn(
    `it is ${isPublic ? 'open to some addresses only' : 'private'}, so the stack's function must ` +
      `run in the VPC. Deploy with -c vpcId=${vpcId} -c securityGroupIds=${clusterSecurityGroupId}, and the private ` +
      `ones of -c subnetIds=${subnetIds.join(',')}${throughNat}`,
  );
}
