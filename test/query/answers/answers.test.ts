// slow: it opens an archive for each case
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { ANSWERS, eventsOf, NODE_STORIES, told, writeAnswers } from '../../support/answers.js';
import { anEvent } from '../../support/events.js';
import { all, openInTest, readerOf } from '../../support/reader.js';
import { scratchFolder } from '../../support/scratch.js';
import { at } from '../../support/story.js';

const archive = scratchFolder();
await writeAnswers(new FolderArchive(archive), 'answers');
const DAYS = 24 * 60;

describe('hard cases', () => {
  test.each(ANSWERS)('%s', async (_, sql, rows) => {
    expect(await all((await openInTest({ archive })).query(sql))).toEqual(rows);
  });

  test.each(NODE_STORIES)('%s, in events, occurrences and node-timeline', async (_, node, story) => {
    const reader = await openInTest({ archive, since: new Date(at(0)) });
    expect((await all(reader.savedQuery('node-timeline', { like: node }))).map(told)).toEqual(story);
    for (const answer of [reader.events({ for: `node/${node}` }), reader.occurrences({ for: `node/${node}` })]) {
      expect((await all(answer)).map(told).sort()).toEqual(story.toSorted());
      expect(await answer.notes()).toEqual([]);
    }
  });

  test.each([
    ['reused-name', 'flinkdeployment/orders'],
    ['no-metadata', 'ns/shop'],
    ['static-pod', 'workload/kube-apiserver'],
    ['indexed-job', 'job/render'],
    ['generated-job', 'job/db-migrate'],
    ['generated-job', 'job/db-migrate-q7w2x'],
    ['long-name', 'cj/billing-monthly-statement-export-to-cold-storage-eu1'],
    ['long-name', 'job/billing-monthly-statement-export-to-cold-storage-eu1-29961240'],
    ['rollout', 'rollout/checkout'],
  ])('%s is all there for %s', async (name, subject) => {
    const events = eventsOf(name);
    expect(await all((await readerOf(events)).events({ for: subject }))).toHaveLength(events.length);
  });
});

describe('counts', () => {
  const version = (count, first, last, more = {}) =>
    anEvent('crash', {
      count,
      firstTimestamp: first === undefined ? null : at(first),
      lastTimestamp: at(last),
      ...more,
    });
  const counts = async (events) =>
    (await all((await readerOf(events)).occurrences())).map((it) => [it.occurrences, it.counted_from]);

  test('an Event that is first archived after two weeks counts from when it began', async () => {
    expect(await counts([version(4000, -14 * DAYS, 0), version(4003, -14 * DAYS, 5)])).toEqual([
      [4000, at(-14 * DAYS)],
      [3, at(0)],
    ]);
  });

  test('an Event is followed across days that hold no version of it', async () => {
    expect(await counts([version(100, -5 * DAYS, -4 * DAYS), version(500, -5 * DAYS, 0)])).toEqual([
      [100, at(-5 * DAYS)],
      [400, at(-4 * DAYS)],
    ]);
  });

  test('a reused name counts anew, also where its count is higher, and is no change of the old Event', async () => {
    const events = [version(2, 0, 1), version(5, 10, 11)];
    expect(await counts(events)).toEqual([
      [2, at(0)],
      [5, at(10)],
    ]);
    expect(await all((await readerOf(events)).savedQuery('version-changes'))).toEqual([]);
  });

  test('with no name, a rising count is one Event, and each count of 1 is another', async () => {
    const bare = (count, last, message) => version(count, undefined, last, { metadata: undefined, message });
    const reader = await readerOf([bare(5, 1, 'rising'), bare(7, 2, 'rising'), bare(1, 3, 'once'), bare(1, 4, 'once')]);
    expect((await all(reader.occurrences())).map(({ occurrences }) => occurrences)).toEqual([5, 2, 1, 1]);
    expect((await all(reader.events())).map(({ count }) => count)).toEqual([7, 1, 1]);
  });
});

