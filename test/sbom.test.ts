// Cases that our own dependencies may not have today. e2e/package.test.ts checks the real package.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { noticesOf, sbomOf, shippedPackages } from '../scripts/sbom.js';
import { scratchFolder } from './support/scratch.js';

/** Bundles a project of these files. */
function shipped(files) {
  const root = scratchFolder();
  for (const [path, content] of Object.entries({ 'package-lock.json': { packages: {} }, ...files })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  const options = { absWorkingDir: root, entryPoints: ['main.js'], bundle: true, write: false, metafile: true };
  const packages = shippedPackages(root, Object.values(buildSync(options).metafile.outputs));
  const sbom = () => JSON.parse(sbomOf({ name: 'ours', version: '1.0.0', license: 'MIT' }, packages));
  return { components: () => sbom().components, notices: () => noticesOf(packages) };
}

const aPackage = (path, version, code, fields = {}) => ({
  [`node_modules/${path}/package.json`]: {
    name: path.split('node_modules/').at(-1),
    version,
    license: 'MIT',
    ...fields,
  },
  [`node_modules/${path}/index.js`]: code,
});

test('a package nested in another is listed in its own version, and one whose code is unused is not', () => {
  const { components, notices } = shipped({
    'main.js': "import '@scope/outer'; import 'inner'; import { unused } from 'idle';",
    ...aPackage('@scope/outer', '1.0.0', "import 'inner'; console.log(0)", { license: '(MIT OR Apache-2.0)' }),
    ...aPackage('@scope/outer/node_modules/inner', '1.0.0', 'console.log(1)'),
    'node_modules/@scope/outer/node_modules/inner/LICENSE.md': 'The first terms',
    ...aPackage('inner', '2.0.0', 'console.log(2)'),
    'node_modules/inner/licence': 'The second terms',
    ...aPackage('idle', '1.0.0', 'export const unused = 1'),
  });
  expect(components().map(({ purl, licenses }) => [purl, ...licenses])).toEqual([
    ['pkg:npm/%40scope/outer@1.0.0', { expression: '(MIT OR Apache-2.0)' }],
    ['pkg:npm/inner@1.0.0', { license: { id: 'MIT' } }],
    ['pkg:npm/inner@2.0.0', { license: { id: 'MIT' } }],
  ]);
  expect(notices()).toMatch(/inner 1.0.0\n\nThe first terms.*inner 2.0.0\n\nThe second terms/s);
});

test('a package with no licence file gets its holder, the whole standard text and its notice', () => {
  const { notices } = shipped({
    'main.js': "import 'bare'",
    ...aPackage('bare', '1.0.0', 'console.log(1)', { author: { name: 'Ada' } }),
    'node_modules/bare/README.md': '# bare\n\nCopyright 2020 Ada and others\n',
    'node_modules/bare/NOTICE': 'With thanks',
  });
  expect(notices()).toMatch(/By Ada.*Copyright 2020 Ada and others.*Permission is hereby granted.*With thanks/s);
});

test('a package whose terms are unknown stops the build', () => {
  const withLicense = (license) =>
    shipped({ 'main.js': "import 'odd'", ...aPackage('odd', '1.0.0', 'console.log(1)', { license }) });
  expect(withLicense(undefined).components).toThrow('odd 1.0.0 names no licence');
  expect(withLicense('Ours').notices).toThrow('odd 1.0.0 has no licence file or SPDX id');
});
