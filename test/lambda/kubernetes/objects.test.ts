// needs: kubernetes
import { describe, expect, onTestFinished, test } from 'vitest';
import { KNOWN_KINDS } from '../../../lambda/collect/enrich/object-source.js';
import { KubernetesObjects } from '../../../lambda/kubernetes/objects.js';
import { objectsContract } from '../../contract/objects.js';
import { cli, cliJson } from '../../support/cli.js';
import { scratchFolder } from '../../support/scratch.js';
import { Cluster, TOKENS } from '../../support/servers/kubernetes.js';
import { waitFor } from '../../support/servers/process.js';
import { answer, startRelay } from '../../support/servers/relay.js';
import { connectionFor } from '../../support/source.js';
import { recordsIn } from '../../support/stored.js';
import { forSuite } from '../../support/suite.js';
import { grantEnrichment } from '../../support/workloads.js';

const cluster = await forSuite(Cluster.start());
await grantEnrichment(cluster);

const sourceAs = async (token, server = {}) =>
  new KubernetesObjects(await connectionFor(cluster.kubeconfigText({ token }, server)), new AbortController().signal);

objectsContract(async () => ({
  source: await sourceAs(TOKENS.collector),
  put: (object) => cluster.request('POST', '/api/v1/namespaces/shop/services', object),
}));

