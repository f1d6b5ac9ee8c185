import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';

export function archiveContract(open) {
  test('an object comes back whole, or just its start', async () => {
    const archive = await open();
    const body = randomBytes(200_000);
    expect(await archive.putIfAbsent('events/cluster=a/x.gz', body)).toBe('created');
    expect((await archive.read('events/cluster=a/x.gz')).equals(body)).toBe(true);
    expect(await archive.read('events/cluster=a/x.gz', 10)).toEqual(body.subarray(0, 10));
  });

  test('asking for more than there is gives what there is', async () => {
    const archive = await open();
    await archive.putIfAbsent('short', Buffer.from('abc'));
    await archive.putIfAbsent('empty', Buffer.alloc(0));
    expect(await archive.read('short', 1000)).toEqual(Buffer.from('abc'));
    expect(await archive.read('empty', 1000)).toEqual(Buffer.alloc(0));
  });

  test('what is missing reads as nothing', async () => {
    const archive = await open();
    expect(await archive.read('events/none')).toBeUndefined();
    expect(await archive.read('events/none', 10)).toBeUndefined();
    expect(await archive.list('events/')).toEqual({ prefixes: [], objects: [] });
  });

  test('a second put changes nothing, even with the same bytes', async () => {
    const archive = await open();
    await archive.putIfAbsent('a/key', Buffer.from('first'));
    expect(await archive.putIfAbsent('a/key', Buffer.from('second'))).toBe('exists');
    expect(await archive.putIfAbsent('a/key', Buffer.from('first'))).toBe('exists');
    expect(String(await archive.read('a/key'))).toBe('first');
  });

  test('of racing puts exactly one wins, and its bytes are the ones stored', async () => {
    const archive = await open();
    const results = await Promise.all([...'abcdefgh'].map((body) => archive.putIfAbsent('a/key', Buffer.from(body))));
    expect(results.filter((result) => result === 'created')).toHaveLength(1);
    expect(String(await archive.read('a/key'))).toBe('abcdefgh'[results.indexOf('created')]);
  });

  test('a listing shows one level, in order', async () => {
    const archive = await open();
    for (const key of ['e/b/2', 'e/b/1', 'e/a/1', 'e/z', 'e/y', 'ee/x'])
      await archive.putIfAbsent(key, Buffer.from(key));
    expect(await archive.list('e/')).toEqual({
      prefixes: ['e/a/', 'e/b/'],
      objects: ['e/y', 'e/z'].map((key) => ({ key, size: 3, tag: expect.stringMatching(/./) })),
    });
  });

  test('a listing hides no name, and a slash counts in its order', async () => {
    const archive = await open();
    for (const key of ['e/_x', 'e/.y', 'e/_z/1', 'e/prod/1', 'e/prod-eu/1'])
      await archive.putIfAbsent(key, Buffer.from('x'));
    const { prefixes, objects } = await archive.list('e/');
    expect(prefixes).toEqual(['e/_z/', 'e/prod-eu/', 'e/prod/']);
    expect(objects.map(({ key }) => key)).toEqual(['e/.y', 'e/_x']);
  });

  test('a listing by the start of names has just those that start so', async () => {
    const archive = await open();
    for (const key of ['e/1', 'e/import-a', 'e/import-b', 'e/z']) await archive.putIfAbsent(key, Buffer.from('x'));
    const keys = (await archive.list('e/', 'import-')).objects.map(({ key }) => key);
    expect(keys).toEqual(['e/import-a', 'e/import-b']);
  });

  test('an object streams whole, and one that is gone is a failure that may pass', async () => {
    const archive = await open();
    const body = randomBytes(1_000_000);
    await archive.putIfAbsent('a/key', body);
    expect((await buffer(archive.stream('a/key'))).equals(body)).toBe(true);
    await expect(buffer(archive.stream('a/none'))).rejects.toMatchObject({ name: 'TransientError' });
  });

  test("a listing goes past S3's page of 1,000", async () => {
    const archive = await open();
    const keys = Array.from({ length: 1010 }, (_, index) => `day/${String(index).padStart(4, '0')}`);
    for (let start = 0; start < keys.length; start += 10) {
      await Promise.all(keys.slice(start, start + 10).map((key) => archive.putIfAbsent(key, Buffer.from('x'))));
    }
    expect((await archive.list('day/')).objects.map(({ key }) => key)).toEqual(keys);
  });
}
