import { expect, test } from 'vitest';

export const fresh = { format: 1, nextBatch: 1, day: '2026-03-04', createdAt: '2026-03-04T10:00:00.000Z' };
export const later = {
  ...fresh,
  nextBatch: 2,
  clusterUid: 'uid',
  resourceVersion: '123456789012345678901234567890123456789012345',
  coveredUntil: '2026-03-04T10:01:00.000Z',
};

export function checkpointContract(open) {
  test('a checkpoint is created only where there is none', async () => {
    const store = await open();
    expect(await store.load('prod')).toBeUndefined();
    expect(await store.write('prod', fresh, 'absent')).toBe('written');
    expect(await store.write('prod', later, 'absent')).toBe('moved');
    expect(await store.load('prod')).toStrictEqual(fresh);
  });

  test('a write needs the nextBatch that it expects', async () => {
    const store = await open();
    expect(await store.write('prod', later, { nextBatch: 1 })).toBe('moved');
    await store.write('prod', fresh, 'absent');
    expect(await store.write('prod', later, { nextBatch: 7 })).toBe('moved');
    expect(await store.write('prod', later, { nextBatch: 1 })).toBe('written');
    expect(await store.load('prod')).toStrictEqual(later);
  });

  test('a heartbeat needs the coveredUntil that it expects too', async () => {
    const store = await open();
    await store.write('prod', later, 'absent');
    const beat = { ...later, coveredUntil: '2026-03-04T10:02:00.000Z' };
    const expected = { nextBatch: 2, coveredUntil: later.coveredUntil };
    expect(await store.write('prod', beat, expected)).toBe('written');
    expect(await store.write('prod', later, expected)).toBe('moved');
    expect(await store.load('prod')).toStrictEqual(beat);
  });

  test('a write replaces the whole checkpoint', async () => {
    const store = await open();
    await store.write('prod', later, 'absent');
    await store.write('prod', fresh, { nextBatch: 2 });
    expect(await store.load('prod')).toStrictEqual(fresh);
  });

  test('an unfinished list and an unconfirmed replay come back whole', async () => {
    const store = await open();
    const { coveredUntil: time } = later;
    const pass = { origin: 'list', revision: '7', startedAt: time, next: { token: 'a=', pageSize: 9 }, gap: undefined };
    const unconfirmed = { provenUntil: time, head: '8', headAt: time };
    const checkpoint = { ...later, format: 2, pass, unconfirmed, unreportedGaps: 1 };
    await store.write('prod', checkpoint, 'absent');
    expect(await store.load('prod')).toEqual(checkpoint);
  });

  test('of racing writes exactly one wins', async () => {
    const store = await open();
    await store.write('prod', fresh, 'absent');
    const rivals = [...'abcdefgh'].map((clusterUid) => ({ ...later, clusterUid }));
    const results = await Promise.all(rivals.map((rival) => store.write('prod', rival, { nextBatch: 1 })));
    expect(results.filter((result) => result === 'written')).toHaveLength(1);
    expect(await store.load('prod')).toStrictEqual(rivals[results.indexOf('written')]);
  });

  test('each cluster has its own', async () => {
    const store = await open();
    expect(await store.clusters()).toEqual([]);
    await store.write('prod.eu', later, 'absent');
    await store.write('prod', fresh, 'absent');
    expect(await store.clusters()).toEqual(['prod', 'prod.eu']);
    expect(await store.load('prod')).toStrictEqual(fresh);
  });
}
