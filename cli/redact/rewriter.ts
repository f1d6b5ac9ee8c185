// The port through which an object of the log is replaced, which nothing but `redact` does.

import type { StoredObject } from '../../lambda/log/ports.js';

/** What a versioned bucket has kept of an object that was replaced or deleted. */
export interface OldVersion {
  key: string;
  id: string;
  read(): Promise<Buffer>;
  remove(): Promise<void>;
}

export interface Rewriter {
  /** Atomic, so the key is never absent. It writes only if the key still holds the listed object. */
  replace(listed: StoredObject, bytes: Buffer): Promise<void>;
  oldVersions(prefix: string): AsyncIterable<OldVersion> | OldVersion[];
  /** Removes what runs that were killed before this time left half written, or half replaced. */
  sweep(before: number): Promise<void>;
  /** What the rewriting has done to retention, where that is anything. */
  readonly notes: ReadonlySet<string>;
}
