import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Archive, Listing } from '../../archive/ports.js';
import { entriesOf, ifPresent, publish } from './files.js';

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

  async list(prefix: string): Promise<Listing> {
    const listing: Listing = { prefixes: [], objects: [] };
    const names = (await entriesOf(join(this.url, prefix))).map(({ name }) => name);
    for (const name of names.filter((it) => !it.startsWith('_')).sort()) {
      const key = prefix + name;
      const stats = statSync(join(this.url, key), { throwIfNoEntry: false });
      if (stats?.isDirectory()) listing.prefixes.push(`${key}/`);
      else if (stats) listing.objects.push({ key, size: stats.size, tag: `${stats.ino}-${stats.ctimeMs}` });
    }
    return listing;
  }
}

function readStart(path: string, length: number): Buffer {
  const [file, buffer] = [openSync(path, 'r'), Buffer.alloc(length)];
  try {
    return buffer.subarray(0, readSync(file, buffer, 0, length, 0));
  } finally {
    closeSync(file);
  }
}
