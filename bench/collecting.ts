import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { formatCount } from '../lambda/text.js';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { scratchFolder } from '../test/support/scratch.js';
import { TOKENS } from '../test/support/servers/kubernetes.js';
import { BenchCluster } from './cluster.js';
import { benchEnriching } from './enriching.js';
import { type Figures, interleave, type Way } from './measure.js';
import { atMost, printTable } from './results.js';

const NEW_EVENTS = 1700;
const IDLE_EVENTS = 200;
const FLAGS = ['--event-ttl', '24h', '--json'];

/** With `events`, only that size is measured, and only enrichment's targets apply. */
export async function benchCollecting(rounds: number, events?: number): Promise<void> {
  const cluster = await BenchCluster.start();
  const measure = async (size: number, rivals: Way[] = []): Promise<Figures[]> => {
    const results = await interleave([...(await ourWays(cluster, size)), ...rivals], rounds);
    printTable(`${formatCount(size)} live Events`, results);
    return Object.values(results);
  };
  try {
    if (events !== undefined) {
      await measure(events);
      return await benchEnriching(cluster, rounds);
    }
    await benchIdle(cluster, rounds);
    const [, smallFirst, smallList] = await measure(10_000);
    const [floor, first, list, follow, , kubectl] = await measure(100_000, rivalWays(cluster));
    atMost(2, 'first run ÷ floor', first.wall / floor.wall);
    atMost(1.6, 'list ÷ floor', list.wall / floor.wall);
    atMost(0.5, 'follow ÷ floor', follow.wall / floor.wall);
    atMost(200, 'first run, MB', first.memory);
    atMost(150, 'list, MB', list.memory);
    atMost(130, 'follow, MB', follow.memory);
    atMost(1 / 8, 'first run ÷ kubectl', first.wall / kubectl.wall);
    atMost(10, 'first run, time at 100,000 ÷ at 10,000', first.wall / smallFirst.wall);
    atMost(10, 'list, time at 100,000 ÷ at 10,000', list.wall / smallList.wall);
    atMost(1.5, 'list, memory at 100,000 ÷ at 10,000', list.memory / smallList.memory);
    await benchEnriching(cluster, rounds);
  } finally {
    await cluster.stop();
  }
}

/** A first run only lists. Of the idle runs after it, every second one glances at its watch. */
async function benchIdle(cluster: BenchCluster, rounds: number): Promise<void> {
  await cluster.fillTo(IDLE_EVENTS);
  const archive = scratchFolder();
  const collect = async (expected: number): Promise<Figures> => {
    await cluster.servers.touch();
    const command = [
      program('node'),
      BIN,
      'collect',
      '--kubeconfig',
      cluster.kubeconfig,
      '--archive',
      archive,
      ...FLAGS,
    ];
    return cluster.time(command, (stdout) => JSON.parse(stdout).archived === expected);
  };
  const clear = (): void => rmSync(archive, { recursive: true, force: true });
  const ways = [
    { name: 'First run', prepare: clear, run: () => collect(IDLE_EVENTS) },
    { name: 'Idle run', run: () => collect(0) },
    { name: 'Idle run that glances', run: () => collect(0) },
  ];
  const results = await interleave(ways, rounds);
  printTable(`${IDLE_EVENTS} live Events, and none new`, results);
  const [first, idle] = Object.values(results);
  atMost(1.1, 'idle run ÷ first run', idle.wall / first.wall);
}

/** Fills the cluster, and keeps an archive that lacks the last Events, for each steady run to start from. */
async function ourWays(cluster: BenchCluster, events: number): Promise<Way[]> {
  const node = program('node');
  const [archive, behind] = [scratchFolder(), scratchFolder()];
  const collect = (folder: string, mode: string, expected: number): Promise<Figures> =>
    cluster.time(
      [node, BIN, 'collect', '--kubeconfig', cluster.kubeconfig, '--archive', folder, '--mode', mode, ...FLAGS],
      (stdout) => JSON.parse(stdout).archived === expected,
    );
  await cluster.fillTo(events - NEW_EVENTS);
  await collect(behind, 'list', events - NEW_EVENTS);
  await cluster.fillTo(events);

  const clear = (): void => rmSync(archive, { recursive: true, force: true });
  const rewind = (): void => {
    clear();
    cpSync(behind, archive, { recursive: true });
  };
  const hasEveryPage = (stdout: string): boolean => Number(stdout) >= events / 5000;
  return [
    {
      name: 'The floor',
      run: () => cluster.time([node, 'bench/baselines/floor.js', cluster.kubeconfig], hasEveryPage),
    },
    { name: 'First run', prepare: clear, run: () => collect(archive, 'list', events) },
    ...['list', 'follow'].map((mode) => ({
      name: `\`${mode}\`, ${formatCount(NEW_EVENTS)} new`,
      prepare: rewind,
      run: () => collect(archive, mode, NEW_EVENTS),
    })),
  ];
}

function rivalWays(cluster: BenchCluster): Way[] {
  const folder = scratchFolder();
  const out = join(folder, 'events.gz');
  const typedList = [program('node'), 'bench/baselines/typed-list.js', cluster.kubeconfig, out];
  const script = 'set -o pipefail; "$0" --kubeconfig "$1" --cache-dir "$2" get events -A -o json | gzip > "$3"';
  const kubectl = ['bash', '-c', script, program('kubectl'), cluster.kubeconfig, folder, out];
  return [
    {
      name: "client-node's typed list, gzip",
      run: () => cluster.time(typedList, (it) => Number(it) === cluster.events),
    },
    { name: '`kubectl get events -A -o json`, gzip', run: () => cluster.time(kubectl) },
  ];
}

/** How long a healthy replay can be silent, which the shortest wait for quiet must outlast. */
export async function benchQuiet(): Promise<void> {
  const cluster = await BenchCluster.start();
  try {
    const from = (await cluster.servers.touch()).metadata.resourceVersion;
    for (const backlog of [NEW_EVENTS, 10_000, 50_000]) {
      await cluster.fillTo(backlog);
      const url = `${cluster.servers.url}/api/v1/events?watch=true&resourceVersion=${from}`;
      const headers = { Authorization: `Bearer ${TOKENS.collector}` };
      const [response] = await once(https.get(url, { ca: cluster.servers.ca, headers }), 'response');
      let [lines, longest, last] = [0, 0, performance.now()];
      for await (const chunk of response.setEncoding('latin1')) {
        [longest, last] = [Math.max(longest, performance.now() - last), performance.now()];
        lines += chunk.split('\n').length - 1;
        if (lines >= backlog) break;
      }
      atMost(500, `longest silence in a replay of ${formatCount(backlog)}, ms`, longest);
    }
  } finally {
    await cluster.stop();
  }
}
