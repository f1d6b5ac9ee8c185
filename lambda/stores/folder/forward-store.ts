import { join, resolve } from 'node:path';
import type { MemoryStore } from '../../forward/state/memory-store.js';
import { type ForwardStore, type StateKey, storedState, type Versioned } from '../../forward/state/progress.js';
import { damaged } from '../../stored.js';
import { entriesOf, Generations } from './files.js';

const NEWLINE = 0x0a;

/**
 * State in an archive's folder, as `_forward/<cluster>/<destination>/_<version>.state`: a line of text, and then any
 * bytes.
 */
export class FileForwardStore implements ForwardStore {
  readonly #root: string;

  constructor(folder: string) {
    this.#root = resolve(folder);
  }

  describe(key: StateKey): string {
    return `the folder ${this.#files(key).folder}`;
  }

  async read(key: StateKey): Promise<Versioned | undefined> {
    const current = await this.#current(key);
    return current && { version: current.version, text: current.text };
  }

  async readBytes(key: StateKey): Promise<Buffer | undefined> {
    const bytes = (await this.#current(key))?.bytes;
    return bytes?.length ? bytes : undefined;
  }

  async write(key: StateKey, { version, text }: Versioned, bytes?: Buffer): Promise<'written' | 'moved'> {
    const current = await this.#current(key);
    if ((current?.version ?? 0) !== version - 1) return 'moved';
    const body = Buffer.concat([Buffer.from(`${text}\n`), bytes ?? current?.bytes ?? Buffer.alloc(0)]);
    const result = await this.#files(key).write(version, body);
    return result === 'written' ? 'written' : 'moved';
  }

  async keys(): Promise<StateKey[]> {
    const foldersIn = async (...path: string[]): Promise<string[]> =>
      (await entriesOf(join(this.#root, '_forward', ...path))).flatMap((it) => (it.isDirectory() ? it.name : []));
    const keys: StateKey[] = [];
    for (const cluster of await foldersIn()) {
      const destinations = (await foldersIn(cluster)).filter((name) => !name.startsWith('_'));
      for (const destination of destinations) keys.push({ cluster, destination });
    }
    return keys;
  }

  async #current(key: StateKey): Promise<(Versioned & { bytes: Buffer }) | undefined> {
    const newest = await this.#files(key).newest(() => storedState(this, key));
    if (!newest) return undefined;
    const { number: version, stored, bytes: body } = newest;
    const end = body.indexOf(NEWLINE);
    if (end < 0) throw damaged(stored, 'it is cut off');
    return { version, text: body.toString('utf8', 0, end), bytes: body.subarray(end + 1) };
  }

  #files({ cluster, destination }: StateKey): Generations {
    return new Generations(this.#root, join('_forward', cluster, destination), 'state');
  }
}

/** The forwarder's documents in an archive's folder, as `_forward/<name>/_<version>.gz`. */
export class FileMemoryStore implements MemoryStore {
  readonly #root: string;

  constructor(folder: string) {
    this.#root = resolve(folder);
  }

  describe(name: string): string {
    return `the folder ${this.#files(name).folder}`;
  }

  async read(name: string): Promise<{ bytes: Buffer; tag: string } | undefined> {
    const newest = await this.#files(name).newest((path) => ({ what: path, fix: 'Delete it.' }));
    return newest && { bytes: newest.bytes, tag: String(newest.number) };
  }

  async write(name: string, bytes: Buffer, expected = '0'): Promise<string | undefined> {
    const files = this.#files(name);
    const [current = 0] = await files.numbers();
    if (String(current) !== expected) return undefined;
    return (await files.write(current + 1, bytes)) === 'written' ? String(current + 1) : undefined;
  }

  #files(name: string): Generations {
    return new Generations(this.#root, join('_forward', name), 'gz');
  }
}
