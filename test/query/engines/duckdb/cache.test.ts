import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { Cache } from '../../../../query/engines/duckdb/cache.js';
import { scratchFolder } from '../../../support/scratch.js';

beforeEach(() => {
  process.env.XDG_CACHE_HOME = scratchFolder();
});

const segments = () => join(process.env.XDG_CACHE_HOME, 'kube-logbook', 'segments');

/** What a reader gets, if it would make `content` itself. */
async function read(content) {
  const cache = new Cache();
  const text = readFileSync(await cache.get('source', async (path) => writeFileSync(path, content)), 'latin1');
  cache.close();
  return text;
}

test('a file is used again, unless any one bit of it has changed', async () => {
  expect([await read('PAR1 first PAR1'), await read('other')]).toEqual(['PAR1 first PAR1', 'PAR1 first PAR1']);
  for (let at = 0; at < 15; at++) {
    const [name, ...others] = readdirSync(segments());
    const bytes = readFileSync(join(segments(), name));
    bytes[at] ^= 1;
    writeFileSync(join(segments(), name), bytes);
    expect([await read('PAR1 again PAR1'), others]).toEqual(['PAR1 again PAR1', []]);
  }
});

test("a killed reader's work folder goes with the next reader, and a running one's stays however old", async () => {
  const running = new Cache();
  utimesSync(running.workFolder, 1000, 1000);
  const killed = running.workFolder.replace(`-${process.pid}-`, `-${spawnSync(process.execPath, ['-v']).pid}-`);
  mkdirSync(killed);
  await read('x');
  expect([existsSync(running.workFolder), existsSync(killed)]).toEqual([true, false]);
});

test('a cache that was cleared meanwhile still closes', () => {
  const cache = new Cache();
  rmSync(dirname(segments()), { recursive: true });
  expect(() => cache.close()).not.toThrow();
});
