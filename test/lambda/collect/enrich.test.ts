import { describe, expect, test } from 'vitest';
import { ENRICHED_COLUMNS } from '../../../lambda/model/columns.js';
import { parseRules } from '../../../lambda/rules/parse.js';
import { MINUTE, SECOND } from '../../../lambda/time.js';
import { anEvent } from '../../support/events.js';
import { FakeObjects, ownedBy } from '../../support/fakes/objects.js';
import { World } from '../../support/world.js';

const POD = 'web-7d9c6b5f4-x2k8q';
const OOM = { reason: 'OOMKilled', exitCode: 137, finishedAt: '2026-03-04T09:59:50Z' };

/** A Deployment with one Pod, whose container `app` was killed for its memory. */
function shop(request = {}) {
  const objects = new FakeObjects();
  const put = (kind, name, owner?, { labels = undefined, ...rest } = {}) =>
    objects.put({ kind, metadata: { name, labels, ownerReferences: owner && ownedBy(owner) }, ...rest });
  put('Namespace', 'shop', undefined, { labels: { team: 'platform', env: 'prod', tier: 'none' } });
  const deployment = put('Deployment', 'web', undefined, { labels: { team: 'checkout', tier: 'any' } });
  const status = { containerStatuses: [{ name: 'app', lastState: { terminated: OOM } }, { name: 'proxy' }] };
  const pod = put('Pod', POD, put('ReplicaSet', 'web-7d9c6b5f4', deployment), {
    labels: { tier: 'front', hash: 'x' },
    spec: { nodeName: 'node-a' },
    status,
  });
  const world = new World({
    request: { enrich: { objects, cache: new Map(), labels: ['team', 't?er', 'e*'] }, ...request },
  });
  let serial = 0;
  const post = ({ kind, metadata: { name, uid } }, { container = undefined, ...fields } = {}) => {
    const involvedObject = {
      kind,
      name,
      uid,
      namespace: 'shop',
      fieldPath: container && `spec.containers{${container}}`,
    };
    world.source.create(`e${String(++serial).padStart(6, '0')}`, anEvent('', { involvedObject, ...fields }));
  };
  /** The enriched columns that an Event about this object gets. */
  async function columnsFor(object, fields?) {
    post(object, fields);
    await world.run();
    const record = world.records.at(-1);
    return Object.fromEntries(ENRICHED_COLUMNS.flatMap(({ name }) => (name in record ? [[name, record[name]]] : [])));
  }
  return { world, objects, put, post, pod, deployment, columnsFor };
}
const gone = (kind, name) => ({ kind, metadata: { name, uid: 'gone' } });
const OF_WEB = { owner_kind: 'Deployment', owner_name: 'web' };

test("a Pod's Event gets its topmost owner, its node, its exit, and the nearest value of each kept label", async () => {
  const { pod, columnsFor } = shop();
  expect(await columnsFor(pod, { container: 'app' })).toEqual({
    ...OF_WEB,
    node_name: 'node-a',
    exit_reason: 'OOMKilled',
    exit_code: 137,
    labels: '{"env":"prod","team":"checkout","tier":"front"}',
  });
});

test.each([
  ['another container', { container: 'proxy' }],
  ['no container in particular', {}],
  ['another reason', { container: 'app', reason: 'Unhealthy' }],
  ['an image', { container: 'app', message: 'Back-off pulling image "app"' }],
  ['an earlier time', { container: 'app', lastTimestamp: '2026-03-04T09:58:00Z' }],
])('an exit does not explain an Event about %s', async (_, fields) => {
  const { pod, columnsFor } = shop();
  expect(Object.keys(await columnsFor(pod, fields))).toEqual(['owner_kind', 'owner_name', 'node_name', 'labels']);
});

describe('an object that is gone', () => {
  test.each([
    ['Pod', 'web-7d9c6b5f4-zzzzz', 'Deployment', 'web'],
    ['Pod', 'web-5f4bcdfgh-zzzzz', 'Deployment', 'web'],
    ['ReplicaSet', 'web-5f4bcdfgh', 'Deployment', 'web'],
    ['Pod', 'backup-29471130-x2k8q', 'CronJob', 'backup'],
    ['Pod', 'agent-x2k8q', 'DaemonSet', 'agent'],
    ['Pod', 'render-3-x2k8q', 'Job', 'render'],
    ['Pod', 'web-0', undefined, undefined],
    ['Pod', 'backup-20260301-x2k8q', undefined, undefined],
    ['Pod', 'both-x2k8q', undefined, undefined],
  ])('%s %s gets the owner %s %s, and no node', async (kind, name, owner_kind, owner_name) => {
    const { put, columnsFor } = shop();
    for (const it of ['CronJob/backup', 'DaemonSet/agent', 'Job/render', 'Job/both', 'DaemonSet/both'])
      put(...it.split('/'));
    const { labels: _, ...columns } = await columnsFor(gone(kind, name));
    expect(columns).toEqual({ owner_kind, owner_name });
  });

  test.each([
    ['by its uid', 'old'],
    ['with no uid, by its time', undefined],
  ])("is told from a StatefulSet's new Pod %s", async (_, uid) => {
    const { put, columnsFor } = shop();
    const next = put('Pod', 'db-0', put('StatefulSet', 'db'), {
      spec: { nodeName: 'node-b' },
      labels: { tier: 'new' },
    });
    next.metadata.creationTimestamp = '2026-03-04T10:00:00Z';
    expect(await columnsFor({ kind: 'Pod', metadata: { name: 'db-0', uid } })).toEqual({
      owner_kind: 'StatefulSet',
      owner_name: 'db',
      labels: '{"env":"prod","team":"platform","tier":"none"}',
    });
  });
});

