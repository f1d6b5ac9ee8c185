import { rmSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import type { KubeEvent } from '../lambda/model/event.js';
import { SECOND } from '../lambda/time.js';
import { cli } from '../test/support/cli.js';
import { scratchFile, scratchFolder } from '../test/support/scratch.js';
import { listen } from '../test/support/servers/process.js';
import { objectsIn } from '../test/support/stored.js';
import { typicalEvent } from './events.js';
import { forwardAll, startSink, writeLog } from './forwarding.js';
import { type Figures, interleave } from './measure.js';
import { atMost, printTable } from './results.js';

type Sink = Awaited<ReturnType<typeof startSink>>;

const BATCHES = 5;
const TEAMS = 100;
const CLUSTERS = 24;
const GROUPS = 50_000;

const warningOf =
  (placeOf: (index: number) => { name: string; namespace?: string }) =>
  (index: number, now: number): KubeEvent => {
    const event = typicalEvent(index * 5 + 4, now);
    return { ...event, involvedObject: { ...event.involvedObject, namespace: 'shop', ...placeOf(index) } };
  };

const inOneGroup = warningOf((index) => ({ name: `web-${index}` }));
const inManyGroups = warningOf((index) => ({ name: `service${index}-0` }));

/** Each run starts with no memory. */
function candidate(name: string, archive: string, routes: object, check: () => boolean) {
  const prepare = (): void => rmSync(join(archive, '_forward'), { recursive: true, force: true });
  return { name, prepare, run: (): Promise<Figures> => forwardAll(archive, routes, check) };
}

const toChat = ({ url }: Sink, alert: object = {}): object => ({
  destinations: { chat: { type: 'slack', url } },
  routes: [{ name: 'all', alert, to: ['chat'] }],
});

export async function benchAlerting(rounds: number): Promise<void> {
  const sink = await startSink();
  await benchGrowth(sink, rounds);
  await benchTeams(sink, rounds);
  await benchHang();
  await benchStorm(sink);
  sink.stop();
}

async function benchGrowth(sink: Sink, rounds: number): Promise<void> {
  for (const [what, eventAt, atLeast] of [
    ['one group', inOneGroup, 6000],
    ['a group each', inManyGroups, 1],
  ] as const) {
    const candidates = [];
    for (const records of [6000, 60_000]) {
      const archive = await writeLog(BATCHES, records, eventAt);
      candidates.push(
        candidate(`${records} records`, archive, toChat(sink, { atLeast }), () => sink.take().length === 1),
      );
    }
    const results = await interleave(candidates, rounds);
    printTable(`Alerts on records in ${what}`, results);
    const [few, many] = Object.values(results);
    atMost(12, 'ten times the records ÷ one', many.wall / few.wall);
  }
}

/** Each team gets one digest, so there is next to no sending. */
async function benchTeams(sink: Sink, rounds: number): Promise<void> {
  const eventAt = warningOf((index) => ({
    name: `service${index % 2000}-${index}`,
    namespace: `team${index % TEAMS}`,
  }));
  const archive = await writeLog(BATCHES, 30_000, eventAt);
  const teams = Array.from({ length: TEAMS }, (_, index) => `team${index}`);
  const destinations = Object.fromEntries(teams.map((team) => [`chat-${team}`, { type: 'slack', url: sink.url }]));
  const picking = [{ name: 'all', alert: {}, to: ['chat-{namespace}'], otherwise: ['chat-team0'] }];
  const own = teams.map((team) => ({ name: team, include: [{ namespace: team }], alert: {}, to: [`chat-${team}`] }));
  const results = await interleave(
    [
      candidate('One destination', archive, toChat(sink), () => sink.take().length === 1),
      candidate(
        '100, picked by one route',
        archive,
        { destinations, routes: picking },
        () => sink.take().length === TEAMS,
      ),
      candidate('100, with a route each', archive, { destinations, routes: own }, () => sink.take().length === TEAMS),
    ],
    rounds,
  );
  printTable('30,000 warnings of 100 teams', results);
  const [one, picked, routed] = Object.values(results);
  atMost(2, 'picked ÷ one', picked.wall / one.wall);
  atMost(2, 'a route each ÷ one', routed.wall / one.wall);
}

async function benchHang(): Promise<void> {
  const folder = scratchFolder();
  for (let index = 0; index < CLUSTERS; index++) await writeLog(1, 1, inOneGroup, { folder, cluster: `prod${index}` });
  const arrivals: number[] = [];
  const well = await listen(http.createServer((_, response) => response.end(String(arrivals.push(performance.now())))));
  const hung = await listen(http.createServer(() => {}));
  const destinations = { hung: { type: 'webhook', url: hung.url }, well: { type: 'webhook', url: well.url } };
  const routes = scratchFile(
    'routes.json',
    JSON.stringify({ destinations, routes: [{ name: 'all', alert: {}, to: ['hung', 'well'] }] }),
  );
  const started = performance.now();
  await cli(['forward', '--routes', routes, '--archive', folder, '--since', '1h']);
  const ended = performance.now();
  for (const server of [well, hung]) server.stop();
  console.log(`\n${CLUSTERS} clusters, and one of two destinations hangs`);
  atMost(20, "the other's last message, s", ((arrivals[CLUSTERS - 1] ?? Infinity) - started) / SECOND);
  atMost(20, 'the run, s', (ended - started) / SECOND);
}

async function benchStorm(sink: Sink): Promise<void> {
  const archive = await writeLog(BATCHES, GROUPS, inManyGroups);
  const isOneDigest = (): boolean =>
    sink
      .take()
      .map((body) => body.includes('50,000 groups firing'))
      .join() === 'true';
  const firing = await forwardAll(archive, toChat(sink), isOneDigest);
  const stored = () => objectsIn(join(archive, '_forward'));
  const before = stored();
  const quiet = await forwardAll(archive, toChat(sink), () => sink.take().length === 0);
  printTable('50,000 groups', { 'They fire': firing, 'A quiet minute': quiet });
  atMost(512, 'MB', Math.max(firing.memory, quiet.memory));
  atMost(10, 'memory in the archive, MB', [...before.values()].reduce((sum, { length }) => sum + length, 0) / 1e6);
  const isOfCluster = (key: string): boolean => key.startsWith('prod/');
  atMost(
    0,
    'writes in the quiet minute',
    [...stored().keys()].filter((key) => isOfCluster(key) && !before.has(key)).length,
  );
}
