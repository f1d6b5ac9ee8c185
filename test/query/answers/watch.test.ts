// slow: it opens an archive for each case
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TransientError, UsageError } from '../../../lambda/errors.js';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../../lambda/stores/folder/checkpoints.js';
import { DAY, HOUR, MINUTE } from '../../../lambda/time.js';
import { followLogs } from '../../../query/answers/watch.js';
import { commandsOn } from '../../support/archives.js';
import { startCli } from '../../support/cli.js';
import { Feed } from '../../support/feed.js';
import { all, openInTest } from '../../support/reader.js';
import { scratchFolder } from '../../support/scratch.js';
import { waitFor } from '../../support/servers/process.js';
import { batchKeys } from '../../support/stored.js';

async function folderFeed() {
  const archive = scratchFolder();
  const ports = { archive: new FolderArchive(archive), checkpoints: new FileCheckpointStore(archive) };
  const feed = new Feed({ ...ports, now: Date.now() - HOUR });
  await feed.collect([feed.happen('old')]);
  return { archive, feed };
}

/** The names in each of the next `count` blocks. */
async function take(blocks, count) {
  const taken = [];
  for await (const rows of blocks) {
    taken.push(rows.map(({ name }) => name));
    if (taken.length === count) break;
  }
  return taken;
}

describe('the library', () => {
  test('goes on where events ends, whenever a batch was written, and across midnight', async () => {
    const { archive, feed } = await folderFeed();
    const reader = await openInTest({ archive });
    await feed.collect([feed.happen('early')]);
    expect((await all(reader.events())).map(({ name }) => name)).toEqual(['old']);
    const watching = take(reader.watch({ intervalMs: 10 }), 2);
    await feed.collect([feed.happen('next-day')], DAY);
    expect(await watching).toEqual([['early'], ['next-day']]);
    expect(reader.coverage.warnings.at(-1)).toContain('Events may be missing in a gap: events-expired');
  });

  test('gives the records that events would', async () => {
    const { archive, feed } = await folderFeed();
    const filters = { for: 'deploy/web', reasons: ['backoff'], grep: 'RESTART' };
    const watch = (await openInTest({ archive })).watch({ ...filters, intervalMs: 10 })[Symbol.asyncIterator]();
    await feed.collect([feed.happen('web-api-64c966cf88-x2k8q')]);
    const pod = 'web-64c966cf88-x2k8q';
    await feed.collect([feed.happen(pod), feed.happen(pod), feed.happen(pod, 1, { reason: 'Pulled' })]);
    const expected = await all((await openInTest({ archive })).events(filters));
    expect(expected).toMatchObject([{ name: pod, count: 2 }]);
    expect((await watch.next()).value).toEqual(expected);
  });

  test("places a Pod on a node by what came before the watch, and by the watch's own batches", async () => {
    const { archive, feed } = await folderFeed();
    const about = (name, reason, message = '') =>
      feed.happen(name, 1, {
        ...{ reason, message, source: { component: 'controller' } },
        involvedObject: { kind: 'Pod', namespace: 'shop', name, uid: name },
      });
    const placed = (name, node) => about(name, 'Scheduled', `Successfully assigned shop/${name} to ${node}`);
    await feed.collect([placed('a', 'node-x'), placed('c', 'node-y')]);
    const reader = await openInTest({ archive });
    await feed.collect([placed('b', 'node-x')]);
    await feed.collect(['a', 'b', 'c'].map((name) => about(name, 'TaintManagerEviction')));
    const watch = reader.watch({ for: 'node/node-x', columns: ['name'], intervalMs: 10 });
    expect(await take(watch, 2)).toEqual([['b'], ['a', 'b']]);
  });

  test('ends with an error when the archive is closed, and refuses a range with an end', async () => {
    const { archive } = await folderFeed();
    const reader = await openInTest({ archive });
    const watching = take(reader.watch({ intervalMs: HOUR }), 1).catch((error) => error);
    await reader.close();
    expect(await watching).toBeInstanceOf(UsageError);
    const bounded = await openInTest({ archive, until: new Date() });
    expect(() => bounded.watch()).toThrow(/a watch has no end/);
  });
});

