// slow: it starts the CLI for each case
import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWorld } from '../../support/archives.js';
import { BIN, launch } from '../../support/cli.js';
import { scratchFolder } from '../../support/scratch.js';

const { folder, world, run } = folderWorld();
world.source.create('a');
await world.run();

function oldReport() {
  const out = join(scratchFolder(), 'incident.html');
  writeFileSync(out, 'the old report');
  return out;
}

test('a report that does not fit on the disk leaves the old file, and no part of the new one', async () => {
  const out = oldReport();
  // A limit on a file's size fails a write halfway, as a full disk does.
  const args = [
    '-c',
    'ulimit -f 16; exec "$@"',
    'bash',
    process.execPath,
    BIN,
    'report',
    '--archive',
    folder,
    '--out',
    out,
  ];
  const { status, stderr } = await launch('bash', args).done;
  expect([status, stderr]).toEqual([1, expect.stringContaining(`cannot write ${out} (EFBIG)`)]);
  expect([readFileSync(out, 'utf8'), readdirSync(join(out, '..'))]).toEqual(['the old report', ['incident.html']]);
});

test('a report is written through a link', async () => {
  const out = oldReport();
  symlinkSync(out, `${out}.link`);
  await run('report', '--out', `${out}.link`);
  expect([lstatSync(`${out}.link`).isSymbolicLink(), readFileSync(out, 'utf8')]).toEqual([
    true,
    expect.stringMatching(/^<!doctype/i),
  ]);
});
