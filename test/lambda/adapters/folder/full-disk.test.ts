import { expect, test, vi } from 'vitest';
import { folderWorld } from '../../../support/archives.js';
import { objectsIn, recordsIn } from '../../../support/stored.js';

// Filling a real disk needs the right to mount one. Here a write stores half of its bytes and then fails.
const disk = vi.hoisted(() => ({ isFull: false }));
vi.mock('node:fs/promises', async (original) => {
  const fs = await original();
  const open = async (...args) => {
    const file = await fs.open(...args);
    const writeFile = async (body) => {
      await file.write(Buffer.from(body).subarray(0, body.length / 2));
      throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
    };
    return disk.isFull ? Object.assign(file, { writeFile }) : file;
  };
  return { ...fs, open };
});

test('a full disk changes no file, and the next run catches up', async () => {
  const { folder, world } = folderWorld();
  await world.run();
  const before = objectsIn(folder);
  world.source.create('a');
  disk.isFull = true;
  await expect(world.run()).rejects.toThrow(/^prod: cannot write .*\(ENOSPC\)\. The disk is full: free some space/);
  expect(objectsIn(folder)).toEqual(before);
  disk.isFull = false;
  await world.run();
  expect(recordsIn(folder)).toHaveLength(1);
});
