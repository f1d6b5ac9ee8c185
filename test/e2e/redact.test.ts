// needs: minio moto
import { AthenaClient, CreateWorkGroupCommand } from '@aws-sdk/client-athena';
import * as s3 from '@aws-sdk/client-s3';
import { Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { expect, test } from 'vitest';
import { EventArchive } from '../../infra/index.js';
import { DAY } from '../../lambda/time.js';
import { startCli } from '../support/cli.js';
import { ADMINISTRATOR, accessOf, isAllowed, isAllowedBetween } from '../support/iam.js';
import { holding, leakInto, SECRET, TRACE } from '../support/leak.js';
import { startMinio, startMoto } from '../support/servers/aws.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { forSuite } from '../support/suite.js';
import { deployed, newApp, synth } from '../support/template.js';

const [minio, moto] = [await forSuite(startMinio()), await forSuite(startMoto())];
Object.assign(process.env, { AWS_ENDPOINT_URL_S3: minio.url, AWS_ENDPOINT_URL: moto.url });

const PLACE = { account: '123456789012', region: 'us-west-2' };
const DENIED = '<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>';

async function setUp({ isVersioned = false, isLocked = false, prefix = '' } = {}) {
  const Bucket = `leak-${crypto.randomUUID()}`;
  await minio.client.send(new s3.CreateBucketCommand({ Bucket, ObjectLockEnabledForBucket: isLocked }));
  if (isVersioned)
    await minio.client.send(
      new s3.PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }),
    );
  const table = await moto.createTable();
  return { Bucket, table, ...(await leakInto({ archive: `s3://${Bucket}${prefix}`, table })) };
}

async function everyVersion(Bucket) {
  const objects = new Map();
  for (const { Key, VersionId } of (await minio.client.send(new s3.ListObjectVersionsCommand({ Bucket }))).Versions ??
    []) {
    const { Body } = await minio.client.send(new s3.GetObjectCommand({ Bucket, Key, VersionId }));
    objects.set(`${Key} ${VersionId}`, Buffer.from(await Body.transformToByteArray()));
  }
  return objects;
}

test.each([false, true])(
  'versioned: %s. Killed after any of its writes and run again, it leaves nothing',
  async (isVersioned) => {
    let kills = 0;
    for (let isKilled = true; isKilled; kills++) {
      const { Bucket, table, env, run, redact } = await setUp({ isVersioned, prefix: '/under/this' });
      let writes = 0;
      const relay = await startRelay(minio, async ({ method, forward }) => {
        if (method === 'GET' || method === 'HEAD' || ++writes <= kills) return false;
        await forward();
        return first.child.kill('SIGKILL');
      });
      const first = startCli(redact, { env: { ...env, AWS_ENDPOINT_URL_S3: relay.url } });
      isKilled = (await first.done).status === null;
      expect((await run(...redact)).status, `kill ${kills}`).toBe(0);
      expect(await holding(await everyVersion(Bucket)), `kill ${kills}`).toEqual([]);
      if (kills % 5 === 0 || !isKilled) expect((await run('verify', '--table', table)).status).toBe(0);
    }
    expect(kills).toBeGreaterThan(isVersioned ? 25 : 15);
  },
  900_000,
);

test('a version that is locked makes it fail, and is named', async () => {
  const { Bucket, run, redact } = await setUp({ isLocked: true });
  const [Key] = (await holding(await minio.download(Bucket))).filter((key) => key.startsWith('events/'));
  await minio.client.send(new s3.PutObjectLegalHoldCommand({ Bucket, Key, LegalHold: { Status: 'ON' } }));
  const { status, stdout, stderr } = await run(...redact);
  expect([status, JSON.parse(stdout).ok, stderr]).toEqual([
    1,
    false,
    expect.stringMatching(/Old versions remain.*ndjson.gz, version /s),
  ]);
  expect(await holding(await everyVersion(Bucket))).toEqual([expect.stringContaining(Key)]);
});

test("the stack's lifecycle rules let a rewritten object expire when it would have, and with other rules it says when", async () => {
  const { Bucket, env, redact } = await setUp();
  const { Rules } = synth({ retentionDays: 30 }).one('S3::Bucket', 'ArchiveBucket').LifecycleConfiguration;
  const rules = Rules.filter((it) => it.ExpirationInDays).map(({ Prefix, TagFilters, ExpirationInDays: Days }) => ({
    ...{ Status: 'Enabled', Expiration: { Days }, Filter: TagFilters ? { Tag: TagFilters[0] } : { Prefix } },
  }));
  const tenDaysOld = await startRelay(minio, async ({ method, forward, response }) => {
    if (method !== 'HEAD') return false;
    return response
      .writeHead(200, { ...(await forward()).headers, 'last-modified': new Date(Date.now() - 10 * DAY).toUTCString() })
      .end();
  });
  async function redactUnder(Rules, Bucket, env, args) {
    await minio.client.send(
      new s3.PutBucketLifecycleConfigurationCommand({ Bucket, LifecycleConfiguration: { Rules } }),
    );
    return JSON.parse((await startCli(args, { env: { ...env, AWS_ENDPOINT_URL_S3: tenDaysOld.url } }).done).stdout);
  }
  const keys = (await holding(await minio.download(Bucket))).filter((key) => key.startsWith('events/'));
  expect(await redactUnder(rules, Bucket, env, redact)).toMatchObject({ ok: true, notes: [] });
  for (const Key of keys) {
    const { Expiration } = await minio.client.send(new s3.HeadObjectCommand({ Bucket, Key }));
    const days = (Date.parse(/expiry-date="([^"]+)"/.exec(Expiration)[1]) - Date.now()) / DAY;
    expect(Math.floor(days), Key).toBe(20);
  }

  const other = await setUp();
  const { notes } = await redactUnder(rules.slice(0, 1), other.Bucket, other.env, other.redact);
  expect(notes).toContainEqual(
    expect.stringContaining(`after ${new Date(Date.now() + 21 * DAY).toISOString().slice(0, 10)}`),
  );
});

