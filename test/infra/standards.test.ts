// slow: it synthesizes many stacks
// An organisation's rules, the app's context for them, and what an upgrade must leave alone.
import { chmodSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Duration, Stack } from 'aws-cdk-lib';
import { SecurityGroup, SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy, Role } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Bucket, StorageClass } from 'aws-cdk-lib/aws-s3';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { describe, expect, test } from 'vitest';
import { EventArchive, EventCollector, EventForwarder } from '../../infra/index.js';
import { makeAssetsReadable } from '../../infra/job.js';
import { parseDeployment } from '../../lambda/catalog/deployment.js';
import { isAllowed, isAllowedBetween } from '../support/iam.js';
import { scratchFolder } from '../support/scratch.js';
import { deployed, newApp, synth } from '../support/template.js';

const HOME = { account: '123456789012', region: 'us-west-2' };
const KEY = 'arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab';
const TABLE = 'arn:aws:dynamodb:eu-west-1:111111111111:table/fleet';
const ROLE = 'arn:aws:iam::123456789012:role/logbook';
const NAMES = { 'AWS::S3::Bucket': 'bucket', 'AWS::DynamoDB::Table': 'table' };
const printed = (stack, what) =>
  JSON.parse(
    stack
      .said('info')
      .find((it) => it.includes(what))
      .replace(/^.*\n/, ''),
  );

function inApp(build, env = HOME) {
  const stack = new Stack(newApp(), 'Own', { env });
  build(stack);
  return deployed(stack, NAMES, HOME);
}

