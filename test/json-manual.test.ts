// Each command's JSON, held against the fields that the manual gives it and against an archive whose story is known.
import { cpSync } from 'node:fs';
import http from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../lambda/stores/folder/checkpoints.js';
import { cli } from './support/cli.js';
import { Feed } from './support/feed.js';
import { codeIn, rowsOf, textOf } from './support/manual.js';
import { scratchFile, scratchFolder } from './support/scratch.js';
import { listen } from './support/servers/process.js';
import { synth } from './support/template.js';

/** A Pod backs off three times and then twice more. Then the cluster is rebuilt. */
const story = scratchFolder();
const feed = new Feed({ archive: new FolderArchive(story), checkpoints: new FileCheckpointStore(story) });
await feed.collect();
await feed.collect([feed.happen('cart-7d9c6b5f4-x2k8q', 3)]);
await feed.collect([feed.happen('cart-7d9c6b5f4-x2k8q', 2)]);
feed.uid = 'rebuilt';
await feed.collect();

const GROUP = { cluster: 'prod', namespace: 'shop', workload: 'cart', reason: 'BackOff' };
const GAP = { cluster: 'prod', reason: 'cluster-replaced', gap_end: '2026-03-04T10:04:00.000Z' };

function copyOfStory() {
  const folder = scratchFolder();
  cpSync(story, folder, { recursive: true });
  return folder;
}

