// slow: it starts the CLI for each case
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../lambda/stores/folder/checkpoints.js';
import { HOUR, MINUTE } from '../../lambda/time.js';
import { commandsOn } from '../support/archives.js';
import { cli, startCli } from '../support/cli.js';
import { anEvent } from '../support/events.js';
import { Feed } from '../support/feed.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { freePort, listen, waitFor } from '../support/servers/process.js';
import {
  ROUTING_KEY,
  SIGNING_SECRET,
  startJudging,
  startLoki,
  startPagerDuty,
  startSlack,
  startWebhook,
} from '../support/servers/receivers.js';
import { recordsIn } from '../support/stored.js';

/** A folder whose first sync was `ago`, and the command on it with these routes. */
async function setUp(destinations, routes, ago = 4 * MINUTE) {
  const folder = scratchFolder();
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  const feed = new Feed({ ...stores, now: Date.now() - ago - MINUTE });
  await feed.collect();
  const file = scratchFile('routes.yaml', JSON.stringify({ destinations, routes }));
  const commands = commandsOn(folder, { HOOK_SECRET: SIGNING_SECRET });
  return { folder, feed, file, ...commands, forward: (...args) => commands.run('forward', '--routes', file, ...args) };
}

const hookAt = ({ url }) => ({ type: 'webhook', url, signingSecret: { env: 'HOOK_SECRET' } });
const deadAt = async () => ({ type: 'otlp', url: `http://127.0.0.1:${await freePort()}/s3cr3t` });

test('a crash loop reaches chat and a webhook past a dead destination, which status shows', async () => {
  const [slack, hook] = [await startSlack(), await startWebhook()];
  const { folder, feed, forward, run } = await setUp(
    { chat: { type: 'slack', url: slack.url }, hook: hookAt(hook), logs: await deadAt() },
    [
      { name: 'crashes', alert: { atLeast: 3 }, to: ['chat'] },
      { name: 'all', to: ['hook', 'logs'] },
    ],
  );
  expect((await forward()).stdout).toContain('prod → chat: new, so it gets what is collected from now on');
  await feed.collect([feed.happen('web-0', 2), feed.happen('web-1', 2)]);
  await run('import', scratchFile('old.json', JSON.stringify(feed.happen('imported', 9))), '--cluster', 'prod');

  const { status, stdout, stderr } = await forward();
  expect([status, stdout.split('\n')]).toEqual([
    1,
    [
      'prod → chat: sent 1 alert in 1 message',
      'prod → hook: sent 2 records in 1 message',
      expect.stringMatching(/^prod → logs: failed, lag 3m/),
      '',
    ],
  ]);
  expect(stderr).toBe('prod → logs: cannot reach it (ECONNREFUSED). Check its URL, and the network.\n');
  expect(hook.taken[0].data.records).toEqual(recordsIn(folder).filter(({ origin }) => origin === 'watch'));

  const command = slack.taken[0].blocks.at(-1).elements[0].elements[0].text.split(' ');
  expect((await run(...command.slice(1))).stdout).toMatch(/web-0.*web-1/s);

  expect((await run('status')).stdout).toMatch(/\nprod +logs +3m\S* +0 +cannot reach it/);
  expect(JSON.parse((await run('status', '--json')).stdout)).toMatchObject([
    {
      cluster: 'prod',
      destinations: [
        { destination: 'chat', lagSeconds: 0, error: null },
        { destination: 'hook' },
        { destination: 'logs' },
      ],
    },
  ]);
  expect((await forward('--since', '1h')).stderr).toContain('prod → chat: it has a cursor, so --since does not apply');
  expect([slack.taken.length, hook.taken.length, (await run('verify')).status]).toEqual([1, 1, 0]);
});