describe('a key, a boundary and tags', () => {
  const context = { kmsKeyArn: KEY, permissionsBoundary: 'org/workloads', tags: 'team=platform, cost centre=a=1' };
  const stack = synth(
    { ...context, ...HOME, alarmEmail: 'sre@example.com', routes: 'examples/routes.yaml' },
    NAMES,
    HOME,
  );

  test.each([
    [
      'S3::Bucket',
      (it) => it.BucketEncryption.ServerSideEncryptionConfiguration[0].ServerSideEncryptionByDefault.KMSMasterKeyID,
    ],
    ['DynamoDB::Table', (it) => it.SSESpecification.KMSMasterKeyId],
    ['Athena::WorkGroup', (it) => it.WorkGroupConfiguration.ResultConfiguration.EncryptionConfiguration.KmsKey],
    ['Logs::LogGroup', (it) => it.KmsKeyId],
    ['Lambda::Function', (it) => it.KmsKeyArn],
    ['Lambda::Function', (it) => it.Code.SourceKMSKeyArn],
    ['Scheduler::Schedule', (it) => it.KmsKeyArn],
    ['SNS::Topic', (it) => it.KmsMasterKeyId],
  ])('every %s has the key', (type, keyOf) => {
    expect(new Set(stack.all(type).map(keyOf))).toEqual(new Set([KEY]));
  });

  test('the key policy that is printed lets in each service, for this account alone', () => {
    const statements = printed(stack, 'KMS key');
    expect(JSON.parse(stack.output('KeyPolicyToAdd'))).toEqual(statements);
    const ask = (account) =>
      [
        ['logs.us-west-2', 'kms:EncryptionContext:aws:logs:arn', `arn:aws:logs:us-west-2:${account}:log-group:x`],
        ['lambda', 'kms:EncryptionContext:aws:lambda:FunctionArn', `arn:aws:lambda:us-west-2:${account}:function:x`],
        ['cloudwatch', 'aws:SourceAccount', account],
      ].flatMap(([service, name, value]) =>
        ['kms:Decrypt', 'kms:GenerateDataKey'].map((action) =>
          isAllowedBetween(
            { service: `${service}.amazonaws.com` },
            { statements },
            { action, resource: KEY, context: { [name]: value } },
          ),
        ),
      );
    expect([ask(HOME.account), ask('999999999999')]).toEqual([Array(6).fill(true), Array(6).fill(false)]);
  });

  test('every function may use the key through S3 and DynamoDB but not by itself, and every schedule may decrypt', () => {
    const use = (action, service?) => ({
      action,
      resource: KEY,
      context: { 'kms:ViaService': service && `${service}.us-west-2.amazonaws.com` },
    });
    const rightsOf = (arn, asked) =>
      asked.map((it) => isAllowed(stack.statements(`${arn.split('/')[1].slice(0, -8)}DefaultPolicy`), it));
    for (const { Role } of stack.all('Lambda::Function')) {
      const asked = [use('kms:GenerateDataKey', 's3'), use('kms:Decrypt', 'dynamodb'), use('kms:Decrypt')];
      expect(rightsOf(Role, asked)).toEqual([true, true, false]);
    }
    for (const { Target } of stack.all('Scheduler::Schedule'))
      expect(rightsOf(Target.RoleArn, [use('kms:Decrypt')])).toEqual([true]);
  });

  test('every role has the boundary, and all that takes tags has them', () => {
    const boundaries = stack.all('IAM::Role').map((it) => it.PermissionsBoundary);
    expect(new Set(boundaries)).toEqual(new Set(['arn:aws:iam::123456789012:policy/org/workloads']));
    const types =
      'S3::Bucket DynamoDB::Table IAM::Role Lambda::Function Logs::LogGroup CloudWatch::Alarm SNS::Topic EKS::AccessEntry Athena::WorkGroup';
    const tags = [
      { Key: 'cost centre', Value: 'a=1' },
      { Key: 'team', Value: 'platform' },
    ];
    for (const type of types.split(' '))
      expect(new Set(stack.all(type).map((it) => JSON.stringify(it.Tags))), type).toEqual(
        new Set([JSON.stringify(tags)]),
      );
    expect(stack.one('SSM::Parameter').Tags).toEqual({ 'cost centre': 'a=1', team: 'platform' });
  });

  test('account and region pin the stack, and with no region a rule holds it to that of the key', () => {
    expect(stack.environment.name).toBe('aws://123456789012/us-west-2');
    const [{ Assert }] = Object.entries(synth({ kmsKeyArn: KEY }).template.Rules).find(([id]) =>
      id.includes('KeyRegion'),
    )[1].Assertions;
    expect(Assert).toEqual({ 'Fn::Equals': [{ Ref: 'AWS::Region' }, 'us-west-2'] });
  });

  test("a key of another account is asked to let in the stack's", () => {
    const foreign = KEY.replace(HOME.account, '999999999999');
    const collector = synth({ kmsKeyArn: foreign, ...HOME }, NAMES, HOME);
    const caller = { arn: ROLE, statements: collector.statements('CollectorScheduleRole') };
    const key = { account: '999999999999', statements: printed(collector, 'KMS key') };
    expect(isAllowedBetween(caller, key, { action: 'kms:Decrypt', resource: foreign })).toBe(true);
  });
});

