// needs: kubernetes minio node24
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { S3Archive } from '../../lambda/stores/aws/s3.js';
import manifest from '../../package.json' with { type: 'json' };
import lockfile from '../../package-lock.json' with { type: 'json' };
import { program } from '../../scripts/programs.js';
import { loopback } from '../support/cdk.js';
import { launch } from '../support/cli.js';
import { blocksOf, rowsOf } from '../support/manual.js';
import { npm, packTarball } from '../support/package.js';
import { scratchFolder } from '../support/scratch.js';
import { startMinio } from '../support/servers/aws.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { writeStory } from '../support/story.js';

const NODES = [
  ['this Node', process.execPath],
  ['Node 24', program('node')],
];
const EXAMPLES = readdirSync('examples').flatMap((file) => /^(.+)\.ts$/.exec(file)?.[1] ?? []);

const tarball = packTarball();

/** A project outside the checkout, with the tarball installed. */
function project(...others) {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{ "private": true }');
  const pinned = others.map((name) => `${name}@${manifest.devDependencies[name]}`);
  npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', tarball, ...pinned);
  return folder;
}

async function run(node, cwd, [command, ...args], env = {}) {
  const PATH = [dirname(node), join(cwd, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const { status, stdout, stderr } = await launch(command, args, { cwd, env: { PATH, ...env } }).done;
  if (status !== 0) throw new Error(`${command} exited with ${status}: ${stdout}${stderr}`);
  return stdout;
}

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** By a build of its own, and from its source maps, where the real one goes by esbuild's count of bytes. */
function packagesInSourceMaps() {
  const entryPoints = [
    ...['collect', 'compact', 'forward'].map((job) => `lambda/${job}/handler.ts`),
    ...['lambda', 'query', 'infra'].map((part) => `${part}/index.ts`),
    ...['cli/main.ts', 'cli/report/page/main.ts'],
  ];
  const { outputFiles } = buildSync({
    ...{ entryPoints, outdir: '.', entryNames: '[hash]', write: false, sourcemap: true, sourcesContent: false },
    ...{ bundle: true, splitting: true, format: 'esm', platform: 'node', mainFields: ['module', 'main'] },
    // The build puts Node's own URL parser in the place of the last.
    external: [...Object.keys(manifest.peerDependencies), '@duckdb/node-bindings', 'whatwg-url'],
  });
  const sources = outputFiles
    .filter(({ path }) => path.endsWith('.map'))
    .flatMap(({ text }) => JSON.parse(text).sources);
  const folders = Object.keys(lockfile.packages).sort((a, b) => b.length - a.length);
  const used = new Set(sources.flatMap((source) => folders.find((it) => source.startsWith(`${it}/`)) ?? []));
  return [...used].map((folder) => ({ ...readJson(join(folder, 'package.json')), folder }));
}

describe('a user of the command', () => {
  let folder = '';
  let kubeconfig = '';
  beforeAll(async () => {
    folder = project();
    const cluster = await Cluster.start();
    kubeconfig = cluster.kubeconfig();
    await cluster.clear();
    await cluster.create('one', { message: 'from the tarball' });
    return () => cluster.stop();
  });

  test('does not download the CDK', () => {
    expect(['aws-cdk-lib', 'constructs'].filter((name) => existsSync(join(folder, 'node_modules', name)))).toEqual([]);
  });

  const bundled = packagesInSourceMaps();
  const shipped = (file) => readFileSync(join(folder, 'node_modules/kube-logbook', file), 'utf8');
  const components = () => JSON.parse(shipped('dist/sbom.cdx.json')).components;

  test('gets an SBOM of just the packages that are bundled or installed', () => {
    // A range can give the user a newer version than ours.
    const installed = Object.entries(readJson(join(folder, 'package-lock.json')).packages)
      .map(([path, entry]) => ({ ...entry, ...lockfile.packages[path], name: path.split('node_modules/').at(-1) }))
      .filter(({ name }) => !['', 'kube-logbook'].includes(name));
    expect(bundled.map(({ name }) => name)).toEqual(expect.arrayContaining(['@aws-sdk/client-s3', 'commander']));
    expect(installed.map(({ name }) => name)).toContain('@duckdb/node-bindings-darwin-arm64');

    const expected = [...bundled, ...installed].map((it) => `pkg:npm/${it.name}@${it.version} ${it.license}`);
    const listed = components().map(
      ({ purl, licenses: [{ license, expression }] }) =>
        `${decodeURIComponent(purl)} ${expression ?? license.id ?? license.name}`,
    );
    expect(listed.sort()).toEqual([...new Set(expected)].sort());
    expect(shipped('dist/sbom.cdx.json')).not.toMatch(/:\/\/|node_modules|timestamp|serialNumber/);
  });

  test("gets each of those packages' own licence, or else the whole standard one", () => {
    const sections = shipped('dist/NOTICES.txt').split(/^={100}$/m);
    const noticeOf = ({ name, version }) => sections.find((it) => it.split('\n').includes(`${name} ${version}`)) ?? '';
    const grant = /permission (is hereby granted|to use)|grant of copyright|redistribution and use|public domain/i;
    expect(components().filter((it) => !grant.test(noticeOf(it)))).toEqual([]);
    for (const it of bundled) {
      for (const file of readdirSync(it.folder).filter((name) => /^(licen.e|notice)/i.test(name))) {
        expect(noticeOf(it), it.name).toContain(readFileSync(join(it.folder, file), 'utf8'));
      }
    }
  });

  test.each(NODES)('collects and reads on %s, also as a kubectl plugin', async (_, node) => {
    const env = { KUBECONFIG: kubeconfig, KUBE_LOGBOOK_ARCHIVE: scratchFolder() };
    const logbook = (...args) => run(node, folder, ['kube-logbook', ...args], env);
    expect(await logbook('collect')).toMatch(/^prod: archived [1-9]/);
    expect(await run(node, folder, [program('kubectl'), 'logbook', 'events'], env)).toContain('from the tarball');
    await logbook('report', '--out', 'report.html');
    expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('from the tarball');
  });

  test.each(NODES)('can require and import the library on %s, which exports what the manual says', async (_, node) => {
    const exported = JSON.parse(
      await run(node, folder, ['node', '-p', "JSON.stringify(Object.keys(require('kube-logbook')))"]),
    );
    const documented = rowsOf('docs/library.md', 'Export').map(([cell]) => /\w+/.exec(cell)[0]);
    expect(new Set(exported)).toEqual(new Set([...documented, 'RunFailure']));
    const imported = `import { ${exported} } from 'kube-logbook';
      console.log(toRecord({ count: 7 }, { cluster: 'a', origin: 'list', collectedAt: '' }).count + ' times');`;
    expect(await run(node, folder, ['node', '--input-type=module', '-e', imported])).toBe('7 times\n');
  });
});

describe('a program that reads through the library', () => {
  let folder = '';
  let bucket = '';
  let env = {};
  beforeAll(async () => {
    folder = project('typescript', '@types/node');
    const minio = await startMinio();
    bucket = await minio.createBucket();
    await writeStory(new S3Archive(minio.client, { bucket, prefix: '' }, new AbortController().signal));
    env = { AWS_ENDPOINT_URL: minio.url, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: '' };

    // Every sample is compiled, and the first is run.
    for (const [index, [, sample]] of blocksOf('ts')
      .filter(([page]) => page === 'docs/library.md')
      .entries()) {
      writeFileSync(join(folder, `sample-${index}.mts`), sample.replace('my-bucket', bucket));
    }
    writeFileSync(
      join(folder, 'types.cts'),
      `import type { ArchiveReader } from 'kube-logbook/query';
      export async function check(archive: ArchiveReader): Promise<void> {
        for await (const row of archive.events({ columns: ['count', 'node'] })) {
          row.count.toFixed();
          // @ts-expect-error
          row.message;
        }
        // @ts-expect-error
        archive.events({ type: 'Warning' });
      }`,
    );
    const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    await run(process.execPath, folder, ['tsc']);
    return () => minio.stop();
  });

  test.each(NODES)("runs the manual's example on %s, hears nothing from it, and exits by itself", async (_, node) => {
    const { status, stdout, stderr } = await launch(node, ['sample-0.mjs'], { cwd: folder, env }).done;
    expect([status, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/Events may be missing in a gap/);
    expect(stdout).toMatch(/ cart-7d9c6b5f4-x2k8q BackOff\nBackOff 9\n/);
  });

  test('can require it, and gets just what we keep', async () => {
    const names = await run(process.execPath, folder, [
      'node',
      '-p',
      "Object.keys(require('kube-logbook/query')).sort().join(' ')",
    ]);
    expect(names).toBe(
      'DamagedError DeniedError LogbookError NewerFormatError QueryError TransientError UsageError openArchive\n',
    );
  });
});

describe('a separate CDK app', () => {
  let folder = '';
  beforeAll(async () => {
    folder = project('aws-cdk-lib', 'constructs', 'typescript', '@types/node');
    for (const name of EXAMPLES) {
      for (const extension of ['cts', 'mts']) cpSync(`examples/${name}.ts`, join(folder, `${name}.${extension}`));
    }
    writeFileSync(
      join(folder, 'types.mts'),
      `import type { EventRecord, RunSummary } from 'kube-logbook';
      import type { EventCollectorProps } from 'kube-logbook/cdk';
      export const count = (record: EventRecord, summary: RunSummary): number => record.count + summary.archived;
      // @ts-expect-error
      export const noField = (record: EventRecord) => record.cuont;
      // @ts-expect-error
      export const noMode: Partial<EventCollectorProps> = { cluster: 'prod', mode: 'tail' };`,
    );
    const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
    await run(process.execPath, folder, ['tsc']);
  });

  // Each is type-checked in both forms. A synth takes seconds, so the examples take turns at them.
  const cases = EXAMPLES.map((name, index) => [`${name}.${['cjs', 'mjs'][index % 2]}`, ...NODES[index % 2]]);
  test.each(cases)('type-checks and synthesizes %s on %s', async (file, _, node) => {
    const out = scratchFolder();
    const CDK_CONTEXT_JSON = JSON.stringify({ '@aws-cdk/core:validateAgainstDefaultRules': true });
    await run(node, folder, ['node', file], { ...loopback(), CDK_OUTDIR: out, CDK_CONTEXT_JSON });
    const find = (pattern) =>
      join(
        out,
        readdirSync(out).find((name) => pattern.test(name)),
      );
    const template = readFileSync(find(/\.template\.json$/), 'utf8');
    expect(template).toContain('AWS::Scheduler::Schedule');
    const hasCollector = readFileSync(join(folder, file), 'utf8').includes('EventCollector');
    if (hasCollector) expect(existsSync(join(folder, /kubectl apply -f ([\w./-]+)/.exec(template)[1]))).toBe(true);
    const handlers = readdirSync(out)
      .map((name) => join(out, name, 'handler.js'))
      .filter(existsSync);
    const built = readFileSync(`dist/${hasCollector ? 'lambda' : 'compact'}/handler.js`, 'utf8');
    expect(handlers.some((path) => readFileSync(path, 'utf8') === built)).toBe(true);
  });
});