test('a webhook that answers 422, and then with a login page, fails the run and status, and loses nothing', async () => {
  let fault = [422];
  const hook = await startJudging(({ data }, taken) => fault ?? (taken.push(...data.records) && [204]));
  const { folder, feed, forward, run } = await setUp({ hook: hookAt(hook) }, [{ name: 'all', to: ['hook'] }]);
  await forward();
  await feed.collect(Array.from({ length: 1056 }, (_, index) => feed.happen(`pod${index}`)));
  expect(await forward()).toMatchObject({ status: 1, stderr: expect.stringMatching(/422.*they all wait/) });
  expect((await run('status')).stdout).toMatch(/\nprod +hook +3m\S* +0 +it answered 422/);
  fault = [200, '<!doctype html><title>Sign in</title>'];
  expect(await forward()).toMatchObject({ status: 1, stderr: expect.stringContaining('web page') });

  fault = undefined;
  expect((await forward()).status).toBe(0);
  rmSync(join(folder, '_forward', 'prod', 'hook'), { recursive: true });
  await feed.collect([feed.happen('later')]);
  expect((await forward()).stdout).toBe('prod → hook: sent 1 record in 1 message\n');
  expect(hook.taken).toEqual(recordsIn(folder));
});

test('status leaves out a destination that has left its routes file, until it is back or another file has it', async () => {
  const [hook, other] = [await startWebhook(), await startWebhook()];
  const routesTo = (destinations) =>
    JSON.stringify({ destinations, routes: [{ name: 'all', to: Object.keys(destinations) }] });
  const { feed, file, forward, run } = await setUp({}, []);
  const forwardTo = (destinations) => {
    writeFileSync(file, routesTo(destinations));
    return forward();
  };
  const shown = async () =>
    JSON.parse((await run('status', '--json')).stdout)[0].destinations.map((it) => it.destination);

  const second = scratchFile('second.yaml', routesTo({ shared: hookAt(other), theirs: hookAt(other) }));
  await run('forward', '--routes', second);
  await forwardTo({ kept: hookAt(other), old: hookAt(hook), shared: hookAt(other) });
  expect(await shown()).toEqual(['kept', 'old', 'shared', 'theirs']);

  await feed.collect([feed.happen('meanwhile')]);
  await forwardTo({ kept: hookAt(other) });
  expect(await shown()).toEqual(['kept', 'shared', 'theirs']);

  await forwardTo({ old: hookAt(hook) });
  expect(await shown()).toEqual(['old', 'shared', 'theirs']);
  expect(hook.taken.map(({ data }) => data.records[0].name)).toEqual(['meanwhile']);
});

test('a variable that is not set fails its own destination from the first run, and holds up no other', async () => {
  const hook = await startWebhook();
  const destinations = { hook: hookAt(hook), other: { type: 'webhook', url: { env: 'UNSET' } } };
  const { feed, forward, run } = await setUp(destinations, [{ name: 'all', to: ['hook', 'other'] }]);
  expect(await forward()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('destinations.other.url is to come from the variable UNSET'),
  });
  await feed.collect([feed.happen('web')]);
  const { status, stderr } = await forward();
  expect([status, stderr.match(/UNSET/g).length, hook.taken.length]).toEqual([1, 1, 1]);
  expect((await run('status')).stdout).toMatch(/\nprod +other .*UNSET/);
});

test('a dozen destinations that are sent to at once print no warning', async () => {
  const names = Array.from({ length: 12 }, (_, index) => `hook${index}`);
  const waiting = [];
  const server = http.createServer((_, response) => {
    waiting.push(response);
    if (waiting.length === names.length) for (const it of waiting) it.end();
  });
  const hook = await listen(server);
  onTestFinished(hook.stop);
  const destinations = Object.fromEntries(names.map((name) => [name, hookAt(hook)]));
  const { feed, forward } = await setUp(destinations, [{ name: 'all', to: names }]);
  await feed.collect([feed.happen('web')]);
  expect(await forward('--since', '1h')).toMatchObject({ status: 0, stderr: '' });
});

