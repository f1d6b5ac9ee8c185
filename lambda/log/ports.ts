import type { KubeEvent } from '../model/event.js';
import type { Checkpoint, NextPage } from './checkpoint.js';

/** Milliseconds since the epoch. */
export type Clock = () => number;

export interface Ports {
  source: EventSource;
  archive: Archive;
  checkpoints: CheckpointStore;
}

/** A cluster's Events. Every method only reads. */
export interface EventSource {
  /** The UID of the namespace `kube-system`, or undefined where it may not be read. */
  identify(): Promise<string | undefined>;
  /** The current revision of the store that holds the Events. */
  head(): Promise<string>;
  /** One snapshot of the live Events: at least one page, unless it fails. No page comes twice, and none in part. */
  list(request: ListRequest): AsyncIterable<Page | ListFailure>;
  /** Replays the changes after a revision, in order, and ends when no more come. */
  watch(after: string, patience?: Patience): AsyncIterable<Change>;
  /** The server's time, in milliseconds since the epoch, where it tells it. */
  time(): Promise<number | undefined>;
}

/**
 * How many milliseconds of silence end a watch, given the changes that it has sent. While the answer is pending, none
 * does. A watch that is given no patience judges its silences itself.
 */
export type Patience = () => Promise<number>;

export interface ListRequest {
  /** The snapshot must be at this revision or a later one. Absent: the latest. */
  snapshot?: { match: 'NotOlderThan'; revision: string };
  /** Events at or below this revision are only counted. Absent: all are handed over. */
  newerThan?: string;
  /** Goes on with an earlier list, in place of `snapshot`. */
  resume?: NextPage;
  /** How long the run can go on reading. Several pages should fit in that. */
  withinMs?: number;
}

export interface Page {
  kind: 'page';
  /** Can be read once, and only until the next page is asked for. */
  events: Iterable<KubeEvent>;
  older: number;
  /** That of the page's snapshot. */
  revision: string;
  /** Absent on the last page. */
  next?: NextPage;
}

/** Nothing follows either. */
export type ListFailure =
  /** The snapshot was compacted away. `token` goes on after the last page that came, but in a later snapshot. */
  | { kind: 'expired'; token?: string }
  /** The server has not reached the revision that was asked for. */
  | { kind: 'ahead' };

export type Change =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; event: KubeEvent }
  /** The history after the revision was compacted away. Nothing follows. */
  | { type: 'EXPIRED' }
  /** The server did not even begin its reply, so the silence shows nothing. */
  | { type: 'UNANSWERED' };

/** Objects that are written once, and never changed or deleted. */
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
   * `nameStart`, it may leave out the names that start otherwise.
   */
  list(prefix: string, nameStart?: string): Promise<Listing>;
}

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
