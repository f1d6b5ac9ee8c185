import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { FolderArchive } from '../../lambda/stores/folder/archive.js';
import { DamagedError, NewerFormatError, openArchive, UsageError } from '../../query/index.js';
import { folderWorld } from '../support/archives.js';
import { all } from '../support/reader.js';
import { scratchFolder } from '../support/scratch.js';
import { batchKeys, objectsIn, recordsIn } from '../support/stored.js';
import { at, writeStory } from '../support/story.js';

const story = scratchFolder();
await writeStory(new FolderArchive(story));
beforeEach(() => {
  process.env.XDG_CACHE_HOME = scratchFolder();
});

const ENDLESS = 'SELECT sum(hash(range)) FROM range(1000000000000)';
const leftBehind = () =>
  readdirSync(join(process.env.XDG_CACHE_HOME, 'kube-logbook', 'segments')).filter((it) => !it.endsWith('.parquet'));

async function open(options = {}) {
  const archive = await openArchive({ archive: story, cluster: 'prod', ...options });
  onTestFinished(() => archive.close());
  return archive;
}

describe('answers', () => {
  test('events gives the records as they are stored', async () => {
    const archive = await open();
    const latest = recordsIn(story).find(({ cluster, count }) => cluster === 'prod' && count === 9);
    expect(await all(archive.events({ namespace: 'shop', for: 'deploy/cart', types: ['Warning'] }))).toEqual([latest]);
    expect(
      await all(archive.events({ reasons: ['backoff'], allVersions: true, tail: 2, columns: ['count', 'workload'] })),
    ).toEqual([
      { count: 5, workload: 'cart' },
      { count: 9, workload: 'cart' },
    ]);
  });

  test('occurrences and the saved queries count from before the range', async () => {
    const archive = await open({ since: new Date(at(0)) });
    expect(await all(archive.occurrences({ types: ['Warning'] }))).toMatchObject([
      { time: at(1), count: 5, occurrences: 2, event: 1 },
      { time: at(70), count: 9, occurrences: 4, event: 1 },
    ]);
    expect(await all(archive.savedQuery('top-warnings', { like: 'ca%' }))).toMatchObject([{ occurrences: 6 }]);
  });

  test('coverage has the gaps of the range', async () => {
    const { coverage } = await open({ since: new Date(at(30)), until: new Date(at(40)) });
    expect(coverage).toMatchObject({
      gaps: [{ reason: 'events-expired' }],
      warnings: expect.arrayContaining([expect.stringContaining('gap')]),
    });
  });

  test('a NUL in a filter is text, and a decimal that a number would round is text too', async () => {
    const archive = await open();
    expect(await all(archive.events({ grep: 'a\0b' }))).toEqual([]);
    expect(await all(archive.query('SELECT 9007199254740993::DECIMAL(38, 0) AS n'))).toEqual([
      { n: '9007199254740993' },
    ]);
  });

  test('progress ends at the total', async () => {
    const seen = [];
    await open({ onProgress: (progress) => seen.push(progress) });
    expect(seen.at(-1)).toEqual({ objectsRead: 4, objectsTotal: 4 });
  });

  test('an answer can be read again, and left half read', async () => {
    const rows = (await open()).query('SELECT range AS n FROM range(5000)');
    expect(await rows.columns()).toEqual(['n']);
    for await (const _ of rows) break;
    expect(await all(rows)).toHaveLength(5000);
  });

  test('two archives are open at once, and closing one leaves the other', async () => {
    const { folder, world } = folderWorld();
    world.source.create('only');
    await world.run();
    const [first, second] = await Promise.all([open(), open({ archive: folder })]);
    const count = (archive) => all(archive.query('SELECT count(*) AS n FROM events'));
    expect(await Promise.all([count(first), count(second)])).toEqual([[{ n: 6 }], [{ n: 1 }]]);
    await first.close();
    expect(await count(second)).toEqual([{ n: 1 }]);
  });
});

describe('closing', () => {
  test('stops a query, and leaves no work folder and no process handler', async () => {
    const handlers = () => process.eventNames().map((name) => [name, process.listenerCount(name)]);
    const before = handlers();
    const archive = await open();
    expect([handlers(), leftBehind().length]).toEqual([before, 1]);
    const running = all(archive.query(ENDLESS)).catch((error) => error);
    await archive.close();
    expect((await running).message).toMatch(/the archive is closed/);
    expect(leftBehind()).toEqual([]);
  });

  test('never lets half an answer pass for a whole one', async () => {
    const archive = await open();
    const read = async () => {
      for await (const _ of archive.events()) await archive.close();
    };
    await expect(read()).rejects.toThrow(/the archive is closed/);
  });

  test('follows the signal, while the archive opens and after', async () => {
    const reason = new Error('enough');
    const early = new AbortController();
    await expect(open({ signal: early.signal, onProgress: () => early.abort(reason) })).rejects.toBe(reason);
    expect(leftBehind()).toEqual([]);

    const late = new AbortController();
    const archive = await open({ signal: late.signal });
    const running = all(archive.query(ENDLESS));
    late.abort(reason);
    await expect(running).rejects.toBe(reason);
    await expect.poll(leftBehind, { timeout: 30_000 }).toEqual([]);
  });
});

describe('errors', () => {
  test.each([
    [DamagedError, 'junk'],
    [NewerFormatError, gzipSync('{"format":99,"raw":"{}"}\n')],
  ])('an object that cannot be read has its class, and nothing is left behind: %#', async (kind, bytes) => {
    const archive = scratchFolder();
    cpSync(story, archive, { recursive: true });
    writeFileSync(join(archive, batchKeys(objectsIn(archive)).filter((key) => key.includes('=prod'))[1]), bytes);
    await expect(open({ archive })).rejects.toBeInstanceOf(kind);
    expect(leftBehind()).toEqual([]);
  });

  test.each([
    [{ since: '1h' }, /^since must be a valid Date/],
    [{ until: new Date('soon') }, /^until must be a valid Date/],
    [{ since: new Date(2), until: new Date(1) }, /^since .* is after until/],
    [{ archive: undefined }, /^archive is missing/],
    [{ clusters: ['prod'] }, /no option "clusters"\. Did you mean cluster\?/],
  ])('the options %j are refused', async (options, message) => {
    await expect(open(options)).rejects.toMatchObject({ name: 'UsageError', message: expect.stringMatching(message) });
  });

  test.each([
    { type: 'Warning' },
    { types: 'Warning' },
    { types: [] },
    { namespace: [] },
    { namespace: '' },
    { for: 'web' },
    { tail: '1; --' },
    { columns: ['1'] },
  ])('the filters %j are refused, and not passed over', async (filters) => {
    const archive = await open();
    expect(() => archive.events(filters)).toThrow(UsageError);
  });
});
