// needs: kubernetes
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { program } from '../../../../scripts/programs.js';
import { scratchFile, scratchFolder } from '../../../support/scratch.js';
import { Cluster, TOKENS } from '../../../support/servers/kubernetes.js';
import { freePort, listen } from '../../../support/servers/process.js';
import { sourceFor } from '../../../support/source.js';
import { forSuite } from '../../../support/suite.js';

const [cert, key] = ['client.crt', 'client.key'].map((name) => join(scratchFolder(), name));
const newCertificate = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=sre/O=kube-logbook'];
execFileSync(program('openssl'), [...newCertificate, '-out', cert, '-keyout', key], { stdio: 'pipe' });
const cluster = await forSuite(Cluster.start([`--client-ca-file=${cert}`]));
const base64Of = (path) => readFileSync(path).toString('base64');

const head = async (user, server = {}, limits = {}) =>
  (await sourceFor(cluster.kubeconfigText(user, server), limits)).head();
const plugin = (script) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1', command: process.execPath, args: ['-e', script], env: null },
});
const credential = (status) =>
  plugin(
    `console.log(JSON.stringify({ ...JSON.parse(process.env.KUBERNETES_EXEC_INFO), status: ${JSON.stringify(status)} }))`,
  );

test.each([
  ['a token', { token: TOKENS.collector }],
  ['a token file that ends in a newline', { tokenFile: scratchFile('token', `${TOKENS.collector}\n`) }],
  ['a client certificate in files', { 'client-certificate': cert, 'client-key': key }],
  ['an embedded client certificate', { 'client-certificate-data': base64Of(cert), 'client-key-data': base64Of(key) }],
  ["a plugin's token", credential({ token: TOKENS.collector })],
  [
    "a plugin's certificate",
    credential({ clientCertificateData: readFileSync(cert, 'utf8'), clientKeyData: readFileSync(key, 'utf8') }),
  ],
])('%s gets in', async (_, user) => expect(await head(user)).toMatch(/^\d+$/));

test('a proxy-url carries the connection to a name that only the proxy knows', async () => {
  const proxy = await listen(
    createServer().on('connect', (_, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(cluster.port, '127.0.0.1'), socket, () => {});
    }),
  );
  onTestFinished(proxy.stop);
  const server = {
    server: `https://localhost:${await freePort()}`,
    'proxy-url': proxy.url,
    'tls-server-name': 'kubernetes',
  };
  expect(await head(undefined, server)).toMatch(/^\d+$/);
});

test('with no right to read kube-system, the identity is unknown', async () => {
  expect(await (await sourceFor(cluster.kubeconfigText({ token: TOKENS.nobody }))).identify()).toBeUndefined();
});

test.each([
  ['a wrong token', { token: 'wrong-s3cr3t' }, {}, /did not accept our credentials \(401\)\. Log in again/],
  ['no rights', { token: TOKENS.nobody }, {}, /may not list Events \(403\)\. Apply the ClusterRole/],
  [
    'another CA',
    undefined,
    { 'certificate-authority-data': base64Of(cert) },
    /no trusted TLS connection.*certificate authority/,
  ],
  ['a broken key', { 'client-certificate': cert, 'client-key-data': btoa('s3cr3t') }, {}, /no trusted TLS connection/],
  ['a missing file', { 'client-certificate': `${cert}.gone` }, {}, /cannot read .*\.gone \(ENOENT\).*Correct the path/],
  ['a token of two lines', { token: 's3cr3t\ns3cr3t' }, {}, /are malformed/],
  ['a bad proxy-url', undefined, { 'proxy-url': 'http://me:s3cr3t@[' }, /proxy-url .* are malformed/],
  [
    'a missing plugin',
    { exec: { ...plugin('').exec, command: 'no-such-plugin' } },
    {},
    /cannot start .*"no-such-plugin".*Install it/,
  ],
  ['a failing plugin', plugin('console.error("s3cr3t"); process.exit(1)'), {}, /gave no credentials\. Run "kubectl/],
  ['a plugin that prints a bare token', plugin('console.log("s3cr3t")'), {}, /gave no credentials/],
])('%s is explained, with no credential in the message', async (_, user, server, message) => {
  const error = await head(user, server).catch((it) => it);
  expect(error.message).toMatch(message);
  expect(error.stack).not.toContain('s3cr3t');
});

test('a server that is down is named, without the password in its URL', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await expect(head(undefined, { server: `https://me:s3cr3t@${address}` })).rejects.toThrow(
    `cannot reach the API server at https://${address} to list Events (ECONNREFUSED). Check that it is up`,
  );
});

test.each(['server', 'proxy-url'])('a %s that accepts and says nothing meets the deadline', async (field) => {
  const silent = await listen(createTcpServer());
  onTestFinished(silent.stop);
  const url = field === 'server' ? silent.url.replace('http', 'https') : silent.url;
  await expect(head(undefined, { [field]: url }, { connectMs: 200 })).rejects.toThrow(/took no connection within/);
});
