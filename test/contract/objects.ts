import { expect, test } from 'vitest';
import { ownedBy } from '../support/fakes/objects.js';

/** `open` gives a source, and `put`, which stores an object in the namespace `shop`. */
export function objectsContract(open) {
  const service = (name, metadata = {}) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, ...metadata },
    spec: { clusterIP: 'None' },
  });
  const get = (source, kind, name) => source.get({ apiVersion: 'v1', kind, namespace: 'shop', name }, 30_000);

  test('an object comes as its uid, its age, its labels and its controller', async () => {
    const { source, put } = await open();
    const owner = await put(service('owner'));
    const others = [{ apiVersion: 'v1', kind: 'Service', name: 'other', uid: 'other' }];
    const { metadata } = await put(
      service('owned', { labels: { team: 'a' }, ownerReferences: [...others, ...ownedBy(owner)] }),
    );
    expect(await get(source, 'Service', 'owned')).toEqual({
      kind: 'found',
      object: {
        uids: [metadata.uid],
        createdAt: Date.parse(metadata.creationTimestamp),
        labels: { team: 'a' },
        controller: { apiVersion: 'v1', kind: 'Service', name: 'owner', uid: owner.metadata.uid },
        containers: [],
      },
    });
  });

  test.each([
    ['missing', 'Pod', 'none'],
    ['skipped', 'Secret', 'any'],
    ['skipped', 'ConfigMap', 'any'],
    ['skipped', 'Pod', 'web/log'],
  ])('the answer is %s for %s %s', async (answer, kind, name) => {
    expect(await get((await open()).source, kind, name)).toEqual({ kind: answer });
  });
}
