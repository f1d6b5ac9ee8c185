// The settings that a deploy must not lose by being forgotten, and where a template shows each. They are read from
// the resources themselves, which cannot disagree with what is deployed.

import { EVENTS_PREFIX } from '../../lambda/log/keys.js';
import { compileGlob } from '../../lambda/rules/globs.js';
import { asVariable } from '../../lambda/settings.js';

/** A value in a template: text, or a reference that only a deploy resolves. */
type Value = string | object;

/** As much of the resources' properties as is read here. */
interface Properties {
  Environment?: { Variables?: Record<string, Value> };
  Role?: Value;
  VpcConfig?: { SubnetIds?: Value[]; SecurityGroupIds?: Value[] };
  VpcId?: Value;
  LifecycleConfiguration?: { Rules: { Prefix?: string; ExpirationInDays?: number }[] };
  KmsKeyId?: Value;
  SSESpecification?: { KMSMasterKeyId?: Value };
  ResourcePolicy?: { PolicyDocument: { Statement: Statement[] } };
  PermissionsBoundary?: Value;
  AccessPolicies?: object[];
  AlarmActions?: Value[];
  Endpoint?: Value;
}

interface Statement {
  Principal: object;
  Condition?: Record<string, Record<string, string[]>>;
}

export interface Template {
  Resources?: Record<string, { Type: string; Properties?: Properties }>;
  Outputs?: Record<string, { Value: Value }>;
}

interface KeptSetting {
  /** What would happen without it. */
  loss: string;
  /** Its values as `-c` takes them, or none where it is not set. What a template cannot tell is in `<>`. */
  read(template: Template): string[];
  /** For a list, each of whose members must stay. Any other setting may change its value. */
  covers?(member: string, deployed: string): boolean;
  /** The key whose drop takes this one with it. */
  partOf?: string;
}

const VPC_ID = '<id of the VPC>';
const NO_CLUSTER = 'the collector might not get into the cluster';
const NO_DESTINATION = 'the routes might not reach their destinations';

/** By context key. */
export const KEPT_SETTINGS: Record<string, KeptSetting> = {
  cluster: { loss: 'the collector would be removed', read: (it) => variable(it, 'cluster') },
  rules: {
    loss: 'what they exclude or redact would be archived',
    read: (it) =>
      variable(it, 'rules')
        .filter((rules) => rules !== '{}')
        .map(() => '<path of the rules file>'),
  },
  routes: {
    loss: 'no alert or Event would be sent',
    read: (it) => (forwarder(it) ? ['<path of the routes file>'] : []),
  },
  enrich: { loss: 'records would get no owner, node or exit reason', read: (it) => variable(it, 'enrich') },
  labels: {
    loss: 'records would lack these labels',
    read: (it) => variable(it, 'labels').flatMap((labels) => labels.split(',')),
    covers: (glob, deployed) => compileGlob(glob)(deployed),
    partOf: 'enrich',
  },
  retentionDays: { loss: 'Events would be kept for ever', read: retentionDays },
  kmsKeyArn: { loss: 'new data would not be encrypted with your key', read: kmsKeyArn },
  writers: { loss: 'these would be locked out', read: writers, covers: (writer, deployed) => writer === deployed },
  alarmEmail: { loss: 'alarms would not go there', read: (it) => texts(find(it, 'SNS::Subscription')?.Endpoint) },
  alarmTopicArn: {
    loss: 'alarms would not go there',
    read: (it) => texts(find(it, 'CloudWatch::Alarm')?.AlarmActions),
  },
  permissionsBoundary: { loss: 'the roles would have no boundary', read: permissionsBoundary },
  bucketName: { loss: 'Events would go to another bucket', read: existingBucket },
  keepBucketPolicy: {
    loss: "the stack would set the bucket's policy",
    read: (it) => (find(it, 'S3::BucketPolicy', 'ArchiveBucket') ? [] : existingBucket(it).map(() => 'true')),
    partOf: 'bucketName',
  },
  archiveBucket: {
    loss: 'Events would not go to the shared archive',
    read: (it) => (table(it) ? [] : variable(it, 'archive').map((url) => url.replace('s3://', ''))),
  },
  archiveTable: {
    loss: 'the checkpoint would be left behind',
    read: (it) => variable(it, 'table'),
    partOf: 'archiveBucket',
  },
  eventTtl: { loss: 'an outage could lose Events and record no gap', read: (it) => variable(it, 'eventTtl') },
  eksName: { loss: NO_CLUSTER, read: (it) => variable(it, 'eksName') },
  namespace: { loss: 'every run would be refused', read: (it) => variable(it, 'namespace') },
  kubeconfigSecret: { loss: NO_CLUSTER, read: (it) => variable(it, 'kubeconfigSecret') },
  endpoint: { loss: NO_CLUSTER, read: (it) => variable(it, 'endpoint') },
  certificateAuthority: { loss: NO_CLUSTER, read: (it) => variable(it, 'certificateAuthority'), partOf: 'endpoint' },
  access: { loss: NO_CLUSTER, read: (it) => (find(it, 'EKS::AccessEntry')?.AccessPolicies ? ['view-policy'] : []) },
  roleArn: { loss: NO_CLUSTER, read: (it) => texts(collector(it)?.Role) },
  vpcId: {
    loss: NO_CLUSTER,
    read: (it) => (collector(it)?.VpcConfig ? texts(find(it, 'EC2::SecurityGroup')?.VpcId ?? VPC_ID) : []),
  },
  subnetIds: { loss: NO_CLUSTER, read: (it) => texts(collector(it)?.VpcConfig?.SubnetIds), partOf: 'vpcId' },
  securityGroupIds: {
    loss: NO_CLUSTER,
    read: (it) => texts(collector(it)?.VpcConfig?.SecurityGroupIds),
    partOf: 'vpcId',
  },
  routesEnvironment: { loss: NO_DESTINATION, read: routesEnvironment, partOf: 'routes' },
  routesVpcId: { loss: NO_DESTINATION, read: (it) => (forwarder(it)?.VpcConfig ? [VPC_ID] : []), partOf: 'routes' },
  routesSubnetIds: {
    loss: NO_DESTINATION,
    read: (it) => texts(forwarder(it)?.VpcConfig?.SubnetIds),
    partOf: 'routesVpcId',
  },
  routesSecurityGroupIds: {
    loss: NO_DESTINATION,
    read: (it) => texts(forwarder(it)?.VpcConfig?.SecurityGroupIds),
    partOf: 'routesVpcId',
  },
};

