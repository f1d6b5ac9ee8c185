// needs: kubernetes alertmanager
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { formatTime, HOUR, MINUTE, SECOND } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { loseNode } from '../support/lost-node.js';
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

test('a node that stops its heartbeat is one alert in Alertmanager, until it is ready again', async () => {
  const { url, notified } = await startAlertmanager();
  const routes = scratchFile(
    'routes.yaml',
    `destinations: { am: { type: alertmanager, url: "${url}" } }
routes:
  - { name: trouble, include: [{ type: Warning }, { reason: NodeNotReady }], alert: { resolveAfter: 1s }, to: [am] }`,
  );
  const folder = scratchFolder();
  async function round({ cluster }) {
    const { run } = commandsOn(folder, { KUBECONFIG: cluster.kubeconfig() });
    expect((await run('collect')).status).toBe(0);
    expect(await run('forward', '--routes', routes)).toMatchObject({ status: 0, stderr: '' });
  }
  const active = async () => (await fetch(`${url}/api/v2/alerts`)).json();

  async function after({ cluster, revive }) {
    for (let rounds = 0; rounds < 3; rounds++) {
      await round({ cluster });
      await sleep(1500);
      expect(await active()).toMatchObject([
        {
          labels: { reason: 'NodeNotReady', workload: 'node-a' },
          annotations: { workloads: 'Workloads: shop/db, shop/web' },
        },
      ]);
    }
    // The test is the node's kubelet, which writes this Event.
    revive();
    const [involvedObject, now] = [{ kind: 'Node', name: 'node-a' }, new Date().toISOString()];
    const ready = { involvedObject, type: 'Normal', reason: 'NodeReady', firstTimestamp: now, lastTimestamp: now };
    await cluster.request('POST', '/api/v1/namespaces/default/events', {
      metadata: { name: 'node-a.ready' },
      ...ready,
    });
    await round({ cluster });
    await waitFor('the resolution', () => notified().length > 1);
    expect(await active()).toEqual([]);
  }
  await loseNode('node-a', { before: round, after });
  expect(notified().map(({ status, labels }) => `${status} ${labels.workload}`)).toEqual([
    'firing node-a',
    'resolved node-a',
  ]);
});

test('Alertmanager notifies of an alert that was already over, and has it end by itself', async () => {
  const { url, notified } = await startAlertmanager();
  const late = ['firing', 'resolved'].map((status) =>
    anAlert({ status, late: true, runbook: 'https://wiki.example/oom' }),
  );
  await sendOne({ type: 'alertmanager', url }, alertMessage(...late));
  const { annotations } = await waitFor('the notification', () => notified()[0]);
  expect(annotations).toMatchObject({ late: 'true', runbook_url: 'https://wiki.example/oom' });
  const [{ endsAt }] = await (await fetch(`${url}/api/v2/alerts`)).json();
  expect(Date.parse(endsAt)).toBeLessThan(Date.now() + 6 * MINUTE);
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
