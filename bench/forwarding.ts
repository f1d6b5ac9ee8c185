import { readdirSync, rmSync, statSync } from 'node:fs';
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
const GROUPS = 50_000;

/** The real collector, run once a minute up to now. */
async function writeLog(
  runs: number,
  events: number,
  eventAt: (index: number, now: number) => KubeEvent,
): Promise<string> {
  const folder = scratchFolder();
  const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
  const feed = new Feed({ ...stores, now: Date.now() - (runs + 1) * MINUTE });
  await feed.collect();
  for (let run = 0; run < runs; run++) {
    const [from, to] = [run, run + 1].map((it) => Math.round((it * events) / runs));
    await feed.collect(Array.from({ length: to - from }, (_, offset) => eventAt(from + offset, feed.now + MINUTE)));
  }
  return folder;
}

/** Answers at once. The bodies are kept, and looked at after the clock has stopped. */
async function startSink(): Promise<{ url: string; stop(): void; take(): string[] }> {
  const bodies: Buffer[][] = [];
  const server = http.createServer((request, response) => {
    const chunks: Buffer[] = [];
    bodies.push(chunks);
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => response.end('ok'));
  });
  return { ...(await listen(server)), take: () => bodies.splice(0).map((it) => Buffer.concat(it).toString()) };
}

function forwardAll(archive: string, routes: object, check: () => boolean): Promise<Figures> {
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

export async function benchStorm(): Promise<void> {
  const archive = await writeLog(5, GROUPS, (index, now) => {
    const event = typicalEvent(index * 5 + 4, now);
    return { ...event, involvedObject: { ...event.involvedObject, name: `service${index}-0` } };
  });
  const sink = await startSink();
  const routes = {
    destinations: { chat: { type: 'slack', url: sink.url } },
    routes: [{ name: 'storm', alert: {}, to: ['chat'] }],
  };
  let messages: string[] = [];
  const figures = await forwardAll(archive, routes, () => {
    messages = sink.take();
    return messages.some((body) => body.includes('50,000 groups firing'));
  });
  sink.stop();
  printTable('50,000 groups firing', { '`forward` to Slack': figures });
  const state = join(archive, '_forward', 'prod', 'chat');
  atMost(5, 'chat messages', messages.length);
  // In DynamoDB, these bytes are pages of 350 KB.
  atMost(10, 'state, MB', statSync(join(state, readdirSync(state)[0])).size / 1e6);
}
