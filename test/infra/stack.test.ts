// slow: it synthesizes many stacks
import { Stack } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { describe, expect, test } from 'vitest';
import { CONTEXT_KEYS } from '../../infra/app/context.js';
import { createStack } from '../../infra/app/stack.js';
import { EventArchive, EventCollector } from '../../infra/index.js';
import { slugOf } from '../../infra/names.js';
import { handlerSettings } from '../../lambda/collect/settings.js';
import { parseVariables } from '../../lambda/settings.js';
import { runApp } from '../support/cdk.js';
import { isAllowed } from '../support/iam.js';
import { scratchFile } from '../support/scratch.js';
import { deployed, findingsOf, newApp, synth } from '../support/template.js';

const CA = btoa('-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n');
const TOPIC = 'arn:aws:sns:us-west-2:123456789012:pager';
const ROLE = 'arn:aws:iam::123456789012:role/logbook';
const TABLE = 'arn:aws:dynamodb:eu-west-1:111111111111:table/fleet';
const RULES = {
  kmsKeyArn: 'arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab',
  permissionsBoundary: 'workloads',
  tags: 'team=platform',
  account: '123456789012',
  region: 'us-west-2',
};
const PRIVATE = {
  vpcId: 'vpc-0123abcd',
  subnetIds: 'subnet-0123abcd, subnet-0456abcd',
  endpoint: 'https://k8s.example',
  certificateAuthority: CA,
};

function fleet(app = newApp()) {
  const stack = new Stack(app, 'Fleet');
  const archive = new EventArchive(stack, 'Archive', { name: 'fleet', extraClusters: ['old'] });
  const [prod, dev] = ['prod', 'dev'].map((cluster) => new EventCollector(stack, cluster, { archive, cluster }));
  return { stack, archive, prod, dev };
}

describe("CloudFormation's validation and cdk-nag", () => {
  test.each([
    ['a public cluster', { alarmEmail: 'sre@example.com', dashboard: 'true', retentionDays: '90' }],
    ['a private cluster', PRIVATE],
    ['a cluster outside EKS', { kubeconfigSecret: 'kubeconfig/prod', alarmTopicArn: TOPIC }],
    ['an adopted bucket', { bucketName: 'retained-bucket', access: 'view-policy' }],
    ["an organisation's rules", { ...RULES, alarmEmail: 'sre@example.com', ...PRIVATE }],
    ["an owner's bucket and role", { bucketName: 'theirs', keepBucketPolicy: 'true', roleArn: ROLE }],
    ['an archive alone', { cluster: undefined, archive: 'fleet', writers: '222222222222:eu', ...RULES }],
    ['a collector alone', { archiveBucket: 'fleet', archiveTable: TABLE, ...RULES, alarmEmail: 'sre@example.com' }],
  ])('pass %s', (_, context) => {
    const app = newApp({ cluster: 'prod', ...context });
    createStack(app);
    expect(findingsOf(app)).toEqual([]);
  });

  test('pass two clusters on one archive', () => {
    const app = newApp();
    fleet(app);
    expect(findingsOf(app)).toEqual([]);
  });
});

