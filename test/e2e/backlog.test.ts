// needs: kubernetes
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { beforeEach, expect, test } from 'vitest';
import { cli, cliJson, startCli } from '../support/cli.js';
import { versionOf, versionsOf } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { isList, isWatch, startRelay, strike } from '../support/servers/relay.js';
import { gapsOf, objectsIn, recordsIn } from '../support/stored.js';
import { forSuite } from '../support/suite.js';

const cluster = await forSuite(Cluster.start());
beforeEach(() => cluster.clear());

const NAMES = Array.from({ length: 30 }, (_, index) => `e${String(index).padStart(2, '0')}`);
const createAll = () => pMap(NAMES, (name) => cluster.create(name), { concurrency: 4 });
const isPage = (exchange) => isList(exchange) && exchange.query.get('limit') !== '1';

/** The CLI on a new archive. `through` gives the flags that put a fault on its way. */
function newArchive(...flags) {
  const folder = scratchFolder();
  const options = { env: { KUBECONFIG: cluster.kubeconfig(), KUBE_LOGBOOK_ARCHIVE: folder } };
  const args = ['collect', '--json', ...flags];
  return {
    folder,
    collect: (...more) => cliJson([...args, ...more], options),
    start: (...more) => startCli([...args, ...more], options),
    run: (...command) => cli(command, options),
    async expectEachLiveVersionOnce() {
      const stored = versionsOf(recordsIn(folder));
      expect([new Set(stored).size, gapsOf(objectsIn(folder))]).toEqual([stored.length, []]);
      expect(stored).toEqual(expect.arrayContaining(versionsOf(await cluster.live())));
      expect(await cliJson(['verify', '--json'], options)).toMatchObject([{ ok: true }]);
    },
  };
}

async function through(fault) {
  const { url } = await startRelay(cluster, fault);
  return ['--kubeconfig', cluster.kubeconfig(undefined, { server: url })];
}

/** Serves one page of ten Events, and then hangs. */
function onePage(onHang = () => {}) {
  let isServed = false;
  return through(async (exchange) => {
    if (!isPage(exchange)) return false;
    if (isServed) return onHang() ?? true;
    exchange.query.set('limit', '10');
    const reply = await exchange.forward();
    isServed = reply.statusCode === 200;
    exchange.response.writeHead(reply.statusCode, reply.headers).end(await buffer(reply));
    return true;
  });
}

test('a list that takes three runs, with compactions and rewrites between them, stores each live version once', async () => {
  const { collect, expectEachLiveVersionOnce } = newArchive();
  await collect();
  await createAll();
  await cluster.compact();
  const caughtUp = [];
  for (const count of [2, 3, 4]) {
    caughtUp.push((await collect('--timeout', '6s', ...(await onePage()))).caughtUp);
    for (const name of ['e00', 'e15', 'e29']) await cluster.rewrite(name, { count });
    await cluster.compact();
  }
  expect(caughtUp).toEqual([false, false, true]);
  expect(await collect()).toMatchObject({ archived: 3, caughtUp: true });
  await expectEachLiveVersionOnce();
});

test('so does a first list that is killed in the middle', async () => {
  const { collect, start, run, expectEachLiveVersionOnce } = newArchive();
  await createAll();
  expect(await collect('--timeout', '6s', ...(await onePage()))).toMatchObject({ archived: 10, caughtUp: false });
  expect(JSON.parse((await run('status', '--json')).stdout)).toMatchObject([{ initialSyncDone: false }]);
  const doomed = start(...(await onePage(() => void doomed.child.kill('SIGKILL'))));
  expect((await doomed.done).status).toBeNull();
  await cluster.rewrite('e15', { count: 2 });
  await cluster.compact();
  for (const archived of [19, 1]) expect(await collect()).toMatchObject({ archived });
  await expectEachLiveVersionOnce();
});

test('a replay that is still flowing at the deadline commits what has come', async () => {
  const { folder, collect } = newArchive('--mode', 'follow');
  const { coveredUntil } = await collect();
  const written = await createAll();
  const trickle = async ({ forward, response }) => {
    response.writeHead(200).flushHeaders();
    for await (const chunk of await forward()) {
      for (let at = 0; at < chunk.length && !response.destroyed; at += 50) {
        response.write(chunk.subarray(at, at + 50));
        await sleep(20);
      }
    }
  };
  const flags = await through(strike(isWatch, (it) => trickle(it).catch(() => {}), 9));
  const partial = await collect('--timeout', '6s', ...flags);
  expect(partial).toMatchObject({ caughtUp: false, coveredUntil, gaps: [] });
  expect(partial.archived).toBeGreaterThan(0);
  await collect();
  expect(recordsIn(folder).map(versionOf).sort()).toEqual(versionsOf(written));
});

test('a timeout blames the network only where the server did not answer', async () => {
  const { start } = newArchive('--timeout', '6s');
  const begun = ({ response }) => response.writeHead(200).write('{"kind":');
  for (const [matches, act, message] of [
    [isList, begun, /gave up before its --timeout of 6s .* It was answering, but too slowly\. Raise the timeout/],
    [() => true, () => {}, /gave up before its --timeout of 6s .*the network/],
  ]) {
    const { status, stderr } = await start(...(await through(strike(matches, act)))).done;
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  }
});

test('SIGTERM ends --every while the server hangs, and keeps the pages that had come', async () => {
  const { folder, start } = newArchive('--every', '1m');
  await createAll();
  let isHung = false;
  const { child, done } = start(
    ...(await onePage(() => {
      isHung = true;
    })),
  );
  await waitFor('the second page', () => isHung);
  child.kill('SIGTERM');
  expect(await done).toMatchObject({ status: 0, stderr: '' });
  expect(recordsIn(folder)).toHaveLength(10);
});

test("with a clock that is far from the server's, the CLI writes nothing", async () => {
  const { folder, start } = newArchive();
  const flags = await through(async ({ forward, response }) => {
    const reply = await forward();
    const date = new Date(Date.now() - 30.5 * 86_400_000).toUTCString();
    return response.writeHead(reply.statusCode, { date }).end(await buffer(reply));
  });
  expect(await start(...flags).done).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/clock is 30d\w* ahead/),
  });
  expect(objectsIn(folder).size).toBe(0);
});
