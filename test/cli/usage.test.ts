// slow: it starts the CLI for each case
import { expect, test } from 'vitest';
import { clusterNameOf } from '../../cli/collect-flags.js';
import { createProgram } from '../../cli/program.js';
import { formatCount } from '../../lambda/text.js';
import { cli, launch } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { recordsIn } from '../support/stored.js';

test.each(['help', ...createProgram().commands.map((it) => it.name())])('%s has --help', async (command) => {
  expect(await cli(command === 'help' ? ['--help'] : [command, '--help'])).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^Usage: /),
    stderr: '',
  });
});

test.each([
  [[], /Usage: /],
  [['colect'], /Did you mean collect/],
  [['collect', '--evry', '1m'], /unknown option '--evry'/],
  [['collect', 'prod'], /too many arguments/],
  [['collect', '--mode', 'watch'], /--mode must be list or follow/],
  [['collect', '--cluster', '../up'], /--cluster must be 1 to 100 letters/],
  [['collect', '--event-ttl', '60'], /--event-ttl must be a duration/],
  [['collect', '--labels', 'team=shop'], /--labels must be keys of labels.*no values/],
  [['events', '-l', 'team in shop'], /--selector must be a label selector/],
  [['collect', '--every', '45m'], /--every is 45m, too near the Event TTL of 1h.*30m or less/],
  [['collect', '--every', '5m', '--mode', 'follow'], /follow mode needs a run every 2m/],
  [['status', '--archive', 'gs://bucket'], /--archive must be a folder, s3:/],
  [['status', '--archive', 's3://'], /--archive must be s3:\/\/bucket/],
])('%j is wrong usage', async (args, message) => {
  expect(await cli(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
});

test('with no kubeconfig, collect says so', async () => {
  const { status, stderr } = await cli(['collect']);
  expect(status).toBe(1);
  expect(stderr).toMatch(/there is no kubeconfig at .*\.kube\/config\. Pass --kubeconfig/);
});

test('the status of an empty archive is an empty list, with a remark', async () => {
  expect(await cli(['status', '--json'])).toEqual({
    status: 0,
    stdout: '[]\n',
    stderr: expect.stringMatching(/nothing is archived/),
  });
});

test('with no kubeconfig, npm start collects twice from the recording', async () => {
  const env = { TMPDIR: scratchFolder() };
  const { status, stdout, stderr } = await launch(process.execPath, ['dist/cli/start.js'], { env }).done;
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /^demo: archived 51, already had 0, filtered 0\ndemo: archived 0, already had 51, filtered 0\n/,
  );
  expect(stderr).toMatch(/^There is no kubeconfig/);
  expect(stdout).toMatch(/Try next:\n {2}node dist\/cli\/main\.js events .*unknown +\w+\/crunch +FailedCreate /s);
  expect(recordsIn(env.TMPDIR)).toHaveLength(51);
});

test.each([
  ['arn:aws:eks:us-west-2:111122223333:cluster/prod', 'prod'],
  ['gke_project_europe-west1_shop', 'gke_project_europe-west1_shop'],
  ['kubernetes-admin@kubernetes', 'kubernetes-admin-kubernetes'],
  ['../default/api:6443', 'default-api-6443'],
])('the context %s names the cluster %s', (context, cluster) => expect(clusterNameOf(context)).toBe(cluster));

test('counts are grouped by thousands', () => {
  expect([12, 1204, 1_000_000].map(formatCount)).toEqual(['12', '1,204', '1,000,000']);
});
