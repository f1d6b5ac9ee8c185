import type { NextPage } from '../log/checkpoint.js';
import type { KubeEvent } from '../model/event.js';

/** The manifests that give a collector its rights. */
export function manifestsFor(namespace: string | undefined): { base: string; enrich: string } {
  const name = namespace === undefined ? 'rbac' : 'rbac-namespace';
  return { base: `${name}.yaml`, enrich: `${name}-enrich.yaml` };
}

/** A cluster's Events. Every method only reads. */
export interface EventSource {
  /** Where it has only this one's Events. */
  readonly namespace?: string;
  /** The UID of its namespace, else of `kube-system`. Undefined where that may not be read. */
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