test('an owner that is newer than the Event did not make its object', async () => {
  const { deployment, columnsFor } = shop();
  deployment.metadata.creationTimestamp = '2026-03-04T10:00:01Z';
  expect(await columnsFor(gone('Pod', 'web-5f4bcdfgh-zzzzz'))).toEqual({});
});

describe('the way up', () => {
  test.each(['denied', 'failed'])(
    'that is %s at the ReplicaSet gives no owner, and no label of the namespace',
    async (answer) => {
      const { objects, pod, columnsFor } = shop();
      objects.answers.ReplicaSet = answer;
      expect(await columnsFor(pod)).toEqual({ node_name: 'node-a', labels: '{"tier":"front"}' });
    },
  );

  test('ends at a custom kind that may not be read', async () => {
    const { objects, put, pod, deployment, columnsFor } = shop();
    deployment.metadata.ownerReferences = ownedBy(put('Shop', 'main'));
    objects.answers.Shop = 'denied';
    expect(await columnsFor(pod)).toMatchObject({ owner_kind: 'Shop', owner_name: 'main' });
  });

  test('gives no owner for a circle, nor the Node for a static Pod, which the kubelet knows by another uid', async () => {
    const { put, pod, deployment, columnsFor } = shop();
    deployment.metadata.ownerReferences = ownedBy(pod);
    expect(await columnsFor(pod)).not.toHaveProperty('owner_name');
    const mirror = put('Pod', 'etcd-node-a', put('Node', 'node-a'), { spec: { nodeName: 'node-a' } });
    mirror.metadata.annotations = { 'kubernetes.io/config.mirror': 'hash' };
    const columns = await columnsFor({ kind: 'Pod', metadata: { name: 'etcd-node-a', uid: 'hash' } });
    expect([columns.owner_name, columns.node_name]).toEqual([undefined, 'node-a']);
  });
});

test('labels and names are redacted, and an object is still found by its redacted name', async () => {
  const { pod, columnsFor } = shop({ rules: parseRules("redact: [{ pattern: 'web|checkout', with: x }]") });
  expect(await columnsFor(pod)).toMatchObject({ owner_name: 'x', labels: expect.stringContaining('"team":"x"') });
});

describe('a warm function', () => {
  test('asks for each object once, and again only for what can have changed, or after five minutes', async () => {
    const { world, objects, post, pod } = shop();
    const askedFor = async (fields) => {
      for (const _ of [1, 2, 3]) post(pod, fields);
      await world.run();
      return objects.asked.splice(0);
    };
    const everything = [`Pod/${POD}`, 'ReplicaSet/web-7d9c6b5f4', 'Deployment/web', 'Namespace/shop'];
    expect(await askedFor({ reason: 'Started' })).toEqual(everything);
    expect(await askedFor({ reason: 'Unhealthy' })).toEqual([]);
    pod.status.containerStatuses[0].lastState.terminated = { reason: 'Error', exitCode: 1 };
    expect(await askedFor({ container: 'app' })).toEqual([`Pod/${POD}`]);
    expect(world.records.at(-1)).toMatchObject({ exit_reason: 'Error', exit_code: 1 });
    world.now += 5 * MINUTE;
    expect(await askedFor({ reason: 'Started' })).toEqual(everything);
  });

  test('remembers a refusal for the whole kind', async () => {
    const { world, objects, post } = shop();
    objects.answers.Pod = 'denied';
    for (const name of 'abc') {
      post(gone('Pod', name));
      expect((await world.run()).enrichment).toMatchObject({ denied: 1 });
    }
    expect(objects.asked).toEqual(['Pod/a']);
  });
});

describe('it never costs an Event', () => {
  test('when time is short, warnings go first and the rest are archived plain, in their order', async () => {
    const { world, objects, put, post } = shop();
    world.source.pageSize = 100;
    for (let index = 0; index < 40; index++)
      post(put('Service', `s${index}`), { type: index < 35 ? 'Normal' : 'Warning' });
    const get = objects.get.bind(objects);
    objects.get = (reference) => {
      world.now += SECOND;
      return get(reference);
    };
    const { archived, enrichment } = await world.run();
    expect([archived, enrichment.requests, enrichment.late > 0]).toEqual([40, 10, true]);
    expect(world.records.map(({ name }) => name)).toEqual(Array.from({ length: 40 }, (_, index) => `s${index}`));
    expect(world.records.slice(35).filter(({ owner_name }) => !owner_name)).toEqual([]);
  });

  test.each(['failed', 'throttled', 'a bug'])('with look-ups that end in %s, it soon stops asking', async (answer) => {
    const { world, objects, post } = shop();
    if (answer === 'a bug') objects.get = () => objects.missing.get();
    objects.answers.Pod = answer;
    for (let index = 0; index < 50; index++) post(gone('Pod', `p${index}`));
    expect(await world.run()).toMatchObject({ archived: 50, enrichment: { enriched: 0, failed: 50 } });
    expect(objects.asked.length).toBeLessThan(12);
  });

  test('a kind that keeps failing does not stop the look-ups of the others', async () => {
    const { world, objects, post, pod } = shop();
    objects.answers.Kafka = 'failed';
    for (let index = 0; index < 20; index++) post(gone('Kafka', `k${index}`));
    post(pod);
    expect((await world.run()).enrichment).toMatchObject({ enriched: 1, failed: 20 });
  });

  test('a storm is enriched as it passes, without being held', async () => {
    const { world, post, pod } = shop();
    world.source.pageSize = 5000;
    for (let index = 0; index < 10_500; index++) post(pod, { type: 'Normal' });
    expect(await world.run()).toMatchObject({ archived: 10_500, enrichment: { enriched: 10_500, requests: 4 } });
  });
});