describe('following a log', () => {
  /** It has polled once when this resolves. `fault` is thrown by each request while it is set. */
  async function follow(feed, clusters = ['prod']) {
    const state = { requests: 0, polls: 0, fault: undefined, keys: [], warnings: [], now: feed.now };
    const counting =
      (name) =>
      async (...args) => {
        state.requests += 1;
        if (state.fault) throw state.fault;
        return feed.archive[name](...args);
      };
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const batches = followLogs({
      ...{ archive: { url: 'memory:', read: counting('read'), list: counting('list') }, seen: feed.archive, clusters },
      ...{ takesNewClusters: true, signal: stop.signal, clock: () => state.now },
      onWarning: (message) => state.warnings.push(message),
      get interval() {
        state.polls += 1;
        return 1;
      },
    });
    state.ended = (async () => {
      for await (const { key } of batches) state.keys.push(key);
    })().catch((error) => error);
    state.settle = async () => {
      const { polls } = state;
      await waitFor('polls', () => state.polls > polls + 2);
    };
    await state.settle();
    return state;
  }
  async function started() {
    const feed = new Feed();
    await feed.collect([feed.happen('a')]);
    return { feed, state: await follow(feed) };
  }

  test('takes one request a poll, and one more for each batch', async () => {
    const { feed, state } = await started();
    await feed.collect([feed.happen('b')]);
    await state.settle();
    expect(state.keys).toEqual(batchKeys(feed.archive.objects).slice(1));
    expect(state.requests).toBe(state.polls + 1);
  });

  test('outlasts a passing fault, and skips nothing', async () => {
    const { feed, state } = await started();
    state.fault = new TransientError('S3 timed out.');
    await feed.collect([feed.happen('b')]);
    await state.settle();
    state.fault = undefined;
    await state.settle();
    expect(state.keys).toHaveLength(1);
    expect(state.warnings).toEqual([expect.stringContaining('keeps trying'), expect.stringContaining('read again')]);
    state.fault = new Error('denied');
    expect(await state.ended).toBe(state.fault);
  });

  test('says once that the log is silent', async () => {
    const { state } = await started();
    for (const _ of [1, 2]) {
      state.now += 11 * MINUTE;
      await state.settle();
    }
    expect(state.warnings).toEqual([expect.stringContaining('no batch has come for 10m')]);
  });

  test('gets past a batch that was deleted before it was read, and says so', async () => {
    const { feed, state } = await started();
    state.fault = new TransientError('asleep');
    for (const name of 'bc') await feed.collect([feed.happen(name)]);
    feed.archive.objects.delete(batchKeys(feed.archive.objects)[1]);
    Object.assign(state, { fault: undefined, now: state.now + 11 * MINUTE });
    await state.settle();
    expect(state.warnings).toContainEqual(expect.stringContaining('batch 2 is not in the log'));
    expect(state.keys).toEqual(batchKeys(feed.archive.objects).slice(1));
  });

  test('takes up a cluster that appears, from its first batch', async () => {
    const { feed, state } = await started();
    feed.cluster = 'dev';
    await feed.collect([feed.happen('b')]);
    state.now += MINUTE;
    await state.settle();
    expect(state.keys).toEqual([expect.stringMatching(/cluster=dev.*0001\.ndjson/)]);
  });
});

describe('events --watch', () => {
  test.each([
    ['table', (line) => /Pod\/(\S+)/.exec(line)?.[1] ?? 'heading', ['heading', 'old', 'new']],
    ['json', (line) => JSON.parse(line).name, ['old', 'new']],
  ])('prints what is there and then what comes, as %s', async (format, nameIn, expected) => {
    const { archive, feed } = await folderFeed();
    const { child, done } = startCli(['events', '-w', '--types', 'Warning', '-o', format], commandsOn(archive));
    onTestFinished(() => child.kill());
    let shown = '';
    child.stdout.on('data', (chunk) => {
      shown += chunk;
    });
    await waitFor('the old Event', () => shown.includes('old'));
    await feed.collect([feed.happen('new'), feed.happen('calm', 1, { type: 'Normal' })]);
    await waitFor('the new Event', () => shown.includes('new'));
    child.kill('SIGINT');
    expect((await done).stdout.trim().split('\n').map(nameIn)).toEqual(expected);
  });

  test('with --tail 0 prints only what comes', async () => {
    const { archive, feed } = await folderFeed();
    const { child, done } = startCli(['events', '-w', '--tail', '0', '-o', 'csv'], commandsOn(archive));
    onTestFinished(() => child.kill());
    await once(child.stdout, 'data');
    await feed.collect([feed.happen('fresh')]);
    await once(child.stdout, 'data');
    child.kill('SIGINT');
    expect((await done).stdout.trim().split('\n').slice(1)).toEqual([expect.stringContaining(',fresh,')]);
  });

  test('refuses --until', async () => {
    const { status, stderr } = await commandsOn(scratchFolder()).run('events', '--watch', '--until', '1h');
    expect([status, stderr]).toEqual([2, expect.stringContaining('cannot be used with')]);
  });
});
