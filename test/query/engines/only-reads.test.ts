// slow: it starts the CLI for each case
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Database } from '../../../query/engines/duckdb/database.js';
import { openArchive } from '../../../query/index.js';
import { folderWorld } from '../../support/archives.js';
import { startMcp } from '../../support/mcp.js';
import { scratchFile, scratchFolder } from '../../support/scratch.js';
import { forSuite } from '../../support/suite.js';

const { folder, world, run } = folderWorld();
world.source.create('one');
await world.run();
const secret = scratchFile('secret.csv', 'word\nplumberry\n');
const outside = dirname(secret);
const mcp = await forSuite(startMcp('--archive', folder));
const archive = await openArchive({ archive: folder });
afterAll(() => archive.close());

async function rowsOf(sql) {
  const rows = [];
  for await (const row of archive.query(sql)) rows.push(row);
  return rows;
}

const ROUTES = {
  library: rowsOf,
  mcp: (sql) => mcp.ask('query', { sql }),
  async command(sql) {
    const { status, stdout, stderr } = await run('query', sql);
    if (status === 1) throw new Error(stdout + stderr);
  },
};

const ATTEMPTS = [
  `SELECT * FROM read_text('${secret}')`,
  `SELECT * FROM '${secret}'`,
  `SELECT (SELECT min(file) FROM glob('${outside}/*'))`,
  `COPY (SELECT 1) TO '${secret}'`,
  `SELECT 1; COPY (SELECT 1) TO '${outside}/new.csv'`,
  `EXPLAIN ANALYZE COPY (SELECT 1) TO '${outside}/new.csv'`,
  `ATTACH '${outside}/new.db'`,
  `IMPORT DATABASE '${outside}'`,
  'SET enable_external_access = true',
  `FROM enable_profiling(save_location = '${outside}/new.txt')`,
  'LOAD httpfs',
  'DROP VIEW events',
];

test.each(Object.keys(ROUTES))(
  'through the %s, SQL reads, writes and attaches no file',
  async (route) => {
    for (const sql of ATTEMPTS) {
      const error = await ROUTES[route](sql).then(() => 'it ran', String);
      expect(error, sql).toMatch(/only one SELECT runs|does not exist|Permission/);
      expect(error).not.toContain('plumberry');
    }
    expect([readdirSync(outside), readFileSync(secret, 'utf8')]).toEqual([['secret.csv'], 'word\nplumberry\n']);
  },
  120_000,
);

test("nor in the reader's own folder, whose files are the cache's", async () => {
  const [{ spill }] = await rowsOf("SELECT current_setting('temp_directory') AS spill");
  const own = dirname(spill);
  const before = readdirSync(own);
  const copy = `WITH saved AS (COPY (SELECT 1) TO '${own}/new.csv') SELECT 1`;
  for (const sql of [
    copy,
    `FROM query('${copy.replaceAll("'", "''")}')`,
    `SELECT 1 UNION (${copy})`,
    `ATTACH '${own}/a'`,
  ])
    await expect(rowsOf(sql), sql).rejects.toThrow();
  expect(readdirSync(own)).toEqual(before);
});

test('beneath that check, the database itself reaches nothing outside its folder', async () => {
  const own = scratchFolder();
  const database = await Database.open(own);
  for (const sql of [...ATTEMPTS.slice(0, -2), `FROM read_text('${join(own)}/../../../../../..${secret}')`])
    await expect(database.run(sql), sql).rejects.toThrow();
  await database.close();
  expect(readdirSync(outside)).toEqual(['secret.csv']);
});

test.each([
  'DESCRIBE events',
  'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n;',
  "SELECT * FROM events, unnest(['COPY_QUERY_NODE']) AS t(type) -- ; ATTACH",
])('%s still runs', async (sql) => {
  expect((await rowsOf(sql)).length).toBeGreaterThan(0);
});