describe('what exists already', () => {
  test("an owner's bucket keeps its policy, and the stack prints what it would have set", () => {
    const context = { bucketName: 'theirs', writers: '222222222222:eu', ...HOME };
    const kept = synth({ ...context, keepBucketPolicy: 'true' });
    const { Statement } = synth(context).one('S3::BucketPolicy', 'ArchiveBucketPolicy').PolicyDocument;
    expect(kept.all('S3::BucketPolicy').map(({ Bucket }) => Bucket)).not.toContain('theirs');
    expect(printed(kept, "archive's bucket")).toEqual(Statement);
    expect(JSON.parse(kept.output('BucketPolicyToAdd'))).toEqual(Statement);
  });

  test('a bucket of the same app gets our statements beside its own, in one policy', () => {
    const { all } = inApp(
      (stack) => new EventArchive(stack, 'Archive', { bucket: new Bucket(stack, 'Theirs', { enforceSSL: true }) }),
    );
    const policies = all('S3::BucketPolicy').filter((it) => it.Bucket === 'bucket');
    expect(policies.map((it) => it.PolicyDocument.Statement.map(({ Sid }) => Sid))).toEqual([
      [undefined, 'TlsOnly', 'BatchesAreWrittenOnce'],
    ]);
  });

  test("a bucket of another account is asked to let in the archive's, which can delete no batch", () => {
    const stack = inApp((it) => {
      const bucket = Bucket.fromBucketAttributes(it, 'Theirs', { bucketName: 'theirs', account: '999999999999' });
      new EventCollector(it, 'Prod', { cluster: 'prod', archive: new EventArchive(it, 'Archive', { bucket }) });
    });
    const bucket = { account: '999999999999', statements: printed(stack, "archive's bucket") };
    const may = (statements, action) =>
      isAllowedBetween({ arn: ROLE, statements }, bucket, {
        action,
        resource: 'arn:aws:s3:::theirs/events/cluster=prod/x',
        context: { 's3:if-none-match': '*' },
      });
    expect([
      may(stack.statements('ProdRole'), 's3:PutObject'),
      may([{ Effect: 'Allow', Action: '*' }], 's3:DeleteObject'),
    ]).toEqual([true, false]);
  });

  test('an existing role gets the policy that a new one would, under a name of its own', () => {
    const stack = synth({ roleArn: ROLE }, NAMES);
    expect([stack.one('Lambda::Function', 'Collector').Role, stack.one('EKS::AccessEntry').PrincipalArn]).toEqual([
      ROLE,
      ROLE,
    ]);
    expect(stack.all('IAM::Role', 'CollectorRole')).toEqual([]);
    expect(stack.one('IAM::Policy', 'GivenRole')).toMatchObject({
      Roles: ['logbook'],
      PolicyName: expect.stringContaining('KubeLogbookprod'),
    });
    expect(stack.statements('GivenRole')).toEqual(synth({}, NAMES).statements('CollectorRole'));
  });

  test('an immutable role gets none, and an output says what it needs', () => {
    const stack = inApp((it) => {
      const role = Role.fromRoleArn(it, 'Theirs', ROLE, { mutable: false });
      new EventCollector(it, 'Collector', { cluster: 'prod', role, archive: new EventArchive(it, 'Archive') });
    });
    expect(stack.statements('Theirs')).toEqual([]);
    expect(JSON.parse(stack.output('RoleStatements'))).toEqual(synth({}, NAMES, HOME).statements('CollectorRole'));
  });

  test("props take the CDK's own types, and lifecycle rules", () => {
    const cold = {
      id: 'cold',
      prefix: 'days/',
      transitions: [{ storageClass: StorageClass.INFREQUENT_ACCESS, transitionAfter: Duration.days(90) }],
    };
    const { one, all, said } = inApp((stack) => {
      const vpc = new Vpc(stack, 'Vpc', { maxAzs: 2 });
      const permissionsBoundary = ManagedPolicy.fromAwsManagedPolicyName('PowerUserAccess');
      const archive = new EventArchive(stack, 'Archive', {
        retentionDays: 400,
        lifecycleRules: [cold],
        permissionsBoundary,
      });
      archive.addLifecycleRule({ id: 'uploads', abortIncompleteMultipartUploadAfter: Duration.days(1) });
      const alarmTopic = new Topic(stack, 'Pager', { masterKey: new Key(stack, 'PagerKey') });
      const securityGroups = [new SecurityGroup(stack, 'Group', { vpc })];
      new EventCollector(stack, 'Prod', { archive, cluster: 'prod', vpc, securityGroups, alarmTopic });
    });
    const rules = one('S3::Bucket').LifecycleConfiguration.Rules.filter((it) => !it.TagFilters);
    expect(rules.map((it) => it.Id ?? it.Prefix)).toEqual(['events/', undefined, 'cold', 'uploads']);
    expect(one('Lambda::Function', 'Prod').VpcConfig).toEqual({
      SubnetIds: Array(2).fill(expect.stringContaining('Private')),
      SecurityGroupIds: [expect.stringContaining('Group')],
    });
    expect(new Set(all('CloudWatch::Alarm').flatMap((it) => it.AlarmActions))).toEqual(
      new Set([expect.stringContaining('Pager')]),
    );
    expect(one('KMS::Key').KeyPolicy.Statement.at(-1).Principal).toEqual({ Service: 'cloudwatch.amazonaws.com' });
    expect(one('IAM::Role', 'ProdRole').PermissionsBoundary).toBe('arn:aws:iam::aws:policy/PowerUserAccess');
    expect(said('info')).toEqual([]);
  });

  test.each([
    [
      (it) => ({ alarmTopic: new Topic(it, 'T', { masterKey: Alias.fromAliasName(it, 'K', 'alias/aws/sns') }) }),
      /CloudWatch cannot use/,
    ],
    [(it) => ({ encryptionKey: Alias.fromAliasName(it, 'K', 'alias/ours') }), /encryptionKey is an alias/],
    [(it) => ({ encryptionKey: new Key(it, 'K'), kmsKeyArn: KEY }), /encryptionKey and kmsKeyArn say the same/],
    [(it) => ({ vpc: new Vpc(it, 'V'), vpcSubnets: { subnetType: SubnetType.PUBLIC } }), /needs private subnets/],
    [
      (it) => ({ archive: new EventArchive(it, 'B', { bucketName: 'old', lifecycleRules: [{ id: 'x' }] }) }),
      /on the bucket itself/,
    ],
    [
      (it) => ({ archive: EventArchive.fromAttributes(it, 'B', { bucketName: 'old' }) }),
      /both bucketName and tableArn/,
    ],
    [
      (it) => ({ archive: new EventArchive(it, 'B', { writers: ['222222222222:prod'] }) }),
      /written by both 222222222222 and the archive's own/,
    ],
  ])('%#: props that cannot work are refused', (props, message) => {
    const build = (it) =>
      new EventCollector(it, 'Prod', { cluster: 'prod', archive: new EventArchive(it, 'A'), ...props(it) });
    expect(() => inApp(build)).toThrow(message);
  });
});

