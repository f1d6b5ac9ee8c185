import { closeSync, createReadStream, openSync, readFileSync, readSync, type Stats, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { codeOf } from '../../errors.js';
import { deletedMeanwhile } from '../../log/objects.js';
import type { Archive, Listing } from '../../log/ports.js';
import { entriesOf, explainFileError, ifPresent, publish } from './files.js';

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
      length === undefined ? readFileSync(path) : readStart(path, length),
    );
  }

  async *stream(key: string): AsyncGenerator<Buffer> {
    const path = join(this.url, key);
    try {
      yield* createReadStream(path);
    } catch (error) {
      throw codeOf(error) === 'ENOENT' ? deletedMeanwhile(this, key) : explainFileError(error, 'read', path);
    }
  }

  async list(prefix: string, nameStart = ''): Promise<Listing> {
    const listing: Listing = { prefixes: [], objects: [] };
    const names = (await entriesOf(join(this.url, prefix))).map(({ name }) => name);
    for (const name of names.filter((it) => it.startsWith(nameStart)).sort()) {
      const key = prefix + name;
      const stats = await ifPresent(join(this.url, key), async (path) => statSync(path));
      if (stats?.isDirectory()) listing.prefixes.push(`${key}/`);
      else if (stats) listing.objects.push({ key, size: stats.size, tag: tagOf(stats) });
    }
    // The slash counts: "prod-eu/" comes before "prod/".
    listing.prefixes.sort();
    return listing;
  }
}

export function tagOf({ ino, ctimeMs }: Stats): string {
  return `${ino}-${ctimeMs}`;
}

function readStart(path: string, length: number): Buffer {
  const buffer = Buffer.alloc(length);
  const file = openSync(path, 'r');
  try {
    return buffer.subarray(0, readSync(file, buffer, 0, length, 0));
  } finally {
    closeSync(file);
  }
}
