import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { proxyFromEnv } from '../../../../lambda/http/proxy.js';
import { readKubeconfigs, selectContext } from '../../../../lambda/kubernetes/login/kubeconfig.js';
import { scratchFile } from '../../../support/scratch.js';

const config = (name, port) => `current-context: ${name}
contexts:
- name: ${name}
  context: { cluster: shared, user: ${name} }
clusters:
- name: shared
  cluster:
    <<: { server: "https://127.0.0.1:${port}" }
    certificate-authority: ca.crt
users:
- name: ${name}
  user:
    token: s3cr3t-${name}
`;
const select = (content, wanted?) => selectContext(readKubeconfigs(scratchFile('config', content), {}), wanted);

test('of several files the first wins, and missing or empty ones are passed over', () => {
  const [first, second] = [scratchFile('a', config('a', 1)), scratchFile('b', config('b', 2))];
  const KUBECONFIG = [`${first}.missing`, scratchFile('empty', ''), '', first, second].join(delimiter);
  const files = readKubeconfigs(undefined, { KUBECONFIG });
  expect(selectContext(files).name).toBe('a');
  expect(selectContext(files, 'b')).toEqual({
    name: 'b',
    cluster: { server: 'https://127.0.0.1:1', 'certificate-authority': join(dirname(first), 'ca.crt') },
    user: { token: 's3cr3t-b' },
  });
});

test.each([
  ['a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ["PowerShell's UTF-16", (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a file with %s reads like a clean one', (_, save) => {
  expect(select(save(config('2026-01-01', 1)))).toMatchObject({
    name: '2026-01-01',
    user: { token: 's3cr3t-2026-01-01' },
  });
});

test.each([
  [config('a', 1), 'b', /no context "b" in .*one of: a\./],
  [config('a', 1).replace('current-context: a', ''), undefined, /no current context.*one of: a\./],
  [config('a', 1).replace('user: a', 'user: gone'), undefined, /no user "gone".*correct the context "a"/],
  [config('a', 1).replace('https://127.0.0.1:1', ''), undefined, /has no valid server/],
  [config('a', 1).replace('token: ', 'token: "'), undefined, /^(?![\s\S]*s3cr3t).*is not valid YAML at line \d+/],
  ['s3cr3t', undefined, /^(?!.*s3cr3t).*is not a kubeconfig/],
])('a bad kubeconfig is explained: %#', (content, wanted, message) => {
  expect(() => select(content, wanted)).toThrow(message);
});

test.each([
  ['https://api.corp.example', '', true],
  ['https://api.corp.example', 'other.example, corp.example', false],
  ['https://api.corp.example', '.corp.example', false],
  ['https://api.corp.example', 'orp.example', true],
  ['https://api.corp.example', 'api.corp.example:6443', true],
  ['https://api.corp.example', '*', false],
  ['https://192.0.2.7:6443', '192.0.2.0/24', false],
  ['https://192.0.2.7:6443', '192.0.3.0/24,192.0.2.0/99', true],
  ['https://127.0.0.1:6443', '', false],
  ['https://[::1]:6443', '', false],
  ['https://[2001:db8::7]:6443', '[2001:db8::7]:6443', false],
  ['https://[2001:db8::7]:6443', '[2001:db8::7]:443', true],
])('for %s with NO_PROXY=%s, the proxy is used: %s', (server, no_proxy, isUsed) => {
  const proxy = proxyFromEnv(new URL(server), { HTTPS_PROXY: 'proxy.example:3128', no_proxy });
  expect(proxy).toBe(isUsed ? 'http://proxy.example:3128' : undefined);
});

test('a file in another encoding is refused, and says how to save it', () => {
  expect(() => select(Buffer.from(config('prod', 1), 'utf16le'))).toThrow(
    /^the kubeconfig .* is not UTF-8.*Save it as/,
  );
});
