import fs from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { DayStore } from '../../days/files.js';
import { codeOf } from '../../errors.js';
import { assertDerived } from '../../log/keys.js';
import { deletedMeanwhile } from '../../log/objects.js';
import type { Archive, Chunks, Listing, StoredObject } from '../../log/ports.js';
import { entriesOf, explainFileError, ifPresent, publish, viaTemporary } from './files.js';

/** An archive in a folder, laid out as in a bucket. A day has 1,440 small files, for which blocking calls are quicker. */
export class FolderArchive implements Archive {
  readonly url: string;

  constructor(folder: string) {
    this.url = resolve(folder);
  }

  putIfAbsent(key: string, body: Buffer): Promise<'created' | 'exists'> {
    return publish(this.url, join(this.url, key), body);
  }

  read(key: string, length?: number): Promise<Buffer | undefined> {
    return ifPresent(join(this.url, key), async (path) =>
      length === undefined ? fs.readFileSync(path) : readStart(path, length),
    );
  }

  async *stream(key: string): AsyncGenerator<Buffer> {
    const path = join(this.url, key);
    try {
      yield* fs.createReadStream(path);
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? deletedMeanwhile(this, key) : explainFileError(error, 'read', path);
    }
  }

  async list(prefix: string, nameStart = ''): Promise<Listing> {
    const listing: Listing = { prefixes: [], objects: [] };
    const names = (await entriesOf(join(this.url, prefix))).map(({ name }) => name);
    for (const name of names.filter((it) => it.startsWith(nameStart)).sort()) {
      const key = prefix + name;
      const stats = await ifPresent(join(this.url, key), async (path) => fs.statSync(path));
      if (stats?.isDirectory()) listing.prefixes.push(`${key}/`);
      else if (stats) listing.objects.push({ key, size: stats.size, tag: tagOf(stats) });
    }
    // The slash counts: "prod-eu/" comes before "prod/".
    listing.prefixes.sort();
    return listing;
  }
}

export function tagOf({ ino, ctimeMs }: fs.Stats): string {
  return `${ino}-${ctimeMs}`;
}

function readStart(path: string, length: number): Buffer {
  const buffer = Buffer.alloc(length);
  const file = fs.openSync(path, 'r');
  try {
    return buffer.subarray(0, fs.readSync(file, buffer, 0, length, 0));
  } finally {
    fs.closeSync(file);
  }
}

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
      const current = fs.statSync(path, { throwIfNoEntry: false });
      if ((current && tagOf(current)) !== expected) return undefined;
      fs.mkdirSync(dirname(path), { recursive: true });
      fs.renameSync(temporary, path);
      return tagOf(fs.statSync(path));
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
