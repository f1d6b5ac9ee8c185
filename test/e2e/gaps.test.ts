// needs: kubernetes
import { describe, expect, onTestFinished, test } from 'vitest';
import { cli, cliJson } from '../support/cli.js';
import { versionOf, versionsOf } from '../support/events.js';
import { scratchFolder } from '../support/scratch.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { waitFor } from '../support/servers/process.js';
import { answer, delayBody, isWatch, startRelay, strike } from '../support/servers/relay.js';
import { gapsOf, objectsIn, recordsIn } from '../support/stored.js';
import { forSuite } from '../support/suite.js';

const shared = await forSuite(Cluster.start());
let serial = 0;
const newEvent = (cluster = shared) => cluster.create(`event-${++serial}`);

/** An archive in this mode, with one run behind it. */
async function collecting(mode, cluster = shared, flags = []) {
  const folder = scratchFolder();
  const options = { env: { KUBECONFIG: cluster.kubeconfig(), KUBE_LOGBOOK_ARCHIVE: folder } };
  const args = ['collect', '--json', '--mode', mode, ...flags];
  const collect = (...more) => cliJson([...args, ...more], options);
  await collect();

  /** The next run records this one gap around `lost`, and collection goes on without another. */
  async function expectGap(reason, lost, ...more) {
    const { gaps } = await collect(...more);
    expect(gaps).toMatchObject([{ reason }]);
    const written = Date.parse(lost.metadata.creationTimestamp);
    expect(Date.parse(gaps[0].gap_start) <= written && written <= Date.parse(gaps[0].gap_end)).toBe(true);

    const later = await newEvent(cluster);
    expect(await collect()).toMatchObject({ archived: 1, gaps: [] });
    expect(versionsOf(recordsIn(folder))).toContain(versionOf(later));
    expect(versionsOf(recordsIn(folder))).not.toContain(versionOf(lost));
    expect(gapsOf(objectsIn(folder))).toEqual(gaps);
    expect(await cliJson(['status', '--json'], options)).toMatchObject([{ gaps }]);
    expect(await cliJson(['verify', '--json'], options)).toMatchObject([{ ok: true, gaps }]);
  }
  return { folder, options, collect, expectGap, attempt: (...more) => cli([...args, ...more], options) };
}

test('a default run keeps every version of Events that repeat or are deleted between runs', async () => {
  const { folder, collect } = await collecting('list');
  const before = recordsIn(folder);
  const written = [];
  for (let runs = 0; runs < 3; runs++) {
    for (let events = 0; events < 10; events++) {
      written.push(await newEvent());
      const { name } = written.at(-1).metadata;
      for (let count = 2; count <= 6; count++) written.push(await shared.rewrite(name, { count }));
      if (events % 2 === 0) await shared.remove(name);
    }
    await shared.touch();
    expect(await collect()).toMatchObject({ archived: 60, replayed: true, caughtUp: true });
  }
  expect(versionsOf(recordsIn(folder))).toEqual(versionsOf([...before, ...written]));
});

test('an Event that came and went on an idle cluster is kept by a later run, with no other Event to show it', async () => {
  const { folder, collect } = await collecting('list');
  const brief = await newEvent();
  await shared.remove(brief.metadata.name);
  await shared.touch();
  await waitFor('the replay', async () => (await collect()).archived === 1);
  expect(versionsOf(recordsIn(folder))).toContain(versionOf(brief));
});

