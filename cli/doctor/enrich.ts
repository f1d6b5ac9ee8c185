import pMap from 'p-map';
import type { Connection } from '../../lambda/adapters/kubernetes/connection.js';
import { KubernetesObjects } from '../../lambda/adapters/kubernetes/objects.js';
import { groupOf, KNOWN_KINDS, type Lookup } from '../../lambda/archive/object-source.js';
import { SECOND } from '../../lambda/time.js';
import { type Finding, ok, warn } from './checklist.js';

interface Probe {
  resource: string;
  answer: Lookup['kind'];
}

/** The answer for each resource that rbac-enrich.yaml grants. A 404 shows the right as well as an object would. */
export function probeKinds(connection: Connection): Promise<Probe[]> {
  const objects = new KubernetesObjects(connection, new AbortController().signal);
  const probe = async ({ apiVersion, kind, resource }: (typeof KNOWN_KINDS)[number]): Promise<Probe> => {
    const lookup = await objects.get(
      { apiVersion, kind, namespace: 'default', name: 'kube-logbook-doctor' },
      15 * SECOND,
    );
    const group = groupOf(apiVersion, kind);
    return { resource: group ? `${resource}.${group}` : resource, answer: lookup.kind };
  };
  return pMap(KNOWN_KINDS, probe, { concurrency: 4 });
}

export function judgeKinds(probes: Probe[]): Finding {
  const namesWith = (...answers: Lookup['kind'][]): string =>
    probes.flatMap(({ resource, answer }) => (answers.includes(answer) ? resource : [])).join(', ');
  const denied = namesWith('denied');
  if (denied) return warn(`may not get ${denied}, so their Events are archived plain. Apply rbac-enrich.yaml.`);
  const failed = namesWith('failed', 'throttled');
  if (failed) return warn(`not checked: the API server gave no answer about ${failed}. Run this again.`);
  return ok('may get Pods, their owners and the other kinds in rbac-enrich.yaml');
}
