// needs: kubernetes
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newCertificate } from '../../../support/certificates.js';
import { bothGetIn, bothRefuse, run } from '../../../support/kubectl.js';
import { Cluster } from '../../../support/servers/kubernetes.js';
import { freePort, listen } from '../../../support/servers/process.js';
import { startFront, startProxy } from '../../../support/servers/proxies.js';
import { startRelay } from '../../../support/servers/relay.js';
import { sourceFor } from '../../../support/source.js';
import { forSuite } from '../../../support/suite.js';

const cluster = await forSuite(Cluster.start());
const root = newCertificate('/CN=root', { isAuthority: true });
const middle = newCertificate('/CN=middle', { isAuthority: true, issuer: root });
const stranger = newCertificate('/CN=stranger', { isAuthority: true });
const certificateFor = (names, issuer = root) => newCertificate('/CN=api.test', { issuer, names });
const kubeconfig = (fields) =>
  cluster.kubeconfigText(undefined, { 'certificate-authority-data': root.data, ...fields });
const WRONG_NAME = /no trusted TLS connection to the API server .*ERR_TLS_CERT_ALTNAME_INVALID/;

describe.each(['socks5', 'http', 'https'])('through a proxy on %s', (scheme) => {
  const certificate = scheme === 'https' ? certificateFor('IP:127.0.0.1,DNS:other.test,IP:::2') : undefined;
  const proxyTo = async (names, login?) => {
    const front = await startFront(cluster, certificateFor(names));
    return startProxy(scheme, front.port, { login, certificate });
  };
  // Nothing listens there, so only the proxy leads to the server.
  const at = async (host) => `https://${host}:${await freePort()}`;

  test.each([
    ['127.0.0.1', 'IP:127.0.0.1', undefined],
    ['[::1]', 'IP:::1', undefined],
    ['api.test', 'DNS:api.test', undefined],
    ['127.0.0.1', 'DNS:other.test', 'other.test'],
    ['api.test', 'IP:::2', '::2'],
  ])('%s is reached with a certificate for %s and the tls-server-name %s', async (host, names, name) => {
    const [proxy, server] = [await proxyTo(names), await at(host)];
    await bothGetIn(kubeconfig({ server, 'proxy-url': proxy.url, 'tls-server-name': name }));
    expect(new Set(proxy.targets)).toEqual(new Set([new URL(server).host]));
  });

  test.each([
    ['127.0.0.1', 'DNS:localhost', undefined],
    ['[::1]', 'DNS:localhost,IP:127.0.0.1', undefined],
    ['127.0.0.1', 'IP:127.0.0.1', 'other.test'],
  ])('%s is refused with a certificate for %s and the tls-server-name %s', async (host, names, name) => {
    const fields = { server: await at(host), 'proxy-url': (await proxyTo(names)).url, 'tls-server-name': name };
    await bothRefuse(kubeconfig(fields), /x509/, WRONG_NAME);
  });

  test("the proxy's password is decoded, and a wrong one is blamed on the proxy", async () => {
    const { url } = await proxyTo('IP:127.0.0.1', 'me:p@ss/s3cr3t');
    const server = await at('127.0.0.1');
    const as = (login) => kubeconfig({ server, 'proxy-url': url.replace('//', `//${login}@`) });
    await bothGetIn(as('me:p%40ss%2Fs3cr3t'));
    await bothRefuse(as('me:s3cr3t'), /authentication/i, /the proxy at .* refused a tunnel to 127\.0\.0\.1/);
  });

  test('HTTPS_PROXY does as proxy-url does', async () => {
    const env = { HTTPS_PROXY: (await proxyTo('DNS:api.test')).url };
    await bothGetIn(kubeconfig({ server: await at('api.test') }), (command) => run(command, { env }));
  });

  test('closing the source drops a connection on which the proxy has not answered', async () => {
    const server = createServer();
    const silent = await listen(server);
    onTestFinished(silent.stop);
    const source = await sourceFor(kubeconfig({ 'proxy-url': silent.url.replace('http', scheme) }), { connectMs: 200 });
    const [[socket]] = await Promise.all([
      once(server, 'connection'),
      expect(source.head()).rejects.toThrow(/took no connection within/),
    ]);
    source.close();
    await once(socket.resume(), 'close');
  });
});