test('a compaction is history-expired in follow mode, and a default run keeps the list and says so', async () => {
  const [following, listing] = [await collecting('follow'), await collecting('list')];
  const lost = await newEvent();
  const live = await shared.rewrite(lost.metadata.name, { count: 2 });
  await shared.compact();
  expect(await listing.collect()).toMatchObject({ archived: 1, gaps: [], replayed: false });
  expect(recordsIn(listing.folder).at(-1)).toMatchObject({ resource_version: live.metadata.resourceVersion });
  expect((await cli(['status'], listing.options)).stdout).toMatch(/prod: not replayed: versions .* etcd had compacted/);
  expect((await cli(['doctor'], listing.options)).stdout).toMatch(/warn +replay +prod's latest run had only a list/);
  await following.expectGap('history-expired', lost);
});

test('Events that outlive their TTL unread are no gap while they can be replayed, and then events-expired', async () => {
  const cluster = await Cluster.start(['--event-ttl=4s', '--lease-reuse-duration-seconds=1']);
  onTestFinished(() => cluster.stop());
  const [replaying, late] = [await collecting('list', cluster), await collecting('list', cluster)];
  const lost = await newEvent(cluster);
  await waitFor('the TTL', async () => (await cluster.live()).length === 0);
  await cluster.touch();
  expect(await replaying.collect('--event-ttl', '4s')).toMatchObject({ archived: 1, gaps: [], caughtUp: true });
  await cluster.compact();
  await late.expectGap('events-expired', lost, '--event-ttl', '4s');
  expect(await late.collect()).toMatchObject({ gaps: [] });
});

test('a restored snapshot is revision-rewound in both modes', async () => {
  const kept = await newEvent();
  const snapshot = shared.path('backup.db');
  shared.etcdctl('snapshot', 'save', snapshot);
  for (let count = 0; count < 100; count++) await shared.touch();
  const archives = [await collecting('list'), await collecting('follow')];
  const lost = await newEvent();
  await shared.rebuild(snapshot);
  for (const { folder, expectGap } of archives) {
    await expectGap('revision-rewound', lost);
    const copies = recordsIn(folder).filter((record) => versionOf(record) === versionOf(kept));
    expect(copies.map(({ origin }) => origin)).toEqual(['initial', 'resync']);
  }
});

test('a rebuilt cluster is refused, and with --cluster-replaced is cluster-replaced in both modes', async () => {
  const archives = [await collecting('list'), await collecting('follow')];
  const lost = await newEvent();
  await shared.rebuild();
  for (const { attempt, expectGap } of archives) {
    expect(await attempt()).toMatchObject({ status: 1, stderr: expect.stringContaining('--cluster-replaced') });
    await expectGap('cluster-replaced', lost, '--cluster-replaced');
  }
});

describe('a watch', () => {
  const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
  const hang = ({ response }) => response.writeHead(200).flushHeaders();

  test.each([
    [
      'ends in an ERROR of code 500',
      answer(200, line('ERROR', { code: 500, message: 'etcd is away' })),
      /etcd is away/,
    ],
    ['is cut off within a line', answer(200, '{"type":"ADDED","obj'), /cut-off or malformed/],
    ['is forbidden', answer(403), /may not watch Events \(403\)/],
  ])('that %s fails the run, and the next one loses nothing', async (_, act, message) => {
    const { attempt, collect } = await collecting('follow');
    const { metadata } = await newEvent();
    await shared.rewrite(metadata.name, { count: 2 });
    const { url } = await startRelay(shared, strike(isWatch, act));
    const failed = await attempt('--kubeconfig', shared.kubeconfig(undefined, { server: url }));
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    expect(await collect()).toMatchObject({ archived: 2, gaps: [] });
  });

  test('whose first line is late loses nothing', async () => {
    const { collect } = await collecting('follow');
    for (let count = 0; count < 100; count++) await newEvent();
    await shared.rewrite(`event-${serial}`, { count: 2 });
    await shared.touch();
    const { url } = await startRelay(shared, strike(isWatch, delayBody(1500), 99));
    expect(await collect('--kubeconfig', shared.kubeconfig(undefined, { server: url }))).toMatchObject({
      archived: 101,
      gaps: [],
    });
  });

  test.each([
    ['sends no line', hang],
    ['sends not even its headers', () => {}],
  ])('that %s gives way to the list, with a gap', async (_, act) => {
    const { expectGap } = await collecting('follow');
    const lost = await newEvent();
    await shared.rewrite(lost.metadata.name, { count: 2 });
    const { url } = await startRelay(shared, strike(isWatch, act, 99));
    const through = ['--kubeconfig', shared.kubeconfig(undefined, { server: url })];
    await expectGap('history-expired', lost, ...through, '--event-ttl', '30s');
  });

  test.each([
    ['is forbidden', answer(403), /may not watch Events \(403\)/],
    ['sends no line', hang, /did not send/],
    ['sends not even its headers', () => {}, /did not send/],
  ])('that %s leaves a default run with its list', async (_, act, why) => {
    const { collect } = await collecting('list');
    await shared.rewrite((await newEvent()).metadata.name, { count: 2 });
    const { url } = await startRelay(shared, strike(isWatch, act, 99));
    const summary = await collect('--kubeconfig', shared.kubeconfig(undefined, { server: url }), '--event-ttl', '20s');
    expect(summary).toMatchObject({
      archived: 1,
      gaps: [],
      replayed: false,
      whyNotReplayed: expect.stringMatching(why),
    });
    expect(await collect()).toMatchObject({ archived: 0, replayed: true });
  });

  test('that sends a BOOKMARK moves the checkpoint to it', async () => {
    const { collect } = await collecting('follow');
    const { resourceVersion } = (await shared.touch()).metadata;
    const { url } = await startRelay(
      shared,
      strike(isWatch, answer(200, line('BOOKMARK', { metadata: { resourceVersion } }))),
    );
    const summary = await collect('--kubeconfig', shared.kubeconfig(undefined, { server: url }));
    expect(summary).toMatchObject({ seen: 0, batches: [], resourceVersion });
  });
});
