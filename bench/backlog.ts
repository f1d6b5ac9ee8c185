import '../test/support/setup.js';
import { randomBytes } from 'node:crypto';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { howToGet, program, provide } from '../scripts/programs.js';
import { startMinio, startMoto } from '../test/support/servers/aws.js';
import { Cluster } from '../test/support/servers/kubernetes.js';
import { type Figures, timeProcess } from './measure.js';
import { atMost, printTable } from './results.js';

const EVENTS = 340;

/** 1.5 MB of text that compresses as little as text can: 380 MB in all. */
const largestMessage = (): string => randomBytes(1_110_000).toString('base64');

/** The built function, run until it has caught up with a backlog of the largest Events. */
export async function benchBacklog(): Promise<void> {
  for (const set of ['minio', 'moto'] as const) if (!provide(set)) throw new Error(howToGet(set));
  const servers = await Promise.all([Cluster.start(['--event-ttl=24h']), startMinio(), startMoto()]);
  const [cluster, minio, moto] = servers;
  try {
    const secret = { Name: 'kubeconfig', SecretString: cluster.kubeconfigText() };
    await new SecretsManagerClient({ endpoint: moto.url }).send(new CreateSecretCommand(secret));
    const functions: Record<string, NodeJS.ProcessEnv> = {};
    for (const mode of ['list', 'follow']) {
      functions[mode] = {
        AWS_ENDPOINT_URL: moto.url,
        AWS_ENDPOINT_URL_S3: minio.url,
        KUBE_LOGBOOK_CLUSTER: 'bench',
        KUBE_LOGBOOK_MODE: mode,
        KUBE_LOGBOOK_START_FROM: 'now',
        KUBE_LOGBOOK_ARCHIVE: `s3://${await minio.createBucket()}`,
        KUBE_LOGBOOK_TABLE: await moto.createTable(),
        KUBE_LOGBOOK_KUBECONFIG_SECRET: secret.Name,
      };
      await runUntil(0, functions[mode]);
    }
    for (let index = 0; index < EVENTS; index++) await cluster.create(`e${index}`, { message: largestMessage() });

    const results: Record<string, Figures> = {};
    for (const [mode, env] of Object.entries(functions)) results[`\`${mode}\``] = await runUntil(EVENTS, env);
    printTable(`${EVENTS} Events of 1.5 MB`, results);
    for (const [mode, { memory }] of Object.entries(results)) atMost(512, `${mode}, MB`, memory);
  } finally {
    for (const server of servers) await server.stop();
  }
}

/** The time of all the runs, and the memory of the largest. */
async function runUntil(events: number, env: NodeJS.ProcessEnv): Promise<Figures> {
  const total = { runs: 0, wall: 0, memory: 0 };
  let left = events;
  const isProgress = (stdout: string): boolean => {
    const { archived, gaps } = JSON.parse(stdout.trim().split('\n').at(-1) as string);
    left -= archived;
    return gaps.length === 0 && left >= 0 && (archived > 0 || left === 0);
  };
  do {
    const { wall, memory } = await timeProcess([program('node'), 'bench/invoke.js'], isProgress, env);
    total.runs += 1;
    total.wall += wall;
    total.memory = Math.max(total.memory, memory);
  } while (left > 0);
  return total;
}