describe("a node's story", () => {
  let serial = 0;
  const about = (name, uid, reason, minutes, more = {}) =>
    anEvent(`e${++serial}`, {
      involvedObject: { kind: 'Pod', namespace: 'shop', name, uid },
      reason,
      source: {},
      firstTimestamp: at(minutes),
      lastTimestamp: at(minutes),
      ...more,
    });
  const ran = (name, uid, host, minutes) =>
    about(name, uid, 'Started', minutes, { source: { component: 'kubelet', host } });
  const evicted = (name, minutes) => about(name, undefined, 'Evicted', minutes);

  test.each([
    ['a Pod that has been quiet for 30 days', [ran('db-0', '1', 'a', -30 * DAYS), evicted('db-0', 5)], 'a'],
    [
      'the Pod that had the name',
      [ran('db-0', '1', 'a', -9), ran('db-0', '2', 'b', 1), ran('db-0', '3', 'c', 9), evicted('db-0', 5)],
      'b',
    ],
    [
      'the old Pod, if the new one starts in that second',
      [ran('db-0', '1', 'a', 1), ran('db-0', '2', 'b', 5), evicted('db-0', 5)],
      'a',
    ],
    [
      'the new Pod, though the old one still speaks',
      [ran('db-0', '1', 'a', -3 * DAYS), ran('db-0', '2', 'b', 1), ran('db-0', '1', 'a', 4), evicted('db-0', 5)],
      'b',
    ],
    [
      'a Pod whose node is named only later',
      [about('db-0', '1', 'NodeNotReady', 4), evicted('db-0', 5), ran('db-0', '1', 'a', 9)],
      'a',
    ],
    ['a Pod that was placed with no uid', [ran('db-0', undefined, 'a', 1), about('db-0', '1', 'Evicted', 5)], 'a'],
    ['a static Pod, which has two uids', [ran('etcd-a', 'hash', 'a', 1), about('etcd-a', 'mirror', 'Evicted', 5)], 'a'],
    [
      'a Pod that was preempted',
      [about('db-0', '1', 'Preempted', 4, { message: 'Preempted by pod 2 on node a' }), evicted('db-0', 5)],
      'a',
    ],
    ['no node, where only the next Pod has one', [evicted('db-0', 5), ran('db-0', '2', 'b', 6)], undefined],
    [
      'no node, where only the last Pod had one',
      [ran('db-0', '1', 'a', 1), about('db-0', '2', 'NodeNotReady', 4), evicted('db-0', 5)],
      undefined,
    ],
  ])('an eviction goes with %s', async (_, events, node) => {
    const reader = await readerOf(events, { since: new Date(at(0)) });
    const rows = await all(reader.savedQuery('node-timeline'));
    expect(rows.flatMap((it) => (it.reason === 'Evicted' ? it.node : []))).toEqual(node ? [node] : []);
    const answer = reader.events({ for: `node/${node ?? 'a'}`, reasons: ['Evicted'] });
    expect([(await all(answer)).length, (await answer.notes()).length]).toEqual(node ? [1, 0] : [0, 1]);
  });

  test('names the Pods that could not be placed, and not those that wait for a node', async () => {
    const events = [ran('db-0', '1', 'a', -40 * DAYS), evicted('db-0', 5), about('big', '2', 'FailedScheduling', 5)];
    const reader = await readerOf(events, { since: new Date(at(0)) });
    const pods = [{ cluster: 'prod', namespace: 'shop', name: 'db-0' }];
    const notes = [{ type: 'unplaced-pods', pods, message: expect.stringContaining('shop/db-0') }];
    expect(await reader.events({ for: 'node/a' }).notes()).toEqual(notes);
    expect(await reader.savedQuery('node-timeline').notes()).toEqual(notes);
    expect(await all(reader.savedQuery('unplaced-pods'))).toMatchObject(pods);
    expect(await reader.events({ for: 'node/a', namespace: 'pay' }).notes()).toEqual([]);
  });

  test('is the only question that looks back, and changes no other answer', async () => {
    const totals = [];
    const onProgress = ({ objectsTotal }) => totals.push(objectsTotal);
    const events = [ran('db-0', '1', 'a', -9 * DAYS), ran('db-0', '1', 'a', -8 * DAYS), evicted('db-0', 5)];
    const reader = await readerOf(events, { since: new Date(at(0)), onProgress });
    const before = await all(reader.occurrences());
    expect(new Set(totals)).toEqual(new Set([1]));
    expect(await all(reader.occurrences({ for: 'node/a' }))).toMatchObject([{ reason: 'Evicted', node: 'a' }]);
    expect(new Set(totals)).toEqual(new Set([1, 2]));
    expect(await all(reader.occurrences())).toEqual(before);
  });
});

