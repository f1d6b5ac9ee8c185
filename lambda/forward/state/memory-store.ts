// What the forwarder keeps in the archive, under `_forward/`: documents that are replaced whole.

import { gunzipSync, gzipSync } from 'node:zlib';
import type * as z from 'zod';
import { damaged, parseStored, parseStoredJson, sha256 } from '../../stored.js';

export const MEMORY_FORMAT = 1;

/** A name is a cluster, a slash and a word that starts with an underscore. */
export interface MemoryStore {
  /** Where a user finds it. */
  describe(name: string): string;
  read(name: string): Promise<{ bytes: Buffer; tag: string } | undefined>;
  /**
   * Atomic. It lands only on the `expected` tag, or with no tag, on nothing. Gives the new tag, or undefined where it did
   * not land, which a write whose reply was lost may also report.
   */
  write(name: string, bytes: Buffer, expected: string | undefined): Promise<string | undefined>;
}

export interface Kind<T> {
  schema: z.ZodType<T>;
  /** As in "the silences of prod". */
  what: string;
  /** What follows from deleting it. */
  ifDeleted: string;
}

/** A document as one run has read it. */
export class Remembered<T> {
  value: T | undefined;
  readonly #store: MemoryStore;
  readonly #name: string;
  #tag: string | undefined;
  #hash: string | undefined;

  private constructor(store: MemoryStore, name: string) {
    this.#store = store;
    this.#name = name;
  }

  static async read<T>(store: MemoryStore, name: string, { schema, what, ifDeleted }: Kind<T>): Promise<Remembered<T>> {
    const remembered = new Remembered<T>(store, name);
    const found = await store.read(name);
    if (!found) return remembered;
    const stored = { what, fix: `Delete ${store.describe(name)}: ${ifDeleted}.` };
    let text: string;
    try {
      text = gunzipSync(found.bytes).toString();
    } catch {
      throw damaged(stored, 'it does not unzip');
    }
    remembered.value = parseStored(schema, parseStoredJson(text, stored), stored, MEMORY_FORMAT);
    remembered.#tag = found.tag;
    remembered.#hash = sha256(JSON.stringify(remembered.value));
    return remembered;
  }

  /** It writes only what has changed. False if another run has written since. */
  async save(value: T): Promise<boolean> {
    const text = JSON.stringify(value);
    const hash = sha256(text);
    if (hash === this.#hash) return true;
    const tag = await this.#store.write(this.#name, gzipSync(text, { level: 1 }), this.#tag);
    if (tag === undefined) return false;
    [this.value, this.#tag, this.#hash] = [value, tag, hash];
    return true;
  }
}
