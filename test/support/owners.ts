import { ownedBy } from './fakes/objects.js';
import { waitFor } from './servers/process.js';

const SHOPS = '/apis/example.test/v1/namespaces/shop/storefronts';

/** A custom kind, and the role that the manual says to add for it. */
async function addCustomKind(cluster) {
  const schema = { openAPIV3Schema: { type: 'object' } };
  await cluster.request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'storefronts.example.test' },
    spec: {
      group: 'example.test',
      scope: 'Namespaced',
      names: { plural: 'storefronts', kind: 'Shop' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  cluster.kubectl('create', 'clusterrole', 'shops', '--verb=get', '--resource=*.example.test');
  cluster.kubectl('create', 'clusterrolebinding', 'shops', '--clusterrole=shops', '--group=kube-logbook');
  await waitFor('the custom kind', () => cluster.request('GET', SHOPS).catch(() => false));
}

/**
 * Has the real controllers make a Pod for a Deployment, a CronJob, a StatefulSet and a custom kind, and gives the
 * Pods. Each has its team at another level. Their names are no guide to their owners.
 */
export async function deployOwners(cluster) {
  await addCustomKind(cluster);
  await cluster.request('PATCH', '/api/v1/namespaces/shop', { metadata: { labels: { team: 'platform' } } });
  await waitFor('the service account', () =>
    cluster.request('GET', '/api/v1/namespaces/shop/serviceaccounts/default').catch(() => false),
  );
  const template = (app, nodeName, labels = {}, more = {}) => ({
    metadata: { labels: { app, ...labels } },
    spec: { nodeName, containers: [{ name: 'app', image: 'app', env: [{ name: 'KEY', value: 's3cr3t' }] }], ...more },
  });
  const create = (path, metadata, spec) =>
    cluster.request('POST', `/apis/${path.replace(' ', '/v1/namespaces/shop/')}`, { metadata, spec });
  const replicated = (app, ...rest) => ({ selector: { matchLabels: { app } }, template: template(app, ...rest) });

  await create(
    'apps deployments',
    { name: 'web', labels: { team: 'other' } },
    replicated('web', 'node-1', { team: 'checkout' }),
  );
  await create('apps statefulsets', { name: 'db' }, replicated('db', 'node-2'));
  const jobTemplate = { spec: { template: template('backup', 'node-3', {}, { restartPolicy: 'Never' }) } };
  await create(
    'batch cronjobs',
    { name: 'backup', labels: { team: 'storage' } },
    { schedule: '0 0 1 1 *', suspend: true, jobTemplate },
  );
  cluster.kubectl('create', 'job', 'by-hand', '--from=cronjob/backup', '--namespace=shop');
  const shop = await cluster.request('POST', SHOPS, {
    apiVersion: 'example.test/v1',
    kind: 'Shop',
    metadata: { name: 'outlet', labels: { team: 'retail' } },
  });
  await create('apps deployments', { name: 'front', ownerReferences: ownedBy(shop) }, replicated('front', 'node-4'));

  return waitFor('the Pods', async () => {
    const { items } = await cluster.request('GET', '/api/v1/namespaces/shop/pods');
    return items.length === 4 && items;
  });
}
