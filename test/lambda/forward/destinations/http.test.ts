import http from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { checkRoutes } from '../../../../lambda/forward/routes/document.js';
import { formatTime, HOUR } from '../../../../lambda/time.js';
import { anEvent, CASES } from '../../../support/events.js';
import {
  alertMessage,
  anAlert,
  HOSTILE,
  hostileAlert,
  opened,
  recordMessage,
  sendOne,
} from '../../../support/messages.js';
import { freePort, listen } from '../../../support/servers/process.js';
import { startProxy } from '../../../support/servers/proxies.js';
import {
  ROUTING_KEY,
  SIGNING_SECRET,
  startLoki,
  startPagerDuty,
  startScripted,
  startSlack,
  startWebhook,
} from '../../../support/servers/receivers.js';

const SENT = { kind: 'sent' };
const ALERT = alertMessage(anAlert());
const textsOf = ({ blocks }) => blocks.map((it) => it.text?.text ?? it.elements[0].elements[0].text);

describe('Slack', () => {
  test('is told what, where, how often, since when, the exit, and the command that shows the rest', async () => {
    const slack = await startSlack();
    expect(await sendOne({ type: 'slack', url: slack.url }, ALERT)).toEqual(SENT);
    expect(textsOf(slack.taken[0])).toEqual([
      '🔴 Firing: BackOff on shop/web in prod',
      'Pod/web-0: Back-off restarting\nLast exit: OOMKilled, code 137\n' +
        '12 times since 2026-03-04 10:00:00 UTC, last at 2026-03-04 10:04:00 UTC\nRoute: crashes',
      'kube-logbook events --cluster prod -n shop --for workload/web --since 2026-03-04T09:50:00Z --archive s3://bucket',
    ]);
  });

  test('is not told that an alert resolved when its route changed', async () => {
    const slack = await startSlack();
    const destination = await opened({ type: 'slack', url: slack.url });
    const closed = anAlert({ status: 'resolved', routeChanged: true });
    await destination.send(alertMessage(closed));
    await destination.send(alertMessage(closed, anAlert({ key: 'k2', status: 'resolved' })));
    const [single, digest] = slack.taken.map(textsOf);
    expect([single[0], digest[0]]).toEqual([
      '⚪ Route changed: BackOff on shop/web in prod',
      '⚪ crashes in prod: 1 group resolved, 1 group closed as the route changed',
    ]);
    expect(single[1]).toMatch(/10:04:00 UTC\nThis alert is closed because/);
  });

  test('gets Event text as text, within its limits and its rate, also in a digest', async () => {
    const slack = await startSlack();
    const destination = await opened({ type: 'slack', url: slack.url });
    const crowd = Array.from({ length: 2000 }, (_, index) => hostileAlert({ key: `k${index}` }));
    expect([
      await destination.send(alertMessage(hostileAlert())),
      await destination.send(alertMessage(...crowd)),
    ]).toEqual([SENT, SENT]);
    for (const message of slack.taken) {
      expect(JSON.stringify(message)).not.toMatch(/[<>]|"type":"mrkdwn"|https:\/\/|@here/);
      expect(textsOf(message).at(-1)).toBe(
        'kube-logbook events --cluster prod --since 2026-03-04T09:50:00Z --archive s3://bucket',
      );
    }
    expect(textsOf(slack.taken[1])).toEqual(
      expect.arrayContaining(['🔴 crashes in prod: 2,000 groups firing', '… and 1,985 more']),
    );
  });
});

test('PagerDuty gets a trigger and a resolve under one key, and a wrong routing key loses nothing', async () => {
  const pagerDuty = await startPagerDuty();
  const settings = { type: 'pagerduty', url: pagerDuty.url, routingKey: ROUTING_KEY };
  for (const status of ['firing', 'resolved']) await sendOne(settings, alertMessage(hostileAlert({ status })));
  expect(pagerDuty.taken).toMatchObject([
    { event_action: 'trigger', dedup_key: 'k1', payload: { source: 'prod', custom_details: { occurrences: 12 } } },
    { event_action: 'resolve', dedup_key: 'k1' },
  ]);
  expect(JSON.stringify(pagerDuty.taken)).not.toContain('https://');
  expect(await sendOne({ ...settings, routingKey: 'x'.repeat(32) }, ALERT)).toMatchObject({
    kind: 'failed',
    why: expect.stringContaining('routingKey'),
  });
});

