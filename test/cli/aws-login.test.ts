// needs: kubernetes minio
// Reaching AWS from a company's laptop: through a proxy, and with MFA. The set `kubernetes` has openssl.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import tls from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import { newCertificate } from '../support/certificates.js';
import { BIN, cli, launch } from '../support/cli.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { startMinio } from '../support/servers/aws.js';
import { freePort, listen } from '../support/servers/process.js';
import { startProxy } from '../support/servers/proxies.js';
import { writeStory } from '../support/story.js';
import { forSuite } from '../support/suite.js';

const minio = await forSuite(startMinio());
const bucket = await minio.createBucket();
await writeStory(new S3Archive(minio.client, { bucket, prefix: '' }, new AbortController().signal));
const STATUS = ['status', '--json', '--cluster', 'prod', '--archive', `s3://${bucket}`];
const answered = { status: 0, stdout: expect.stringContaining('"cluster":"prod"') };

// It leads to this machine as 127.0.0.1 does, which no proxy is ever asked for.
const HOST = '0.0.0.0';
const certificate = newCertificate('/CN=aws', { names: `IP:${HOST},IP:127.0.0.1`, isAuthority: true });

/** A server behind TLS. */
async function secure({ url }) {
  const forward = (socket) => pipeline(socket, connect(new URL(url).port, '127.0.0.1'), socket, () => {});
  const front = await listen(tls.createServer(certificate, forward));
  onTestFinished(front.stop);
  const { port } = new URL(front.url);
  return { port, url: `https://${HOST}:${port}` };
}

async function throughProxy(scheme, options = {}) {
  const s3 = await secure(minio);
  const proxy = await startProxy(scheme, s3.port, options);
  const env = { AWS_ENDPOINT_URL: s3.url, NODE_EXTRA_CA_CERTS: certificate.path, HTTPS_PROXY: proxy.url };
  return { s3, proxy, env };
}

test.each([
  ['http', {}],
  ['https', { certificate }],
  ['socks5', {}],
])('AWS is reached through an %s proxy', async (scheme, options) => {
  const { s3, proxy, env } = await throughProxy(scheme, options);
  expect(await cli(STATUS, { env })).toMatchObject(answered);
  expect(new Set(proxy.targets)).toEqual(new Set([`${HOST}:${s3.port}`]));
});

test('NO_PROXY goes round it', async () => {
  const { proxy, env } = await throughProxy('http');
  expect(await cli(STATUS, { env: { ...env, NO_PROXY: `example.com,${HOST}` } })).toMatchObject(answered);
  expect(proxy.targets).toEqual([]);
});

test('a proxy that refuses or is down is named, and its password is not', async () => {
  const { proxy, env } = await throughProxy('http', { login: 'me:right' });
  const through = (url) => cli(STATUS, { env: { ...env, HTTPS_PROXY: url } });
  expect(await through(proxy.url.replace('//', '//me:right@'))).toMatchObject(answered);
  expect((await through(proxy.url.replace('//', '//me:s3cr3t@'))).stderr).toMatch(
    /^(?!.*s3cr3t).*the proxy at .* refused a tunnel/,
  );
  expect((await through(`127.0.0.1:${await freePort()}`)).stderr).toMatch(
    /the proxy at .* took no connection: ECONNREFUSED/,
  );
});

async function serve(handle) {
  const server = await listen(createServer(handle));
  onTestFinished(server.stop);
  return server;
}

const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env;
const NO_KEYS = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };

