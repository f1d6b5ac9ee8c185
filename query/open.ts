import * as z from 'zod';
import { clusterName } from '../lambda/archive/location.js';
import { LogbookError, UsageError } from '../lambda/errors.js';
import { asKey, parseOptions } from '../lambda/settings.js';
import { coverageOf } from './coverage.js';
import { openDuckDb } from './duckdb/engine.js';
import type { Engine } from './engine.js';
import { checkRange, EARLIEST, LATEST } from './range.js';
import { createReader } from './reader.js';
import { parseSelector, selectorText } from './selector.js';
import { takeSnapshot } from './snapshot.js';
import { archiveLocation, emptyArchiveMessage, openStorage, selectClusters } from './storage.js';
import type { ArchiveReader, OpenOptions } from './types.js';
import { aboutUnlabelled } from './unlabelled.js';

const time = z
  .date('must be a valid Date, from the year 1 to 9999')
  .min(EARLIEST)
  .max(LATEST)
  .transform((date) => date.getTime());

const openOptions = z.object({
  archive: archiveLocation,
  cluster: clusterName.optional(),
  since: time.optional(),
  until: time.optional(),
  selector: selectorText.default(''),
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
  onProgress: z.custom<OpenOptions['onProgress']>((it) => typeof it === 'function', 'must be a function').optional(),
});

/** Fetches what the range needs, and gives a reader of it. `close` it afterwards. */
export async function openArchive(options: OpenOptions): Promise<ArchiveReader> {
  const { archive, cluster, since, until, signal, onProgress, ...parsed } = parseOptions(openOptions, options);
  const selector = parseSelector(parsed.selector) ?? [];
  const range = { since, until };
  checkRange(range, asKey);

  const closing = new AbortController();
  const closed = closing.signal;
  const storage = await openStorage({ archive }, closed);
  let engine: Engine | undefined;
  let freeing: Promise<void> | undefined;
  function close(): Promise<void> {
    signal?.removeEventListener('abort', onAbort);
    closing.abort(new UsageError('the archive is closed. Read its answers before you close it, or open it again.'));
    storage.close();
    freeing ??= engine?.close() ?? Promise.resolve();
    return freeing;
  }
  function onAbort(): void {
    closing.abort(signal?.reason);
    // An opening that is under way fails, and closes then. Whoever calls `close` gets any failure of this one.
    if (engine) close().catch(() => {});
  }

  try {
    signal?.addEventListener('abort', onAbort);
    signal?.throwIfAborted();
    const clusters = await selectClusters(storage, cluster);
    if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
    const snapshot = await takeSnapshot(storage, clusters);
    const coverage = await coverageOf(snapshot, clusters, range);
    const scope = { archive: snapshot.archive, clusters, range, selector, gaps: coverage.gaps };
    engine = await openDuckDb({ ...scope, signal: closed, onProgress });
    coverage.warnings.push(...(await aboutUnlabelled(engine, selector, range)));
    closed.throwIfAborted();
    return createReader({ engine, clusters, range, coverage, closed, close });
  } catch (error) {
    await close();
    signal?.throwIfAborted();
    throw error;
  }
}