test('each known kind is where the API server has it', async () => {
  for (const { apiVersion, kind, resource, isNamespaced } of KNOWN_KINDS.filter(({ isCustom }) => !isCustom)) {
    const { resources } = await cluster.request('GET', apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`);
    expect(resources).toContainEqual(expect.objectContaining({ name: resource, kind, namespaced: isNamespaced }));
  }
});

test.each(['secrets/any', 'configmaps/any', 'secrets', 'pods', 'pods/any/log', 'pods/any/exec'])(
  'rbac-enrich.yaml does not let it read %s',
  async (path) => {
    await expect(
      cluster.request('GET', `/api/v1/namespaces/shop/${path}`, undefined, TOKENS.collector),
    ).rejects.toThrow(/: 403 /);
  },
);

test("no Event's words lead to a Secret, a subresource or more than metadata, whatever the role allows", async () => {
  const requests = [];
  const { url } = await startRelay(cluster, ({ url, headers }) => void requests.push([url.pathname, headers.accept]));
  const source = await sourceAs(TOKENS.admin, { server: url });
  for (const reference of [
    { kind: 'Secret' },
    { kind: 'Secret', apiVersion: 'v1' },
    { kind: 'Pod', name: '../secrets/any' },
    { kind: 'Pod', name: '..' },
    { kind: 'Pod', name: 'any%2Flog' },
    { kind: 'Pod', namespace: 'shop/secrets/any?' },
    { kind: 'Widget', apiVersion: '../api/v1/secrets' },
    { kind: 'PodExecOptions', apiVersion: 'v1' },
  ]) {
    expect(await source.get({ namespace: 'shop', name: 'any', ...reference }, 30_000)).toEqual({ kind: 'skipped' });
  }
  for (const kind of ['Pod', 'Deployment']) await source.get({ kind, namespace: 'shop', name: 'any' }, 30_000);
  expect(requests).toEqual([
    ['/api/v1', 'application/json'],
    ['/api/v1/namespaces/shop/pods/any', 'application/json'],
    ['/apis/apps/v1/namespaces/shop/deployments/any', expect.stringMatching(/^[^,]*as=PartialObjectMetadata[^,]*$/)],
  ]);
});

describe('every Event is archived within the timeout, with look-ups that', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `pod-${index}`);
  for (const name of names) await cluster.create(name, { involvedObject: { kind: 'Pod', namespace: 'shop', name } });

  test.each([
    ['hang', () => {}],
    ['hang within their reply', ({ response }) => response.writeHead(200).write('{')],
    ['answer 403', answer(403)],
    ['answer 429', answer(429, 'Too many requests', { 'Retry-After': '30' })],
    ['answer 500', answer(500)],
    ['answer nonsense', answer(200, '[]')],
  ])('%s', async (_, act) => {
    const { url } = await startRelay(cluster, (it) => it.url.pathname.includes('/pods/') && (act(it) ?? true));
    const folder = scratchFolder();
    const flags = ['--archive', folder, '--kubeconfig', cluster.kubeconfig(undefined, { server: url })];
    const summary = await cliJson(['collect', '--json', '--labels', 'team', '--timeout', '8s', ...flags]);
    const { denied, failed, late } = summary.enrichment;
    expect([summary.caughtUp, denied + failed + late]).toEqual([true, 30]);
    expect(
      recordsIn(folder)
        .flatMap(({ kind, name }) => (kind === 'Pod' ? name : []))
        .sort(),
    ).toEqual(names.toSorted());
  });
});

const findingAs = async (token) => {
  const { stdout } = await cli(['doctor', '--json', '--enrich', '--kubeconfig', cluster.kubeconfig({ token })]);
  return JSON.parse(stdout).find(({ check }) => check === 'RBAC enrich');
};

test('doctor names each right that is missing', async () => {
  expect(await findingAs(TOKENS.collector)).toMatchObject({ status: 'ok' });
  expect(await findingAs(TOKENS.nobody)).toMatchObject({
    status: 'warn',
    message: expect.stringMatching(/may not get pods, .*replicasets\.apps.* Apply rbac-enrich\.yaml/),
  });
});

describe("Karpenter's kinds", () => {
  const KINDS = [
    ['karpenter.sh', 'NodeClaim', 'nodeclaims'],
    ['karpenter.sh', 'NodePool', 'nodepools'],
    ['karpenter.k8s.aws', 'EC2NodeClass', 'ec2nodeclasses'],
  ];

  test('are not missed by doctor on a cluster that has none, even with no right to them', async () => {
    expect((await findingAs(TOKENS.nobody)).message).not.toMatch(/karpenter|argoproj/);
  });

  test('give their labels to their Events, and doctor names the missing right', async () => {
    for (const [group, kind, plural] of KINDS) {
      await cluster.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
        metadata: { name: `${plural}.${group}` },
        spec: {
          group,
          scope: 'Cluster',
          names: { plural, kind },
          versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
        },
      });
      const apiVersion = `${group}/v1`;
      const object = { apiVersion, kind, metadata: { name: 'spot', labels: { team: plural } } };
      const { metadata } = await waitFor(kind, () =>
        cluster.request('POST', `/apis/${apiVersion}/${plural}`, object).catch(() => false),
      );
      await cluster.request('POST', '/api/v1/namespaces/default/events', {
        metadata: { name: plural },
        involvedObject: { apiVersion, kind, name: 'spot', uid: metadata.uid },
      });
    }
    const folder = scratchFolder();
    await cliJson(['collect', '--json', '--labels', 'team', '--archive', folder, '--kubeconfig', cluster.kubeconfig()]);
    const records = recordsIn(folder).filter(({ name }) => name === 'spot');
    expect(Object.fromEntries(records.map(({ kind, labels }) => [kind, labels]))).toEqual(
      Object.fromEntries(KINDS.map(([, kind, team]) => [kind, JSON.stringify({ team })])),
    );
    expect(await findingAs(TOKENS.collector)).toMatchObject({ status: 'ok' });
    expect((await findingAs(TOKENS.nobody)).message).toContain(
      KINDS.map(([group, , plural]) => `${plural}.${group}`).join(', '),
    );
  });
});

test("a Job that the real controller fails gets its Pod's exit reason", async () => {
  const controllers = await cluster.startControllers();
  onTestFinished(() => controllers.stop());
  const spec = { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app' }] };
  const job = { metadata: { name: 'migrate' }, spec: { backoffLimit: 0, template: { spec } } };
  await cluster.request('POST', '/apis/batch/v1/namespaces/shop/jobs', job);
  const pods = '/api/v1/namespaces/shop/pods';
  const pod = await waitFor(
    'the Pod',
    async () => (await cluster.request('GET', `${pods}?labelSelector=job-name`)).items[0],
  );
  const terminated = { reason: 'OOMKilled', exitCode: 137 };
  const status = { phase: 'Failed', containerStatuses: [{ name: 'app', image: 'app', state: { terminated } }] };
  const patch = ['--subresource=status', '--type=merge', '-p', JSON.stringify({ status })];
  cluster.kubectl('patch', 'pod', pod.metadata.name, '--namespace=shop', ...patch);
  const isFailure = ({ reason }) => reason === 'BackoffLimitExceeded';
  await waitFor('the failure', async () => (await cluster.live()).some(isFailure));

  const archive = ['--archive', scratchFolder()];
  await cliJson(['collect', '--json', '--enrich', ...archive, '--kubeconfig', cluster.kubeconfig()]);
  const { findings } = await cliJson(['summary', ...archive, '-o', 'json']);
  expect(findings.find(isFailure)).toMatchObject({ workload: 'migrate', exitReason: 'OOMKilled', exitCode: 137 });
});
