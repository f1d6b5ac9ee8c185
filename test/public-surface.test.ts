// Programs are written against what public-surface.yaml lists. A name may be added to the product at any time, and
// should then be added there. None may be removed.
import { cpSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { resolve } from 'node:path';
import { AccountPrincipal } from 'aws-cdk-lib/aws-iam';
import { API, SymbolFlags } from 'typescript/sync';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { createProgram } from '../cli/program.js';
import { CONTEXT_KEYS, createStack } from '../infra/app/stack.js';
import { SAVED_QUERIES } from '../lambda/catalog/saved-queries.js';
import { emptyResult } from '../lambda/collect/result.js';
import { handlerSettings } from '../lambda/collect/settings.js';
import { Telemetry } from '../lambda/collect/telemetry.js';
import { metricsOf as compactMetrics } from '../lambda/compact/result.js';
import { metricsOf as forwardMetrics } from '../lambda/forward/result.js';
import { asVariable } from '../lambda/settings.js';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../lambda/stores/folder/checkpoints.js';
import manifest from '../package.json' with { type: 'json' };
import { cli } from './support/cli.js';
import { Feed } from './support/feed.js';
import { scratchFile, scratchFolder } from './support/scratch.js';
import { listen } from './support/servers/process.js';
import { deployed, newApp } from './support/template.js';

const SURFACE = parse(readFileSync('test/public-surface.yaml', 'utf8'));

/** Each name, with the headings that it stands under. A text is a list of names with spaces between them. */
function namesIn(value, path = []) {
  const isMap = typeof value === 'object' && !Array.isArray(value);
  if (isMap)
    return Object.entries(value).flatMap(([key, it]) => [[...path, key].join(' › '), ...namesIn(it, [...path, key])]);
  return (Array.isArray(value) ? value : (value.match(/\S+/g) ?? [])).map((name) => [...path, name].join(' › '));
}

function expectNothingRemoved(section, actual) {
  const [promised, present] = [namesIn(SURFACE[section]), new Set(namesIn(actual))];
  expect(promised).not.toEqual([]);
  expect(promised.filter((name) => !present.has(name))).toEqual([]);
}

const byName = (list, entryOf) => Object.fromEntries(list.map(entryOf));

test('the entry points keep their values, their types, and the members of both', () => {
  const entries = Object.entries(manifest.exports).flatMap(([name, { types }]) =>
    types
      ? [[name.replace('.', manifest.name), resolve(types.replace('dist/types/', '').replace('.d.ts', '.ts'))]]
      : [],
  );
  const api = new API({ cwd: process.cwd() });
  onTestFinished(() => api.close());
  // Only our own names are asked for, and loading the types of the CDK and zod would take most of the time.
  const unread = [scratchFile('unread.d.ts', 'export {};')];
  const options = { types: [], paths: { 'aws-cdk-lib*': unread, '@*': unread, zod: unread } };
  const { checker } = api
    .createProgram(
      entries.map(([, file]) => file),
      options,
    )
    .getProject();
  // Not those that come from Error or from Construct, nor those that the published types leave out.
  const isOurs = ({ name, declarations }) =>
    !/^[_#]/.test(name) && !declarations.some(({ path }) => /node_modules|^bundled:/.test(path));
  const membersOf = (type) => {
    const choices = type.isUnionType() ? type.getTypes().flatMap((it) => it.value ?? []) : [];
    return [
      ...choices,
      ...checker
        .getPropertiesOfType(type)
        .filter(isOurs)
        .map(({ name }) => name),
    ];
  };

  const exportsOf = (file) => {
    const all = checker.getExportsOfModule(checker.getSymbolOfSourceFile(file)).map((alias) => {
      const symbol = checker.getAliasedSymbol(alias);
      const isTypeOnly = alias.declarations
        .map((it) => it.resolve())
        .some((it) => it.isTypeOnly || it.parent.parent.isTypeOnly);
      return { name: alias.name, symbol, isValue: Boolean(symbol.flags & SymbolFlags.Value) && !isTypeOnly };
    });
    const types = all.filter(({ symbol }) => symbol.flags & SymbolFlags.Type);
    return {
      values: all.filter(({ isValue }) => isValue).map(({ name }) => name),
      types: byName(types, ({ name, symbol }) => {
        const statics = symbol.flags & SymbolFlags.Class ? membersOf(checker.getTypeOfSymbol(symbol)) : [];
        return [name, [...statics, ...membersOf(checker.getDeclaredTypeOfSymbol(symbol))]];
      }),
    };
  };
  expectNothingRemoved(
    'exports',
    byName(entries, ([name, file]) => [name, exportsOf(file)]),
  );
});

test('the commands keep their flags', () => {
  const flagsOf = ({ options }) => options.flatMap(({ short, long }) => [short ?? [], long].flat());
  expectNothingRemoved(
    'commands',
    byName(createProgram().commands, (it) => [it.name(), flagsOf(it)]),
  );
});

test('the context keys stay', () => expectNothingRemoved('context keys', CONTEXT_KEYS));

test('the saved queries stay', () => {
  expectNothingRemoved(
    'saved queries',
    SAVED_QUERIES.map(({ name }) => name),
  );
});

test('each metric keeps its namespace and its dimension', () => {
  const lines = [
    compactMetrics({ lagSeconds: 0 }, 'bucket', 0),
    forwardMetrics({ deliveries: [], errors: [] }, 'bucket', 0),
  ];
  const telemetry = new Telemetry(
    'prod',
    () => 0,
    (line) => lines.push(line),
  );
  telemetry.onCheckpoint({ createdAt: '2026-03-04T10:00:00.000Z' });
  telemetry.onEnd(emptyResult({}));
  const metrics = {};
  for (const { Namespace, Dimensions, Metrics } of lines.flatMap((it) => it._aws?.CloudWatchMetrics ?? [])) {
    const heading = `${Namespace} by ${Dimensions}`;
    metrics[heading] = [...(metrics[heading] ?? []), ...Metrics.map(({ Name }) => Name)];
  }
  expectNothingRemoved('metrics', metrics);
});

describe('with every optional part', () => {
  const routes = { destinations: { out: { type: 'stdout' } }, routes: [{ name: 'all', to: ['out'] }] };
  const place = { account: '123456789012', region: 'us-west-2' };
  const created = createStack(
    newApp({
      ...place,
      cluster: 'prod',
      routes,
      access: 'none',
      roleArn: 'arn:aws:iam::123456789012:role/given',
      kmsKeyArn: 'arn:aws:kms:us-west-2:123456789012:key/11111111-2222-3333-4444-555555555555',
      vpcId: 'vpc-0123abcd',
      subnetIds: 'subnet-0123abcd',
    }),
  );
  created.node.findChild('Archive').grantQuery(new AccountPrincipal('222222222222'));
  const stack = deployed(created, { 'AWS::S3::Bucket': 'bucket' }, place);

  test('a stack keeps its outputs', () => expectNothingRemoved('outputs', Object.keys(stack.template.Outputs)));

  test('its tables and views keep their columns, and the types of those', () => {
    const tables = stack.all('Glue::Table').map(({ TableInput }) => TableInput);
    const columnsOf = ({ StorageDescriptor, PartitionKeys }) =>
      [...StorageDescriptor.Columns, ...PartitionKeys].map(({ Name, Type }) => `${Name}:${Type}`);
    expectNothingRemoved(
      'columns',
      byName(tables, (it) => [it.Name, columnsOf(it)]),
    );
  });

  test('its functions keep their variables', () => {
    const variables = stack.all('Lambda::Function').flatMap(({ Environment }) => Object.keys(Environment.Variables));
    expectNothingRemoved('variables', [...variables, ...Object.keys(handlerSettings.shape).map(asVariable)]);
  });

  test('the commands keep the fields of their JSON', async () => {
    const { Name, Value } = stack.one('SSM::Parameter');
    const parameter = { Name, Value };
    const ssm = await listen(
      http.createServer((_, response) =>
        response.end(JSON.stringify({ Parameter: parameter, Parameters: [parameter] })),
      ),
    );
    onTestFinished(ssm.stop);
    const env = { AWS_ENDPOINT_URL: ssm.url, AWS_EC2_METADATA_DISABLED: 'true', ROUTING_KEY: 'a'.repeat(32) };
    const copyOfArchive = await anArchive();

    const fieldsOf = async (line) => {
      const args = line.split(' ').map((word) => FILES[word] ?? word);
      const { stdout, stderr } = await cli(args, { env: { ...env, KUBE_LOGBOOK_ARCHIVE: copyOfArchive() } });
      expect(stdout, stderr).not.toBe('');
      return [line, pathsIn(JSON.parse(stdout))];
    };
    expectNothingRemoved('json', Object.fromEntries(await Promise.all(Object.keys(SURFACE.json).map(fieldsOf))));
  });
});

/** What the words in capitals stand for in a command. Nothing listens on port 9. */
const FILES = {
  ROUTES: 'test/fixtures/format-2/routes.yaml',
  EVENTS: 'test/fixtures/imports/kubectl.json',
  MISSING: 'missing.json',
  KUBECONFIG: scratchFile(
    'kubeconfig',
    JSON.stringify({
      'current-context': 'prod',
      contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'prod' } }],
      clusters: [{ name: 'prod', cluster: { server: 'https://127.0.0.1:9' } }],
      users: [{ name: 'prod', user: { tokenFile: 'missing' } }],
    }),
  ),
};

/** The frozen archive, with a gap, another closed day and a stray file. Each command gets a copy of its own. */
async function anArchive() {
  const copyOf = (source) => {
    const folder = scratchFolder();
    cpSync(source, folder, { recursive: true });
    return folder;
  };
  const folder = copyOf('test/fixtures/format-2/archive');
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  await new Feed({ ...stores, uid: 'rebuilt', now: Date.parse('2026-03-05T00:00:00Z') }).collect();
  await stores.archive.putIfAbsent('days/cluster=prod/dt=2026-03-03/stray', Buffer.alloc(0));
  return () => copyOf(folder);
}

/** As in `gaps.reason`, for an object at any depth, in a list or not. */
function pathsIn(value, start = '') {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, start));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [start + key, ...pathsIn(item, `${start}${key}.`)]);
}
