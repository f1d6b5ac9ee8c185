import { rmSync } from 'node:fs';
import { EVENTS_RAW } from '../lambda/catalog/views.js';
import { collect } from '../lambda/collect/run.js';
import { sqlText } from '../lambda/model/sql.js';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../lambda/stores/folder/checkpoints.js';
import { DAY, formatTime, HOUR, MINUTE } from '../lambda/time.js';
import { columnsStruct } from '../query/engines/duckdb/database.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { scratchFolder } from '../test/support/scratch.js';
import { sourceOf } from '../test/support/versions-source.js';
import { typicalEvent } from './events.js';
import { type Figures, interleave, timeProcess, type Way } from './measure.js';
import { atMost, printTable } from './results.js';

const RECORDS = 1_000_000;
const LARGE_BATCH = 250_000;
const RUNS = 7 * 24 * 60;

const byReason = (table: string): string => `SELECT reason, count(*) AS records FROM ${table} GROUP BY reason`;
const totalOf = (stdout: string): number =>
  JSON.parse(stdout).reduce((sum: number, { records }: Figures) => sum + Number(records), 0);
const countsAll = (stdout: string): boolean => totalOf(stdout) === RECORDS;
const rowsOf = (table: string): number => table.trim().split('\n').length - 1;

export async function benchReading(rounds: number): Promise<void> {
  const end = Math.floor(Date.now() / DAY) * DAY;
  const [archive, cache] = [await writeRuns(end, RUNS, RECORDS), scratchFolder()];
  const node = program('node');
  const command = (args: string[], check: (stdout: string) => boolean): Promise<Figures> =>
    timeProcess([node, BIN, ...args, '--archive', archive], check, { XDG_CACHE_HOME: cache });
  const emptyCache = (): void => rmSync(cache, { recursive: true, force: true });

  const files = `read_json(${sqlText(`${archive}/events/*/*/*.gz`)}, format = 'newline_delimited',
    columns = ${columnsStruct(EVENTS_RAW.columns)})`;
  const query = ['query', byReason('events'), '-o', 'json'];
  const lastHour = ['events', '--since', formatTime(end - HOUR)];
  const results = await interleave(
    [
      {
        name: "DuckDB's plain scan",
        run: () => timeProcess([node, 'bench/baselines/scan.js', byReason(files)], countsAll),
      },
      { name: 'First `query`', prepare: emptyCache, run: () => command(query, countsAll) },
      { name: 'Later `query`', run: () => command(query, countsAll) },
      {
        name: 'First `events`, last hour',
        prepare: emptyCache,
        run: () => command(lastHour, (stdout) => Math.abs(rowsOf(stdout) - (RECORDS / RUNS) * 60) < 2),
      },
    ],
    rounds,
  );
  printTable('A week of batches', results);
  const [scan, first, later, hour] = Object.values(results);
  atMost(2, 'first query ÷ scan', first.wall / scan.wall);
  atMost(0.25, 'later query ÷ scan', later.wall / scan.wall);
  atMost(0.4, 'first events of the last hour ÷ scan', hour.wall / scan.wall);
  atMost(1000, 'reading, MB', Math.max(first.memory, later.memory, hour.memory));

  emptyCache();
  const exporting = ['sh', '-c', '"$@" | wc -l', 'sh', node, BIN, 'events', '-o', 'ndjson', '--archive', archive];
  const exported = await timeProcess(exporting, (stdout) => Number(stdout) === RECORDS, { XDG_CACHE_HOME: cache });
  printTable('All of it, once', { '`events -o ndjson`': exported });
  atMost(500, 'events -o ndjson, MB', exported.memory);
}

/** A first run on a large cluster stores one such batch. */
export async function benchLargeBatch(rounds: number): Promise<void> {
  const archive = await writeRuns(Date.now(), 1, LARGE_BATCH);
  const way = (name: string, args: string[], check: (stdout: string) => boolean): Way => ({
    name,
    run: () =>
      timeProcess([program('node'), BIN, ...args, '--archive', archive], check, { XDG_CACHE_HOME: scratchFolder() }),
  });
  const results = await interleave(
    [
      way('First `query`', ['query', byReason('events'), '-o', 'json'], (stdout) => totalOf(stdout) === LARGE_BATCH),
      way(
        'First `events --types Warning`',
        ['events', '--types', 'Warning'],
        (stdout) => rowsOf(stdout) === LARGE_BATCH / 5,
      ),
      way('`verify`', ['verify', '--json'], (stdout) => JSON.parse(stdout)[0].records === LARGE_BATCH),
    ],
    rounds,
  );
  printTable('One batch of 250,000', results);
  for (const [name, { memory }] of Object.entries(results)) atMost(400, `${name}, MB`, memory);
}

/** The real collector, run once a minute up to `end`. */
async function writeRuns(end: number, runs: number, records: number): Promise<string> {
  const folder = scratchFolder();
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  const request = {
    cluster: 'bench',
    trigger: 'cli',
    mode: 'list',
    startFrom: 'oldest',
    eventTtl: HOUR,
    acceptReplacedCluster: false,
  } as const;
  for (let run = 0; run < runs; run++) {
    const now = end - (runs - run) * MINUTE + 1000;
    const [from, to] = [run, run + 1].map((it) => Math.round((it * records) / runs));
    const events = Array.from({ length: to - from }, (_, offset) => {
      const event = typicalEvent(from + offset, now);
      return {
        ...event,
        metadata: { ...event.metadata, uid: crypto.randomUUID(), resourceVersion: `${from + offset + 1}` },
      };
    });
    const source = sourceOf('bench', events, String(to));
    await collect({ ...request, runId: String(run) }, { source, ...stores }, () => now);
  }
  return folder;
}