test('a webhook passes the reference verifier, and under another secret it does not', async () => {
  const hook = await startWebhook();
  const settings = { type: 'webhook', url: hook.url, signingSecret: { env: 'KEY' } };
  const records = recordMessage([anEvent('a', { message: `${HOSTILE} ✓` })]);
  for (const message of [ALERT, records]) await sendOne(settings, message, { KEY: `${SIGNING_SECRET}\n` });
  expect(hook.taken).toMatchObject([
    {
      id: 'msg_1',
      type: 'kube-logbook.alert',
      timestamp: ALERT.timestamp,
      data: { workload: 'web', exitReason: 'OOMKilled' },
    },
    { type: 'kube-logbook.records', data: { route: 'crashes', records: [JSON.parse(records.records[0].json)] } },
  ]);
  expect(await sendOne(settings, ALERT, { KEY: `whsec_${'A'.repeat(32)}` })).toMatchObject({
    kind: 'refused',
  });
});

describe('OTLP', () => {
  const settingsFor = (loki, more = {}) => ({
    type: 'otlp',
    url: loki.url,
    headers: { 'X-Scope-OrgID': 'a' },
    ...more,
  });

  test("has the Events receiver's attributes", async () => {
    const loki = await startLoki();
    const time = formatTime(Date.now() - 5000);
    const event = anEvent('web.1', {
      metadata: { name: 'web.1', uid: 'u1', resourceVersion: '9', creationTimestamp: '2026-03-04T10:00:00Z' },
      involvedObject: {
        kind: 'Pod',
        namespace: 'shop',
        name: 'web-0',
        uid: 'u2',
        apiVersion: 'v1',
        fieldPath: 'spec.containers{web}',
        resourceVersion: '7',
      },
      ...{ count: 3, action: 'Restart', lastTimestamp: time, message: HOSTILE },
    });
    const message = recordMessage([event], { exit_reason: 'OOMKilled', exit_code: 137, labels: '{"te\\"am":"pay"}' });
    expect(await sendOne(settingsFor(loki, { url: `${loki.base}/otlp`, compression: 'gzip' }), message)).toEqual(SENT);
    expect(loki.taken).toEqual([
      {
        ...{ time: Date.parse(time), observedTimeUnixNano: expect.stringMatching(/^\d{19}$/) },
        ...{ severityNumber: 13, severityText: 'Warning', body: HOSTILE },
        resource: {
          ...{ 'service.name': 'kube-logbook', 'k8s.cluster.name': 'prod', 'k8s.namespace.name': 'shop' },
          ...{
            'k8s.node.name': 'node-a',
            'k8s.object.kind': 'Pod',
            'k8s.object.name': 'web-0',
            'k8s.object.uid': 'u2',
          },
          ...{
            'k8s.object.fieldpath': 'spec.containers{web}',
            'k8s.object.api_version': 'v1',
            'k8s.object.resource_version': '7',
          },
        },
        attributes: {
          ...{
            'k8s.event.reason': 'BackOff',
            'k8s.event.action': 'Restart',
            'k8s.event.count': 3n,
            'k8s.event.name': 'web.1',
          },
          ...{
            'k8s.event.uid': 'u1',
            'k8s.event.start_time': '2026-03-04 10:00:00 +0000 UTC',
            'k8s.namespace.name': 'shop',
          },
          ...{ 'k8s.event.reporting_controller': 'kubelet', 'k8s.event.reporting_instance': 'node-a' },
          ...{
            'logbook.occurrences': 3n,
            'logbook.resource_version': '9',
            'logbook.workload': 'web',
            'logbook.exit_reason': 'OOMKilled',
          },
          ...{ 'logbook.exit_code': 137n, 'logbook.label.te"am': 'pay' },
        },
      },
    ]);
  });

  test('gets odd, late and early Events past Loki, each under its own object', async () => {
    const loki = await startLoki();
    const timed = [0, -2 * HOUR, HOUR].map((ms) => anEvent('a', { lastTimestamp: formatTime(Date.now() + ms) }));
    const events = [...timed, ...CASES.map(({ event }) => event)];
    const message = recordMessage(
      events.map((it, index) => ({ ...it, metadata: { ...it.metadata, resourceVersion: `${index}` } })),
    );
    expect(await sendOne(settingsFor(loki), message)).toEqual(SENT);
    expect(loki.taken.map(({ body, resource }) => [resource['k8s.object.name'], body]).sort()).toEqual(
      message.records.map(({ record }) => [record.name, record.message ?? '']).sort(),
    );
  });

  test.each(['/loki/api/v1/push', '/v1/traces/'])('is not sent to %s, written out or fetched', async (path) => {
    const url = `http://127.0.0.1:9${path}`;
    const document = { destinations: { logs: { type: 'otlp', url } }, routes: [{ name: 'all', to: ['logs'] }] };
    expect(() => checkRoutes(document, 'routes')).toThrow('destinations.logs.url has a path that takes no OTLP logs');
    await expect(opened({ type: 'otlp', url: { env: 'LOGS' } }, { LOGS: url })).rejects.toThrow('/otlp/v1/logs');
  });

  test('waits for a tenant, and counts what Loki finds too old', async () => {
    const loki = await startLoki();
    const old = recordMessage([anEvent('a')], { collected_at: '2026-03-04T10:00:00.000Z' });
    expect(await sendOne(settingsFor(loki, { headers: {} }), old)).toMatchObject({ kind: 'failed' });
    expect(await sendOne(settingsFor(loki), old)).toMatchObject({
      kind: 'refused',
      why: expect.stringContaining('too old'),
    });
  });
});

