import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { padded } from '../../log/keys.js';
import { damaged, type Stored } from '../../stored.js';
import { entriesOf, ifPresent, publish } from './files.js';

interface Generation {
  number: number;
  stored: Stored;
  bytes: Buffer;
}

/**
 * A value that changes, as a folder of files `_<12 digits>.<extension>`. The highest number counts, and a write
 * publishes the next one, which only one writer can. There is no lock for a killed run to leave behind.
 */
export class Generations {
  readonly folder: string;
  readonly #root: string;
  readonly #extension: string;

  /** `path` is that of the folder within the archive at `root`. */
  constructor(root: string, path: string, extension: string) {
    this.folder = join(root, path);
    this.#root = root;
    this.#extension = extension;
  }

  /** Highest first. */
  async numbers(): Promise<number[]> {
    const pattern = new RegExp(`^_(\\d{12})\\.${this.#extension}$`);
    const entries = await entriesOf(this.folder);
    return entries.flatMap(({ name }) => pattern.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => b - a);
  }

  /** It lists again where a writer has removed the file meanwhile. */
  async newest(describe: (path: string) => Stored): Promise<Generation | undefined> {
    let vanished: number | undefined;
    for (;;) {
      const [number] = await this.numbers();
      if (number === undefined) return undefined;
      const path = this.#path(number);
      const bytes = await ifPresent(path, (it) => readFile(it));
      if (bytes) return { number, stored: describe(path), bytes };
      if (number === vanished) throw damaged(describe(path), 'it is a broken link');
      vanished = number;
    }
  }

  /** `exists`: another writer has this number. `moved`: a higher one is there too. */
  async write(number: number, body: Buffer | string): Promise<'written' | 'exists' | 'moved'> {
    if ((await publish(this.#root, this.#path(number), body)) === 'exists') return 'exists';
    // A slow writer can publish a number that came and went. It is not the highest, so nobody reads it.
    const [highest, ...older] = await this.numbers();
    for (const old of older) await rm(this.#path(old), { force: true });
    return highest === number ? 'written' : 'moved';
  }

  #path(number: number): string {
    return join(this.folder, `_${padded(number)}.${this.#extension}`);
  }
}
