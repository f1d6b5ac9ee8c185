// needs: kubernetes
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { delimiter } from 'node:path';
import { text } from 'node:stream/consumers';
import yaml from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';
import { newCertificate } from '../../../support/certificates.js';
import { cli } from '../../../support/cli.js';
import { bothGetIn, bothRefuse, collectCommand, kubectlCommand, run } from '../../../support/kubectl.js';
import { scratchFile, scratchFolder } from '../../../support/scratch.js';
import { Cluster } from '../../../support/servers/kubernetes.js';
import { listen, waitFor } from '../../../support/servers/process.js';
import { startProxy } from '../../../support/servers/proxies.js';
import { sourceFor } from '../../../support/source.js';
import { forSuite } from '../../../support/suite.js';

const cluster = await forSuite(Cluster.start());
const root = newCertificate('/CN=root', { isAuthority: true });
const certificate = newCertificate('/CN=idp', { issuer: root, names: 'IP:127.0.0.1,DNS:idp.test' });

// To a client, a service account's token is an id-token like any other: a JWT that the server accepts.
cluster.kubectl('create', 'serviceaccount', 'pat');
cluster.kubectl('create', 'clusterrolebinding', 'pat', '--clusterrole=kube-logbook', '--serviceaccount=default:pat');
const VALID = cluster.kubectl('create', 'token', 'pat').trim();
await waitFor('RBAC', () => cluster.request('GET', '/api/v1/events', undefined, VALID).catch(() => false));
const EXPIRED = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.s3cr3t`;

/** It takes `s3cr3t-1` until `isSingleUse` spends it. `requests` holds what its token endpoint was sent. */
async function startProvider({ reply = {}, secretIn = 'header', isSingleUse = false } = {}) {
  const requests = [];
  let current = 's3cr3t-1';
  const server = createServer(certificate, async (request, response) => {
    const send = (status, body) =>
      response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
    const { url, headers } = request;
    if (url.startsWith('/moved/')) return response.writeHead(302, { Location: url.slice('/moved'.length) }).end();
    if (url === '/.well-known/openid-configuration') return send(200, { token_endpoint: `https://${headers.host}/t` });
    if (url !== '/t') return send(404, {});

    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    requests.push({ form, authorization: headers.authorization });
    const hasSecret = secretIn === 'header' ? headers.authorization : form.client_secret;
    if (!hasSecret) return send(401, { error: 'invalid_client' });
    if (form.refresh_token !== current) return send(400, { error: 'invalid_grant', error_description: 's3cr3t' });
    if (isSingleUse) current += '1';
    send(200, { access_token: 'unused', id_token: VALID, refresh_token: current, ...reply });
  });
  const { url, stop } = await listen(server);
  onTestFinished(stop);
  const issuer = url.replace('http', 'https');
  const kubeconfig = (fields = {}) => {
    const config = {
      'idp-issuer-url': issuer,
      'idp-certificate-authority': root.path,
      'client-id': 'kube',
      'client-secret': 'a+s3cr3t/=',
      'id-token': EXPIRED,
      'refresh-token': 's3cr3t-1',
      ...fields,
    };
    return cluster.kubeconfigText({ 'auth-provider': { name: 'oidc', config } });
  };
  return { issuer, requests, kubeconfig };
}

const savedIn = (path) => yaml.load(readFileSync(path, 'utf8')).users[0].user['auth-provider'].config;

test('a valid id-token is used as it is', async () => {
  const { kubeconfig, requests } = await startProvider();
  await bothGetIn(kubeconfig({ 'id-token': VALID }));
  expect(requests).toEqual([]);
});

test.each([
  ['an expired id-token', {}, {}],
  ['no id-token', {}, { 'id-token': undefined }],
  [
    'an embedded authority',
    {},
    { 'idp-certificate-authority': undefined, 'idp-certificate-authority-data': root.data },
  ],
  ['a provider that wants the secret in the form', { secretIn: 'form' }, {}],
  ['a provider that rotates the refresh-token', { reply: { refresh_token: 's3cr3t-2' } }, {}],
  ['a provider that sends no refresh-token', { reply: { refresh_token: undefined } }, {}],
])('with %s, a refresh asks and saves what kubectl does', async (_, behaviour, fields) => {
  const { kubeconfig, requests } = await startProvider(behaviour);
  const { kubectl, ours } = await bothGetIn(kubeconfig(fields));
  expect(requests.slice(requests.length / 2)).toEqual(requests.slice(0, requests.length / 2));
  expect(savedIn(ours.kubeconfig)).toEqual(savedIn(kubectl.kubeconfig));
  expect(savedIn(ours.kubeconfig)['id-token']).toBe(VALID);
});

