// Runs every suite whose programs can be had, or those whose paths hold a given text. `--quick` runs only the quick ones.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { howToGet, provide } from './programs.js';
import { isQuick, needsOf } from './suites.js';

const { values, positionals: filters } = parseArgs({ allowPositionals: true, options: { quick: { type: 'boolean' } } });
const suites = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .map((file) => join('test', file))
  .filter((file) => file.endsWith('.test.ts') && (filters.length === 0 || filters.some((it) => file.includes(it))))
  .filter((file) => !values.quick || isQuick(file))
  .map((file) => ({ file, needs: needsOf(file) }));

const missing = [...new Set(suites.flatMap(({ needs }) => needs))].filter((set) => !provide(set));
const left = suites.filter(({ needs }) => needs.some((set) => missing.includes(set)));
const chosen = suites.filter((suite) => !left.includes(suite)).map(({ file }) => file);

if (left.length > 0) {
  console.error('These suites cannot run, for want of their programs:');
  for (const { file, needs } of left) console.error(`  ${file} (needs ${needs.join(', ')})`);
  for (const set of missing) console.error(`${set}: ${howToGet(set)}`);
}
if (chosen.length === 0) {
  console.error('No suite is left to run. Check the filter: it is a part of a path, such as cli/events.');
  process.exit(1);
}

// Every file of the tests goes under one folder, so that a suite that dies leaves nothing behind.
const scratch = mkdtempSync(join(tmpdir(), 'logbook-'));
const report = join(scratch, 'report.json');
const flags = ['--reporter=default', '--reporter=json', `--outputFile=${report}`];
const { status } = spawnSync(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...flags, ...chosen], {
  stdio: 'inherit',
  env: { ...process.env, TMPDIR: scratch },
});
const counts = JSON.parse(readFileSync(report, 'utf8'));
rmSync(scratch, { recursive: true, force: true });

const skipped: number = counts.numPendingTests + counts.numTodoTests;
if (left.length > 0) console.error(`${left.length} suites did not run, for want of: ${missing.join(', ')}. See above.`);
const isIncomplete = Boolean(process.env.CI) && (left.length > 0 || skipped > 0);
if (isIncomplete) console.error('In CI, a test that does not run is a failure.');
console.log(`${counts.numPassedTests} passed, ${counts.numFailedTests} failed${skipped ? `, ${skipped} skipped` : ''}`);
process.exitCode = status === 0 && !isIncomplete ? 0 : 1;
