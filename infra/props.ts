import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { IBucket, LifecycleRule } from 'aws-cdk-lib/aws-s3';
import type { RulesDocument } from '../lambda/rules/parse.js';
import type { AlarmOptions, StandardsOptions } from './shared-props.js';

/** The settings of an archive. Each that takes no construct is also a context key of the app. */
export interface ArchiveOptions extends StandardsOptions, AlarmOptions {
  /**
   * An existing bucket to use, such as the one that a destroyed stack left. Collection carries on from its newest
   * batch. Without `keepBucketPolicy` the stack sets the bucket's policy, so it must have none. Its other settings stay.
   * @default - a new bucket
   */
  readonly bucketName?: string;
  /**
   * Leaves the policy of `bucketName` to its owner, and prints the statements to add to it.
   * @default false
   */
  readonly keepBucketPolicy?: boolean;
  /**
   * Collectors in other accounts, each as `<account>:<cluster>`. `allowWriter` does the same.
   * @default []
   */
  readonly writers?: readonly string[];
  /**
   * After how many days batches are deleted. Gap records are always kept.
   * @default - for ever
   */
  readonly retentionDays?: number;
  /**
   * The first day that Athena looks at, as YYYY-MM-DD. Compaction moves it back to reach older imports.
   * @default '2026-01-01'
   */
  readonly firstDay?: string;
  /**
   * Retired or imported clusters, which have no collector and should be in Athena's tables. Compaction adds those
   * that it finds in the bucket.
   * @default []
   */
  readonly extraClusters?: readonly string[];
  /**
   * Whether a function writes each closed day as Parquet, and keeps Athena's tables in step with the bucket.
   * @default true
   */
  readonly compact?: boolean;
  /**
   * Athena cancels a query that scans more than this.
   * @default 10
   */
  readonly scanLimitGb?: number;
}

export interface EventArchiveProps extends ArchiveOptions {
  /**
   * What `--from` takes. It also names the Athena database and workgroup: `fleet` gives `kube_logbook_fleet` and
   * `kube-logbook-fleet`.
   * @default - the stack's name
   */
  readonly name?: string;
  /**
   * An existing bucket, whose policy stays its owner's. One that this app makes gets our statements beside its own.
   * For an imported one they are printed.
   * @default - a new bucket
   */
  readonly bucket?: IBucket;
  /**
   * More rules for a new bucket, beside that of `retentionDays` and the one that discards unfinished uploads.
   * @default []
   */
  readonly lifecycleRules?: readonly LifecycleRule[];
}

/** The settings of a collector. Each that takes no construct is also a context key of the app. */
export interface CollectorOptions extends StandardsOptions, AlarmOptions {
  /** The cluster's name in the archive, and on EKS its name there. It must be known at synth. */
  readonly cluster: string;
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
