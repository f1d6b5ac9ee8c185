import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CONTEXT_KEYS } from '../../infra/app/context.js';
import { runApp } from '../support/cdk.js';
import { cli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

const contentsOf = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);

async function init(...flags) {
  const folder = scratchFolder();
  await cli(['init', folder, ...flags]);
  return { folder, ...JSON.parse(readFileSync(join(folder, 'cdk.json'), 'utf8')) };
}

test("a cluster's entry shows every setting", async () => {
  const { context } = await init('--cluster', 'prod');
  const notOfAnEntry = ['cluster', 'archive', 'drop'];
  expect(Object.keys(context.clusters.prod).sort()).toEqual(
    CONTEXT_KEYS.filter((key) => !notOfAnEntry.includes(key)).sort(),
  );
});

test('clusters in two accounts share an archive, as entries in the one file', async () => {
  const { folder, context } = await init('--cluster', 'prod-eu', '--cluster', 'prod-us');
  const shared = {
    archiveBucket: 'events',
    archiveTable: 'arn:aws:dynamodb:eu-west-1:111111111111:table/checkpoints',
    rules: join(folder, 'rules.yaml'),
    eksName: 'prod',
  };
  Object.assign(context.clusters['prod-eu'], shared, { account: '222222222222', region: 'eu-west-1' });
  Object.assign(context.clusters['prod-us'], shared, { account: '333333333333', region: 'us-east-1' });
  const writers = ['222222222222:prod-eu', '333333333333:prod-us'];
  context.archives.central = { account: '111111111111', region: 'eu-west-1', writers };
  const out = scratchFolder();
  expect((await runApp(context, { CDK_OUTDIR: out })).status).toBe(0);

  const read = (name) => JSON.parse(readFileSync(join(out, name), 'utf8'));
  const stacks = Object.entries(read('manifest.json').artifacts).filter(([, it]) => it.environment);
  expect(stacks.map(([name, it]) => `${name} ${it.environment}`).sort()).toEqual([
    'KubeLogbook-central aws://111111111111/eu-west-1',
    'KubeLogbook-prod-eu aws://222222222222/eu-west-1',
    'KubeLogbook-prod-us aws://333333333333/us-east-1',
  ]);
  const resources = Object.values(read('KubeLogbook-prod-us.template.json').Resources);
  const propsOf = (type) => resources.find((it) => it.Type === type).Properties;
  expect(propsOf('AWS::EKS::AccessEntry').ClusterName).toBe('prod');
  expect(propsOf('AWS::Lambda::Function').Environment.Variables).toMatchObject({
    KUBE_LOGBOOK_CLUSTER: 'prod-us',
    KUBE_LOGBOOK_EKS_NAME: 'prod',
  });
  expect(JSON.stringify(resources)).toContain(':cluster/prod"');

  context.clusters['prod-us'].interval = 'often';
  expect((await runApp(context)).stderr).toMatch(/^kube-logbook: prod-us: interval/);
});

test('it overwrites nothing', async () => {
  const { folder } = await init('--cluster', 'prod');
  const before = contentsOf(folder);
  const { status, stderr } = await cli(['init', folder, '--cluster', 'dev']);
  expect([status, contentsOf(folder)]).toEqual([1, before]);
  expect(stderr).toMatch(/already has cdk\.json, .* so nothing was written/);
});

test("a repository's own package.json is kept, with a word on what to add", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{}');
  const { status, stderr } = await cli(['init', folder, '--cluster', 'prod']);
  expect([status, readFileSync(join(folder, 'package.json'), 'utf8')]).toEqual([0, '{}']);
  expect(stderr).toContain('Install aws-cdk, aws-cdk-lib and constructs');
});

test.each([
  [['--cluster', 'prod eu'], /--cluster/],
  [['--cluster', 'prod', '--alarm-email', 'oncall'], /--alarm-email must be one email address/],
  [['--cluster', 'prod', '--cluster', 'prod'], /has a name twice.*eksName/],
  [[], /--cluster/],
])('%j is refused before anything is written', async (flags, message) => {
  const folder = scratchFolder();
  const { status, stderr } = await cli(['init', folder, ...flags]);
  expect([status, readdirSync(folder)]).toEqual([2, []]);
  expect(stderr).toMatch(message);
});