async function jsonOf(line, env = {}) {
  const { stdout, stderr } = await cli(line.split(' '), { env: { KUBE_LOGBOOK_ARCHIVE: story, ...env } });
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

/** The fields of the page's shape that begins so, as in `{cluster, ok, …}`. */
function shapeIn(page, start) {
  const shapes = textOf(page)
    .replace(/\s+/g, ' ')
    .match(/(?<=`\{)[\w, ]+(?=\}`)/g);
  return shapes.find((it) => it.startsWith(start)).split(', ');
}

const fieldsIn = (page, heading) => rowsOf(page, heading).flatMap(([cell]) => codeIn(cell));

/** It has each field of the shape, but those that do not apply, and none that the page does not speak of. */
function expectShape(value, page, start, absent = []) {
  const shape = shapeIn(page, start);
  expect(shape.filter((field) => !(field in value))).toEqual(absent);
  const isDocumented = (field) => shape.includes(field) || new RegExp(`\`${field}[\`:]`).test(textOf(page));
  expect(Object.keys(value).filter((field) => !isDocumented(field))).toEqual([]);
}

test('status and verify count the batches, the records and the gap', async () => {
  const [[status], [verdict]] = await Promise.all([jsonOf('status --json'), jsonOf('verify --json')]);
  const common = { cluster: 'prod', batches: 4, coveredUntil: GAP.gap_end, gaps: [GAP] };
  expectShape(status, 'docs/command.md', 'cluster, initialSyncDone');
  expect(status).toMatchObject({ ...common, initialSyncDone: true, resourceVersion: '6' });
  expectShape(verdict, 'docs/command.md', 'cluster, ok');
  expect(verdict).toMatchObject({ ...common, ok: true, records: 2, imports: 0, expiredBatches: 0, problems: [] });
});

test("events gives the latest version, in the manual's columns and their types", async () => {
  const records = await jsonOf('events -o json');
  expect(records).toMatchObject([{ name: 'cart-7d9c6b5f4-x2k8q', count: 5, last_seen: '2026-03-04T10:02:59.000Z' }]);
  const types = { string: 'string', timestamp: 'string', bigint: 'number', boolean: 'boolean' };
  const columns = rowsOf('docs/querying.md', 'Column').map(([name, type]) => `${codeIn(name)} ${types[type]}`);
  const fields = Object.entries(records[0]).map(([name, value]) => `${name} ${typeof value}`);
  expect(fields.filter((field) => !columns.includes(field))).toEqual([]);
});

test('summary finds the five occurrences', async () => {
  const summary = await jsonOf('summary --since 2026-03-03 -o json');
  expectShape(summary, 'docs/summary.md', 'since, until, coveredUntil');
  expect(summary).toMatchObject({
    gaps: [GAP],
    findings: [{ ...GROUP, occurrences: 5, status: 'unknown', usual: null }],
  });
  const optional = rowsOf('docs/summary.md', 'Field of a finding').filter(([, value]) => value.includes('Only where'));
  const always = fieldsIn('docs/summary.md', 'Field of a finding').filter(
    (it) => !optional.some(([cell]) => codeIn(cell).includes(it)),
  );
  expect(Object.keys(summary.findings[0])).toEqual(expect.arrayContaining(always));
});

test('import counts what it stored, and names the file that it could not read', async () => {
  const file = scratchFile('events.json', JSON.stringify(feed.happen('web')));
  const result = await jsonOf(`import ${file} missing.json --cluster prod --json`, {
    KUBE_LOGBOOK_ARCHIVE: scratchFolder(),
  });
  expectShape(result, 'docs/moving.md', 'cluster, seen');
  expect(result).toMatchObject({ seen: 1, archived: 1, alreadyArchived: 0, failed: [{ file: 'missing.json' }] });
});

test('forward tells of the alert that a webhook got, in a run, a backtest and a test', async () => {
  const hook = await listen(http.createServer((_, response) => response.end()));
  onTestFinished(hook.stop);
  const routes = {
    destinations: { hook: { type: 'webhook', url: hook.url } },
    routes: [{ name: 'all', alert: {}, to: ['hook'] }],
  };
  const forward = `forward --json --routes ${scratchFile('routes.json', JSON.stringify(routes))}`;
  const env = { KUBE_LOGBOOK_ARCHIVE: copyOfStory() };

  const run = await jsonOf(`${forward} --since 2026-03-03`, env);
  expectShape(run, 'docs/routes.md', 'runId');
  expectShape(run.deliveries[0], 'docs/routes.md', 'cluster, destination');
  expect(run).toMatchObject({
    errors: [],
    deliveries: [{ destination: 'hook', state: 'caught-up', isNew: true, alerts: 1 }],
  });

  const [[status], [alert], [tested]] = await Promise.all(
    ['status --json', `${forward} --backtest --since 2026-03-03`, `${forward} --test`].map((line) => jsonOf(line, env)),
  );
  expectShape(status.destinations[0], 'docs/routes.md', 'destination, lagSeconds');
  expect(status.destinations).toMatchObject([{ destination: 'hook', skipped: 0, lostBatches: 0 }]);
  expectShape(alert, 'docs/routes.md', 'route, status');
  expect(alert).toMatchObject({ ...GROUP, route: 'all', status: 'firing' });
  expectShape(tested, 'docs/routes.md', 'destination, type', ['error']);
  expect(tested).toMatchObject({ destination: 'hook', type: 'webhook', ok: true });
});

test('collect and doctor give the cause of a failed login, and collect its default mode', async () => {
  const kubeconfig = {
    'current-context': 'prod',
    contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'prod' } }],
    clusters: [{ name: 'prod', cluster: { server: 'https://127.0.0.1:9' } }],
    users: [{ name: 'prod', user: { tokenFile: 'missing-token' } }],
  };
  const env = {
    KUBECONFIG: scratchFile('kubeconfig', JSON.stringify(kubeconfig)),
    KUBE_LOGBOOK_ARCHIVE: scratchFolder(),
  };
  const [run, checks] = await Promise.all([jsonOf('collect --json', env), jsonOf('doctor --json', env)]);
  const cause = expect.stringContaining('missing-token');
  expect(codeIn(rowsOf('docs/runbook.md', 'Field').join())).toEqual(expect.arrayContaining(Object.keys(run)));
  expect(run).toMatchObject({ cluster: 'prod', trigger: 'cli', mode: 'list', seen: 0, caughtUp: false, error: cause });
  for (const check of checks) expectShape(check, 'docs/command.md', 'check, status');
  expect(checks).toContainEqual(expect.objectContaining({ status: 'fail', message: cause }));
});

test('use lists the stack that the template describes', async () => {
  const place = { account: '123456789012', region: 'us-west-2' };
  const { Name, Value } = synth({}, { 'AWS::S3::Bucket': 'bucket', 'AWS::DynamoDB::Table': 'table' }, place).one(
    'SSM::Parameter',
  );
  const ssm = await listen(
    http.createServer((_, response) => response.end(JSON.stringify({ Parameters: [{ Name, Value }] }))),
  );
  onTestFinished(ssm.stop);
  const result = await jsonOf('use --json', { AWS_ENDPOINT_URL: ssm.url });
  expectShape(result, 'docs/command.md', 'default, deployed');
  expectShape(result.deployed[0], 'docs/command.md', 'name, account');
  expect(result).toMatchObject({
    default: null,
    deployed: [{ ...place, name: 'prod', archive: 's3://bucket', table: 'table', workgroup: 'kube-logbook-prod' }],
  });
});
