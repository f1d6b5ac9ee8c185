// needs: kubernetes
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { cli, cliJson, launch, startCli } from '../support/cli.js';
import { versionsOf } from '../support/events.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { Cluster, TOKENS } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { answer, isList, startRelay, strike } from '../support/servers/relay.js';
import { objectsIn, recordsIn } from '../support/stored.js';
import { forSuite } from '../support/suite.js';

const cluster = await forSuite(Cluster.start());
beforeEach(() => cluster.clear());

async function collected() {
  const folder = scratchFolder();
  const env = { KUBECONFIG: cluster.kubeconfig(), KUBE_LOGBOOK_ARCHIVE: folder };
  await cluster.create('first');
  return { folder, env, first: await cli(['collect'], { env }) };
}

test('collect says what it did in one line, and status agrees', async () => {
  const { folder, env, first } = await collected();
  expect(first).toEqual({ status: 0, stdout: 'prod: archived 1, already had 0, filtered 0\n', stderr: '' });
  await cluster.create('second');
  const summary = await cliJson(['collect', '--json'], { env });
  expect(summary).toMatchObject({ trigger: 'cli', seen: 2, archived: 1, alreadyArchived: 1 });
  expect(versionsOf(recordsIn(folder))).toEqual(versionsOf(await cluster.live()));
  expect([...objectsIn(folder).keys()].filter((key) => !/^events\/.*\.ndjson\.gz$|^_.*\/_[^/]*$/.test(key))).toEqual(
    [],
  );

  const { coveredUntil, resourceVersion } = summary;
  expect(await cliJson(['status', '--json'], { env })).toEqual([
    {
      cluster: 'prod',
      initialSyncDone: true,
      lagSeconds: expect.any(Number),
      coveredUntil,
      resourceVersion,
      batches: 2,
      gaps: [],
      replayed: true,
    },
  ]);
  expect((await cli(['status'], { env })).stdout).toMatch(/^CLUSTER +LAG .*\nprod +\d+s /);
  expect(await cli(['status', '--cluster', 'dev'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('It holds: prod'),
  });
});

test('npm start collects from the current context into the data folder', async () => {
  await cluster.create('a');
  const env = { KUBECONFIG: cluster.kubeconfig(), XDG_DATA_HOME: scratchFolder() };
  const { status, stderr } = await launch(process.execPath, ['dist/cli/start.js'], { env }).done;
  const folder = join(env.XDG_DATA_HOME, 'kube-logbook');
  expect([status, recordsIn(folder).length]).toEqual([0, 1]);
  expect(stderr).toContain(folder);
});

test('four processes at once, and a deleted checkpoint, store nothing twice in a folder', async () => {
  const { folder, env } = await collected();
  for (const name of 'ab') {
    await cluster.create(name);
    await Promise.all([1, 2, 3, 4].map(() => cliJson(['collect', '--json'], { env })));
    rmSync(join(folder, '_checkpoints'), { recursive: true });
  }
  expect(versionsOf(recordsIn(folder))).toEqual(versionsOf(await cluster.live()));
});

test('--every outlasts a failed run, and ends cleanly on Ctrl-C', async () => {
  const folder = scratchFolder();
  const relay = await startRelay(cluster, strike(isList, answer(401)));
  const kubeconfig = cluster.kubeconfig(undefined, { server: relay.url });
  const { child, done } = startCli(['collect', '--every', '1s', '--kubeconfig', kubeconfig, '--archive', folder]);
  for (const [index, name] of [...'ab'].entries()) {
    await cluster.create(name);
    await waitFor('a run', () => recordsIn(folder).length > index);
  }
  child.kill('SIGINT');
  const { status, stdout, stderr } = await done;
  expect(status).toBe(0);
  expect(stderr).toMatch(/^prod: .*\(401\)/);
  expect(stdout).toContain('archived 1, already had 1');
});

/** Runs a collect that must fail with one line, and change no file. */
async function expectRefusal({ folder, env }, flags, message) {
  const before = objectsIn(folder);
  const { status, stderr } = await cli(['collect', ...flags], { env });
  expect(stderr).toMatch(message);
  expect([status, stderr.split('\n').length, stderr.includes('s3cr3t')]).toEqual([1, 2, false]);
  expect(objectsIn(folder)).toEqual(before);
}

test('a failed run exits 1 with the checkpoint where it was, and --json still prints its line', async () => {
  const archive = await collected();
  await cluster.create('second');
  const forbidden = ['--kubeconfig', cluster.kubeconfig({ token: TOKENS.nobody })];
  await expectRefusal(archive, forbidden, /^prod: this identity may not list Events \(403\)/);
  await expectRefusal(archive, ['--context', 'dev'], /no context "dev"/);
  await expectRefusal(archive, ['--archive', scratchFile('file', '')], /ENOTDIR.*choose a folder/);
  const { stdout } = await cli(['collect', '--json', ...forbidden], archive);
  expect(JSON.parse(stdout)).toMatchObject({ trigger: 'cli', archived: 0, error: expect.stringContaining('403') });
});

test('a damaged checkpoint is refused, and the fix that it names works', async () => {
  const archive = await collected();
  const folder = join(archive.folder, '_checkpoints', 'prod');
  const file = join(folder, readdirSync(folder)[0]);
  writeFileSync(file, '{"format":3}');
  await expectRefusal(archive, [], /has format 3.*Upgrade kube-logbook/);
  writeFileSync(file, '{"format":1,"nextB');
  await expectRefusal(archive, [], `${file} is damaged (it is not JSON). Delete that file`);
  rmSync(file);
  expect(await cliJson(['collect', '--json'], archive)).toMatchObject({ archived: 0, alreadyArchived: 1 });
});
