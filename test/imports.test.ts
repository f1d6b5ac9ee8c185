import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const SOURCES = ['lambda', 'query', 'cli', 'infra']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => {
    const text = readFileSync(file, 'utf8');
    const names = [...text.matchAll(/(?:from |import ?\(?)'([^']+)'/g)].map(([, name]) => name);
    const paths = names.filter((name) => name.startsWith('.')).map((name) => join(dirname(file), name));
    return {
      file,
      text,
      ours: paths.map((path) => path.replace(/\.js$/, '.ts')),
    };
  });

const JOBS = ['collect', 'compact', 'forward'];

/** What all adapters share, and touches the clock, the network or the process. */
const RUNTIME = ['deadline.ts', 'invocation.ts', 'http'];

/** A folder of `lambda` or of `query`, a job's handler, or a top folder. */
function partOf(file) {
  const [top, folder, name] = file.split('/');
  if (file === 'lambda/index.ts') return 'library';
  if (file === 'infra/index.ts') return 'app';
  if (top === 'infra' && /^app\b/.test(folder)) return 'app';
  if (top === 'query' && name !== undefined) return folder;
  if (top !== 'lambda') return top;
  if (RUNTIME.includes(folder)) return 'runtime';
  if (name === undefined) return top;
  if (name === 'destinations') return name;
  return name === 'handler.ts' ? `${folder} handler` : folder;
}

const BELOW_JOBS = ['lambda', 'model', 'log', 'catalog', 'days', 'rules'];
const ADAPTERS = ['runtime', 'stores', 'kubernetes', 'destinations'];
const QUERY = ['plan', 'engines', 'answers', 'query'];
const MAY_IMPORT = {
  lambda: [],
  model: ['lambda'],
  log: ['lambda', 'model'],
  catalog: ['lambda', 'model', 'log'],
  days: ['lambda', 'model', 'log', 'catalog'],
  rules: ['lambda', 'model'],
  ...Object.fromEntries(JOBS.map((job) => [job, BELOW_JOBS])),
  runtime: ['lambda', 'log'],
  // An adapter imports the job whose port it fills.
  stores: [...BELOW_JOBS, 'runtime', 'forward'],
  kubernetes: [...BELOW_JOBS, 'runtime', 'stores', 'collect'],
  destinations: [...BELOW_JOBS, 'runtime', 'stores', 'forward'],
  ...Object.fromEntries(JOBS.map((job) => [`${job} handler`, [...BELOW_JOBS, job, ...ADAPTERS]])),
  library: [...BELOW_JOBS, ...JOBS, ...ADAPTERS],
  plan: [...BELOW_JOBS, 'stores'],
  engines: [...BELOW_JOBS, 'runtime', 'stores', 'plan'],
  answers: [...BELOW_JOBS, 'stores', 'plan', 'engines'],
  query: [...BELOW_JOBS, 'runtime', 'stores', ...QUERY],
  cli: [...BELOW_JOBS, ...JOBS, ...ADAPTERS, ...QUERY, 'package.json', 'cdk.json'],
  infra: [...BELOW_JOBS, ...JOBS],
  app: [...BELOW_JOBS, ...JOBS, 'infra', 'stores', 'cli'],
};

test('no folder holds more than twenty files of source', () => {
  const folders = SOURCES.map(({ file }) => dirname(file));
  expect([...new Set(folders)].filter((folder) => folders.filter((it) => it === folder).length > 20)).toEqual([]);
});

test('every source file has a place in the layout', () => {
  expect(SOURCES.length).toBeGreaterThan(50);
  expect(SOURCES.map(({ file }) => file).filter((file) => !(partOf(file) in MAY_IMPORT))).toEqual([]);
});

test('each part imports only itself and what lies below it', () => {
  const forbidden = SOURCES.flatMap(({ file, ours }) => {
    const allowed = [partOf(file), ...MAY_IMPORT[partOf(file)]];
    return ours.filter((target) => !allowed.includes(partOf(target))).map((target) => `${file} → ${target}`);
  });
  expect(forbidden).toEqual([]);
});

test('no import, even of a type, leads back to where it began', () => {
  const imports = new Map(SOURCES.map(({ file, ours }) => [file, ours]));
  const cycles = [];
  const done = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return cycles.push([...path.slice(path.indexOf(file)), file].join(' → '));
    if (done.has(file)) return;
    for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
    done.add(file);
  };
  for (const file of imports.keys()) visit(file, []);
  expect(cycles).toEqual([]);
});

/** The files of these parts whose text matches. */
function filesWith(parts, pattern) {
  const sources = SOURCES.filter(({ file }) => parts.includes(partOf(file)));
  expect(sources).not.toEqual([]);
  return sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file);
}

test('a job and what lies below it use no SDK, network, clock, chance or environment', () => {
  const parts = [...BELOW_JOBS, ...JOBS];
  expect(filesWith(parts, /from '(@(?!exodus\/bytes)|aws|node:(https?|net|os|timers))/)).toEqual([]);
  expect(filesWith(parts, /Date\.now|new Date\(\)|performance\.|setTimeout|Math\.random|randomUUID|process\./)).toEqual(
    [],
  );
});

test('the query library prints nothing and installs no process handler', () => {
  expect(filesWith(QUERY, /console\.|process\.(on|once|exit|kill|stdout|stderr)\b/)).toEqual([]);
});

test('no command holds SQL, but for what teaches it to a model', () => {
  expect(filesWith(['cli'], /\b(SELECT|WHERE|ORDER BY)\b/)).toEqual(['cli/mcp/tools.ts']);
});
