import { rmSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import type { KubeEvent } from '../lambda/model/event.js';
import { FolderArchive } from '../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../lambda/stores/folder/checkpoints.js';
import { MINUTE } from '../lambda/time.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { Feed } from '../test/support/feed.js';
import { scratchFile, scratchFolder } from '../test/support/scratch.js';
import { listen } from '../test/support/servers/process.js';
import { typicalEvent } from './events.js';
import { type Figures, interleave, timeProcess } from './measure.js';
import { atMost, printTable } from './results.js';

const RECORDS = 100_000;

/** The real collector, run once a minute up to now. */
export async function writeLog(
  runs: number,
  events: number,
  eventAt: (index: number, now: number) => KubeEvent,
  { folder = scratchFolder(), cluster = 'prod' } = {},
): Promise<string> {
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  const feed = new Feed({ ...stores, cluster, now: Date.now() - (runs + 1) * MINUTE });
  await feed.collect();
  for (let run = 0; run < runs; run++) {
    const [from, to] = [run, run + 1].map((it) => Math.round((it * events) / runs));
    await feed.collect(Array.from({ length: to - from }, (_, offset) => eventAt(from + offset, feed.now + MINUTE)));
  }
  return folder;
}

/** Answers at once. The bodies are kept, and looked at after the clock has stopped. */
export async function startSink(): Promise<{ url: string; stop(): void; take(): string[] }> {
  const bodies: Buffer[][] = [];
  const server = http.createServer((request, response) => {
    const chunks: Buffer[] = [];
    bodies.push(chunks);
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => response.end('ok'));
  });
  return { ...(await listen(server)), take: () => bodies.splice(0).map((it) => Buffer.concat(it).toString()) };
}

export function forwardAll(archive: string, routes: object, check: () => boolean): Promise<Figures> {
  const file = scratchFile('routes.json', JSON.stringify(routes));
  return timeProcess([program('node'), BIN, 'forward', '--routes', file, '--archive', archive, '--since', '2d'], check);
}

export async function benchForwarding(rounds: number): Promise<void> {
  const sink = await startSink();
  const routes = { destinations: { logs: { type: 'otlp', url: sink.url } }, routes: [{ name: 'all', to: ['logs'] }] };
  const received = (): number =>
    sink
      .take()
      .flatMap((body) => JSON.parse(body).resourceLogs)
      .reduce((sum, { scopeLogs }) => sum + scopeLogs[0].logRecords.length, 0);

  for (const batches of [100, 1440]) {
    const archive = await writeLog(batches, RECORDS, typicalEvent);
    const baseline = (...flags: string[]): Promise<Figures> =>
      timeProcess(
        [program('node'), 'bench/baselines/unzip.js', archive, ...flags],
        (lines) => Number(lines) === RECORDS,
      );
    const results = await interleave(
      [
        { name: 'Read and unzip', run: () => baseline() },
        { name: 'Read, unzip and parse', run: () => baseline('parse') },
        {
          name: '`forward` to OTLP',
          prepare: () => rmSync(join(archive, '_forward'), { recursive: true, force: true }),
          run: () => forwardAll(archive, routes, () => received() === RECORDS),
        },
      ],
      rounds,
    );
    printTable(`100,000 records in ${batches} batches`, results);
    const [unzipped, , forwarded] = Object.values(results);
    atMost(4, 'forward ÷ read and unzip', forwarded.wall / unzipped.wall);
    atMost(256, 'forward, MB', forwarded.memory);
  }
  sink.stop();
}
