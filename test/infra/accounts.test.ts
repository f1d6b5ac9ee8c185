// slow: it synthesizes many stacks
// Identity and resource policies, judged together across accounts.
import { Stack } from 'aws-cdk-lib';
import { AccountPrincipal, AccountRootPrincipal, ArnPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { describe, expect, test } from 'vitest';
import { EventArchive, EventCollector } from '../../infra/index.js';
import { ADMINISTRATOR, isAllowed, isAllowedBetween } from '../support/iam.js';
import { contextOf, deployed, findingsOf, newApp, synth } from '../support/template.js';

const HOME = { account: '111111111111', region: 'us-west-2' };
const EU = { account: '222222222222', region: 'eu-west-1' };
const [ASIA, SECURITY, STRANGER] = ['333333333333', '444444444444', '555555555555'];
const NAMES = { 'AWS::S3::Bucket': 'fleet', 'AWS::DynamoDB::Table': 'checkpoints', 'AWS::KMS::Key': 'key' };
const TABLE = 'arn:aws:dynamodb:us-west-2:111111111111:table/checkpoints';
const KEY = 'arn:aws:kms:us-west-2:111111111111:key/key';
const roleIn = (account, name = 'any') => `arn:aws:iam::${account}:role/${name}`;

const object = (action, key, context?) => ({ action: `s3:${action}`, resource: `arn:aws:s3:::fleet/${key}`, context });
const get = (key) => object('GetObject', key);
const put = (key) => object('PutObject', key, { 's3:if-none-match': '*' });
const onBucket = (action, context?) => ({ action: `s3:${action}`, resource: 'arn:aws:s3:::fleet', context });
const list = (prefix) => onBucket('ListBucket', { 's3:prefix': prefix });
const item = (action, key?) => ({
  action: `dynamodb:${action}`,
  resource: TABLE,
  context: { 'dynamodb:LeadingKeys': key && [key] },
});
const viaS3 = (action, bucket = 'fleet') => ({
  action: `kms:${action}`,
  resource: KEY,
  context: {
    'kms:ViaService': 's3.us-west-2.amazonaws.com',
    'kms:EncryptionContext:aws:s3:arn': `arn:aws:s3:::${bucket}`,
  },
});
const viaTable = {
  action: 'kms:Decrypt',
  resource: KEY,
  context: {
    'kms:ViaService': 'dynamodb.us-west-2.amazonaws.com',
    'kms:EncryptionContext:aws:dynamodb:tableName': 'checkpoints',
  },
};

const collecting = (cluster) => [
  ...['events', 'gaps'].flatMap((top) => [get, put, list].map((ask) => ask(`${top}/cluster=${cluster}/x`))),
  item('GetItem', cluster),
  item('PutItem', cluster),
];
const reading = (cluster) => [
  ...['events', 'gaps', 'days'].flatMap((top) => [get, list].map((ask) => ask(`${top}/cluster=${cluster}/x`))),
  item('GetItem', cluster),
];
const decrypting = [viaS3('Decrypt'), viaTable];
const destroying = (cluster) => [
  ...['events', 'gaps', 'days'].flatMap((top) =>
    ['DeleteObject', 'DeleteObjectVersion', 'PutObject', 'PutObjectAcl'].map((it) =>
      object(it, `${top}/cluster=${cluster}/x`),
    ),
  ),
  ...['DeleteBucket', 'PutBucketPolicy', 'PutLifecycleConfiguration'].map((action) => onBucket(action)),
  ...['DeleteItem', 'UpdateItem', 'BatchWriteItem', 'PartiQLDelete'].map((action) => item(action, cluster)),
  ...['DeleteTable', 'PutResourcePolicy', 'UpdateTimeToLive'].map((action) => item(action)),
  ...['ScheduleKeyDeletion', 'DisableKey', 'PutKeyPolicy', 'CreateGrant'].map((action) => viaS3(action)),
];

function fleet(more = () => {}) {
  const app = newApp();
  const stack = new Stack(app, 'Fleet', { env: HOME });
  const encryptionKey = new Key(stack, 'Key', { enableKeyRotation: true });
  const archive = new EventArchive(stack, 'Archive', { name: 'fleet', encryptionKey, writers: [`${ASIA}:asia`] });
  archive.allowWriter({ account: EU.account, clusters: ['eu', 'eu-2'] });
  more({ stack, archive });
  const findings = findingsOf(app);
  const home = deployed(stack, NAMES, HOME);
  const policies = {
    s3: home.one('S3::BucketPolicy', 'ArchiveBucketPolicy').PolicyDocument,
    dynamodb: home.one('DynamoDB::Table').ResourcePolicy.PolicyDocument,
    kms: home.one('KMS::Key').KeyPolicy,
    sts: home.one('IAM::Role', 'QueryRole')?.AssumeRolePolicyDocument,
  };
  const may = (caller) => (request) => {
    const statements = policies[request.action.split(':')[0]].Statement;
    return isAllowedBetween(caller, { account: HOME.account, statements }, request);
  };
  const expectRights = (caller, allowed, denied) =>
    expect([...allowed, ...denied].filter(may(caller))).toEqual(allowed);
  return { home, findings, may, expectRights };
}

describe('a writer', () => {
  const { home, findings, may, expectRights } = fleet();
  const others = [...collecting('asia'), ...reading('asia'), ...collecting('eu-3'), ...collecting('EU')];
  const everyone = [list(undefined), list(''), list('events/'), list('events/cluster=eu'), item('Scan'), put('x')];

  test("its collector, from the archive's own output, can do its work and no more", () => {
    const collector = synth({ cluster: 'eu', ...contextOf(home.output('CollectorFlags')) }, {}, EU);
    expectRights(
      { arn: roleIn(EU.account), statements: collector.statements('CollectorRole') },
      [...collecting('eu'), ...decrypting, viaS3('GenerateDataKey')],
      [...collecting('eu-2'), ...others, ...everyone, ...destroying('eu'), viaS3('Decrypt', 'another-bucket')],
    );
  });

  test("its administrator reaches only the account's own clusters, and can delete or overwrite nothing", () => {
    expectRights(
      { arn: roleIn(EU.account), statements: ADMINISTRATOR },
      [...['eu', 'eu-2'].flatMap((it) => [...collecting(it), ...reading(it)]), ...decrypting],
      [
        ...[...others, ...everyone, ...destroying('eu'), put('days/cluster=eu/x')],
        { action: 'kms:Decrypt', resource: KEY },
        object('GetObject', 'events/cluster=eu/x', { 'aws:SecureTransport': 'false' }),
      ],
    );
  });

  test("its role with no policy of its own, and another account's administrator, get nothing", () => {
    const all = [...collecting('eu'), ...reading('eu'), ...decrypting, ...everyone];
    expect(all.filter(may({ arn: roleIn(EU.account), statements: [] }))).toEqual([]);
    expect(all.filter(may({ arn: roleIn(STRANGER), statements: ADMINISTRATOR }))).toEqual([]);
  });

  test("its clusters are in Athena's tables and the archive's parameter", () => {
    expect(findings).toEqual([]);
    expect(home.one('Glue::Table', 'eventsraw').TableInput.Parameters['projection.cluster.values']).toBe(
      'asia,eu,eu-2',
    );
    expect(JSON.parse(home.one('SSM::Parameter').Value).writers).toEqual(['asia', 'eu', 'eu-2']);
  });
});

describe('a reader in another account', () => {
  const auditor = roleIn(SECURITY, 'sso/auditor');
  const writing = [put('events/cluster=eu/x'), item('PutItem', 'eu'), viaS3('GenerateDataKey'), ...destroying('eu')];
  const wholeArchive = [...reading('eu'), ...reading('asia'), list('events/'), item('Scan'), ...decrypting];

  test('can read with the statements that are printed for it, and its neighbours cannot', () => {
    const { home, findings, expectRights } = fleet(({ stack, archive }) => {
      archive.grantRead(Role.fromRoleArn(stack, 'Auditor', auditor)).assertSuccess();
    });
    expect(findings).toEqual([]);
    expectRights({ arn: auditor, statements: JSON.parse(home.output('Reader1Statements')) }, wholeArchive, writing);
    expectRights({ arn: auditor, statements: ADMINISTRATOR }, wholeArchive, writing);
    expectRights({ arn: roleIn(SECURITY), statements: ADMINISTRATOR }, [], wholeArchive);
  });

  test('can be a role that its own stack grants the imported archive to', () => {
    let theirs = { dependencies: undefined };
    const { expectRights } = fleet(({ stack, archive }) => {
      theirs = new Stack(stack.node.scope, 'Security', { env: { account: SECURITY, region: 'eu-west-1' } });
      archive.grantRead(new Role(theirs, 'Audit', { roleName: 'audit', assumedBy: new AccountRootPrincipal() }));
    });
    const stack = new Stack(newApp(), 'Security');
    const imported = EventArchive.fromAttributes(stack, 'Fleet', { bucketName: 'fleet', tableArn: TABLE });
    imported.grantRead(new Role(stack, 'Audit', { assumedBy: new AccountRootPrincipal() }));
    expectRights(
      { arn: roleIn(SECURITY, 'audit'), statements: deployed(stack).statements('Audit') },
      wholeArchive,
      writing,
    );
    expect(theirs.dependencies).toEqual([]);
    expect(() => imported.grantRead(new AccountPrincipal(STRANGER))).toThrow(
      /Call grantRead on the EventArchive itself/,
    );
  });

  test.each([new ArnPrincipal(auditor), new AccountPrincipal(SECURITY)])('of one cluster sees no other: %s', (who) => {
    const { expectRights } = fleet(({ stack, archive }) => {
      new EventCollector(stack, 'Prod', { archive, cluster: 'prod' }).grantRead(who);
    });
    expectRights(
      { arn: auditor, statements: ADMINISTRATOR },
      [...reading('prod'), ...decrypting],
      [...reading('eu'), list('events/'), item('Scan'), ...writing],
    );
  });

  test("queries through a role in the archive's account, which only those who were granted can assume", () => {
    const { home, findings, may, expectRights } = fleet(({ stack, archive }) => {
      archive.grantQuery(Role.fromRoleArn(stack, 'Auditor', auditor));
      archive.grantQuery(Role.fromRoleArn(stack, 'Analyst', roleIn(ASIA, 'analyst')));
    });
    const arn = home.output('QueryRoleArn');
    const assume = { action: 'sts:AssumeRole', resource: arn };
    const callers = [auditor, roleIn(ASIA, 'analyst'), roleIn(SECURITY), roleIn(EU.account)];
    const statements = JSON.parse(home.output('Reader1Statements'));
    expect(callers.map((it) => may({ arn: it, statements })(assume))).toEqual([true, true, false, false]);
    expect(findings).toEqual([]);

    const role = { arn, statements: home.statements('QueryRole') };
    expectRights(role, wholeArchive, [put('events/cluster=eu/x'), ...destroying('eu')]);
    const athena = (action, resource) => ({
      action: `athena:${action}`,
      resource: `arn:aws:athena:us-west-2:111111111111:${resource}`,
    });
    const inConsole = [
      ...['StartQueryExecution', 'GetQueryResultsStream'].map((it) => athena(it, 'workgroup/kube-logbook-fleet')),
      ...['ListWorkGroups', 'ListEngineVersions', 'ListDataCatalogs'].map((it) => athena(it, '*')),
      ...['ListDatabases', 'GetDatabase', 'ListTableMetadata', 'GetTableMetadata'].map((it) =>
        athena(it, 'datacatalog/AwsDataCatalog'),
      ),
    ];
    const asked = [...inConsole, athena('StartQueryExecution', 'workgroup/primary')];
    expect(asked.filter((it) => isAllowed(role.statements, it))).toEqual(inConsole);
  });

  test('in a stack with no account gets both halves, and a warning', () => {
    const stack = new Stack(newApp(), 'Fleet');
    new EventArchive(stack, 'Archive').grantRead(Role.fromRoleArn(stack, 'Auditor', auditor));
    const { said, one, statements } = deployed(stack, NAMES, HOME);
    expect(said('warning')).toEqual([expect.stringMatching(/has no account.*give the stack an env/)]);
    const resource = { account: HOME.account, statements: one('S3::BucketPolicy').PolicyDocument.Statement };
    expect(isAllowedBetween({ arn: auditor, statements: statements('Auditor') }, resource, get('events/x'))).toBe(true);
  });
});

describe("the policies' size", () => {
  const writers = (accounts, each) =>
    Array.from(
      { length: accounts * each },
      (_, n) => `${200000000000 + (n % accounts)}:prod-eu-${String(n).padStart(4, '0')}`,
    );

  // The manual states these, for names of twelve characters.
  test.each([
    [1, 43],
    [4, 10],
    [20, 1],
  ])('takes %i accounts of %i clusters, and refuses more', (accounts, each) => {
    const names = { 'AWS::S3::Bucket': 'b'.repeat(63) };
    const { one } = synth({ archive: 'fleet', writers: writers(accounts, each) }, names);
    const policies = [one('S3::BucketPolicy').PolicyDocument, one('DynamoDB::Table').ResourcePolicy.PolicyDocument];
    expect(Math.max(...policies.map((it) => JSON.stringify(it).length))).toBeLessThanOrEqual(20_480);
    const more = each === 1 ? writers(accounts + 1, 1) : writers(accounts, each + 1);
    expect(() => synth({ archive: 'fleet', writers: more })).toThrow(
      /S3 takes 20,480\. Remove writers .* second archive/,
    );
  });

  test('refuses a huge list at once', () => {
    const started = performance.now();
    expect(() => synth({ archive: 'fleet', writers: writers(1, 50_000).join() })).toThrow(/S3 takes 20,480/);
    expect(performance.now() - started).toBeLessThan(5000);
  });
});
