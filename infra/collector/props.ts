import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { RulesDocument } from '../../lambda/rules/parse.js';
import type { AlarmOptions } from '../alarms.js';
import type { IEventArchive } from '../archive/types.js';
import type { StandardsOptions } from '../standards.js';

/** The settings of a collector. Each that takes no construct is also a context key of the app. */
export interface EventCollectorProps extends StandardsOptions, AlarmOptions {
  /** Where the Events go. For an archive in another account or region, use `EventArchive.fromAttributes`. */
  readonly archive: IEventArchive;
  /** The cluster's name in the archive. It must be known at synth. */
  readonly cluster: string;
  /**
   * Its name in EKS, so that two clusters of one name can share an archive.
   * @default - `cluster`
   */
  readonly eksName?: string;
  /**
   * The only namespace to collect, which needs a Role and no ClusterRole. A log cannot change it later.
   * @default - the whole cluster
   */
  readonly namespace?: string;
  /**
   * How often to run, in whole minutes, such as `5m`.
   * @default '1m'
   */
  readonly interval?: string;
  /**
   * Both keep every version. `follow` spares a large cluster the list at each run, and needs an `interval` of 2m or less.
   * @default 'list'
   */
  readonly mode?: 'list' | 'follow';
  /**
   * Whether the first run archives the Events that are already there.
   * @default 'oldest'
   */
  readonly startFrom?: 'oldest' | 'now';
  /**
   * How long the cluster keeps an Event. A longer outage is a gap.
   * @default - what EKS's DescribeCluster says, else '1h'
   */
  readonly eventTtl?: string;
  /**
   * What to include, exclude and redact: the path of a YAML file, or the rules themselves.
   * @default - everything, with the default redaction
   */
  readonly rules?: string | RulesDocument;
  /**
   * Whether to look up the owner, node and exit reason of each Event's object. It needs rbac-enrich.yaml.
   * @default - true with `labels`, else false
   */
  readonly enrich?: boolean;
  /**
   * The keys of the labels to keep, with `*` for any text, such as `['team', 'app.kubernetes.io/*']`.
   * @default - none
   */
  readonly labels?: readonly string[];
  /**
   * Whether to add a CloudWatch dashboard.
   * @default false
   */
  readonly dashboard?: boolean;
  /**
   * The EKS access entry. `group` puts the role in the group that rbac.yaml binds. `view-policy` needs no manifest,
   * but can read ConfigMaps and logs too. `none` leaves access to you.
   * @default 'group', or 'none' with `kubeconfigSecret`
   */
  readonly access?: 'group' | 'view-policy' | 'none';
  /**
   * An existing role for the function, which must trust Lambda. The stack attaches a policy to it, unless it is
   * immutable, and gives that policy as an output.
   * @default - a new role
   */
  readonly role?: IRole;
  /**
   * `role`, by its ARN.
   * @default - a new role
   */
  readonly roleArn?: string;
  /**
   * The VPC to run in, in place of `vpcId`.
   * @default - no VPC
   */
  readonly vpc?: IVpc;
  /**
   * Which subnets of `vpc` to run in.
   * @default - its private ones
   */
  readonly vpcSubnets?: SubnetSelection;
  /**
   * In place of `securityGroupIds`.
   * @default - a new one, which you then allow
   */
  readonly securityGroups?: readonly ISecurityGroup[];
  /**
   * The VPC to run in, for a private endpoint. It needs `subnetIds`.
   * @default - no VPC
   */
  readonly vpcId?: string;
  /**
   * Private subnets of `vpcId`, with a route to the API server, S3 and DynamoDB.
   * @default - no VPC
   */
  readonly subnetIds?: readonly string[];
  /**
   * Security groups that the API server lets in.
   * @default - a new one, which you then allow
   */
  readonly securityGroupIds?: readonly string[];
  /**
   * The EKS API server's URL, for a function that cannot reach DescribeCluster. It needs `certificateAuthority`.
   * @default - from DescribeCluster
   */
  readonly endpoint?: string;
  /**
   * The cluster's CA certificate, in base64.
   * @default - from DescribeCluster
   */
  readonly certificateAuthority?: string;
  /**
   * For a cluster that is not on EKS: the name or ARN of a secret that holds its kubeconfig.
   * @default - the cluster is on EKS
   */
  readonly kubeconfigSecret?: string;
  /**
   * The function's memory, in MB. Its share of a CPU grows with it.
   * @default 1024
   */
  readonly memoryMb?: number;
  /**
   * The function's timeout, from 10s to 15m. Runs may overlap, so it can be longer than `interval`.
   * @default '2m'
   */
  readonly timeout?: string;
}