describe('a workload brings', () => {
  const long = 'j'.repeat(60);
  const objects = [
    ...['StatefulSet/db', 'Pod/db-0', 'PersistentVolumeClaim/data-db-0', 'HorizontalPodAutoscaler/db', 'Service/db'],
    ...['PersistentVolumeClaim/data-db-old-0', 'ConfigMap/db', 'Service/db-old'],
    ...['Job/migrate-2', 'Pod/migrate-2-x2k8q', 'Pod/sweep-27193815--1-2clps', 'Pod/sweep-27193830-3-2clps'],
    ...[`Pod/${long.slice(0, 54)}-12-x2k8q`, `Pod/${long.slice(0, 58)}x2k8q`],
  ];
  const events = objects.map((it) =>
    anEvent(it, { involvedObject: { kind: it.split('/')[0], name: it.split('/')[1] } }),
  );

  test.each([
    ['sts/db', [0, 1, 2, 3, 4]],
    ['job/migrate-2', [8, 9]],
    ['cj/sweep', [10, 11]],
    ['job/sweep-27193815', [10]],
    [`job/${long}`, [12, 13]],
    [`deploy/${long}`, [13]],
  ])('what is its own: %s', async (subject, indexes) => {
    const found = await all((await readerOf(events)).events({ for: subject }));
    expect(found.map(({ event_name }) => event_name).sort()).toEqual(indexes.map((index) => objects[index]).sort());
  });
});

describe('an empty answer', () => {
  test.each([
    [{ types: ['Warn'] }, 'Warning'],
    [{ reasons: ['BackOf'] }, 'BackOff'],
    [{ namespace: ['shpo'] }, 'shop'],
    [{ namespace: 'sh*' }, 'shop'],
    [{ for: 'rollout/check*' }, 'checkout'],
    [{ for: 'rolout/checkout' }, 'rollout'],
    [{ for: 'sts/checkout' }, 'workload/checkout'],
    [{ for: 'pod/checkout' }, 'workload/checkout'],
    [{ for: 'node/node' }, 'node-a'],
    [{ grep: 'back.*off' }, undefined],
  ])('for %j has a hint', async (filters, suggestion) => {
    const answer = (await readerOf(eventsOf('rollout'))).events(filters);
    expect(await all(answer)).toEqual([]);
    expect(await answer.hints()).toEqual([expect.objectContaining({ option: Object.keys(filters)[0] })]);
    expect((await answer.hints())[0].suggestion).toBe(suggestion);
  });

  test('of a saved query has one for its pattern, and a value that could match has none', async () => {
    const reader = await readerOf(eventsOf('rollout'));
    const hints = (like) => reader.savedQuery('scheduling-failures', { like }).hints();
    expect(await hints('check*')).toMatchObject([{ option: 'like', suggestion: 'check%' }]);
    expect(await hints('check')).toMatchObject([{ suggestion: 'checkout' }]);
    expect(await hints('checkout')).toEqual([]);
    expect(await reader.events({ types: ['normal'], namespace: 'shop', for: 'ro/checkout' }).hints()).toEqual([]);
  });
});