test('discovery follows a redirect, and HTTPS_PROXY leads to the provider', async () => {
  const { kubeconfig, issuer } = await startProvider();
  const env = { HTTPS_PROXY: (await startProxy('http', Number(new URL(issuer).port))).url };
  await bothGetIn(kubeconfig({ 'idp-issuer-url': 'https://idp.test/moved/' }), (command) => run(command, { env }));
});

test('kubectl can refresh with the single-use token that we saved', async () => {
  const { kubeconfig, requests } = await startProvider({ isSingleUse: true });
  const path = scratchFile('kubeconfig', kubeconfig());
  expect(await run(collectCommand(path))).toMatchObject({ status: 0 });
  writeFileSync(path, readFileSync(path, 'utf8').replace(VALID, EXPIRED));
  expect(await run(kubectlCommand(path))).toMatchObject({ status: 0 });
  expect(requests.map(({ form }) => form.refresh_token)).toEqual(['s3cr3t-1', 's3cr3t-11']);
});

test('of several files, only the tokens change, in the one that defines the user', async () => {
  const { issuer } = await startProvider({ isSingleUse: true });
  const users = (idToken, refreshToken) => `# Pat's logins
users:
- name: other
  user: &shared
    auth-provider:
      name: oidc
      config:
        client-id: kube # from the wiki
        idp-issuer-url: ${issuer}
        idp-certificate-authority: ${root.path}
        id-token: ${idToken}
        refresh-token: ${refreshToken}
- name: me
  user: *shared
`;
  const clusters = JSON.stringify({ ...JSON.parse(cluster.kubeconfigText()), users: [] });
  const paths = [scratchFile('clusters', clusters), scratchFile('users', users(EXPIRED, 's3cr3t-1'))];
  const env = { KUBECONFIG: paths.join(delimiter) };
  expect(await cli(['collect', '--archive', scratchFolder()], { env })).toMatchObject({ status: 0 });
  expect(readFileSync(paths[0], 'utf8')).toBe(clusters);
  expect(yaml.load(readFileSync(paths[1], 'utf8'))).toEqual(yaml.load(users(VALID, 's3cr3t-11')));
});

test('kubectl reads every other value of a saved kubeconfig as it did before', async () => {
  const lookalikes = ['no', 'y', '1_000', '0o7', '0b1', '1e3', '2026-01-01', '~', '<<'];
  const fields = Object.fromEntries(lookalikes.map((value, index) => [`extra-${index}`, value]));
  const text = (await startProvider()).kubeconfig(fields).replace('"server":', '"disable-compression": yes, "server":');
  const path = scratchFile('kubeconfig', `# YAML\n${text}`);
  expect(await run(collectCommand(path))).toMatchObject({ status: 0 });
  const { stdout, stderr } = await run([...kubectlCommand(path).slice(0, 2), 'config', 'view', '--raw', '-o=json']);
  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toMatchObject({
    clusters: [{ cluster: { 'disable-compression': true } }],
    users: [{ user: { 'auth-provider': { config: fields } } }],
  });
});

test('a locked kubeconfig is refused, before the refresh-token is spent', async () => {
  const { kubeconfig, requests } = await startProvider();
  const path = scratchFile('kubeconfig', kubeconfig());
  writeFileSync(`${path}.lock`, '');
  expect((await run(collectCommand(path))).stderr).toContain(`If no kubectl is running, remove ${path}.lock`);
  expect(requests).toEqual([]);
  expect((await run(kubectlCommand(path))).stderr).toContain('could not persist new tokens');
});

test('a kubeconfig that is not a file works only with a refresh-token that lasts', async () => {
  const lasting = await startProvider();
  expect(await (await sourceFor(lasting.kubeconfig())).head()).toMatch(/^\d+$/);
  const rotating = await startProvider({ isSingleUse: true });
  await expect(sourceFor(rotating.kubeconfig())).rejects.toThrow(/cannot keep the new one\. Use a service account/);
});

test.each([
  ['an untrusted provider', {}, { 'idp-certificate-authority': undefined }, /x509/, /CERT.*idp-certificate-authority/],
  [
    'a spent refresh-token',
    {},
    { 'refresh-token': 's3cr3t-0' },
    /failed to refresh/,
    /\(invalid_grant\)\. Log in again/,
  ],
  ['no refresh-token', {}, { 'refresh-token': undefined }, /without refresh-token/, /has no refresh-token/],
  ['no client-id', {}, { 'client-id': undefined }, /provide client-id/, /has no client-id/],
  ['an id-token that is no JWT', {}, { 'id-token': 's3cr3t' }, /not a valid JWT/, /is not a JWT/],
  ['a reply with no id_token', { reply: { id_token: undefined } }, {}, /contain an id_token/, /gave no id_token/],
])('%s is refused', async (_, behaviour, fields, kubectlSays, weSay) => {
  await bothRefuse((await startProvider(behaviour)).kubeconfig(fields), kubectlSays, weSay);
});
