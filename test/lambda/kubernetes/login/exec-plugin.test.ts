// needs: kubernetes
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../../lambda/kubernetes/login/connection.js';
import { newCertificate } from '../../../support/certificates.js';
import { launch } from '../../../support/cli.js';
import { bothGetIn, bothRefuse, collectCommand, run } from '../../../support/kubectl.js';
import { scratchFile } from '../../../support/scratch.js';
import { Cluster, TOKENS } from '../../../support/servers/kubernetes.js';
import { listen } from '../../../support/servers/process.js';
import { startProxy } from '../../../support/servers/proxies.js';
import { forSuite } from '../../../support/suite.js';

const client = newCertificate('/CN=sre/O=kube-logbook', { isAuthority: true });
const cluster = await forSuite(Cluster.start([`--client-ca-file=${client.path}`]));
const V1 = 'client.authentication.k8s.io/v1';

/** The script has `info`, `fs`, and `answer`, which prints a credential. */
function plugin(script, fields = {}) {
  const prelude = `const fs = require('node:fs'), info = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    const answer = (status = { token: '${TOKENS.collector}' }, apiVersion = info.apiVersion) =>
      console.log(JSON.stringify({ kind: 'ExecCredential', apiVersion, status }));`;
  const args = [scratchFile('plugin.cjs', prelude + script)];
  return { exec: { apiVersion: V1, command: process.execPath, args, interactiveMode: 'IfAvailable', ...fields } };
}

