// slow: it synthesizes stacks
// What AWS's documents ask of a stack, and no stand-in checks.
import { Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { expect, test } from 'vitest';
import { EventArchive, EventCollector, EventForwarder } from '../../infra/index.js';
import { isAllowed, isAllowedBetween } from '../support/iam.js';
import { textOf } from '../support/manual.js';
import { deployed, newApp, synth } from '../support/template.js';

const HOME = { account: '123456789012', region: 'us-west-2' };
const KEY = 'arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab';

const scope = new Stack(newApp(), 'Own', { env: HOME });
const bucket = Bucket.fromBucketAttributes(scope, 'Theirs', { bucketName: 'theirs', account: '999999999999' });
const archive = new EventArchive(scope, 'Archive', { name: 'fleet', kmsKeyArn: KEY, bucket });
new EventCollector(scope, 'Collector', { archive, cluster: 'prod' });
new EventForwarder(scope, 'Forwarder', { archive, routes: 'examples/routes.yaml' });
archive.grantRead(new Role(scope, 'Reader', { assumedBy: new AccountRootPrincipal() }));
archive.grantQuery(new Role(scope, 'Analyst', { assumedBy: new AccountRootPrincipal() }));
archive.grantQuery(Role.fromRoleArn(scope, 'Outsider', 'arn:aws:iam::444444444444:role/reader'));
const stack = deployed(scope, {}, HOME);

const TABLES = stack.all('Glue::Table').map(({ TableInput }) => TableInput.Name);
const glueArn = (resource) => `arn:aws:glue:us-west-2:123456789012:${resource}`;
const tablesFor = (role, action) =>
  TABLES.filter((name) =>
    ['catalog', 'database/kube_logbook_fleet', `table/kube_logbook_fleet/${name}`].every((resource) =>
      isAllowed(stack.statements(role), { action: `glue:${action}`, resource: glueArn(resource) }),
    ),
  );

test.each(['CollectorRole', 'CompactorRole', 'ForwarderRole'])(
  '%s has what CloudWatch Logs asks of a caller on an encrypted log group, and only through it',
  (role) => {
    const actions = ['Encrypt', 'Decrypt', 'ReEncryptFrom', 'ReEncryptTo', 'GenerateDataKey', 'DescribeKey'];
    const through = (service) =>
      actions.filter((action) =>
        isAllowed(stack.statements(role), {
          action: `kms:${action}`,
          resource: KEY,
          context: { 'kms:ViaService': service },
        }),
      );
    expect(['logs.us-west-2.amazonaws.com', 's3.us-west-2.amazonaws.com', undefined].map(through)).toEqual([
      actions,
      ['Decrypt', 'GenerateDataKey'],
      [],
    ]);
  },
);

test('every bucket that the stack makes discards the parts of an upload that was never completed', () => {
  const rules = synth()
    .all('S3::Bucket')
    .map((it) => it.LifecycleConfiguration?.Rules.find(({ Prefix }) => Prefix === undefined));
  expect(rules).toMatchObject(Array(2).fill({ AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } }));
});

test("compaction may abort its upload in another account's bucket too", () => {
  const caller = { arn: 'arn:aws:iam::123456789012:role/compact', statements: stack.statements('CompactorRole') };
  const theirs = { account: '999999999999', statements: JSON.parse(stack.output('TheirsPolicyToAdd')) };
  const request = { action: 's3:AbortMultipartUpload', resource: 'arn:aws:s3:::theirs/days/cluster=prod/x' };
  expect(isAllowedBetween(caller, theirs, request)).toBe(true);
});

test("whoever may query in the archive's account may replace the views, and no reader can change a table", () => {
  expect(['Analyst', 'QueryRole', 'ReaderDefault'].map((role) => tablesFor(role, 'UpdateTable'))).toEqual([
    ['events', 'occurrences'],
    [],
    [],
  ]);
  expect(['CreateTable', 'DeleteTable'].flatMap((action) => tablesFor('Analyst', action))).toEqual([]);
});

test("the manual's grants for Lake Formation cover what each role may do to the catalog", () => {
  const PERMISSIONS = {
    GetTable: 'DESCRIBE',
    GetTables: 'DESCRIBE',
    GetPartition: 'SELECT',
    GetPartitions: 'SELECT',
    UpdateTable: 'ALTER',
  };
  const ROWS = { CompactorRole: /compaction/, Analyst: /queries|create-view/, QueryRole: /queries/ };
  const rows = [
    ...textOf('docs/organisation.md')
      .split('## Lake Formation')[1]
      .matchAll(/^\|(.*)\|(.*)\|(.*)\|$/gm),
  ];
  const usingGlue = Object.entries(stack.template.Resources).filter(
    ([, it]) => it.Type === 'AWS::IAM::Policy' && JSON.stringify(it).includes('glue:'),
  );
  expect(usingGlue).toHaveLength(Object.keys(ROWS).length);

  for (const [role, who] of Object.entries(ROWS)) {
    const isGranted = (permission, on) =>
      rows.some((row) => who.test(row[1]) && row[2].includes(permission) && on.test(row[3]));
    const actions = stack
      .statements(role)
      .flatMap(({ Action }) => Action)
      .flatMap((it) => /^glue:(?!GetDatabase)(\w+)/.exec(it)?.[1] ?? []);
    const missing = actions.flatMap((action) =>
      tablesFor(role, action)
        .filter((name) => !isGranted(PERMISSIONS[action], new RegExp(`\`${name}\`|Every table and view`)))
        .map((name) => `${action} on ${name}`),
    );
    expect([isGranted('DESCRIBE', /The database/), actions.length > 0, missing], role).toEqual([true, true, []]);
  }
});

test('no view or saved query names a window, which Athena is not known to take', () => {
  const queries = stack.all('Athena::NamedQuery');
  expect(queries.map(({ Name }) => Name)).toContain('create-view-occurrences');
  expect(queries.filter((it) => /\bWINDOW\b|\bOVER \w/.test(it.QueryString)).map(({ Name }) => Name)).toEqual([]);
});
