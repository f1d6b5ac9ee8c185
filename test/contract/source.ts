import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { versionOf, versionsOf } from '../support/events.js';
import { listAll } from '../support/source.js';

const revisionOf = (event) => event.metadata.resourceVersion;
const from = (revision) => ({ snapshot: { match: 'NotOlderThan', revision }, newerThan: revision });

/** A watch may end at any silence, so it is asked again until `atLeast` changes have come. */
async function changesAfter(source, revision, atLeast = 0) {
  for (;;) {
    const changes = [];
    for await (const change of source.watch(revision)) if (change.type !== 'BOOKMARK') changes.push(change);
    if (changes.length >= atLeast) return changes;
    await sleep(100);
  }
}

async function createAll(cluster, names) {
  const events = [];
  for (const name of names) events.push(await cluster.create(name));
  return events;
}

async function firstPage(source) {
  for await (const page of source.list({})) return { ...page, events: [...page.events] };
}

/** `open` gives a source with pages of two at most, and a handle on its cluster, which has no Events. */
export function sourceContract(open) {
  test('the identity stays the same', async () => {
    const { source } = await open();
    expect(await source.identify()).toMatch(/./);
    expect(await source.identify()).toBe(await source.identify());
  });

  test('with no Events, a list is complete and empty', async () => {
    const { source } = await open();
    expect(await listAll(source)).toEqual({
      kind: 'complete',
      revision: expect.stringMatching(/^\d+$/),
      events: [],
      older: 0,
    });
  });

  test('a list holds the latest version of each live Event, once', async () => {
    const { source, cluster } = await open();
    const [, , ...rest] = await createAll(cluster, 'edcba');
    await cluster.remove('e');
    const rewritten = await cluster.rewrite('d', { count: 2 });
    const { events, revision } = await listAll(source);
    expect(versionsOf(events)).toEqual(versionsOf([rewritten, ...rest]));
    expect(Number(revision)).toBeGreaterThanOrEqual(Number(revisionOf(rewritten)));
    expect(Number(await source.head())).toBeGreaterThanOrEqual(Number(revision));
  });

  test('Events at or below the revision are counted and not handed over', async () => {
    const { source, cluster } = await open();
    const [, second, ...newer] = await createAll(cluster, 'dbeac');
    const { events, older } = await listAll(source, from(revisionOf(second)));
    expect({ events: versionsOf(events), older }).toEqual({ events: versionsOf(newer), older: 2 });
  });

  test('all pages come from one snapshot', async () => {
    const { source, cluster } = await open();
    const before = await createAll(cluster, 'abcde');
    let count = 1;
    const { events, revision } = await listAll(source, {}, () => cluster.rewrite('e', { count: ++count }));
    expect(versionsOf(events)).toEqual(versionsOf(before));
    expect((await listAll(source, from(revision))).events).toMatchObject([{ count }]);
  });

  test('a page stays whole for as long as its reader takes', async () => {
    const { source, cluster } = await open();
    const created = await createAll(cluster, 'abcde');
    const events = [];
    for await (const page of source.list({})) {
      await sleep(100);
      events.push(...page.events);
    }
    expect(versionsOf(events)).toEqual(versionsOf(created));
  });

  test('a list that is left after a page does not disturb the next one', async () => {
    const { source, cluster } = await open();
    const created = await createAll(cluster, 'abcde');
    await firstPage(source);
    expect(versionsOf((await listAll(source)).events)).toEqual(versionsOf(created));
  });

  test('a revision from the future is ahead for a list, and silent for a watch', async () => {
    const { source } = await open();
    const future = String(Number(await source.head()) + 1000);
    expect(await listAll(source, from(future))).toMatchObject({ kind: 'ahead', events: [] });
    expect(await changesAfter(source, future)).toEqual([]);
  });

  test('a watch replays each change in order, a deletion as the old content under a new revision', async () => {
    const { source, cluster } = await open();
    const [first, second] = await createAll(cluster, 'ab');
    const rewritten = await cluster.rewrite('a', { count: 2 });
    await cluster.remove('a');
    const changes = await changesAfter(source, revisionOf(first), 3);
    expect(changes.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED']);
    expect(changes.slice(0, 2).map(({ event }) => versionOf(event))).toEqual([second, rewritten].map(versionOf));
    expect(changes[2].event.count).toBe(2);
    expect(Number(revisionOf(changes[2].event))).toBeGreaterThan(Number(revisionOf(rewritten)));
  });
}

/** For the sources that forget their history. */
export function compactionContract(open) {
  test('after a compaction, a watch has expired, and NotOlderThan has not', async () => {
    const { source, cluster } = await open();
    const [first, ...rest] = await createAll(cluster, 'abc');
    await cluster.compact();
    expect(await changesAfter(source, revisionOf(first), 1)).toEqual([{ type: 'EXPIRED' }]);
    expect(versionsOf((await listAll(source, from(revisionOf(first)))).events)).toEqual(versionsOf(rest));
  });

  test('a list whose snapshot is compacted between pages has expired', async () => {
    const { source, cluster } = await open();
    await createAll(cluster, 'abcde');
    expect(await listAll(source, {}, () => cluster.compact())).toMatchObject({ kind: 'expired' });
  });

  test("a page's token carries on in the same snapshot", async () => {
    const { source, cluster } = await open();
    const before = await createAll(cluster, 'abcde');
    const first = await firstPage(source);
    await cluster.rewrite('e', { count: 2 });
    const rest = await listAll(source, { resume: first.next });
    expect([versionsOf([...first.events, ...rest.events]), rest.revision]).toEqual([
      versionsOf(before),
      first.revision,
    ]);
  });

  test('the token of a 410 carries on from the same Event, in a later snapshot', async () => {
    const { source, cluster } = await open();
    const [, , c, d] = await createAll(cluster, 'abcde');
    const first = await firstPage(source);
    await cluster.rewrite('a', { count: 2 });
    const e = await cluster.rewrite('e', { count: 2 });
    await cluster.compact();
    const { kind, token } = await listAll(source, { resume: first.next });
    const rest = await listAll(source, { resume: { token } });
    expect([kind, versionsOf(rest.events)]).toEqual(['expired', versionsOf([c, d, e])]);
    expect(Number(rest.revision)).toBeGreaterThan(Number(first.revision));
  });

  test('the head moves with any resource', async () => {
    const { source, cluster } = await open();
    const before = await source.head();
    await cluster.touch();
    expect(Number(await source.head())).toBeGreaterThan(Number(before));
    expect(await changesAfter(source, before)).toEqual([]);
  });
}
