import { mkdirSync, renameSync, statSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { DayStore } from '../../days/files.js';
import { assertDerived } from '../../log/keys.js';
import type { Chunks, StoredObject } from '../../log/ports.js';
import { type FolderArchive, tagOf } from './archive.js';
import { explainFileError, viaTemporary } from './files.js';

/**
 * A folder has no conditional rename, so two processes can pass the condition in the same instant. That costs a file
 * that is made again, and no answer: a folder's readers check each file's hash.
 */
export class FolderDayStore implements DayStore {
  readonly #archive: FolderArchive;

  constructor(archive: FolderArchive) {
    this.#archive = archive;
  }

  async listAll(prefix: string): Promise<StoredObject[]> {
    const { objects, prefixes } = await this.#archive.list(prefix);
    for (const below of prefixes) objects.push(...(await this.listAll(below)));
    return objects.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async replace(key: string, chunks: Chunks, expected: string | undefined): Promise<string | undefined> {
    const path = this.#path(key);
    return viaTemporary({ root: this.#archive.url, path }, chunks, async (temporary) => {
      const current = statSync(path, { throwIfNoEntry: false });
      if ((current && tagOf(current)) !== expected) return undefined;
      mkdirSync(dirname(path), { recursive: true });
      renameSync(temporary, path);
      return tagOf(statSync(path));
    });
  }

  async remove(key: string): Promise<void> {
    const path = this.#path(key);
    await rm(path, { force: true }).catch((error: unknown) => {
      throw explainFileError(error, 'write', path);
    });
    // As in a bucket, a folder goes with its last object.
    await rmdir(dirname(path)).catch(() => {});
  }

  #path(key: string): string {
    assertDerived(key);
    return join(this.#archive.url, key);
  }
}