describe('what is stored', () => {
  test('the bucket and the table keep their logical ids, and outlive the stack', () => {
    const { Resources } = synth().template;
    const retained = { DeletionPolicy: 'RetainExceptOnCreate', UpdateReplacePolicy: 'Retain' };
    expect(Resources.ArchiveBucket49F1AC64).toMatchObject({ Type: 'AWS::S3::Bucket', ...retained });
    expect(Resources.ArchiveCheckpointsDE315842).toMatchObject({
      Type: 'AWS::DynamoDB::Table',
      Properties: {
        BillingMode: 'PAY_PER_REQUEST',
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      },
      ...retained,
    });
  });

  test('a destroyed stack leaves no name behind, and a new one puts the same policy on its old bucket', () => {
    const first = synth({}, { 'AWS::S3::Bucket': 'old' });
    const left = Object.values(first.template.Resources).filter(({ DeletionPolicy }) =>
      DeletionPolicy?.startsWith('Retain'),
    );
    expect(left.map(({ Type }) => Type).sort()).toEqual(['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::S3::Bucket']);
    expect(left.flatMap(({ Properties }) => Properties.BucketName ?? Properties.TableName ?? [])).toEqual([]);

    const again = synth({ bucketName: 'old-bucket' });
    const policy = (stack) => JSON.stringify(stack.one('S3::BucketPolicy', 'ArchiveBucketPolicy4C4E2539'));
    expect(policy(again)).toBe(policy(first).replaceAll('old', 'old-bucket'));
    expect(again.all('S3::Bucket', 'ArchiveBucket')).toEqual([]);
    expect(again.one('Lambda::Function').Environment.Variables.KUBE_LOGBOOK_ARCHIVE).toBe('s3://old-bucket');
  });

  test('retention expires batches alone', () => {
    const rulesOf = (context) => synth(context).one('S3::Bucket', 'ArchiveBucket').LifecycleConfiguration.Rules;
    const parts = { AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 }, Status: 'Enabled' };
    expect(rulesOf({})).toEqual([parts]);
    expect(rulesOf({ retentionDays: '30' }).filter((it) => !it.TagFilters)).toEqual([
      { Prefix: 'events/', ExpirationInDays: 30, Status: 'Enabled' },
      parts,
    ]);
  });

  test("two clusters' stacks share no physical name, however alike the clusters' are", () => {
    const names = ['prod-eu', 'Prod-eu', 'prod_eu', 'prod.eu', 'x'.repeat(100), `${'x'.repeat(99)}y`].flatMap(
      (cluster) => {
        const stack = createStack(newApp({ cluster, dashboard: true, alarmEmail: 'sre@example.com' }));
        const { all } = deployed(stack);
        return [
          stack.stackName,
          ...all('Glue::Database').map((it) => it.DatabaseInput.Name),
          ...all('Athena::WorkGroup').map((it) => it.Name),
          ...all('CloudWatch::Alarm').map((it) => it.AlarmName),
          ...all('CloudWatch::Dashboard').map((it) => it.DashboardName),
        ];
      },
    );
    expect(new Set(names).size).toBe(42);
    expect([names[0], names[1], slugOf('Prod')]).toEqual([
      'KubeLogbook-prod-eu',
      'kube_logbook_prod_eu',
      expect.stringMatching(/^prod-\w{8}$/),
    ]);
  });
});

