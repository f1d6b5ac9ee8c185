import { open } from 'node:fs/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWorld } from '../../../support/archives.js';
import { objectsIn, recordsIn } from '../../../support/stored.js';

/** Filling a real disk needs the right to mount one. Here a write stores half of its bytes and then fails. */
async function fillDisk() {
  const anyFile = await open('package.json');
  await anyFile.close();
  const full = vi.spyOn(Object.getPrototypeOf(anyFile), 'writeFile').mockImplementation(async function (body) {
    await this.write(Buffer.from(body).subarray(0, body.length / 2));
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  });
  const free = () => full.mockRestore();
  onTestFinished(free);
  return free;
}

test('a full disk changes no file, and the next run catches up', async () => {
  const { folder, world } = folderWorld();
  await world.run();
  const before = objectsIn(folder);
  world.source.create('a');
  const freeDisk = await fillDisk();
  await expect(world.run()).rejects.toThrow(/^prod: cannot write .*\(ENOSPC\)\. The disk is full: free some space/);
  expect(objectsIn(folder)).toEqual(before);
  freeDisk();
  await world.run();
  expect(recordsIn(folder)).toHaveLength(1);
});
