// needs: kubernetes alertmanager
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { formatTime, HOUR, MINUTE, SECOND } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { alertMessage, anAlert, hostileAlert, sendOne } from '../support/messages.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { freePort, startServer, waitFor } from '../support/servers/process.js';
import { startScripted } from '../support/servers/receivers.js';
import { forSuite } from '../support/suite.js';

const cluster = await forSuite(Cluster.start());

/** It notifies a receiver on loopback of each change, without its usual waits. */
async function startAlertmanager() {
  const receiver = await startScripted([200]);
  const config = {
    route: { receiver: 'test', group_by: ['...'], group_wait: '0s', group_interval: '1s' },
    receivers: [{ name: 'test', webhook_configs: [{ url: receiver.url }] }],
  };
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const flags = [
    `--config.file=${scratchFile('config.yml', JSON.stringify(config))}`,
    `--storage.path=${scratchFolder()}`,
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
  ];
  const { stop } = await startServer('prometheus-alertmanager', flags, {
    isReady: async () => (await fetch(`${url}/-/ready`)).ok,
  });
  onTestFinished(stop);
  return { url, notified: () => receiver.taken.flatMap(({ text }) => JSON.parse(text).alerts) };
}

test('from a real API server to a real Alertmanager, a crash loop fires once and resolves', async () => {
  const { url, notified } = await startAlertmanager();
  const routes = scratchFile(
    'routes.yaml',
    `destinations: { am: { type: alertmanager, url: "${url}" } }
routes:
  - { name: crash-loops, include: [{ reason: BackOff }], alert: { atLeast: 5, resolveAfter: 10s }, to: [am] }`,
  );
  const { run } = commandsOn(scratchFolder(), { KUBECONFIG: cluster.kubeconfig() });
  const round = async () => {
    expect((await run('collect')).status).toBe(0);
    expect(await run('forward', '--routes', routes)).toMatchObject({ status: 0, stderr: '' });
  };
  await round();

  const now = () => new Date().toISOString();
  await cluster.create('loop', { firstTimestamp: now(), lastTimestamp: now() });
  for (const count of [3, 6, 9]) {
    await cluster.rewrite('loop', { count, lastTimestamp: now() });
    await round();
  }
  await waitFor('the notification', () => notified().length > 0);
  await sleep(10_000);
  await round();
  await waitFor('the resolution', () => notified().length > 1);

  const labels = {
    alertname: 'crash-loops',
    cluster: 'prod',
    namespace: 'shop',
    workload: 'cart',
    reason: 'BackOff',
    severity: 'warning',
  };
  expect(notified().map((it) => [it.status, it.labels])).toEqual([
    ['firing', labels],
    ['resolved', labels],
  ]);
  const backtest = JSON.parse(
    (await run('forward', '--routes', routes, '--backtest', '--since', '1h', '--json')).stdout,
  );
  expect(backtest.map(({ status, occurrences }) => `${status} ${occurrences}`)).toEqual(['firing 6', 'resolved 9']);
});

test.each([
  ['20 seconds behind', 20 * SECOND],
  ['an hour behind', HOUR],
  ['ten minutes ahead', -10 * MINUTE],
  ['five hours ahead', -5 * HOUR],
])('an Alertmanager whose clock is %s notifies of an alert, and of its end', async (_, ourLead) => {
  const { url, notified } = await startAlertmanager();
  async function send(status) {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ourLead });
    const alert = anAlert({ status, firstSeen: formatTime(Date.now()), lastSeen: formatTime(Date.now()) });
    return sendOne({ type: 'alertmanager', url }, alertMessage(alert)).finally(() => vi.useRealTimers());
  }
  const active = async () => (await (await fetch(`${url}/api/v2/alerts`)).json()).length;

  expect([await send('firing'), await active()]).toEqual([{ kind: 'sent' }, 1]);
  await waitFor('the notification', () => notified().length > 0);
  expect([await send('resolved'), await active()]).toEqual([{ kind: 'sent' }, 0]);
  await waitFor('the resolution', () => notified().length > 1);
  expect(notified().map(({ status }) => status)).toEqual(['firing', 'resolved']);
});

test('Alertmanager takes any group, and its annotations hold no mention or link', async () => {
  const { url, notified } = await startAlertmanager();
  const alert = hostileAlert();
  alert.group['labels.app.kubernetes.io/name'] = 'web';
  expect(await sendOne({ type: 'alertmanager', url }, alertMessage(alert))).toEqual({ kind: 'sent' });
  const { labels, annotations } = await waitFor('the notification', () => notified()[0]);
  expect(labels.label_app_kubernetes_io_name).toBe('web');
  expect(JSON.stringify([labels, annotations])).not.toMatch(/[<>]|https:\/\/| @here/);
});