describe('context', () => {
  test("the function's variables read back as the keys that were given", () => {
    const rules = scratchFile('rules.yaml', 'redact: [{ pattern: "{{é}}" }]');
    const context = {
      ...PRIVATE,
      mode: 'follow',
      startFrom: 'now',
      eventTtl: '20m',
      rules,
      memoryMb: '2048',
      timeout: '5m',
    };
    const handler = synth(context, { 'AWS::S3::Bucket': 'bucket' }).one('Lambda::Function');
    const settings = parseVariables(handlerSettings, handler.Environment.Variables);
    expect(settings).toMatchObject({ mode: 'follow', startFrom: 'now', eventTtl: 1_200_000, certificateAuthority: CA });
    expect(JSON.parse(settings.rules)).toEqual({ redact: [{ pattern: '{{é}}' }] });
    expect(settings.rules).not.toMatch(/\{\{|é/);
    expect(handler).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'], MemorySize: 2048, Timeout: 300 });
    expect(handler.VpcConfig.SubnetIds).toEqual(['subnet-0123abcd', 'subnet-0456abcd']);
  });

  test("cdk.json holds each cluster's keys, and -c wins", () => {
    const clusters = {
      prod: { interval: '5m', scanLimitGb: 2, firstDay: '2025-06-01', extraClusters: ['old'] },
      dev: { interval: 'x' },
    };
    const stack = synth({ clusters, scanLimitGb: '0.5' });
    expect(stack.one('Scheduler::Schedule').ScheduleExpression).toBe('rate(5 minutes)');
    expect(stack.one('Athena::WorkGroup').WorkGroupConfiguration.BytesScannedCutoffPerQuery).toBe(2 ** 29);
    expect(stack.one('Glue::Table', 'eventsraw').TableInput.Parameters).toMatchObject({
      'projection.cluster.values': 'old,prod',
      'projection.dt.range': '2025-06-01,NOW+1DAYS',
    });
  });

  test.each([
    [{ cluster: undefined }, /cluster is missing\. Name it: cdk deploy -c cluster=prod/],
    [{ mode: 'follow', interval: '10m' }, /interval is 10m, but follow mode needs a run every 2m/],
    [{ interval: '10m', eventTtl: '15m' }, /interval is 10m, too near the Event TTL of 15m/],
    [{ interval: '90s' }, /interval must be whole minutes/],
    [{ vpcId: 'vpc-1' }, /Add subnetIds/],
    [{ securityGroupIds: 'sg-1' }, /Add vpcId and subnetIds/],
    [{ endpoint: 'https://k8s.example' }, /endpoint and certificateAuthority go together/],
    [{ kubeconfigSecret: 'name', access: 'group' }, /access is group, which is for EKS/],
    [{ bucketName: 'old-bucket', retentionDays: 5 }, /Remove retentionDays/],
    [{ firstDay: '2026-02-30' }, /firstDay must be a past or present day/],
    [{ 'alarm-email': 'sre@example.com' }, /alarm-email is not a context key\. Did you mean alarmEmail\?/],
    [{ clusters: { prod: { intervall: '5m' } } }, /clusters\.prod\.intervall .* Did you mean interval\?/],
    [{ rules: { exclude: [{ reasn: 'x' }] } }, /rules: exclude\[0\] has the unknown field "reasn"/],
    [{ rules: { exclude: [{ message: 'x'.repeat(4000) }] } }, /Lambda takes 4096\. Shorten the rules/],
  ])('%#: a setting that cannot work fails at synth', (context, message) => {
    expect(() => createStack(newApp({ cluster: 'prod', ...context }))).toThrow(message);
  });

  test.each(CONTEXT_KEYS)('a malformed %s is named', (key) => {
    expect(() => createStack(newApp({ cluster: 'prod', [key]: '?!' }))).toThrow(new RegExp(`${key} (must be|file)`));
  });

  test('the app prints a bad setting as one line', async () => {
    expect(await runApp({ cluster: 'prod', mode: 'x' })).toMatchObject({
      status: 1,
      stderr: 'kube-logbook: mode must be list or follow.\n',
    });
  });
});

describe('running', () => {
  test('nothing retries', () => {
    const stack = synth();
    expect(stack.one('Scheduler::Schedule').Target.RetryPolicy.MaximumRetryAttempts).toBe(0);
    expect(stack.one('Lambda::EventInvokeConfig').MaximumRetryAttempts).toBe(0);
  });

  test.each([
    ['1m', 60, 300],
    ['5m', 300, 900],
  ])('at %s, the lag alarm has a period of %i and a threshold of %i', (interval, Period, Threshold) => {
    const stack = synth({ interval, alarmEmail: 'sre@example.com', alarmTopicArn: TOPIC });
    const topics = [expect.stringContaining('Topic'), TOPIC];
    const notified = {
      AlarmActions: topics,
      OKActions: topics,
      AlarmDescription: expect.stringContaining('First check'),
    };
    expect(stack.all('CloudWatch::Alarm', 'Collector')).toMatchObject([
      { Period, Threshold, Statistic: 'Maximum', EvaluationPeriods: 3, TreatMissingData: 'breaching', ...notified },
      {
        Period,
        Threshold: 0,
        Statistic: 'Sum',
        EvaluationPeriods: 5,
        DatapointsToAlarm: 1,
        TreatMissingData: 'notBreaching',
        ...notified,
      },
    ]);
  });

  test('each kind of access makes its entry, and the outputs give the steps that are left', () => {
    const group = synth({}, { 'AWS::S3::Bucket': 'bucket', 'AWS::DynamoDB::Table': 'table' });
    expect(group.all('EKS::AccessEntry')).toMatchObject([{ ClusterName: 'prod', KubernetesGroups: ['kube-logbook'] }]);
    expect(group.outputs).toEqual(
      expect.arrayContaining([
        'aws eks update-kubeconfig --region us-west-2 --name prod && kubectl apply -f rbac.yaml',
        'AWS_REGION=us-west-2 kube-logbook status --cluster prod --archive s3://bucket --table table',
      ]),
    );
    expect(synth({ access: 'view-policy' }).one('EKS::AccessEntry').AccessPolicies[0].PolicyArn).toMatch(
      /AmazonEKSViewPolicy$/,
    );
    for (const context of [{ access: 'none' }, { kubeconfigSecret: 'name' }]) {
      expect(synth(context).all('EKS::AccessEntry')).toEqual([]);
    }
  });
});

describe('the constructs', () => {
  const names = { 'AWS::S3::Bucket': 'bucket', 'AWS::DynamoDB::Table': 'table' };
  const get = (cluster) => ({ action: 's3:GetObject', resource: `arn:aws:s3:::bucket/events/cluster=${cluster}/x` });
  const put = (cluster) => ({ ...get(cluster), action: 's3:PutObject', context: { 's3:if-none-match': '*' } });
  const item = (action, key?) => ({
    action: `dynamodb:${action}`,
    resource: 'arn:table',
    context: { 'dynamodb:LeadingKeys': key && [key] },
  });

  test("a collector's role reaches only its own cluster, and cannot delete or overwrite", () => {
    const stack = deployed(fleet().stack, names);
    const statements = [...stack.statements('prodRole'), ...stack.one('S3::BucketPolicy').PolicyDocument.Statement];
    const list = (prefix) => ({
      action: 's3:ListBucket',
      resource: 'arn:aws:s3:::bucket',
      context: { 's3:prefix': prefix },
    });
    const allowed = [get('prod'), put('prod'), list('events/cluster=prod/'), item('PutItem', 'prod')];
    const refused = [
      ...[get('dev'), put('prod-2'), list('events/'), list(undefined), item('PutItem', 'dev'), item('Scan')],
      ...[{ ...get('prod'), action: 's3:DeleteObject' }, item('DeleteItem', 'prod')],
      ...[
        { ...put('prod'), context: {} },
        { ...get('prod'), context: { 'aws:SecureTransport': 'false' } },
      ],
    ];
    expect([...allowed, ...refused].filter((access) => isAllowed(statements, access))).toEqual(allowed);
  });

  test('grantRead reads one cluster on a collector and all on an archive, and never writes', () => {
    const { stack, archive, prod } = fleet();
    const role = (id) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() });
    prod.grantRead(role('One'));
    archive.grantRead(role('All'));
    archive.grantQuery(role('Analyst'));
    const { statements } = deployed(stack, names);
    const athena = {
      action: 'athena:StartQueryExecution',
      resource: 'arn:aws:athena:us-west-2:123456789012:workgroup/kube-logbook-fleet',
    };
    const rights = (id) =>
      [get('prod'), get('dev'), put('prod'), athena].map((access) => isAllowed(statements(id), access));
    expect(['One', 'All', 'Analyst'].map(rights)).toEqual([
      [true, false, false, false],
      [true, true, false, false],
      [true, true, false, true],
    ]);
  });

  test("an archive's tables cover its collectors in other stacks, whose props may come from other constructs", () => {
    const { stack, archive } = fleet();
    const other = new Stack(stack.node.scope, 'Other');
    const vpc = new Vpc(other, 'Vpc');
    const subnetIds = vpc.privateSubnets.map(({ subnetId }) => subnetId);
    const kubeconfigSecret = new Secret(other, 'Secret').secretArn;
    new EventCollector(other, 'Edge', { archive, cluster: 'edge', vpcId: vpc.vpcId, subnetIds, kubeconfigSecret });
    const tables = deployed(stack).all('Glue::Table').slice(0, 2);
    expect(tables.map((it) => it.TableInput.Parameters['projection.cluster.values'])).toEqual(
      Array(2).fill('dev,edge,old,prod'),
    );
    expect(deployed(other).one('Lambda::Function', 'Edge').VpcConfig.SubnetIds).toHaveLength(2);
  });

  test('a second collector for a cluster, and one in another region, are refused', () => {
    const { stack, archive } = fleet();
    expect(() => new EventCollector(stack, 'Again', { archive, cluster: 'prod' })).toThrow(/already has a collector/);
    const abroad = new Stack(stack.node.scope, 'Abroad', { env: { region: 'eu-west-1' } });
    expect(() => new EventCollector(abroad, 'Eu', { archive, cluster: 'eu' })).toThrow(/different accounts or regions/);
  });
});

test.each([
  [{ cluster: 'prod' }, 1],
  [{ archive: 'fleet' }, 1],
  [{ cluster: 'prod', alarmTopicArn: TOPIC }, 0],
])('with %j, the remark that the alarms notify nobody is made %i times', (context, times) => {
  const remarks = Annotations.fromStack(createStack(newApp(context)));
  expect(remarks.findInfo('*', Match.stringLikeRegexp('notify nobody'))).toHaveLength(times);
});
