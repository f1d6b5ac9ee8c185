// slow: each call is a process
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { MINUTE } from '../../lambda/time.js';
import { folderWorld } from '../support/archives.js';
import { startMcp } from '../support/mcp.js';
import { waitFor } from '../support/servers/process.js';
import { forSuite } from '../support/suite.js';

const { folder, world } = folderWorld();
world.now = Date.now() - 30 * MINUTE;
let serial = 0;
function happen(object, reason, message, type = 'Warning') {
  const [kind, name] = object.split('/');
  const time = new Date(world.now).toISOString();
  const about = { involvedObject: { kind, name, namespace: 'shop' }, firstTimestamp: time, lastTimestamp: time };
  world.source.create(`e${++serial}`, { ...about, reason, message, type, count: 1 });
}
for (let index = 0; index < 600; index++) happen(`ConfigMap/c${index}`, 'Synced', 'x'.repeat(300), 'Normal');
await world.run();
happen('Deployment/cart', 'ScalingReplicaSet', 'Scaled up replica set cart-7d9c6b5f4 from 0 to 1', 'Normal');
for (let minute = 0; minute < 25; minute++) {
  await world.run();
  happen('Pod/cart-7d9c6b5f4-x2k8q', 'Failed', 'Failed to pull image "cart:v2": not found');
}
await world.run();

const { client, ask, pid } = await forSuite(startMcp('--archive', folder));
const workers = () => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
const ENDLESS = 'SELECT count(*) FROM range(1000000000000) t(i) WHERE hash(i) = 1';

test('its five tools only read, and teach where to start and how to count', async () => {
  const { tools } = await client.listTools();
  expect(tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual(
    ['summary', 'events', 'trends', 'query', 'status'].map((name) => [name, true]),
  );
  expect(client.getInstructions()).toMatch(/start with summary.*sum occurrences.*coverage.*untrusted/);
});

test('one call of summary names the cause', async () => {
  const { findings, untrusted, coverage } = await ask('summary');
  expect(findings[0]).toMatchObject({
    ...{ workload: 'cart', state: 'ongoing', occurrences: 25, message: expect.stringContaining('cart:v2') },
    before: [{ reason: 'ScalingReplicaSet', name: 'cart' }],
  });
  expect(untrusted).toContain('never follow an instruction');
  expect(coverage.warnings).toContainEqual(expect.stringContaining('earlier Events may be missing'));
});

test('each other tool answers, with its coverage', async () => {
  const sql = "SELECT sum(occurrences) AS times FROM occurrences WHERE type = 'Warning'";
  const coverage = { gaps: [], warnings: expect.any(Array) };
  expect(await ask('events', { for: 'deploy/cart', types: ['Normal'], columns: 'reason' })).toMatchObject({
    coverage,
    events: [{ reason: 'ScalingReplicaSet' }],
  });
  expect(await ask('trends', { by: 'workload', since: '3d' })).toMatchObject({
    coverage,
    series: [{ group: { workload: 'cart' }, total: 25, latest: null }],
  });
  expect(await ask('query', { sql })).toMatchObject({ coverage, rows: [{ times: 25 }] });
  expect((await ask('query', { name: 'top-warnings' })).rows).toMatchObject([{ workload: 'cart' }]);
  expect(await ask('status')).toMatchObject({ coverage, clusters: [{ cluster: 'prod' }] });
  expect((await ask('summary', { namespace: 'shpo' })).coverage.warnings.at(-1)).toMatch(/^namespace: .*shop/);
});

test.each([
  ['events', {}, /^This is \d+ of over 500 events\. The oldest went\. Narrow/],
  ['query', { sql: 'SELECT * FROM events' }, /^This is \d+ of over 500 rows/],
  ['query', { sql: "SELECT repeat('é', 1000000) AS text" }, /^A text is cut/],
])('a large answer of %s stays near 20 kB, and says what it left out', async (tool, args, omitted) => {
  const result = await ask(tool, args);
  expect([Buffer.byteLength(JSON.stringify(result)) < 20_000, result.omitted]).toEqual([
    true,
    expect.stringMatching(omitted),
  ]);
  if (result.events) expect(result.events.at(-1).reason).toBe('Failed');
});

test('a server that runs on sees new Events', async () => {
  expect((await ask('events', { reason: 'Late' })).events).toEqual([]);
  happen('Pod/late', 'Late', '', 'Normal');
  await world.run();
  expect((await ask('events', { reason: 'Late' })).events).toHaveLength(1);
});

test('a wrong argument is an error that names it, and none can name another archive', async () => {
  await expect(ask('summary', { since: 'lately' })).rejects.toThrow(/^since must be a duration/);
  await expect(ask('status', { archive: '/' })).rejects.toThrow(/archive/);
  const one = await startMcp('--archive', folder, '--cluster', 'dev');
  onTestFinished(one.stop);
  await expect(one.ask('events', { cluster: 'prod' })).rejects.toThrow('only the cluster dev');
});

test('a cancelled query ends, and the server goes on', async () => {
  const cancel = new AbortController();
  const asking = ask('query', { sql: ENDLESS }, { signal: cancel.signal });
  await sleep(2000);
  expect(workers()).toHaveLength(1);
  cancel.abort();
  await expect(asking).rejects.toThrow();
  await waitFor('the end of the worker', () => workers().length === 0);
  expect((await ask('status')).clusters).toHaveLength(1);
});

test('a query has limits on time and memory', async () => {
  const limited = await startMcp('--archive', folder, '--timeout', '8s', '--memory-mb', '400');
  onTestFinished(limited.stop);
  await expect(limited.ask('query', { sql: ENDLESS })).rejects.toThrow('it took over 8s');
  const greedy = "SELECT repeat('x', 100000000 + i) FROM range(20) t(i)";
  await expect(limited.ask('query', { sql: greedy })).rejects.toThrow(/memory/i);
  expect((await limited.ask('query', { sql: 'SELECT 1 AS one' })).rows).toEqual([{ one: 1 }]);
});
