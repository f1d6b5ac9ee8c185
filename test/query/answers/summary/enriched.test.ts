import { expect, test } from 'vitest';
import { summaryMarkdown } from '../../../../cli/output/summary-markdown.js';
import { summaryTable } from '../../../../cli/output/summary-table.js';
import { MINUTE } from '../../../../lambda/time.js';
import { folderWorld } from '../../../support/archives.js';
import { FakeObjects } from '../../../support/fakes/objects.js';
import { happened, minute, START, told } from '../../../support/incidents.js';
import { openInTest } from '../../../support/reader.js';

/** The Pod `a` of the team checkout was killed for its memory, and `b` is another team's. */
function twoTeams() {
  const { folder, world } = folderWorld();
  const objects = new FakeObjects();
  const terminated = { reason: 'OOMKilled', exitCode: 137, finishedAt: minute(0) };
  const status = { containerStatuses: [{ name: 'app', lastState: { terminated } }] };
  objects.put({
    kind: 'Pod',
    metadata: { name: 'a', uid: 'uid-a', labels: { 'acme.example/team': 'checkout' } },
    status,
  });
  objects.put({ kind: 'Pod', metadata: { name: 'b', uid: 'uid-b', labels: { 'acme.example/team': 'search' } } });
  world.request = { enrich: { objects, cache: new Map(), labels: ['acme.example/team'] } };
  world.now = START + MINUTE;
  const crash = (name, time, count = 1) => {
    const event = happened(`Pod/${name}`, 'BackOff', time, { id: name, first: 1, count });
    event.involvedObject.fieldPath = 'spec.containers{app}';
    world.source[count === 1 ? 'create' : 'rewrite'](name, event);
  };
  return { folder, world, objects, crash, selector: 'acme.example/team=checkout' };
}

test("a finding has its exit reason and its team, and a selector hides no node's trouble", async () => {
  const { folder, world, crash, selector } = twoTeams();
  world.source.create('node', told('Node/node-a', 'NodeHasInsufficientMemory', 0));
  for (const name of 'ab') crash(name, 1);
  await world.run();
  const summary = await (await openInTest({ archive: folder, since: new Date(START), selector })).summary();
  expect(summary.findings).toMatchObject([
    { workload: 'a', exitReason: 'OOMKilled', exitCode: 137, team: 'checkout', before: [{ name: 'node-a' }] },
  ]);
  const view = { clusters: ['prod'], showsAll: false };
  expect(summaryTable(summary, view)).toMatch(/checkout\n +\[last exit: OOMKilled 137\] BackOff of a/);
  expect(summaryMarkdown(summary, view, [])).toContain('Last exit: `OOMKilled 137`. Team: `checkout`.');
});

test('a watch selects a version whose Pod is gone by the labels of an earlier one', async () => {
  const { folder, world, objects, crash, selector } = twoTeams();
  await world.run();
  const watch = (await openInTest({ archive: folder, selector })).watch({ intervalMs: 10 })[Symbol.asyncIterator]();
  for (const name of 'ab') crash(name, 1);
  await world.run();
  objects.objects.clear();
  world.request.enrich.cache.clear();
  for (const name of 'ab') crash(name, 2, 2);
  await world.run();
  const blocks = [(await watch.next()).value, (await watch.next()).value];
  expect(blocks.map((rows) => rows.map(({ name, count, labels }) => [name, count, labels !== undefined]))).toEqual([
    [['a', 1, true]],
    [['a', 2, false]],
  ]);
});

test("a failed Job whose Pod is gone has the exit reason of that Pod's crash loop", async () => {
  const { folder, world, crash } = twoTeams();
  crash('a', 1);
  world.source.create('job', happened('Job/a', 'BackoffLimitExceeded', 1));
  await world.run();
  const { findings } = await (await openInTest({ archive: folder, since: new Date(START) })).summary();
  expect(findings.find(({ reason }) => reason === 'BackoffLimitExceeded')).toMatchObject({ exitReason: 'OOMKilled' });
});