test("it runs within grantRedact, Athena's results too, and a denied write names its right", async () => {
  const { Bucket, table, env, redact } = await setUp({ isVersioned: true });
  const stack = new Stack(newApp(), 'Fleet', { env: PLACE });
  new EventArchive(stack, 'Archive', { name: 'fleet' }).grantRedact(
    new Role(stack, 'Cleaner', { assumedBy: new AccountRootPrincipal() }),
  );
  const template = deployed(stack, { 'AWS::S3::Bucket': Bucket, 'AWS::DynamoDB::Table': table });
  const { Name, WorkGroupConfiguration } = template.one('Athena::WorkGroup');
  const resultsId = WorkGroupConfiguration.ResultConfiguration.OutputLocation.slice('s3://'.length, -1);
  const results = await minio.createBucket();
  await new AthenaClient({}).send(
    new CreateWorkGroupCommand({
      Name,
      Configuration: { ResultConfiguration: { OutputLocation: `s3://${results}/` } },
    }),
  );
  const cell = (text) => `"message"\n"${text.replaceAll('"', '""')}"\n`;
  const put = (Key, Body) => minio.client.send(new s3.PutObjectCommand({ Bucket: results, Key, Body }));
  await Promise.all([
    put('a.csv', cell(SECRET)),
    put('b.csv', cell(JSON.stringify({ SECRET }))),
    put('c.csv', cell('clean')),
  ]);

  const own = JSON.parse(JSON.stringify(template.statements('Cleaner')).replaceAll(resultsId, results));
  const guards = template.one('S3::BucketPolicy', 'ArchiveBucketPolicy').PolicyDocument.Statement;
  async function runAs(arn, statements) {
    const guard = (exchange) => {
      const { context, ...request } = accessOf(exchange);
      return (
        !isAllowed([...statements, ...guards], { ...request, context: { ...context, 'aws:PrincipalArn': arn } }) &&
        answer(403, DENIED)(exchange)
      );
    };
    const relays = {
      AWS_ENDPOINT_URL_S3: (await startRelay(minio, guard)).url,
      AWS_ENDPOINT_URL: (await startRelay(moto, guard)).url,
    };
    return startCli([...redact, '--athena', Name], { env: { ...env, ...relays } }).done;
  }
  const refused = await runAs('arn:aws:iam::123456789012:role/Admin', ADMINISTRATOR);
  expect([refused.status, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/may not do s3:PutObject with If-Match \(the rights of grantRedact\)/),
  ]);
  expect(refused.stderr + refused.stdout).not.toContain(TRACE);

  await put('a.csv', cell(SECRET));
  const [cleaner] = guards.find(({ Sid }) => Sid === 'BatchesAreWrittenOnce').Condition.ArnNotLike['aws:PrincipalArn'];
  expect(await runAs(cleaner, own)).toMatchObject({ status: 0, stderr: '' });
  expect([await holding(await everyVersion(Bucket)), [...(await minio.download(results)).keys()]]).toEqual([
    [],
    ['c.csv'],
  ]);
});

test('the policies let only a redactor rewrite, and only with a condition', () => {
  const admin = 'arn:aws:iam::123456789012:role/Admin';
  const routes = { destinations: { out: { type: 'stdout' } }, routes: [{ name: 'all', to: ['out'] }] };
  const stack = synth({ redactors: admin, writers: '222222222222:eu', routes }, { 'AWS::S3::Bucket': 'logs' }, PLACE);
  const bucket = {
    account: PLACE.account,
    statements: stack.one('S3::BucketPolicy', 'ArchiveBucketPolicy').PolicyDocument.Statement,
  };
  const mayPut = (caller, cluster, context) =>
    isAllowedBetween(caller, bucket, {
      action: 's3:PutObject',
      resource: `arn:aws:s3:::logs/events/cluster=${cluster}/a`,
      context,
    });
  const ifMatch = { 's3:if-match': 'tag' };
  const jobs = ['Collector', 'Compactor', 'Forwarder'].map((id) => ({
    arn: `arn:aws:iam::123456789012:role/${id}`,
    statements: stack.statements(id),
  }));
  const writer = { arn: 'arn:aws:iam::222222222222:role/Admin', statements: ADMINISTRATOR };
  const redactor = { arn: admin, statements: ADMINISTRATOR };
  expect([
    ...jobs.map((it) => mayPut(it, 'prod', ifMatch)),
    mayPut(writer, 'eu', ifMatch),
    mayPut(redactor, 'prod', {}),
  ]).toEqual(Array(5).fill(false));
  const ifAbsent = { 's3:if-none-match': '*' };
  expect([mayPut(redactor, 'eu', ifMatch), mayPut(jobs[0], 'prod', ifAbsent), mayPut(writer, 'eu', ifAbsent)]).toEqual([
    true,
    true,
    true,
  ]);
});
