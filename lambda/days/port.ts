import type { Chunks, StoredObject } from '../log/ports.js';

/** The part of an archive in which objects are replaced and removed. `Archive` reads them. */
export interface DayStore {
  /** Every object under a prefix, at any depth, in the order of the keys. */
  listAll(prefix: string): Promise<StoredObject[]>;
  /**
   * Atomic: nobody sees a part of the object, and a failure leaves what was there. It writes only if the key holds the
   * object with the `expected` tag, or with no tag, none. Gives the new tag, or undefined where it did not write.
   */
  replace(key: string, chunks: Chunks, expected: string | undefined): Promise<string | undefined>;
  /** An object that is not there counts as removed. */
  remove(key: string): Promise<void>;
}
