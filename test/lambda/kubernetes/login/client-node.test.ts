// needs: kubernetes
// Where client-node by itself differs from kubectl. When an upgrade fails one of these, our code for it can go.
import { once } from 'node:events';
import https from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { expect, test } from 'vitest';
import { newCertificate } from '../../../support/certificates.js';
import { bothGetIn, bothRefuse } from '../../../support/kubectl.js';
import { scratchFile } from '../../../support/scratch.js';
import { Cluster, TOKENS } from '../../../support/servers/kubernetes.js';
import { startFront, startProxy } from '../../../support/servers/proxies.js';
import { forSuite } from '../../../support/suite.js';

const cluster = await forSuite(Cluster.start());
const root = newCertificate('/CN=root', { isAuthority: true });
const plugin = (script) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: process.execPath, args: ['-e', script] },
});

function load(text) {
  const config = new KubeConfig();
  config.loadFromString(text);
  return config;
}

/** The status of a list of Events, or the message of what was thrown. */
async function libraryAlone(text) {
  try {
    const config = load(text);
    const options = {};
    await config.applyToHTTPSOptions(options);
    const [response] = await once(https.get(`${config.getCurrentCluster().server}/api/v1/events`, options), 'response');
    return String(response.resume().statusCode);
  } catch (error) {
    return error.message;
  }
}

test.each([
  ['a tokenFile', { tokenFile: scratchFile('token', TOKENS.collector) }, /^40[13]$/],
  ['as-groups', { token: TOKENS.admin, as: 'pat', 'as-groups': ['kube-logbook'] }, /^403$/],
  [
    'a plugin that reads KUBERNETES_EXEC_INFO',
    plugin(`const info = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
      console.log(JSON.stringify({ ...info, status: { token: '${TOKENS.collector}' } }))`),
    /SyntaxError/,
  ],
])('it does not get in with %s', async (_, user, outcome) => {
  const text = cluster.kubeconfigText(user);
  await bothGetIn(text);
  expect(await libraryAlone(text)).toMatch(outcome);
});

test.each([
  ['what a plugin printed', cluster.kubeconfigText(plugin('console.log("s3cr3t")')), /gave no credentials/],
  ['a token beside a fault in the YAML', 'users:\n- user:\n    token: "s3cr3t\n  name: me', /not valid YAML/],
])('its error quotes %s', async (_, text, weSay) => {
  await bothRefuse(text, /./, weSay);
  expect(await libraryAlone(text)).toContain('s3cr3t');
});

test('it cannot merge two files that define one name', () => {
  const text = cluster.kubeconfigText();
  expect(() => load(text).mergeConfig(load(text))).toThrow('Duplicate cluster');
});

test('it cannot refresh an id-token', async () => {
  const expired = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.x`;
  const config = { 'idp-issuer-url': cluster.url, 'client-id': 'kube', 'id-token': expired, 'refresh-token': 'x' };
  expect(await libraryAlone(cluster.kubeconfigText({ 'auth-provider': { name: 'oidc', config } }))).toMatch(
    /must be an instance of URL/,
  );
});

test('behind SOCKS, it takes a certificate for localhost', async () => {
  const front = await startFront(cluster, newCertificate('/CN=api', { issuer: root, names: 'DNS:localhost' }));
  const { url } = await startProxy('socks5', front.port);
  const server = { server: front.url, 'certificate-authority-data': root.data, 'proxy-url': url };
  const text = cluster.kubeconfigText(undefined, server);
  await bothRefuse(text, /x509/, /ERR_TLS_CERT_ALTNAME_INVALID/);
  expect(await libraryAlone(text)).toBe('200');
});

test('it skips the check of a certificate beside an authority', async () => {
  const server = { 'certificate-authority-data': root.data, 'insecure-skip-tls-verify': true };
  const text = cluster.kubeconfigText(undefined, server);
  await bothRefuse(text, /not allowed/, /has both/);
  expect(await libraryAlone(text)).toBe('200');
});
