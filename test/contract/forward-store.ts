import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';

const KEY = { cluster: 'prod.eu', destination: 'on-call' };

export function forwardStoreContract(open) {
  test('a write lands only on the version before it', async () => {
    const store = await open();
    expect([await store.read(KEY), await store.readBytes(KEY)]).toEqual([undefined, undefined]);
    expect(await store.write(KEY, { version: 2, text: 'early' })).toBe('moved');
    expect(await store.write(KEY, { version: 1, text: 'one' })).toBe('written');
    expect(await store.write(KEY, { version: 1, text: 'rival' })).toBe('moved');
    expect(await store.write(KEY, { version: 2, text: 'twö' })).toBe('written');
    expect(await store.write(KEY, { version: 1, text: 'late' })).toBe('moved');
    expect(await store.read(KEY)).toEqual({ version: 2, text: 'twö' });
  });

  test('of rivals, one wins', async () => {
    const store = await open();
    await store.write(KEY, { version: 1, text: '' });
    const results = await Promise.all([0, 1, 2].map((index) => store.write(KEY, { version: 2, text: `${index}` })));
    expect(results.toSorted()).toEqual(['moved', 'moved', 'written']);
    expect([(await store.read(KEY)).text, await store.keys()]).toEqual([`${results.indexOf('written')}`, [KEY]]);
  });
}

export function memoryStoreContract(open) {
  const NAME = 'prod.eu/_alerts';

  test('a document is replaced only by one who has read it', async () => {
    const store = await open();
    const [one, two] = [randomBytes(10), randomBytes(900_000)];
    expect(await store.read(NAME)).toBeUndefined();
    const first = await store.write(NAME, one, undefined);
    expect([await store.write(NAME, two, undefined), await store.read(NAME)]).toEqual([
      undefined,
      { bytes: one, tag: first },
    ]);
    const second = await store.write(NAME, two, first);
    expect(await store.write(NAME, one, first)).toBeUndefined();
    const { bytes, tag } = await store.read(NAME);
    expect([bytes.equals(two), tag]).toEqual([true, second]);
  });

  test('of rivals, one wins whole', async () => {
    const store = await open();
    const tag = await store.write(NAME, randomBytes(10), undefined);
    const rivals = [0, 1, 2].map(() => randomBytes(50_000));
    const tags = await Promise.all(rivals.map((it) => store.write(NAME, it, tag)));
    expect(tags.filter(Boolean)).toHaveLength(1);
    expect((await store.read(NAME)).bytes.equals(rivals[tags.findIndex(Boolean)])).toBe(true);
  });
}
