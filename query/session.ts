// One opening of an archive: its connections, its snapshot, and the engines that answer from that.

import pMap from 'p-map';
import { readDayFiles } from '../lambda/days/files.js';
import { LogbookError, UsageError } from '../lambda/errors.js';
import { emptyArchiveMessage, openStorage, type Storage, selectClusters } from '../lambda/stores/open.js';
import type { Following } from './answers/watch.js';
import type { Engine, Observers, Scope } from './engines/engine.js';
import type { Selector } from './engines/selector.js';
import { coverageOf, type LogCoverage } from './plan/coverage.js';
import { PARALLEL_CLUSTERS } from './plan/days.js';
import type { Range } from './plan/range.js';
import { orWithoutDayFiles, type Snapshot, takeSnapshot } from './plan/snapshot.js';

export interface SessionOptions extends Observers {
  archive: string;
  cluster?: string;
  selector: Selector;
  athena: boolean | string;
  signal?: AbortSignal;
  onWarning(message: string): void;
}

export interface Session {
  clusters: string[];
  selector: Selector;
  openedAt: number;
  logs: Pick<Following, 'archive' | 'seen' | 'clusters' | 'takesNewClusters'>;
  /** Aborted once it is closed. */
  closed: AbortSignal;
  /** Every range is read from the same listings. */
  open(range: Range): Promise<OpenRange>;
  close(): Promise<void>;
}

export interface OpenRange {
  range: Range;
  coverage: LogCoverage;
  engine: Engine;
}

export async function openSession(options: SessionOptions): Promise<Session> {
  const { archive, cluster, athena, signal, ...common } = options;
  const closing = new AbortController();
  const closed = closing.signal;
  const storage = await openStorage({ archive }, closed);
  const engines: Promise<Engine>[] = [];
  let freeing: Promise<unknown> | undefined;

  async function free(opening: Promise<Engine>): Promise<void> {
    // An engine that failed to open has left nothing, and its caller has the error.
    const engine = await opening.catch(() => undefined);
    await engine?.close();
  }
  async function close(): Promise<void> {
    signal?.removeEventListener('abort', onAbort);
    closing.abort(new UsageError('the archive is closed. Read its answers before you close it, or open it again.'));
    storage.close();
    freeing ??= Promise.all(engines.map(free));
    await freeing;
  }
  function onAbort(): void {
    closing.abort(signal?.reason);
    // Whoever calls `close` gets any failure of this one.
    close().catch(() => {});
  }

  try {
    signal?.addEventListener('abort', onAbort);
    signal?.throwIfAborted();
    const openedAt = Date.now();
    const clusters = await selectClusters(storage, cluster);
    if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
    const scope = { ...common, clusters, signal: closed };
    const listed = await takeSnapshot(storage, clusters);
    const { snapshot, openEngine } = athena ? await forAthena(storage, listed, athena, scope) : forDuckDb(listed);

    const open = async (range: Range): Promise<OpenRange> => {
      const coverage = await coverageOf(snapshot, clusters, range);
      closed.throwIfAborted();
      const opening = openEngine({ ...scope, archive: snapshot.archive, range, gaps: coverage.gaps });
      engines.push(opening);
      return { range, coverage, engine: await opening };
    };
    const logs = {
      archive: storage.archive,
      seen: snapshot.archive,
      clusters,
      takesNewClusters: cluster === undefined,
    };
    return { clusters, selector: common.selector, openedAt, logs, closed, open, close };
  } catch (error) {
    await close();
    throw error;
  }
}

interface EngineKind {
  snapshot: Snapshot;
  openEngine(scope: Scope): Promise<Engine>;
}

/** Each engine's code is loaded only where it is used. */
function forDuckDb(snapshot: Snapshot): EngineKind {
  return { snapshot, openEngine: async (scope) => (await import('./engines/duckdb/engine.js')).openDuckDb(scope) };
}

/** Athena is for ranges too long to list, so its snapshot takes the day files on trust. */
async function forAthena(
  storage: Storage,
  snapshot: Snapshot,
  workgroup: true | string,
  { clusters, signal, onWarning }: Pick<Scope, 'clusters' | 'signal' | 'onWarning'>,
): Promise<EngineKind> {
  const { findTables } = await import('./engines/athena/find-tables.js');
  const { openAthena } = await import('./engines/athena/engine.js');
  const { archive } = storage;
  const wanted = { archive: archive.url, workgroup: workgroup === true ? undefined : workgroup };
  const athenaTables = await findTables(wanted, signal);
  const days = await storage.openDays();
  const read = async (cluster: string) =>
    [cluster, await orWithoutDayFiles(readDayFiles(archive, days, cluster), cluster, onWarning)] as const;
  const trusted = new Map(await pMap(clusters, read, { concurrency: PARALLEL_CLUSTERS }));
  return { snapshot: { ...snapshot, trusted }, openEngine: (scope) => openAthena(scope, athenaTables, trusted) };
}