/** The first resource of a type whose logical id starts with `id`. */
function find({ Resources = {} }: Template, type: string, id = ''): Properties | undefined {
  return Object.entries(Resources).find(([key, { Type }]) => Type === `AWS::${type}` && key.startsWith(id))?.[1]
    .Properties;
}

const collector = (template: Template): Properties | undefined => find(template, 'Lambda::Function', 'Collector');
const forwarder = (template: Template): Properties | undefined => find(template, 'Lambda::Function', 'Forwarder');
const table = (template: Template): Properties | undefined => find(template, 'DynamoDB::Table');

/** What a setting gave is text. A reference is to something that the stack made itself. */
function texts(value: Value | Value[] | undefined): string[] {
  return [value].flat().filter((it) => typeof it === 'string');
}

/** One of the collector's. */
function variable(template: Template, key: string): string[] {
  return texts(collector(template)?.Environment?.Variables?.[asVariable(key)]);
}

function retentionDays(template: Template): string[] {
  const rules = find(template, 'S3::Bucket', 'ArchiveBucket')?.LifecycleConfiguration?.Rules ?? [];
  const days = rules.find(({ Prefix }) => Prefix === EVENTS_PREFIX)?.ExpirationInDays;
  return days === undefined ? [] : [String(days)];
}

/** A stack with no table has a collector, and so a log group. */
function kmsKeyArn(template: Template): string[] {
  return texts(table(template)?.SSESpecification?.KMSMasterKeyId ?? find(template, 'Logs::LogGroup')?.KmsKeyId);
}

/** From the table's policy, which the stack sets even where the bucket's is its owner's. */
function writers(template: Template): string[] {
  return (table(template)?.ResourcePolicy?.PolicyDocument.Statement ?? []).flatMap(({ Principal, Condition }) => {
    const account = /\d{12}/.exec(JSON.stringify(Principal))?.[0];
    const clusters = Condition?.['ForAllValues:StringEquals']?.['dynamodb:LeadingKeys'] ?? [];
    return clusters.map((cluster) => `${account}:${cluster}`);
  });
}

/** A policy that was given by its name is an ARN in pieces, of which the last ends with the name. */
function permissionsBoundary(template: Template): string[] {
  const boundary = find(template, 'IAM::Role')?.PermissionsBoundary;
  return texts(typeof boundary === 'object' ? /:policy\/([^"]+)/.exec(JSON.stringify(boundary))?.[1] : boundary);
}

function existingBucket({ Outputs = {} }: Template): string[] {
  return texts(Object.entries(Outputs).find(([id]) => id.startsWith('ArchiveBucketName'))?.[1].Value);
}

function routesEnvironment(template: Template): string[] {
  return Object.entries(forwarder(template)?.Environment?.Variables ?? {})
    .filter(([name]) => !name.startsWith(asVariable('')))
    .map(([name, value]) => `${name}=${value}`);
}
