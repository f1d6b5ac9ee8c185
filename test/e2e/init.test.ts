// needs: moto
// A team's own project, outside the checkout, with the CDK's own command on moto.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { expect, test } from 'vitest';
import { cdkProject, DEPLOY, loopback } from '../support/cdk.js';
import { launch } from '../support/cli.js';
import { commitToGit, npm, packTarball } from '../support/package.js';
import { scratchFolder } from '../support/scratch.js';
import { startMoto } from '../support/servers/aws.js';
import { forSuite } from '../support/suite.js';

const moto = await forSuite(startMoto());
const env = { ...loopback(moto.url), CDK_VALIDATION: 'false' };

async function succeed(running) {
  const { status, stdout, stderr } = await running;
  expect(status, stderr).toBe(0);
  return stdout + stderr;
}

/** The manual's commands. */
async function newProject(source, ...flags) {
  const folder = join(scratchFolder(), 'logbook');
  await succeed(launch(process.execPath, ['dist/cli/main.js', 'init', folder, ...flags]).done);
  npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', source);
  const npx = (...args) => succeed(launch('npx', ['--no', '--', ...args], { cwd: folder, env }).done);
  return { folder, npx };
}

function edit(folder, change) {
  const file = JSON.parse(readFileSync(join(folder, 'cdk.json'), 'utf8'));
  change(file.context);
  writeFileSync(join(folder, 'cdk.json'), JSON.stringify(file));
}

test('from the tarball, a stack of a clone moves over unchanged, and a second cluster is one more entry', async () => {
  const { context } = JSON.parse(readFileSync('cdk.json', 'utf8'));
  const clone = cdkProject(context);
  cpSync('rbac.yaml', join(clone.folder, 'rbac.yaml'));
  const settings = ['-c', 'cluster=prod', '-c', 'alarmEmail=oncall@example.com', '-c', 'retentionDays=400'];
  await succeed(clone.cdk(['bootstrap', ...settings], env));
  await succeed(clone.cdk([...DEPLOY, ...settings], env));

  const flags = ['--cluster', 'prod', '--cluster', 'dev', '--alarm-email', 'oncall@example.com'];
  const { folder, npx } = await newProject(packTarball(), ...flags);
  await expect(npx('cdk', 'diff', '--no-change-set')).rejects.toThrow(/KubeLogbook-prod has settings.*retentionDays/s);
  edit(folder, ({ clusters }) => Object.assign(clusters.prod, { retentionDays: 400 }));
  expect(await npx('cdk', 'list')).toMatch(/^KubeLogbook-prod\nKubeLogbook-dev\n/);
  expect(await npx('cdk', 'diff', '--no-change-set', '--fail', 'KubeLogbook-prod')).toContain('no differences');

  await npx('cdk', ...DEPLOY, '--all');
  const { Stacks } = await new CloudFormation({ endpoint: moto.url }).describeStacks({ StackName: 'KubeLogbook-dev' });
  expect(Stacks[0].Outputs.map((it) => it.OutputValue)).toContainEqual(expect.stringMatching(/apply -f rbac\.yaml$/));
  await expect(npx('kube-logbook', 'status', '--from', 'dev')).rejects.toThrow(
    /no cluster "dev" in s3:\/\/kubelogbook-dev/i,
  );
}, 600_000);

test('from a git URL, it builds itself and deploys with the routes that init wrote', async () => {
  const { folder, npx } = await newProject(commitToGit(), '--cluster', 'staging');
  edit(folder, ({ clusters }) => Object.assign(clusters.staging, { routes: 'routes.yaml' }));
  await npx('cdk', 'bootstrap');
  await npx('cdk', ...DEPLOY, '--all');
  await expect(npx('kube-logbook', 'status', '--from', 'staging')).rejects.toThrow(
    /no cluster "staging" in s3:\/\/kubelogbook-staging/i,
  );
}, 600_000);