test('a login by SSO goes through the proxy too', async () => {
  const roleCredentials = { accessKeyId, secretAccessKey, sessionToken: 'token', expiration: Date.now() + 3_600_000 };
  const sso = await secure(await serve((_, response) => response.end(JSON.stringify({ roleCredentials }))));
  const proxy = await startProxy('http', sso.port);
  const HOME = scratchFolder();
  const start = 'https://sso.example/start';
  const cache = join(HOME, '.aws/sso/cache');
  mkdirSync(cache, { recursive: true });
  const token = JSON.stringify({ accessToken: 'token', expiresAt: '2099-01-01T00:00:00Z' });
  writeFileSync(join(cache, `${createHash('sha1').update(start).digest('hex')}.json`), token);
  const profile = `[default]\nsso_start_url=${start}\nsso_region=us-west-2\nsso_account_id=1\nsso_role_name=r\n`;
  const env = {
    ...NO_KEYS,
    HOME,
    AWS_CONFIG_FILE: scratchFile('config', profile),
    AWS_ENDPOINT_URL: (await startAws()).url,
    AWS_ENDPOINT_URL_SSO: sso.url,
    NODE_EXTRA_CA_CERTS: certificate.path,
    HTTPS_PROXY: proxy.url,
  };
  expect((await cli(['use'], { env })).status).toBe(0);
  expect(proxy.targets).toEqual([`${HOST}:${sso.port}`]);
});

/** STS, which takes the code 123456 once, and an S3, a DynamoDB and an SSM that are empty to the session that it gives. */
function startAws() {
  let isUsed = false;
  return serve(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    if (form.get('Action') !== 'AssumeRole') {
      if (request.headers['x-amz-security-token'] !== 'token') return response.writeHead(403).end();
      if (request.headers['x-amz-target']) return response.end('{}');
      if (request.url.includes('list-type')) return response.end('<ListBucketResult></ListBucketResult>');
      return response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
    }
    if (isUsed || form.get('TokenCode') !== '123456' || !form.get('SerialNumber').endsWith(':mfa/me')) {
      const error = '<Code>AccessDenied</Code><Message>MultiFactorAuthentication failed</Message>';
      return response.writeHead(403).end(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
    }
    isUsed = true;
    const expiration = new Date(Date.now() + 3_600_000).toISOString();
    const session = `<AccessKeyId>ASIA</AccessKeyId><SecretAccessKey>x</SecretAccessKey><SessionToken>token</SessionToken><Expiration>${expiration}</Expiration>`;
    response.end(
      `<AssumeRoleResponse><AssumeRoleResult><Credentials>${session}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    );
  });
}

test.each([
  ['on standard input', (command) => command],
  [
    "on the user's terminal where the CDK has taken standard input",
    (command) => `CDK_CLI_VERSION=2 ${command} </dev/null`,
  ],
])(
  'a profile with MFA asks for one code %s, whose session serves every client and the next command',
  async (_, start) => {
    const config = `[profile me]\naws_access_key_id=AKIDEXAMPLE\naws_secret_access_key=dummy
[profile oncall]\nsource_profile=me\nrole_arn=arn:aws:iam::123456789012:role/oncall\nmfa_serial=arn:aws:iam::123456789012:mfa/me\n`;
    const env = {
      ...NO_KEYS,
      HOME: scratchFolder(),
      AWS_PROFILE: 'oncall',
      AWS_CONFIG_FILE: scratchFile('config', config),
      AWS_ENDPOINT_URL: (await startAws()).url,
    };
    const args = ['status', '--json', '--archive', 's3://bucket', '--table', 'table'];
    const command = [process.execPath, BIN, ...args].map((word) => `'${word}'`).join(' ');
    const typing = (input) => launch('script', ['-qec', start(command), '/dev/null'], { env, input }).done;

    expect(await cli(args, { env })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/needs an MFA code, and standard input is not a terminal/),
    });
    expect(await typing('654321\n')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/oncall could not log in.*MultiFactorAuthentication failed/),
    });
    const { status, stdout } = await typing('123 456\n');
    expect([status, stdout.match(/MFA code for \S+:mfa\/me: /g).length], stdout).toEqual([0, 1]);
    expect(await cli(args, { env })).toMatchObject({ status: 0, stdout: '[]\n' });

    const sessions = join(env.HOME, '.config/kube-logbook/sessions');
    expect(readdirSync(sessions).map((name) => statSync(join(sessions, name)).mode & 0o777)).toEqual([0o600]);
  },
);