test('runs that start together send each message once', async () => {
  const slack = await startSlack();
  const { feed, forward } = await setUp({ chat: { type: 'slack', url: slack.url } }, [
    { name: 'a', alert: {}, to: ['chat'] },
  ]);
  await feed.collect([feed.happen('web'), feed.happen('db')]);
  const results = await Promise.all([1, 2, 3].map(() => forward('--since', '1h')));
  expect([results.map(({ status }) => status), slack.taken.length]).toEqual([[0, 0, 0], 2]);
});

test('after a kill, the next run sends the message again at once, under its id', async () => {
  const ids = [];
  const server = http.createServer(({ headers }, response) => ids.push(headers['webhook-id']) > 1 && response.end());
  const hook = await listen(server);
  onTestFinished(hook.stop);
  const { feed, file, env, forward } = await setUp({ hook: hookAt(hook) }, [{ name: 'a', alert: {}, to: ['hook'] }]);
  await feed.collect([feed.happen('web')]);
  const { child, done } = startCli(['forward', '--routes', file, '--since', '1h'], { env });
  await once(server, 'request');
  child.kill('SIGKILL');
  await done;
  expect((await forward()).status).toBe(0);
  expect(ids).toEqual([expect.stringMatching(/^msg_\w+$/), ids[0]]);
});

test('--every goes on until it is stopped, and a destination on stdout has that to itself', async () => {
  const hook = await startWebhook();
  const { feed, file, env } = await setUp({ out: { type: 'stdout' }, hook: hookAt(hook) }, [
    { name: 'all', to: ['out', 'hook'] },
  ]);
  const { child, done } = startCli(['forward', '--routes', file, '--since', '1h', '--every', '1s'], { env });
  for (const count of [1, 2]) {
    await feed.collect([anEvent(`e${count}`, { message: '\u001b[2J\u009b' })]);
    await waitFor('the webhook', () => hook.taken.length === count);
  }
  child.kill('SIGINT');
  const { status, stdout } = await done;
  expect([status, /\p{Cc}/u.test(stdout.replaceAll('\n', ''))]).toEqual([0, false]);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).data),
  ).toEqual(hook.taken.map(({ data }) => data));
});

test('--backtest lists the alerts, says what it could not see, and sends and stores nothing', async () => {
  const hook = await startWebhook();
  const routes = [
    { name: 'crashes', alert: { atLeast: 2 }, to: ['hook'] },
    { name: 'team', include: [{ labels: { team: 'pay' } }], alert: {}, to: ['hook'] },
  ];
  const { folder, feed, forward } = await setUp({ hook: hookAt(hook) }, routes, 3 * HOUR);
  await feed.collect([feed.happen('web', 2)]);
  await feed.collect([], 20 * MINUTE);
  await feed.collect([], 2 * HOUR);

  const { stdout, stderr } = await forward('--backtest', '--since', '30d');
  expect(stdout).toMatch(
    /^TIME +ROUTE +TO +STATUS.*\n\S+ +crashes +hook +firing +BackOff on shop\/web in prod +2 +Back-off/,
  );
  expect(stderr).toMatch(
    /first batch in that time.*in a gap.*crashes: fired 1 time for 1 group.*team: matched no record/s,
  );
  expect(JSON.parse((await forward('--backtest', '--since', '30d', '--json')).stdout)).toMatchObject([
    { route: 'crashes', status: 'firing', workload: 'web', occurrences: 2 },
    { route: 'crashes', status: 'resolved', workload: 'web', occurrences: 2 },
  ]);
  expect([hook.taken, existsSync(join(folder, '_forward'))]).toEqual([[], false]);
});

test('--test sends each destination one message, and names the one that fails', async () => {
  const servers = await Promise.all([startSlack(), startPagerDuty(), startLoki(), startWebhook()]);
  const [slack, pager, loki, hook] = servers;
  const destinations = {
    chat: { type: 'slack', url: slack.url },
    pager: { type: 'pagerduty', url: pager.url, routingKey: ROUTING_KEY },
    loki: { type: 'otlp', url: loki.url, headers: { 'X-Scope-OrgID': 'a' } },
    hook: hookAt(hook),
    dead: await deadAt(),
  };
  const { forward } = await setUp(destinations, [{ name: 'all', to: ['hook'] }]);
  const { status, stdout } = await forward('--test');
  expect([status, stdout.match(/^\w+ +\w+/gm).map((it) => it.split(/ +/).join())]).toEqual([
    1,
    ['ok,chat', 'ok,pager', 'ok,loki', 'ok,hook', 'fail,dead'],
  ]);
  expect([servers.map(({ taken }) => taken.length), hook.taken[0].type]).toEqual([
    [1, 1, 1, 1],
    'kube-logbook.records',
  ]);
});

