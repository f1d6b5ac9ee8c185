import { TOKENS } from './servers/kubernetes.js';
import { waitFor } from './servers/process.js';

/** Makes a Deployment in a cluster with no nodes, and waits until the scheduler has failed each of its Pods. */
export async function deployUnschedulable(cluster, namespace, name) {
  await cluster.createNamespace(namespace);
  await waitFor('the service account', () =>
    cluster.request('GET', `/api/v1/namespaces/${namespace}/serviceaccounts/default`).catch(() => false),
  );
  cluster.kubectl('create', 'deployment', name, `--namespace=${namespace}`, '--image=app', '--replicas=3');
  const isFailure = ({ reason, involvedObject }) =>
    reason === 'FailedScheduling' && involvedObject.name.startsWith(`${name}-`);
  await waitFor('the scheduler', async () => (await cluster.live()).filter(isFailure).length >= 3);
}

/** Applies rbac-enrich.yaml, and waits until it holds. */
export async function grantEnrichment(cluster) {
  cluster.kubectl('apply', '--validate=false', '-f', 'rbac-enrich.yaml');
  await waitFor('RBAC', () =>
    cluster.request('GET', '/api/v1/namespaces/shop', undefined, TOKENS.collector).catch(() => false),
  );
}
