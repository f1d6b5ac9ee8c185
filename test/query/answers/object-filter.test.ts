import { expect, test } from 'vitest';
import { folderWorld } from '../../support/archives.js';
import { anEvent } from '../../support/events.js';
import { FakeObjects, ownedBy } from '../../support/fakes/objects.js';
import { all, openInTest } from '../../support/reader.js';

/** Pods, each with its owner. */
const PODS = {
  'migrate-2-b2k8q': 'Job/migrate-2',
  'migrate-3-b2k8q': 'Job/migrate',
  'migrate-q7w2x-h5k9d': 'Job/migrate-q7w2x',
  'migrate-x2k8q': 'DaemonSet/migrate',
  anything: 'StatefulSet/db',
};

const { folder, world } = folderWorld();
const objects = new FakeObjects();
for (const [name, owner] of Object.entries(PODS)) {
  const [kind, ownerName] = owner.split('/');
  const ownerReferences = ownedBy(objects.put({ kind, metadata: { name: ownerName } }));
  const { uid } = objects.put({ kind: 'Pod', metadata: { name, ownerReferences } }).metadata;
  world.source.create(name, anEvent(name, { involvedObject: { kind: 'Pod', name, uid } }));
}
await world.run({ enrich: { objects, cache: new Map(), labels: [] } });

test.each([
  ['job/migrate', ['migrate-3-b2k8q', 'migrate-q7w2x-h5k9d']],
  ['job/migrate-2', ['migrate-2-b2k8q']],
  ['ds/migrate', ['migrate-x2k8q']],
  ['sts/db', ['anything']],
])('an owner that was looked up overrules the name: %s', async (subject, pods) => {
  const reader = await openInTest({ archive: folder });
  expect((await all(reader.events({ for: subject }))).map(({ name }) => name).sort()).toEqual(pods);
});
