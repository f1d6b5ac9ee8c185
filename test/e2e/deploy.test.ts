// needs: moto
// The CDK's own command, on moto.
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { STS } from '@aws-sdk/client-sts';
import { CfnWaitConditionHandle, Stack } from 'aws-cdk-lib';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { deployedTemplate, logInLikeCdk } from '../../infra/app/deployed-template.js';
import { login } from '../../lambda/stores/aws/login.js';
import { cdkProject, DEPLOY, loopback, RELEASED, runApp } from '../support/cdk.js';
import { scopeOf } from '../support/iam.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { startMoto } from '../support/servers/aws.js';
import { listen } from '../support/servers/process.js';
import { answer, startRelay } from '../support/servers/relay.js';
import { forSuite } from '../support/suite.js';
import { newApp } from '../support/template.js';

const moto = await forSuite(startMoto());
const StackName = 'KubeLogbook-prod';
const DENIED = answer(
  403,
  '<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>',
);

/** The keys in the environment are of moto's own account. The profile has another account, and another region. */
const WORK = { account: '111111111111', region: 'eu-west-1' };
const { Credentials } = await new STS({ endpoint: moto.url }).assumeRole({
  RoleArn: `arn:aws:iam::${WORK.account}:role/deployer`,
  RoleSessionName: 'test',
});
const keys = { accessKeyId: Credentials.AccessKeyId, secretAccessKey: Credentials.SecretAccessKey };
const PROFILE = {
  AWS_REGION: undefined,
  AWS_CONFIG_FILE: scratchFile(
    'config',
    `[profile work]\nregion=${WORK.region}\naws_access_key_id=${keys.accessKeyId}\naws_secret_access_key=${keys.secretAccessKey}\n`,
  ),
};
const inWork = new CloudFormation({ endpoint: moto.url, region: WORK.region, credentials: keys });

/** moto cannot make a stack of a template alone, whose code is in no bucket. A condition lets it make no resource. */
function putStack(client, name, template) {
  const Resources = Object.fromEntries(
    Object.entries(template.Resources).map(([id, resource]) => [id, { ...resource, Condition: 'Never' }]),
  );
  const Conditions = { Never: { 'Fn::Equals': ['a', 'b'] } };
  return client.createStack({ StackName: name, TemplateBody: JSON.stringify({ Conditions, Resources }) });
}

test("with --profile and only the CDK's roles, a deploy drops a setting only when told to", async () => {
  // The profile's own keys may do nothing but assume roles.
  let isBootstrapped = false;
  const aws = await startRelay(moto, (exchange) => {
    const { key, service } = scopeOf(exchange.headers);
    return isBootstrapped && key === keys.accessKeyId && service !== 'sts' && DENIED(exchange);
  });
  const clusters = { prod: { retentionDays: 30 }, dev: { alarmEmail: 'dev@example.com' } };
  const { folder, cdk } = cdkProject({ clusters });
  const run = (...args) =>
    cdk([...args, '-c', 'cluster=prod', '--profile', 'work'], { ...loopback(aws.url), ...PROFILE });
  const pass = async (...args) => {
    const { status, stdout, stderr } = await run(...args);
    expect(status, stderr).toBe(0);
    expect(stderr).not.toContain('could not check');
    return stdout;
  };
  const deployed = async () => (await inWork.getTemplate({ StackName })).TemplateBody;
  const files = ['rules', 'routes'].flatMap((key) => ['-c', `${key}=${resolve(`examples/${key}.yaml`)}`]);
  const email = ['-c', 'alarmEmail=oncall@example.com'];

  await pass('bootstrap');
  isBootstrapped = true;
  await pass(...DEPLOY, ...files, ...email);
  const first = await deployed();
  expect(first).toMatch(/KUBE_LOGBOOK_RULES.*KUBE_LOGBOOK_ROUTES/s);

  const refused = await run(...DEPLOY);
  expect(refused.stderr).toContain(
    [
      'kube-logbook: the deployed stack KubeLogbook-prod has settings that this deploy would take away:',
      '  rules: what they exclude or redact would be archived',
      '  routes: no alert or Event would be sent',
      '  alarmEmail: alarms would not go there',
      'To keep them, pass these flags:',
      "  -c 'rules=<path of the rules file>' -c 'routes=<path of the routes file>' -c alarmEmail=oncall@example.com",
      'or add them to cdk.json, under context.clusters:',
      '  "prod": {"rules":"<path of the rules file>","routes":"<path of the routes file>","alarmEmail":"oncall@example.com"}',
      'To take them away, pass -c drop=rules,routes,alarmEmail',
    ].join('\n'),
  );
  expect([refused.status, await deployed()]).toEqual([1, first]);
  expect(existsSync(join(folder, 'cdk.out/manifest.json'))).toBe(false);

  await pass(...DEPLOY, ...email, '-c', 'drop=rules,routes');
  expect(await deployed()).not.toMatch(/KUBE_LOGBOOK_RULES|KUBE_LOGBOOK_ROUTES/);

  // Each of these lacks the address that the stack still has.
  expect(await pass('list')).toBe(`${StackName}\n`);
  await pass('destroy', '--force');
  await expect(inWork.describeStacks({ StackName })).rejects.toThrow(/does not exist/);
  expect(readdirSync(folder).sort()).toEqual(['cdk.json', 'cdk.out']);
}, 400_000);

