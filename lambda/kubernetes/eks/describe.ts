import { type Cluster, DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { LogbookError } from '../../errors.js';
import { CLIENT_CONFIG, callAws } from '../../stores/aws/call.js';
import { parseDuration } from '../../time.js';

export type EksName = { name: string; region?: string; profile?: string };

export interface EksCluster {
  endpoint: string;
  /** In base64. */
  certificateAuthority: string;
  /** In milliseconds. */
  eventTtl?: number;
  details: Cluster;
}

export async function describeCluster({ name, ...where }: EksName, signal: AbortSignal): Promise<EksCluster> {
  const client = new EKSClient({ ...CLIENT_CONFIG, ...where });
  const known = {
    ResourceNotFoundException:
      `EKS has no cluster named ${name} in this account and region. Check the name, or set kubeconfigSecret if the ` +
      'cluster is not on EKS.',
  };
  const call = { action: 'eks:DescribeCluster', resource: `the cluster ${name}`, known };
  const describe = new DescribeClusterCommand({ name });
  const asking = callAws(call, signal, (options) => client.send(describe, options));
  const { cluster: details = {} } = await asking.finally(() => client.destroy());
  const { endpoint, certificateAuthority, kubeApiServerConfig, status } = details;
  if (!endpoint || !certificateAuthority?.data) {
    throw new LogbookError(`the EKS cluster ${name} has no endpoint: it is ${status}. Wait until it is ACTIVE.`);
  }
  const eventTtl = parseDuration(kubeApiServerConfig?.eventTtl ?? '');
  return { endpoint, certificateAuthority: certificateAuthority.data, eventTtl, details };
}