test.each(['socks5', 'http'])('a proxy on %s may have an IPv6 address', async (scheme) => {
  const { url } = await startProxy(scheme, cluster.port);
  await bothGetIn(cluster.kubeconfigText(undefined, { 'proxy-url': url.replace('127.0.0.1', '[::ffff:127.0.0.1]') }));
});

test.each([
  ['from another authority', certificateFor('IP:127.0.0.1', stranger), undefined],
  ['without the tls-server-name', certificateFor('IP:127.0.0.1'), 'api.test'],
])('an HTTPS proxy with a certificate %s is refused', async (_, certificate, name) => {
  const front = await startFront(cluster, certificateFor('IP:127.0.0.1,DNS:api.test'));
  const proxy = await startProxy('https', front.port, { certificate });
  const fields = { server: front.url, 'proxy-url': proxy.url, 'tls-server-name': name };
  await bothRefuse(kubeconfig(fields), /proxyconnect.*x509/, /no trusted TLS connection to the proxy/);
});

test('no credential goes to an http:// server on another machine', async () => {
  const sent = [];
  const relay = await startRelay(cluster, ({ headers }) => void sent.push(headers.authorization));
  const proxy = await startProxy('socks5', Number(new URL(relay.url).port));
  await bothRefuse(kubeconfig({ server: 'http://api.test', 'proxy-url': proxy.url }), /./, /40[13]/);
  expect(new Set(sent)).toEqual(new Set([undefined]));
});

test('a proxy that is down is named', async () => {
  const proxy = `http://127.0.0.1:${await freePort()}`;
  await bothRefuse(kubeconfig({ 'proxy-url': proxy }), /refused/, `the proxy at ${proxy} took no connection`);
});

test.each(['ftp', 'socks4'])('a proxy on %s is refused', async (scheme) => {
  const text = kubeconfig({ 'proxy-url': `${scheme}://me:s3cr3t@127.0.0.1:${await freePort()}` });
  await bothRefuse(text, /unsupported scheme/, /socks5:\/\//);
});

describe('a certificate from an intermediate authority', () => {
  const leaf = certificateFor('IP:127.0.0.1', middle);
  const trusting = async ({ data }, fields = {}) =>
    kubeconfig({ server: (await startFront(cluster, leaf)).url, 'certificate-authority-data': data, ...fields });

  test.each([
    ['the root', root],
    ['the intermediate', middle],
    ['itself', leaf],
  ])('is trusted through %s', async (_, trusted) => {
    await bothGetIn(await trusting(trusted));
  });

  test.each([
    ['another root', stranger],
    ['another intermediate of its root', newCertificate('/CN=middle', { isAuthority: true, issuer: root })],
    ['no authority', { data: undefined }],
  ])('is not trusted through %s', async (_, trusted) => {
    await bothRefuse(await trusting(trusted), /unknown authority/, /no trusted TLS connection/);
  });

  test('goes unchecked with insecure-skip-tls-verify', async () => {
    const insecure = { 'insecure-skip-tls-verify': true };
    await bothGetIn(await trusting({ data: undefined }, insecure));
  });
});

test('a wildcard covers a whole label, and a common name counts for nothing', async () => {
  const named = async (names) =>
    kubeconfig({ server: (await startFront(cluster, certificateFor(names))).url, 'tls-server-name': 'api.lab.test' });
  await bothGetIn(await named('DNS:*.lab.test'));
  await bothRefuse(await named('DNS:a*.lab.test'), /x509/, WRONG_NAME);
  const { url } = await startFront(cluster, certificateFor('IP:127.0.0.1'));
  await bothRefuse(kubeconfig({ server: url, 'tls-server-name': 'api.test' }), /x509/, WRONG_NAME);
});