test('a deploy that would strip a released stack of its settings is refused', async () => {
  const { template } = RELEASED.find(({ release }) => release === 'fed9059');
  await putStack(new CloudFormation({ endpoint: moto.url }), StackName, template);
  const { status, stderr } = await cdkProject({}).cdk(['deploy', '-c', 'cluster=prod'], loopback(moto.url));
  expect(stderr).toContain('-c drop=rules,routes,enrich,retentionDays,kmsKeyArn,writers,alarmEmail,alarmTopicArn\n');
  expect(status).toBe(1);
});

test('the app synthesizes in silence with no credentials, and with a warning where AWS never answers', async () => {
  const silent = await listen(createServer(() => {}));
  onTestFinished(silent.stop);
  const noKeys = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  const runs = [noKeys, loopback(silent.url)].map(async (env) => {
    const CDK_OUTDIR = scratchFolder();
    const { status, stderr } = await runApp({ cluster: 'prod' }, { ...env, CDK_OUTDIR });
    return [status, existsSync(join(CDK_OUTDIR, 'manifest.json')), stderr];
  });
  expect(await Promise.all(runs)).toEqual([
    [0, true, ''],
    [
      0,
      true,
      expect.stringMatching(/^kube-logbook: warning: could not check that KubeLogbook-prod .* cannot reach AWS/),
    ],
  ]);
});

describe('the deployed template', async () => {
  await putStack(inWork, 'Theirs', RELEASED[0].template);
  afterEach(() => {
    vi.unstubAllEnvs();
    delete login.provider;
  });

  async function read(variables, { env = undefined, fault = undefined } = {}) {
    const { url } = await startRelay(moto, fault);
    const all = { ...loopback(url), CDK_DEFAULT_REGION: WORK.region, XDG_CACHE_HOME: scratchFolder(), ...variables };
    for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
    const app = newApp();
    new CfnWaitConditionHandle(new Stack(app, 'Theirs', { env }), 'Anything');
    return deployedTemplate(app.synth().getStackArtifact('Theirs'));
  }
  const FOUND = { Resources: { ArchiveBucket49F1AC64: { Type: 'AWS::S3::Bucket' } } };

  test("is that of the stack's account, or else the CDK's, and not that of the app's own credentials", async () => {
    expect(await read({})).toBeUndefined();
    expect(await read({ CDK_DEFAULT_REGION: 'us-east-1' }, { env: WORK })).toMatchObject(FOUND);
    expect(await read({ CDK_DEFAULT_ACCOUNT: WORK.account })).toMatchObject(FOUND);
  });

  test('is read through the deploy role where the look-up role is denied, and is not taken for absent where both are', async () => {
    const deny = (roles) => (exchange) => roles.test(exchange.body) && DENIED(exchange);
    expect(await read({}, { env: WORK, fault: deny(/lookup-role/) })).toMatchObject(FOUND);
    await expect(read({}, { env: WORK, fault: deny(/-role/) })).rejects.toThrow(/may not do sts:AssumeRole/);
  });

  test('is none after a first deploy that failed', async () => {
    const stack = '<Stacks><member><StackStatus>ROLLBACK_COMPLETE</StackStatus></member></Stacks>';
    const reply = answer(
      200,
      `<DescribeStacksResponse><DescribeStacksResult>${stack}</DescribeStacksResult></DescribeStacksResponse>`,
    );
    const fault = (exchange) => exchange.body.includes('DescribeStacks') && reply(exchange);
    expect(await read({}, { env: WORK, fault })).toBeUndefined();
  });

  test('is not taken for absent where only the CDK has credentials', async () => {
    const variables = { AWS_ACCESS_KEY_ID: undefined, CDK_DEFAULT_ACCOUNT: WORK.account };
    await expect(read(variables)).rejects.toThrow(/cannot find the credentials that the CDK uses/);
  });

  test('is read with a profile whose role is assumed with the keys in the environment', async () => {
    const config = `[profile ci]\nrole_arn=arn:aws:iam::${WORK.account}:role/deployer\ncredential_source=Environment\n`;
    vi.stubEnv('AWS_PROFILE', undefined);
    const warn = vi.spyOn(console, 'warn');
    onTestFinished(() => warn.mockRestore());
    vi.stubEnv('CDK_PROFILE', 'ci');
    logInLikeCdk(scratchFolder());
    expect(await read({ AWS_CONFIG_FILE: scratchFile('config', config) })).toMatchObject(FOUND);
    expect(warn).not.toHaveBeenCalled();
  });

  test.each([
    [{ CDK_PROFILE: 'work', AWS_PROFILE: 'other' }, 'work'],
    [{ AWS_PROFILE: 'other' }, undefined],
    [{ AWS_ACCESS_KEY_ID: undefined, AWS_DEFAULT_PROFILE: 'work' }, 'work'],
  ])('with %j, is read with the profile %s, as the CDK would', (variables, profile) => {
    const all = { HOME: scratchFolder(), AWS_PROFILE: undefined, ...variables };
    for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
    logInLikeCdk(scratchFolder());
    expect(process.env.AWS_PROFILE).toBe(profile);
  });
});
