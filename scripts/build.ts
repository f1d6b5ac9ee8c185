// Builds the parts that are named, or with none the whole package.
import { execFileSync } from 'node:child_process';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type BuildOptions, build, type Metafile } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };
import { noticesOf, sbomOf, shippedPackages } from './sbom.js';
import { writeTerraformFiles } from './terraform.js';

/** Each job's function has a bundle of its own, so the collector loads nothing of the others. */
const BUNDLES = { collect: 'dist/lambda', compact: 'dist/compact', forward: 'dist/forward' };

/** Its native code cannot be bundled. Its JavaScript is, since loading that file by file takes a quarter of a short query. */
const DUCKDB = '@duckdb/node-bindings';

const forNode: BuildOptions = {
  platform: 'node',
  target: 'node20',
  // The SDK's ES modules can be tree-shaken, and its CommonJS cannot.
  mainFields: ['module', 'main'],
  // client-node's KubeConfig would bring 700 kB that it never uses: every API model, and node-fetch's URL parser.
  alias: { 'whatwg-url': 'node:url' },
  plugins: [
    {
      name: 'unused-models',
      setup: ({ onResolve }) =>
        onResolve({ filter: /^\.\/(models\/all|types\/ObjectParamAPI)\.js$/ }, ({ path, resolveDir }) => ({
          path: join(resolveDir, path),
          sideEffects: false,
        })),
    },
  ],
};

const asModules: BuildOptions = {
  ...forNode,
  // A dynamic import becomes a file of its own, which is read only if it is used.
  splitting: true,
  format: 'esm',
  minifySyntax: true,
  minifyWhitespace: true,
  banner: {
    js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
  },
};

async function bundle(outdir: string, options: BuildOptions): Promise<Metafile> {
  await rm(outdir, { recursive: true, force: true });
  return (await build({ ...options, outdir, bundle: true, logLevel: 'warning', metafile: true })).metafile;
}

async function buildFunctions(): Promise<Metafile[]> {
  const buildOne = async ([job, outdir]: [string, string]): Promise<Metafile> => {
    const metafile = await bundle(outdir, { ...asModules, entryPoints: [`lambda/${job}/handler.ts`] });
    // Each folder is deployed on its own, without the package.json that marks its files as ES modules.
    await writeFile(`${outdir}/package.json`, '{ "type": "module" }\n');
    return metafile;
  };
  const metafiles = await Promise.all(Object.entries(BUNDLES).map(buildOne));
  writeTerraformFiles('dist/terraform', BUNDLES);
  return metafiles;
}

async function buildCli(): Promise<Metafile[]> {
  const metafiles = await Promise.all([
    bundle('dist/cli', {
      ...asModules,
      entryPoints: ['cli/main.ts', 'cli/start.ts', 'cli/mcp/worker.ts'],
      external: [DUCKDB],
    }),
    bundle('dist/report', {
      entryPoints: ['cli/report/page/main.ts', 'cli/report/page/style.css', 'cli/report/page/body.html'],
      loader: { '.html': 'copy' },
      minify: true,
      target: 'es2022',
    }),
  ]);
  await chmod('dist/cli/main.js', 0o755);
  return metafiles;
}

/** Most CDK apps are CommonJS, and an ES module can import it too, so one copy serves both. */
async function buildLibrary(): Promise<Metafile[]> {
  const metafile = await bundle('dist/lib', {
    ...forNode,
    entryPoints: { index: 'lambda/index.ts', query: 'query/index.ts', cdk: 'infra/index.ts' },
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    external: ['aws-cdk-lib', 'constructs', 'zod', DUCKDB],
    define: { 'import.meta.url': '__filename' },
  });
  await rm('dist/types', { recursive: true, force: true });
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
    stdio: 'inherit',
  });
  await writeFile('dist/types/package.json', '{ "type": "commonjs" }\n');
  return [metafile];
}

const PARTS: Record<string, () => Promise<Metafile[]>> = {
  functions: buildFunctions,
  cli: buildCli,
  library: buildLibrary,
};

const named = process.argv.slice(2);
if (named.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run build -- [${Object.keys(PARTS).join('] [')}]`);
  process.exit(2);
}
const chosen = Object.entries(PARTS).filter(([name]) => named.length === 0 || named.includes(name));
const metafiles = await Promise.all(chosen.map(([, buildPart]) => buildPart()));
if (named.length === 0) {
  const outputs = metafiles.flat().flatMap((it) => Object.entries(it.outputs));
  const packed = outputs.filter(([file]) => !manifest.files.includes(`!${file}`)).map(([, output]) => output);
  const packages = shippedPackages('.', packed);
  await writeFile('dist/sbom.cdx.json', sbomOf(manifest, packages));
  await writeFile('dist/NOTICES.txt', noticesOf(packages));
}
