// needs: kubernetes
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { bothGetIn, bothRefuse } from '../../../support/kubectl.js';
import { scratchFile } from '../../../support/scratch.js';
import { Cluster, TOKENS } from '../../../support/servers/kubernetes.js';
import { waitFor } from '../../../support/servers/process.js';
import { forSuite } from '../../../support/suite.js';

const cluster = await forSuite(Cluster.start());
const kubeconfig = (user, server?) => cluster.kubeconfigText(user, server);
const gone = `${scratchFile('token', '')}.gone`;

describe('impersonation', async () => {
  // The server checks each impersonated value against these rules, so one that is sent wrongly is refused.
  const mayImpersonate = (group, resource, ...resourceNames) => ({
    apiGroups: [group],
    resources: [resource],
    resourceNames,
    verbs: ['impersonate'],
  });
  const rbac = '/apis/rbac.authorization.k8s.io/v1';
  await cluster.request('POST', `${rbac}/clusterroles`, {
    metadata: { name: 'impersonator' },
    rules: [
      mayImpersonate('', 'users', 'pat', 'zoë-李'),
      mayImpersonate('', 'groups', 'staff', 'kube-logbook'),
      mayImpersonate('authentication.k8s.io', 'uids', '42'),
      mayImpersonate('authentication.k8s.io', 'userextras/example.test/team (50%)', 'a, b', 'é'),
    ],
  });
  cluster.kubectl('create', 'clusterrolebinding', 'impersonator', '--clusterrole=impersonator', '--user=nobody');
  const review = { spec: { resourceAttributes: { verb: 'impersonate', resource: 'users', name: 'pat' } } };
  await waitFor('RBAC', async () => {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    return (await cluster.request('POST', path, review, TOKENS.nobody)).status.allowed;
  });
  const pat = { token: TOKENS.nobody, as: 'pat', 'as-groups': ['staff', 'kube-logbook'] };

  test.each([
    ['several groups', {}],
    ['a name outside ASCII', { as: 'zoë-李' }],
    ['a uid', { 'as-uid': '42' }],
    ['extras that need escaping', { 'as-user-extra': { 'example.test/team (50%)': ['a, b', 'é'] } }],
  ])('with %s gets in', async (_, fields) => {
    await bothGetIn(kubeconfig({ ...pat, ...fields }));
  });

  test.each([
    ['users', { as: 'sam' }],
    ['groups', { 'as-groups': ['kube-logbook', 'admins'] }],
    ['uids', { 'as-uid': '43' }],
    ['userextras', { 'as-user-extra': { 'example.test/team (50%)': ['é', 'c'] } }],
  ])('of %s that are not allowed is refused, and says which', async (resource, fields) => {
    const refusal = new RegExp(`cannot impersonate resource "${resource}`);
    const { ours } = await bothRefuse(kubeconfig({ ...pat, ...fields }), refusal, refusal);
    expect(ours.stderr).toContain('Grant it the verb "impersonate"');
    expect(ours.stderr).not.toContain('rbac.yaml');
  });

  test('of a user with no rights names that user', async () => {
    const text = kubeconfig({ token: TOKENS.admin, as: 'pat' });
    const { ours } = await bothRefuse(
      text,
      /"pat" cannot list/,
      /"pat", whom the kubeconfig impersonates, may not list/,
    );
    expect(ours.stderr).not.toContain('rbac.yaml');
  });

  test.each([{ 'as-uid': '42' }, { 'as-groups': ['staff'] }, { 'as-user-extra': { team: ['a'] } }])(
    'with only %j is refused',
    async (fields) => {
      await bothRefuse(kubeconfig({ token: TOKENS.admin, ...fields }), /without impersonating a user/, /Add "as"/);
    },
  );
});

test.each([
  ['the token stands in for a missing tokenFile', { token: TOKENS.collector, tokenFile: gone }],
  ['the token stands in for an empty tokenFile', { token: TOKENS.collector, tokenFile: scratchFile('token', '\n') }],
  ['the tokenFile comes before the token', { token: 'stale', tokenFile: scratchFile('token', TOKENS.collector) }],
  ['empty fields are not set', { token: TOKENS.collector, tokenFile: '', as: '', 'as-groups': null, exec: null }],
])('%s', async (_, user) => {
  await bothGetIn(kubeconfig(user));
});

test.each([
  ['a missing tokenFile alone', { tokenFile: gone }, /no such file/, /cannot read .*\.gone \(ENOENT\)/],
  ['an empty tokenFile alone', { tokenFile: scratchFile('token', '\n') }, /invalid header/, /tokenFile .* is empty/],
  [
    'a wrong tokenFile beside a right token',
    { token: TOKENS.collector, tokenFile: scratchFile('token', 'wrong') },
    /logged in/,
    /\(401\)/,
  ],
  ['a certificate with no key', { 'client-certificate-data': btoa('x') }, /client-key/, /but no key/],
  ['a retired auth-provider', { 'auth-provider': { name: 'gcp' } }, /has been removed/, /"gcp".*Use an exec plugin/],
  [
    "a retired auth-provider's saved token",
    { 'auth-provider': { name: 'azure', config: { 'access-token': TOKENS.collector } } },
    /has been removed/,
    /"azure".*Use an exec plugin/,
  ],
  ['groups that are no list', { as: 'pat', 'as-groups': 'staff' }, /cannot unmarshal/, /no valid user\.as-groups/],
])('%s is refused', async (_, user, kubectlSays, weSay) => {
  await bothRefuse(kubeconfig(user), kubectlSays, weSay);
});

const authority = { 'certificate-authority': cluster.path('apiserver.crt') };
const pair = { 'client-certificate-data': btoa('x'), 'client-key-data': btoa('s3cr3t') };
const file = scratchFile('pem', 'x');

test.each([
  ['insecure-skip-tls-verify and certificate-authority-data', undefined, { 'insecure-skip-tls-verify': true }],
  [
    'insecure-skip-tls-verify and certificate-authority',
    undefined,
    { ...authority, 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': true },
  ],
  ['certificate-authority and certificate-authority-data', undefined, authority],
  ['client-certificate and client-certificate-data', { ...pair, 'client-certificate': file }, {}],
  ['client-key and client-key-data', { ...pair, 'client-key': file }, {}],
])('a context with both %s is refused', async (both, user, server) => {
  await bothRefuse(kubeconfig(user, server), /both specified|not allowed/, `has both ${both}. Remove one`);
});

test("a retired auth-provider's command is not run", async () => {
  const trace = `${scratchFile('trace', '')}.ran`;
  const provider = { name: 'gcp', config: { 'cmd-path': 'touch', 'cmd-args': trace } };
  await bothRefuse(kubeconfig({ 'auth-provider': provider }), /has been removed/, /Use an exec plugin/);
  expect(existsSync(trace)).toBe(false);
});

test("YAML's yes and no are true and false", async () => {
  const text = kubeconfig(undefined, { 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': true });
  const saying = (word) => `# YAML\n${text.replace(':true', `: ${word}`)}`;
  await bothGetIn(saying('yes'));
  await bothRefuse(saying('No'), /x509/, /no trusted TLS connection/);
});