describe('an answer', () => {
  const RECORDS = recordMessage([anEvent('a')]);
  const echo = 'POST /s3cr3t with Bearer s3cr3t';
  const HTML = { 'Content-Type': 'text/html; charset=utf-8' };
  const PAGE = `\n<!DOCTYPE html><html>Sign in to ${echo}</html>`;
  test.each([
    ['webhook', [500, echo], { kind: 'failed', mayHaveArrived: false }],
    ['webhook', [504, echo], { kind: 'failed', mayHaveArrived: true }],
    ['webhook', [401, echo], { kind: 'failed' }],
    ['webhook', [410, echo], { kind: 'failed' }],
    ['webhook', [307, echo, { Location: '/s3cr3t' }], { kind: 'failed', why: expect.stringContaining('Redirects') }],
    ['webhook', [429, echo, { 'Retry-After': '120' }], { kind: 'failed', retryAfterMs: 120_000 }],
    ['webhook', [413, echo], { kind: 'refused' }],
    ['webhook', [422, echo], { kind: 'refused' }],
    ['webhook', [200, 'x'.repeat(5e6)], SENT],
    ['slack', [400, 'invalid_token'], { kind: 'failed' }],
    ['slack', [410, 'channel_is_archived'], { kind: 'failed', why: expect.stringContaining('channel_is_archived') }],
    ['slack', [400, 'invalid_payload'], { kind: 'refused' }],
    ['webhook', [200, 'ok', HTML], SENT],
    ['webhook', [200, '<?xml version="1.0"?><Response/>', { 'Content-Type': 'text/xml' }], SENT],
    ['webhook', [200, { echo: PAGE }], SENT],
    ['webhook', [200, '<h1>Sign in</h1>', HTML], { kind: 'failed' }],
    ['webhook', [203, `<!-- portal -->${PAGE}`], { kind: 'failed' }],
    ...['webhook', 'slack', 'pagerduty', 'otlp'].map((type) => [
      type,
      [200, PAGE],
      { kind: 'failed', why: expect.stringContaining('web page') },
    ]),
    ['otlp', [400, echo], { kind: 'refused' }],
    ['otlp', [200, { partialSuccess: { rejectedLogRecords: '2', errorMessage: echo } }], { kind: 'refused' }],
    ['otlp', [200, { partialSuccess: { rejectedLogRecords: 0, errorMessage: echo } }], SENT],
  ])('of %s, number %#, is told apart and never quoted', async (type, reply, expected) => {
    const server = await startScripted(reply);
    const settings = { type, url: server.url, headers: { Authorization: 'Bearer s3cr3t' } };
    const outcome = await sendOne(settings, type === 'otlp' ? RECORDS : ALERT);
    expect([outcome, server.taken.length]).toMatchObject([expected, 1]);
    expect(JSON.stringify(outcome)).not.toMatch(/s3cr3t|127\.0\.0\.1/);
  });

  test('of a web page in front of Alertmanager is no success', async () => {
    const portal = await listen(http.createServer((_, response) => response.end(PAGE)));
    onTestFinished(portal.stop);
    expect(await sendOne({ type: 'alertmanager', url: portal.url }, ALERT)).toMatchObject({ kind: 'failed' });
  });

  test('that asks for a short wait is tried again at once, under the same id', async () => {
    const server = await startScripted([503, '', { 'Retry-After': '0' }], [200]);
    expect(await sendOne({ type: 'webhook', url: server.url }, ALERT)).toEqual(SENT);
    expect(server.taken.map(({ headers }) => headers['webhook-id'])).toEqual(['msg_1', 'msg_1']);
  });

  test('that never comes leaves it open whether the message arrived, unless there was no connection', async () => {
    const dropping = await listen(
      http.createServer((request) => request.resume().on('end', () => request.socket.destroy())),
    );
    onTestFinished(dropping.stop);
    const urls = [dropping.url, `http://127.0.0.1:${await freePort()}`];
    expect(await Promise.all(urls.map((url) => sendOne({ type: 'webhook', url: `${url}/s3cr3t` }, ALERT)))).toEqual([
      { kind: 'failed', why: 'cannot reach it (ECONNRESET). Check its URL, and the network.', mayHaveArrived: true },
      { kind: 'failed', why: 'cannot reach it (ECONNREFUSED). Check its URL, and the network.', mayHaveArrived: false },
    ]);
  });
});

