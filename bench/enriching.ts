import { cpSync, rmSync } from 'node:fs';
import pMap from 'p-map';
import { program } from '../scripts/programs.js';
import { BIN } from '../test/support/cli.js';
import { ownedBy } from '../test/support/fakes/objects.js';
import { scratchFolder } from '../test/support/scratch.js';
import { grantEnrichment } from '../test/support/workloads.js';
import type { BenchCluster } from './cluster.js';
import { NAMESPACES, typicalEvent } from './events.js';
import { interleave, type Way } from './measure.js';
import { atMost, printTable } from './results.js';

const WORKLOADS = 40;
const PODS = 340;
const EVENTS = 5 * PODS;

/** The Pods, their ReplicaSets and Deployments, and the namespaces. */
const OBJECTS = PODS + 2 * WORKLOADS + NAMESPACES.length;

/** Steady runs on a cluster that is already filled, each with a cold cache of look-ups. */
export async function benchEnriching(cluster: BenchCluster, rounds: number): Promise<void> {
  const [archive, behind] = [scratchFolder(), scratchFolder()];
  const collect = [program('node'), BIN, 'collect', '--kubeconfig', cluster.kubeconfig, '--event-ttl', '24h', '--json'];
  await grantEnrichment(cluster.servers);
  await cluster.time([...collect, '--archive', behind, '--start-from', 'now']);
  await addWorkloads(cluster);

  let mostRequests = 0;
  const isRight = (stdout: string): boolean => {
    const { archived, enrichment } = JSON.parse(stdout);
    mostRequests = Math.max(mostRequests, enrichment?.requests ?? 0);
    return archived === EVENTS && (enrichment?.enriched ?? EVENTS) === EVENTS;
  };
  const way = (mode: string, flags: string[]): Way => ({
    name: `\`${mode}\`${flags.length > 0 ? ', enriched' : ''}`,
    prepare() {
      rmSync(archive, { recursive: true, force: true });
      cpSync(behind, archive, { recursive: true });
    },
    run: () => cluster.time([...collect, '--archive', archive, '--mode', mode, ...flags], isRight),
  });
  const ways = ['list', 'follow'].flatMap((mode) => [way(mode, []), way(mode, ['--labels', 'team'])]);
  const results = await interleave(ways, rounds);
  printTable(`${EVENTS} new Events about ${PODS} Pods`, results);
  const [list, enrichedList, follow, enrichedFollow] = Object.values(results);
  atMost(1, 'requests ÷ distinct objects', mostRequests / OBJECTS);
  atMost(1.5, 'list, enriched ÷ plain', enrichedList.wall / list.wall);
  atMost(1.5, 'follow, enriched ÷ plain', enrichedFollow.wall / follow.wall);
}

async function addWorkloads({ servers, events: firstIndex }: BenchCluster): Promise<void> {
  const podSpec = { nodeName: 'node-1', containers: [{ name: 'app', image: 'app' }] };
  const replicaSets = await pMap(Array(WORKLOADS).keys(), async (index) => {
    const namespace = NAMESPACES[index % NAMESPACES.length];
    const labels = { app: `app-${index}`, team: namespace };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec } };
    const create = (resource: string, metadata: object) =>
      servers.request('POST', `/apis/apps/v1/namespaces/${namespace}/${resource}`, {
        metadata: { labels, ...metadata },
        spec,
      });
    // No controller manager runs here to make the account that a Pod needs.
    await servers.request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, {
      metadata: { name: labels.app },
    });
    const deployment = await create('deployments', { name: labels.app });
    return create('replicasets', { name: `${labels.app}-64c966cf88`, ownerReferences: ownedBy(deployment) });
  });

  for (let index = 0; index < PODS; index++) {
    const owner = replicaSets[index % WORKLOADS];
    const { namespace, labels } = owner.metadata;
    const {
      metadata: { name, uid },
    } = await servers.request('POST', `/api/v1/namespaces/${namespace}/pods`, {
      metadata: { generateName: `${owner.metadata.name}-`, labels, ownerReferences: ownedBy(owner) },
      spec: { ...podSpec, serviceAccountName: labels.app },
    });
    for (let step = 0; step < 5; step++) {
      const event = typicalEvent(firstIndex + 5 * index + step, Date.now());
      const involvedObject = { ...event.involvedObject, namespace, name, uid };
      await servers.post({ ...event, metadata: { ...event.metadata, namespace }, involvedObject });
    }
  }
  await servers.touch();
}