/** What the plugin saw when kubectl ran it, and when we did. */
async function seenByPlugin(expression, { exec = {}, server = {}, start = run }) {
  const log = scratchFile('seen', '');
  const script = `fs.appendFileSync(${JSON.stringify(log)}, JSON.stringify(${expression}) + '\\n'); answer();`;
  await bothGetIn(cluster.kubeconfigText(plugin(script, exec), server), start);
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

const inTerminal = (command) =>
  run(['script', '-qec', command.map((word) => `'${word}'`).join(' '), '/dev/null'], { input: '123456\n' });
const inPipe = (command) => run(command, { input: '123456\n' });

test.each([
  ['IfAvailable', 'a terminal', true],
  ['Always', 'a terminal', true],
  ['Never', 'a terminal', false],
  ['IfAvailable', 'a pipe', false],
  ['Never', 'a pipe', false],
])('with interactiveMode %s in %s, the plugin gets what is typed: %s', async (interactiveMode, place, interactive) => {
  const typed = `((buffer) => buffer.toString('utf8', 0, fs.readSync(0, buffer)))(Buffer.alloc(64))`;
  const start = place === 'a terminal' ? inTerminal : inPipe;
  const seen = await seenByPlugin(`[info.spec.interactive, ${typed}]`, { exec: { interactiveMode }, start });
  const expected = [interactive, interactive ? '123456\n' : ''];
  expect(seen).toEqual([expected, expected]);
});

test("a plugin's device code is shown while the plugin still waits", async () => {
  const confirmed = scratchFile('confirmed', '');
  const user = plugin(`console.error('Enter QX7-4TB');
    const poll = () => (fs.readFileSync(${JSON.stringify(confirmed)}).length ? answer() : setTimeout(poll, 20));
    poll();`);
  const confirmOnceShown = ([command, ...args]) => {
    writeFileSync(confirmed, '');
    const { child, done } = launch(command, args);
    child.stderr.on('data', (data) => data.includes('QX7-4TB') && writeFileSync(confirmed, 'yes'));
    return done;
  };
  await bothGetIn(cluster.kubeconfigText(user), confirmOnceShown);
});

test("a failed plugin's stderr is shown once, and is not in the error", async () => {
  const user = plugin(`console.error('session QX7 expired'); answer(); process.exitCode = 3;`);
  const { ours } = await bothRefuse(cluster.kubeconfigText(user), /QX7/, /^session QX7 expired\n.*gave no credentials/);
  const { stdout } = await run([...collectCommand(ours.kubeconfig), '--json']);
  expect(stdout).toContain('gave no credentials');
  expect(stdout).not.toContain('QX7');
});

test("unless the caller allows prompts, as the function does not, a plugin's stderr goes nowhere", async () => {
  const context = { name: 'prod', cluster: { server: cluster.url }, user: plugin(`console.error('QX7'); answer();`) };
  const script = `import { connect } from './lambda/kubernetes/login/connection.js';
    const { secrets } = await connect(${JSON.stringify(context)}, process.env, new AbortController().signal);
    console.log(secrets[0]);`;
  const result = await run([process.execPath, '--import=tsx', '--input-type=module', '-e', script]);
  expect(result).toEqual({ status: 0, stdout: `${TOKENS.collector}\n`, stderr: '' });
});

test('a plugin that ignores SIGTERM is killed when the signal aborts', async () => {
  const server = createServer();
  const { url, stop } = await listen(server);
  onTestFinished(stop);
  const user = plugin(
    `process.on('SIGTERM', () => {}); require('node:net').connect(${new URL(url).port}, '127.0.0.1')`,
  );
  const abort = new AbortController();
  const connecting = connect({ name: 'prod', cluster: { server: cluster.url }, user }, {}, abort.signal);
  const [socket] = await once(server, 'connection');
  const pluginEnded = once(socket.resume(), 'close');
  abort.abort();
  await expect(connecting).rejects.toThrow(/credential plugin .* did not finish in time/);
  await pluginEnded;
});

test.each([
  [V1, true],
  [V1, false],
  [`${V1}beta1`, true],
])(
  'a plugin of %s with provideClusterInfo %s is told what kubectl tells it',
  async (apiVersion, provideClusterInfo) => {
    const server = {
      'certificate-authority-data': undefined,
      'certificate-authority': cluster.path('apiserver.crt'),
      'tls-server-name': 'kubernetes',
      'proxy-url': (await startProxy('http', cluster.port)).url,
      'disable-compression': true,
      extensions: [
        { name: 'other', extension: { audience: 'nobody' } },
        { name: 'client.authentication.k8s.io/exec', extension: { audience: 'admin', nested: [1] } },
      ],
    };
    const [kubectl, ours] = await seenByPlugin('info', { exec: { apiVersion, provideClusterInfo }, server });
    expect(ours).toEqual(kubectl);
    expect(ours.spec.cluster?.config.audience).toBe(provideClusterInfo ? 'admin' : undefined);
  },
);

test("a plugin gets our environment under the kubeconfig's, and a plain cluster's facts", async () => {
  const exec = { provideClusterInfo: true, env: [{ name: 'B', value: 'kubeconfig' }] };
  const start = (command) => run(command, { env: { A: 'shell', B: 'shell' } });
  const [kubectl, ours] = await seenByPlugin('[process.env.A, process.env.B, info]', { exec, start });
  expect(ours).toEqual(kubectl);
  expect(ours.slice(0, 2)).toEqual(['shell', 'kubeconfig']);
});

test.each([
  ['a token', { token: TOKENS.collector }],
  ['a client certificate', { 'client-certificate': client.path, 'client-key': client.keyPath }],
])('beside %s, the plugin is not run', async (_, user) => {
  await bothGetIn(cluster.kubeconfigText({ ...user, ...plugin('process.exit(1)') }));
});

test.each([
  ['needs a terminal', plugin('answer()', { interactiveMode: 'Always' }), /not a terminal/, /not a terminal/],
  ['has an unknown mode', plugin('answer()', { interactiveMode: 'Yes' }), /invalid interactiveMode/, /one of Never/],
  ['has an unknown version', plugin('answer()', { apiVersion: `${V1}0` }), /invalid apiVersion/, /apiVersion/],
  ['has no version', plugin('answer()', { apiVersion: undefined }), /apiVersion must be/, /apiVersion \(one of/],
  [
    'has a retired version',
    plugin('answer()', { apiVersion: `${V1}alpha1` }),
    /invalid apiVersion/,
    /apiVersion \(one of/,
  ],
  ['has a number for an argument', plugin('', { args: [1] }), /cannot unmarshal/, /no valid user\.exec\.args\.0/],
  ['answers in another version', plugin(`answer(undefined, '${V1}beta1')`), /returned version/, /did not answer in/],
  ['gives nothing', plugin('answer({})'), /didn't return a token/, /gave no credentials/],
  ['gives half a pair', plugin('answer({ clientKeyData: "s3cr3t" })'), /not both/, /only one of a certificate/],
  ['is missing', plugin('', { command: 'no-such-plugin', installHint: 'Use\nbrew' }), /Use\nbrew/, /PATH\. Use brew/],
])('a plugin that %s is refused', async (_, user, kubectlSays, weSay) => {
  await bothRefuse(cluster.kubeconfigText(user), kubectlSays, weSay);
});