// The name is one that only the proxy leads anywhere, and that is to the receiver on loopback.
test.each(['http', 'socks5'])('a proxy of %s carries the message, and its refusal names no host', async (scheme) => {
  const server = await startScripted([200]);
  const proxy = await startProxy(scheme, server.port, { login: 'me:s3cr3t' });
  const through = (login) =>
    sendOne({ type: 'webhook', url: 'http://hook.invalid/s3cr3t' }, ALERT, {
      HTTP_PROXY: proxy.url.replace('//', `//${login}@`),
    });
  expect([await through('me:s3cr3t'), proxy.targets, server.taken.length]).toEqual([SENT, ['hook.invalid:80'], 1]);
  expect(await through('me:wrong')).toMatchObject({
    kind: 'failed',
    why: expect.stringMatching(/^the proxy refused(?!.*invalid)/),
  });
});

test.each([
  [{}, 'url is to come from the variable HOOK, which is empty or not set'],
  [{ HOOK: 's3cr3t' }, /^url, from the variable HOOK, must be a URL(?!.*s3cr3t)/],
])('a variable of %j is refused by its name', async (env, message) => {
  await expect(opened({ type: 'slack', url: { env: 'HOOK' } }, env)).rejects.toThrow(message);
});

test('stdout can be closed like any other destination, and leaves the stream open', async () => {
  (await opened({ type: 'stdout' })).close();
  expect(process.stdout.writable).toBe(true);
});