describe('the context', () => {
  test.each([
    [{ archiveBucket: 'fleet' }, /go together\. Add -c archiveTable=<ARN>\. The output CollectorFlags/],
    [{ archiveTable: TABLE }, /Add -c archiveBucket=<name>/],
    [{ archiveBucket: 'fleet', archiveTable: 'fleet' }, /archiveTable must be the ARN/],
    [
      { archiveBucket: 'fleet', archiveTable: TABLE, writers: '222222222222:eu', retentionDays: 9 },
      /cannot take writers, retentionDays\. .* -c archive=<name>/,
    ],
    [{ archive: 'fleet', cluster: 'prod' }, /cannot take cluster\. .*-c archiveBucket=<name> -c archiveTable=<ARN>/],
    [{ archive: 'fleet', mode: 'follow' }, /cannot take mode/],
    [{ cluster: undefined, writers: '222222222222:eu' }, /Add -c archive=fleet/],
    [{ archive: 'fleet', writers: '222222222222' }, /writers must be pairs of an account and a cluster/],
    [{ archive: 'fleet', writers: '222222222222:eu,us' }, /Repeat the account/],
    [{ archive: 'fleet', writers: '222222222222:*' }, /writers must be pairs/],
    [
      { archive: 'fleet', writers: '222222222222:eu,333333333333:eu' },
      /eu would be written by both 222222222222 and 333333333333/,
    ],
    [{ kmsKeyArn: 'alias/logbook' }, /kmsKeyArn must be the ARN of a KMS key, not an alias/],
    [{ kmsKeyArn: KEY, region: 'eu-west-1' }, /key is in us-west-2, and the stack in eu-west-1/],
    [{ roleArn: ROLE, account: '999999999999' }, /roleArn is in another account/],
    [{ keepBucketPolicy: 'true' }, /Add bucketName/],
    [{ account: 12345678901 }, /account must be an AWS account's 12 digits, as text/],
    ...['team', 'a=1,a=2', 'aws:x=1', 'a=<b>', '=1'].map((tags) => [{ tags }, /^tags must be up to 50 pairs/]),
    [{ kmsKey: KEY, kmsKeyArm: KEY }, /kmsKeyArm is not a context key\. Did you mean kmsKeyArn\?/],
  ])('%j fails at synth', (context, message) => {
    expect(() => synth(context)).toThrow(message);
  });

  test("an unknown key and a name in another case are warned of, and the CDK's own keys are not", () => {
    const cdks = {
      'aws:cdk:enable-path-metadata': true,
      'availability-zones:account=1:region=x': [],
      'acknowledged-issue-numbers': [1],
      'cli-telemetry': false,
    };
    expect(synth({ ...cdks, clusters: { prod: {}, dev: {} } }).said('warning')).toEqual([]);
    expect(synth({ ...cdks, encryption: 'kms', clusters: { Prod: { mode: 'follow' } } }).said('warning')).toEqual([
      expect.stringMatching(/^encryption is not a context key, and has no effect\. Use one of: .*kmsKeyArn/),
      expect.stringMatching(/^cdk\.json has the cluster Prod, and this is prod\. .* Did you mean -c cluster=Prod\?/),
    ]);
  });

  test('keys under the wrong section or a name in other punctuation are not dropped in silence', () => {
    const clusters = { fleet: { writers: ['222222222222:eu'] }, prod_eu: { mode: 'follow' } };
    expect(() => synth({ archive: 'fleet', clusters })).toThrow(/keys of fleet under clusters/);
    expect(synth({ cluster: 'prod-eu', clusters }).said('warning')).toEqual([
      expect.stringContaining('-c cluster=prod_eu'),
    ]);
  });

  test.each([
    [{ archive: 'fleet', writers: '222222222222:fleet' }, /named fleet, as the archive is/],
    [{ ...HOME, permissionsBoundary: 'arn:aws:iam::999999999999:policy/x' }, /policy of account 999999999999/],
  ])('%j is refused', (context, message) => {
    expect(() => synth(context)).toThrow(message);
  });

  test("a forwarder outside its archive's stack is refused", () => {
    const app = newApp();
    const archive = new EventArchive(new Stack(app, 'One'), 'Archive');
    const add = () =>
      new EventForwarder(new Stack(app, 'Two'), 'Forwarder', { archive, routes: 'examples/routes.yaml' });
    expect(add).toThrow(/must be in its archive's stack/);
  });

  test('whoever may query uses the key only through S3 and Athena, or DynamoDB', () => {
    const { statements } = inApp((stack) =>
      new EventArchive(stack, 'Archive', { kmsKeyArn: KEY }).grantQuery(
        Role.fromRoleArn(stack, 'Outsider', 'arn:aws:iam::444444444444:role/reader'),
      ),
    );
    const may = (action, service?) =>
      isAllowed(statements('QueryRole'), { action, resource: KEY, context: { 'kms:ViaService': service } });
    const s3 = 's3.us-west-2.amazonaws.com';
    expect([may('kms:Decrypt', s3), may('kms:GenerateDataKey', s3), may('kms:Decrypt'), may('kms:Encrypt')]).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test("cdk.json holds an archive's keys, and its stack has a topic and no collector", () => {
    const archives = { fleet: { writers: ['222222222222:eu'], tags: { team: 'sre' }, alarmEmail: 'sre@example.com' } };
    const { one, all } = synth({ archive: 'fleet', archives });
    expect(one('DynamoDB::Table')).toMatchObject({
      Tags: [{ Key: 'team', Value: 'sre' }],
      ResourcePolicy: expect.anything(),
    });
    expect([all('Lambda::Function', 'Collector'), all('SNS::Subscription').map((it) => it.Endpoint)]).toEqual([
      [],
      ['sre@example.com'],
    ]);
  });
});

describe('the parameter', () => {
  const parametersOf = (stack) => stack.all('SSM::Parameter').map(({ Name, Value }) => parseDeployment(Value, Name));

  test("lists every function, schedule, log group and alarm of a cluster's stack", () => {
    const stack = synth({ interval: '5m' }, NAMES);
    const [{ jobs, ...facts }, ...others] = parametersOf(stack);
    expect([stack.one('SSM::Parameter').Name, others]).toEqual(['/kube-logbook/prod', []]);
    expect(facts).toMatchObject({
      ...HOME,
      archive: { url: 's3://bucket', table: 'table', workgroup: 'kube-logbook-prod' },
      collector: { cluster: 'prod', access: 'group' },
    });
    const idsOf = (type) =>
      Object.keys(stack.template.Resources).filter((id) => stack.template.Resources[id].Type === `AWS::${type}`);
    expect(['function', 'schedule', 'logGroup'].map((key) => jobs.map((job) => job[key]))).toEqual(
      ['Lambda::Function', 'Scheduler::Schedule', 'Logs::LogGroup'].map(idsOf),
    );
    expect(jobs.flatMap(({ alarms }) => alarms)).toEqual(stack.all('CloudWatch::Alarm').map((it) => it.AlarmName));
    expect(jobs.at(-1)).toMatchObject({ name: 'collect', intervalSeconds: 300, timeoutSeconds: 120 });
  });

  test('keeps its logical id when a stack becomes only a collector or only an archive', () => {
    const stacks = [{}, { archive: 'prod' }, { archiveBucket: 'fleet', archiveTable: TABLE }].map((it) => synth(it));
    const ids = stacks.flatMap(({ template }) =>
      Object.keys(template.Resources).filter((id) => id.includes('Parameter')),
    );
    expect(ids).toEqual(Array(3).fill(ids[0]));
  });

  test('has one owner where an archive and a collector of one name are in two stacks', () => {
    const app = newApp();
    const [data, jobs] = ['Data', 'Jobs'].map((id) => new Stack(app, id));
    const archive = new EventArchive(data, 'Archive', { name: 'prod' });
    for (const cluster of ['prod', 'dev']) new EventCollector(jobs, cluster, { archive, cluster });
    const namesIn = (stack) =>
      deployed(stack)
        .all('SSM::Parameter')
        .map(({ Name }) => Name);
    expect([data, jobs].map(namesIn)).toEqual([[], ['/kube-logbook/prod', '/kube-logbook/dev']]);
  });
});

describe('an upgrade', () => {
  // For each release and context: every resource's type and the properties whose change replaces it, and the outputs.
  const { replacing, stacks } = JSON.parse(readFileSync('test/fixtures/released-stacks.json', 'utf8'));

  test.each(stacks)(
    'from $release with $context replaces no resource and renames no output',
    ({ context, resources, outputs }) => {
      const organisation = {
        kmsKeyArn: KEY,
        permissionsBoundary: 'workloads',
        tags: 'a=b',
        writers: '222222222222:eu',
      };
      for (const more of [{}, organisation]) {
        const { Resources, Outputs } = synth({ ...context, ...more }).template;
        const now = Object.keys(resources).map((id) => {
          const { Type, Properties = {} } = Resources[id] ?? {};
          const values = (replacing[Type] ?? []).map(
            (path) => path.split('.').reduce((it, key) => it?.[key], Properties) ?? null,
          );
          return [id, [Type, ...values]];
        });
        expect(Object.fromEntries(now)).toEqual(resources);
        expect(Object.keys(Outputs)).toEqual(expect.arrayContaining(outputs));
      }
    },
  );
});

test('code that was installed under umask 077 is staged for everyone to read', () => {
  const source = join(scratchFolder(), 'code');
  cpSync('dist/lambda', source, { recursive: true });
  for (const name of readdirSync(source)) chmodSync(join(source, name), 0o600);
  const stack = new Stack(newApp(), 'Private');
  const previous = process.umask(0o077);
  const { assetPath } = new Asset(stack, 'Code', { path: source });
  const ours = synth();
  process.umask(previous);
  makeAssetsReadable(stack);
  for (const folder of [join(stack.node.root.outdir, assetPath), ours.assetOf(ours.one('Lambda::Function'))]) {
    const modes = ['.', ...readdirSync(folder)].map((name) => statSync(join(folder, name)).mode & 0o005);
    expect(new Set(modes)).toEqual(new Set([5, 4]));
  }
  expect(statSync(join(source, 'handler.js')).mode & 0o077).toBe(0);
});
