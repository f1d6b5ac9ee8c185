import { expect, test } from 'vitest';
import { wordingOf } from '../../../../lambda/forward/destinations/wording.js';
import { alertMessage, anAlert, hostileAlert, sendOne } from '../../../support/messages.js';
import { ROUTING_KEY, startPagerDuty, startSlack, startTeams } from '../../../support/servers/receivers.js';

const runbook = 'https://wiki.example/oom';
const wording = (...alerts) => wordingOf(alertMessage(...alerts), 's3://bucket');

test('Teams gets a card in which Event text is plain, and only the runbook is a link', async () => {
  const { url, taken } = await startTeams();
  const latest = { message: '[click](https://evil.example) <at>all</at> {{DATE(2026-01-01T00:00:00Z)}}' };
  expect(await sendOne({ type: 'teams', url }, alertMessage(hostileAlert({ latest, runbook })))).toEqual({
    kind: 'sent',
  });
  const [{ body, actions, msteams }] = taken;
  expect(new Set(body.flatMap(({ type, inlines }) => [type, ...inlines.map((it) => it.type)]))).toEqual(
    new Set(['RichTextBlock', 'TextRun']),
  );
  expect(JSON.stringify(body)).not.toMatch(/<at>|https:\/\/|\{\{DATE/);
  expect([actions, msteams.entities]).toEqual([
    [{ type: 'Action.OpenUrl', title: 'Runbook', url: runbook }],
    undefined,
  ]);
});

test.each([1, 500])('a card of %i alerts with the longest texts is within its limit', async (count) => {
  const { url } = await startTeams();
  const long = (length) => '\u{1F4A5}\u0001'.repeat(length / 3);
  const alert = (_, key) =>
    anAlert({
      ...{ key, group: { reason: long(253), workload: long(253) }, workloads: Array(250).fill(long(253)) },
      latest: { message: long(1000), object: long(253), exitReason: long(253) },
    });
  expect(await sendOne({ type: 'teams', url }, alertMessage(...Array.from({ length: count }, alert)))).toEqual({
    kind: 'sent',
  });
});

test('Slack and PagerDuty link to the runbook', async () => {
  const [slack, pager] = [await startSlack(), await startPagerDuty()];
  await sendOne({ type: 'slack', url: slack.url }, alertMessage(anAlert({ runbook })));
  await sendOne({ type: 'pagerduty', url: pager.url, routingKey: ROUTING_KEY }, alertMessage(anAlert({ runbook })));
  expect(slack.taken[0].blocks.at(-1).elements[0].elements).toEqual([{ type: 'link', url: runbook, text: 'Runbook' }]);
  expect(pager.taken[0].links).toEqual([{ href: runbook, text: 'Runbook' }]);
});

test('a lost node names its workloads, how it ended, and a command for the node', () => {
  const group = { reason: 'NodeNotReady', workload: 'node-a' };
  const lost = { group, latest: { object: 'Pod/web-0' }, workloads: ['shop/web'], status: 'resolved' };
  expect(wording(anAlert({ ...lost, endedBy: 'NodeReady' }))).toMatchObject({
    title: 'Resolved: NodeNotReady on node-a in prod',
    details: expect.arrayContaining(['Workloads: shop/web', expect.stringMatching(/then ended by NodeReady$/)]),
    command: expect.stringContaining('--cluster prod --for node/node-a --since'),
  });
  const expired = wording(anAlert({ ...lost, expired: true }));
  expect([expired.title, expired.details.join()]).toEqual([
    expect.stringMatching(/^Expired/),
    expect.not.stringContaining('quiet'),
  ]);
});

test('what is already over is told once, across routes', () => {
  const over = (key, route) => ['firing', 'resolved'].map((status) => anAlert({ key, route, status, late: true }));
  expect(wording(...over('a', 'crashes')).title).toBe('Already over: BackOff on shop/web in prod');
  const { title, details } = wording(...over('a', 'crashes'), ...over('b', 'jobs'));
  expect([title, details.length]).toEqual(['Alerts in prod: 2 groups already over', 2]);
});
