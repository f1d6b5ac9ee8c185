import * as z from 'zod';
import { LogbookError, UsageError } from '../lambda/errors.js';
import { clusterName, tableName } from '../lambda/log/location.js';
import { asKey, parseOptions } from '../lambda/settings.js';
import {
  archiveLocation,
  athenaSetting,
  emptyArchiveMessage,
  isBucket,
  openStorage,
  type Storage,
  selectClusters,
} from '../lambda/stores/open.js';
import { aboutUnlabelled } from './answers/hints.js';
import { askerOf } from './answers/rows.js';
import type { ArchiveReader, OpenOptions } from './answers/types.js';
import { callback, type Engine } from './engines/engine.js';
import { parseSelector, selectorText } from './engines/selector.js';
import { coverageOf } from './plan/coverage.js';
import { checkRange, EARLIEST, LATEST, type Range } from './plan/range.js';
import { takeSnapshot } from './plan/snapshot.js';
import { createReader, type OpenRange } from './reader.js';

const time = z
  .date('must be a valid Date, from the year 1 to 9999')
  .min(EARLIEST)
  .max(LATEST)
  .transform((date) => date.getTime());

const openOptions = z.object({
  archive: archiveLocation,
  table: tableName.optional(),
  cluster: clusterName.optional(),
  since: time.optional(),
  until: time.optional(),
  selector: selectorText.default(''),
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
  athena: athenaSetting.default(false),
  prefetch: z.boolean('must be true or false').default(true),
  memoryMb: z.int('must be a whole number, 64 or more').min(64).optional(),
  onProgress: callback<OpenOptions['onProgress']>(),
  onFetch: callback<OpenOptions['onFetch']>(),
  onAthena: callback<OpenOptions['onAthena']>(),
});

/** Fetches what the range needs, and gives a reader of it. `close` it afterwards. */
export async function openArchive(options: OpenOptions): Promise<ArchiveReader> {
  const { since, until, selector: text, ...settings } = parseOptions(openOptions, options);
  const { archive, table, cluster, athena, signal, prefetch, ...observers } = settings;
  const selector = parseSelector(text) ?? [];
  checkRange({ since, until }, asKey);
  if (athena && !isBucket(archive)) throw new UsageError('athena needs an archive in S3, and this one is a folder.');

  const warnings: string[] = [];
  const onWarning = (message: string): void => {
    if (!warnings.includes(message)) warnings.push(message);
  };
  const { storage, engines, closed, close } = await connect({ archive, table }, signal);
  try {
    signal?.throwIfAborted();
    const openedAt = Date.now();
    // Each engine's code is loaded only where it is used, and while the first requests are under way.
    const [clusters, duckDb] = await Promise.all([
      selectClusters(storage, cluster),
      athena ? undefined : import('./engines/duckdb/engine.js'),
    ]);
    if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
    const snapshot = await takeSnapshot(storage, clusters, onWarning);
    const scope = { ...observers, ...snapshot, clusters, selector, signal: closed, onWarning };
    const openEngine =
      duckDb?.openDuckDb ??
      (await (await import('./engines/athena/engine.js')).prepareAthena(storage, athena || true, scope));

    const open = async (range: Range, baselineEnd?: number): Promise<OpenRange> => {
      const coverage = await coverageOf(snapshot, clusters, range);
      closed.throwIfAborted();
      const opening = openEngine({ ...scope, range, baselineEnd, gaps: coverage.gaps });
      engines.push(opening);
      return { range, coverage, engine: await opening };
    };
    const own = await open({ since, until }, prefetch ? undefined : openedAt);
    if (prefetch) await own.engine.load?.();
    warnings.unshift(...own.coverage.warnings);
    warnings.push(...(await aboutUnlabelled(askerOf(own.engine, closed), selector, own.range)));
    closed.throwIfAborted();
    const logs = { archive: storage.archive, seen: snapshot.archive, takesNewClusters: cluster === undefined };
    return createReader({ clusters, selector, openedAt, warnings, logs, closed, open, close }, own);
  } catch (error) {
    await close();
    signal?.throwIfAborted();
    throw error;
  }
}

/** What `close` frees, as does `signal`: the connections, and each engine that is added to `engines`. */
async function connect(
  where: { archive: string; table?: string },
  signal: AbortSignal | undefined,
): Promise<{ storage: Storage; engines: Promise<Engine>[]; closed: AbortSignal; close(): Promise<void> }> {
  const closing = new AbortController();
  const storage = await openStorage(where, closing.signal);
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
  signal?.addEventListener('abort', onAbort);
  return { storage, engines, closed: closing.signal, close };
}
