// needs: kubernetes
import { describe, expect, onTestFinished, test } from 'vitest';
import { openArchive } from '../../../query/index.js';
import { commandsOn, folderWorld } from '../../support/archives.js';
import { anEvent } from '../../support/events.js';
import { FakeObjects } from '../../support/fakes/objects.js';
import { scratchFolder } from '../../support/scratch.js';
import { Cluster } from '../../support/servers/kubernetes.js';
import { forSuite } from '../../support/suite.js';

process.env.XDG_CACHE_HOME = scratchFolder();
const cluster = await forSuite(Cluster.start());

const LABELS = {
  a: { team: 'shop', 'app.kubernetes.io/name': 'web', size: '10' },
  b: { team: 'pay', canary: '', size: '9' },
  c: { Team: 'shop', size: 'large' },
  d: {},
};

// The same objects are in a real cluster, for kubectl to judge, and in an archive. `a` is gone by its second version.
const { folder, world } = folderWorld();
const objects = new FakeObjects();
world.request = { enrich: { objects, cache: new Map(), labels: ['*'] } };
for (const [name, labels] of Object.entries(LABELS)) {
  await cluster.request('POST', '/api/v1/namespaces/shop/serviceaccounts', { metadata: { name, labels } });
  objects.put({ kind: 'ServiceAccount', metadata: { name, labels } });
  world.source.create(name, anEvent(name, { involvedObject: { kind: 'ServiceAccount', name } }));
}
await world.run();
world.source.rewrite('a', { count: 5 });
await world.run({ enrich: undefined });

async function select(selector, archive = folder) {
  const reader = await openArchive({ archive, selector });
  onTestFinished(() => reader.close());
  const records = [];
  for await (const record of reader.events()) records.push(record);
  return { records, names: records.map(({ name }) => name).sort(), warnings: reader.coverage.warnings };
}

const kubectl = (selector) =>
  cluster
    .kubectl('get', 'sa', '-n', 'shop', '-l', selector, '-o', 'jsonpath={.items[*].metadata.name}')
    .split(' ')
    .filter(Boolean);

test.each([
  ...['team=shop', 'team == shop', 'team!=shop', 'team', '!team', 'canary=', 'canary!=', 'size>9', 'size<10', ''],
  ...[
    'team in (shop, pay),!canary',
    'team notin (pay)',
    'app.kubernetes.io/name=web',
    'team=shop,team=pay',
    'team in ()',
  ],
])('"%s" selects what it does for kubectl', async (selector) => {
  expect((await select(selector)).names).toEqual(kubectl(selector));
});

test.each(['team=a b', 'team in shop', "team='shop'", 'team=shop,', 'team=sh*', '=shop', 'size>big', 'a"]=b'])(
  '"%s" is refused, as by kubectl',
  async (selector) => {
    expect(() => kubectl(selector)).toThrow();
    await expect(select(selector)).rejects.toThrow(/^selector must be a label selector/);
  },
);

test("a version that was archived plain goes by its Event's other versions", async () => {
  expect((await select('team=shop')).records).toMatchObject([{ count: 5 }]);
});

test('a label that was never stored is named', async () => {
  expect((await select('taem=shop')).warnings).toContainEqual(expect.stringContaining('has the label "taem"'));
});

describe("an exporter's log", () => {
  const LOG = 'test/fixtures/imports/exporter-labels.log';

  test('gives its labels and its owner with --labels, to every reader', async () => {
    const { run, json } = commandsOn(scratchFolder());
    await run('import', LOG, 'test/fixtures/imports/kubectl.json', '--cluster', 'old', '--labels', 'team');
    expect(await json('events', '-l', 'team=checkout')).toMatchObject([
      { labels: '{"team":"checkout"}', owner_kind: 'Deployment' },
    ]);
    expect(await json('query', 'SELECT count(*) AS n FROM occurrences', '-l', 'team=checkout')).toEqual([{ n: 1 }]);
    const { stderr } = await run('report', '-l', 'team=checkout', '--out', `${scratchFolder()}/report.html`);
    expect(stderr).toMatch(/the labels of 3 of the range's 4 Events are unknown.*with 1 record\./s);
  });

  test('that was imported before gets none, and says so', async () => {
    const { run } = commandsOn(scratchFolder());
    await run('import', LOG, '--cluster', 'old');
    expect((await run('import', LOG, '--cluster', 'old', '--labels', 'team')).stderr).toContain('got no labels now');
  });
});
