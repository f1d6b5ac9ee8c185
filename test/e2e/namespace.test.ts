// needs: kubernetes
// A team that has a Role, and no ClusterRole.
import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.js';
import { anEvent } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { Cluster, TOKENS } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { forSuite } from '../support/suite.js';
import { deployUnschedulable } from '../support/workloads.js';

const cluster = await forSuite(Cluster.start());
const controllers = await cluster.startControllers();
await deployUnschedulable(cluster, 'shop', 'web');
await cluster.createNamespace('bank');
await deployUnschedulable(cluster, 'bank', 'ledger');
await controllers.stop();

cluster.kubectl('-n', 'shop', 'create', 'serviceaccount', 'kube-logbook');
cluster.kubectl('-n', 'shop', 'apply', '-f', 'rbac-namespace.yaml', '-f', 'rbac-namespace-enrich.yaml');
const token = cluster.kubectl('-n', 'shop', 'create', 'token', 'kube-logbook').trim();
await waitFor('RBAC', () => cluster.request('GET', '/api/v1/namespaces/shop', undefined, token).catch(() => false));
const team = ['--kubeconfig', cluster.kubeconfig({ token })];

async function collected(...flags) {
  const archive = ['--archive', scratchFolder()];
  const collect = (...more) => cli(['collect', ...team, ...archive, ...more]);
  const { status, stderr } = await collect('-n', 'shop', ...flags);
  expect([status, stderr]).toEqual([0, '']);
  return { archive, collect };
}

const rowsOf = (archive) => cliJson(['events', ...archive, '-o', 'json']);

test.each(['list', 'follow'])('in %s mode, every version of its Events is archived, and no other', async (mode) => {
  const { archive, collect } = await collected('--mode', mode);
  await cluster.create(mode, { reason: 'Brief' });
  await cluster.rewrite(mode, { count: 2 });
  await cluster.remove(mode);
  await cluster.post(
    anEvent(mode, { metadata: { name: mode, namespace: 'bank' }, involvedObject: { namespace: 'bank' } }),
  );
  // On a busy machine a run may not wait for its watch, and leaves the replay to the next.
  for (let run = 0; run < 3; run++) await collect('-n', 'shop', '--mode', mode);
  const sql = "SELECT namespace, count(*) FILTER (reason = 'Brief') AS brief FROM events GROUP BY 1";
  const { stdout } = await cli(['query', sql, ...archive, '-o', 'json']);
  expect(JSON.parse(stdout)).toEqual([{ namespace: 'shop', brief: 2 }]);
});

test('enrichment finds owners with the Role alone', async () => {
  const { archive } = await collected('--labels', 'app');
  const rows = await rowsOf(archive);
  expect(rows.find(({ reason }) => reason === 'FailedScheduling')).toMatchObject({
    owner_kind: 'Deployment',
    owner_name: 'web',
    labels: '{"app":"web"}',
  });
});

test('each answer says what the log covers, and a gate on another namespace does not pass', async () => {
  const { archive, collect } = await collected();
  const range = ['--since', new Date().toISOString(), '--until', new Date(Date.now() + 10).toISOString()];
  await collect('-n', 'shop');
  for (const command of [['events'], ['summary'], ['query', 'SELECT count(*) FROM events']]) {
    expect((await cli([...command, ...archive])).stderr).toContain('its log has only the namespace shop');
  }
  expect(await cliJson(['status', ...archive, '--json'])).toMatchObject([{ cluster: 'prod', namespace: 'shop' }]);
  const gate = await cli(['summary', ...archive, '-n', 'bank', '--fail-on', 'new', ...range]);
  expect([gate.status, gate.stderr]).toEqual([4, expect.stringContaining('bank')]);
});

test.each([
  [[], 'the whole cluster'],
  [['-n', 'bank'], 'the namespace bank'],
])('a run with %j may not add to the log', async (flags, scope) => {
  const { archive } = await collected();
  const before = await rowsOf(archive);
  for (const command of ['collect', 'doctor']) {
    const { status, stdout, stderr } = await cli([command, '--kubeconfig', cluster.kubeconfig(), ...archive, ...flags]);
    expect(status).toBe(1);
    expect(stdout + stderr).toContain(`this log is of the namespace shop, and this run is for ${scope}`);
  }
  expect(await rowsOf(archive)).toEqual(before);
});

test('doctor passes within the namespace, and names the manifest for one without the Role', async () => {
  const doctor = (name) => cli(['doctor', ...team, '--archive', scratchFolder(), '--enrich', '-n', name]);
  const own = await doctor('shop');
  expect([own.status, own.stdout]).toEqual([0, expect.not.stringMatching(/^(warn|fail)/im)]);
  const other = await doctor('bank');
  expect([other.status, other.stdout]).toEqual([1, expect.stringContaining('rbac-namespace.yaml')]);
});

test('a misspelt namespace is an error, and not a quiet log', async () => {
  const admin = cluster.kubeconfig({ token: TOKENS.admin });
  const { status, stderr } = await cli(['collect', '--kubeconfig', admin, '--archive', scratchFolder(), '-n', 'shpo']);
  expect([status, stderr]).toEqual([1, expect.stringContaining('the cluster has no namespace shpo')]);
});
