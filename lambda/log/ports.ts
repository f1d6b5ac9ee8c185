import type { Checkpoint } from './checkpoint.js';

/** Objects that are written once. Only `redact` changes one, and only retention deletes one. */
export interface Archive {
  /** `s3://bucket/prefix` or a folder's absolute path, with no slash at the end. */
  readonly url: string;
  /** Atomic: of any number of calls with one key, one creates it, and nobody sees a part of it. */
  putIfAbsent(key: string, body: Buffer): Promise<'created' | 'exists'>;
  /** The object, or just its first `length` bytes. Undefined where there is none. */
  read(key: string, length?: number): Promise<Buffer | undefined>;
  /** The object a piece at a time. It throws where there is none. */
  stream(key: string): AsyncIterable<Buffer>;
  /**
   * All that lies directly under a prefix that ends in a slash, whatever its name, in the order of the keys. With
   * `nameStart`, only the names that start so.
   */
  list(prefix: string, nameStart?: string): Promise<Listing>;
}

export type Chunks = Iterable<Buffer> | AsyncIterable<Buffer>;

export interface Listing {
  prefixes: string[];
  objects: StoredObject[];
}

export interface StoredObject {
  key: string;
  size: number;
  /** Opaque. It changes if the key comes to hold other bytes. */
  tag: string;
}

export interface CheckpointStore {
  /** A consistent read. */
  load(cluster: string): Promise<Checkpoint | undefined>;
  /** Atomic. `moved` says that the condition failed, which a write whose reply was lost may also report. */
  write(cluster: string, checkpoint: Checkpoint, expected: Expected): Promise<'written' | 'moved'>;
  /** The clusters that have a checkpoint for this archive, in order. */
  clusters(): Promise<string[]>;
}

/** The condition of a write: that there is no checkpoint, or that it has these values. */
export type Expected = 'absent' | { nextBatch: number; coveredUntil?: string };

export function meets(current: Checkpoint | undefined, expected: Expected): boolean {
  if (expected === 'absent') return current === undefined;
  const isSameBatch = current?.nextBatch === expected.nextBatch;
  return isSameBatch && (expected.coveredUntil === undefined || current.coveredUntil === expected.coveredUntil);
}