test('--test needs no archive, and makes no remark on the default one', async () => {
  const hook = await startWebhook();
  const routes = { destinations: { hook: hookAt(hook) }, routes: [{ name: 'all', to: ['hook'] }] };
  const args = ['forward', '--test', '--routes', scratchFile('routes.yaml', JSON.stringify(routes))];
  const env = { HOOK_SECRET: SIGNING_SECRET, XDG_DATA_HOME: scratchFolder() };
  expect(await cli(args, { env })).toMatchObject({ status: 0, stderr: '' });
  expect(hook.taken).toHaveLength(1);
});

test('doctor checks the file and each value, and repeats none', async () => {
  const destinations = {
    chat: { type: 'slack', url: 'http://127.0.0.1:9/s3cr3t' },
    hook: { type: 'webhook', url: { env: 'UNSET' } },
    spare: { type: 'stdout' },
  };
  const { file, run } = await setUp(destinations, [
    { name: 'a', alert: { groupBy: ['labels.team'] }, to: ['chat', 'hook'] },
  ]);
  const { stdout } = await run('doctor', '--routes', file, '--json');
  expect(
    JSON.parse(stdout)
      .slice(0, 5)
      .map(({ status, message }) => `${status} ${message}`),
  ).toEqual([
    expect.stringMatching(/^ok .* is valid/),
    expect.stringMatching(/^warn .*--labels team/),
    expect.stringMatching(/^warn chat: url is a credential in plain text/),
    expect.stringMatching(/^fail hook: url is to come from the variable UNSET/),
    expect.stringMatching(/^warn spare: no route leads to it/),
  ]);
  expect(stdout).not.toContain('s3cr3t');
});

test.each([
  [['--backtest'], 2, '--backtest needs --since'],
  [['--backtest', '--since', '1d'], 1, 'nothing to backtest'],
  [['--until', '1h'], 2, '--until is only for --backtest'],
  [['--test', '--every', '1m'], 2, 'cannot be used with'],
  [['--archive', 's3://bucket'], 2, 'needs --table'],
])('forward %j fails at its start', async (args, status, message) => {
  const { forward } = await setUp({ hook: { type: 'webhook', url: { env: 'UNSET' } } }, [{ name: 'a', to: ['hook'] }]);
  expect(await forward(...args)).toEqual({ status, stdout: '', stderr: expect.stringContaining(message) });
});

test('SIGTERM ends a run whose destination hangs, after the others have had their alerts, and nothing is lost', async () => {
  const [hook, hung] = [await startWebhook(), await listen(http.createServer(() => {}))];
  onTestFinished(hung.stop);
  const routes = [{ name: 'all', alert: {}, to: ['hung', 'hook'] }];
  const { folder, feed, file, forward, run } = await setUp(
    { hung: { type: 'webhook', url: hung.url }, hook: hookAt(hook) },
    routes,
  );
  await forward();
  await feed.collect([feed.happen('web-0')]);
  const { child, done } = startCli(['forward', '--routes', file, '--archive', folder, '--every', '1m'], {
    env: { HOOK_SECRET: SIGNING_SECRET },
  });
  await waitFor('the alert', () => hook.taken.length > 0);
  child.kill('SIGTERM');
  await done;
  expect((await run('status')).stdout).toContain('the run ended before it answered');

  writeFileSync(file, JSON.stringify({ destinations: { hung: hookAt(hook), hook: hookAt(hook) }, routes }));
  expect([(await forward()).status, hook.taken.length]).toEqual([0, 2]);
});
