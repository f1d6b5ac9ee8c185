// A redaction: search, clean what was found, and search again until nothing is.

import { randomBytes } from 'node:crypto';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import { placeOfBatchKey, REDACTIONS_PREFIX } from '../../lambda/log/keys.js';
import { FORMAT } from '../../lambda/stored.js';
import { formatTime } from '../../lambda/time.js';
import { emptyCache } from '../../query/engines/duckdb/cache.js';
import { searchAlerts } from './alerts.js';
import { COPY_KINDS, type Copy, type CopyKind, type Search } from './copy.js';
import { searchLog } from './log.js';
import { searchOldVersions } from './old-versions.js';

export interface Scope {
  clusters: string[];
  /** The workgroup whose results are searched, or `true` for that of the archive's stack. */
  athena?: string | true;
}

export type Counts = Record<'records' | CopyKind, number>;

/** In a versioned bucket, the second removes what the first replaced. Jobs that run meanwhile can take more. */
const MAX_PASSES = 5;

export async function searchAll(search: Search, { clusters, athena }: Scope): Promise<Copy[]> {
  search.problems.clear();
  const found: Copy[][] = [];
  for (const cluster of clusters) {
    const inLog = await searchLog(search, cluster);
    const newestBatch = inLog.reduce((newest, { where }) => Math.max(newest, placeOfBatchKey(where)?.batch ?? 0), 0);
    found.push(inLog, await searchAlerts(search, cluster, newestBatch), await searchOldVersions(search, cluster));
  }
  if (athena !== undefined) found.push(await (await import('./athena-results.js')).searchAthenaResults(search, athena));
  return found.flat().sort((a, b) => COPY_KINDS.indexOf(a.kind) - COPY_KINDS.indexOf(b.kind));
}

export function countsOf(copies: Copy[]): Counts {
  const distinct = [...new Map(copies.map((it) => [it.where, it])).values()].filter((it) => !it.isPrecaution);
  const counts = COPY_KINDS.map((kind) => [kind, distinct.filter((it) => it.kind === kind).length]);
  return { records: distinct.reduce((sum, { records = 0 }) => sum + records, 0), ...Object.fromEntries(counts) };
}

/** `found` is what the first search found. What is `left` is what the last one did. */
export async function redactAll(
  search: Search,
  scope: Scope,
  found: Copy[],
): Promise<{ cleaned: Copy[]; left: Copy[]; errors: string[] }> {
  const startedAt = Date.now();
  const cleaned: Copy[] = [];
  const errors = new Set<string>();
  let left = found;
  for (let pass = 0; pass < MAX_PASSES && left.length > 0; pass++) {
    errors.clear();
    const cleanedNow = await cleanEach(search, left, errors);
    cleaned.push(...cleanedNow);
    if (cleanedNow.length === 0) break;
    left = await searchAll(search, scope);
  }
  await search.rewriter.sweep(startedAt);
  emptyCache();
  await leaveRecord(search, scope, countsOf(cleaned)).catch((error: unknown) =>
    search.problems.add(`Other machines' caches may hold it: ${messageOf(error)}`),
  );
  return { cleaned, left, errors: left.length > 0 ? [...errors] : [] };
}

/** So many failures of one kind, and the rest of it would most likely fail in the same way. */
const MAX_FAILURES = 5;

async function cleanEach({ onProgress }: Search, copies: Copy[], errors: Set<string>): Promise<Copy[]> {
  const cleaned: Copy[] = [];
  const failed = new Map<CopyKind, number>();
  for (const [index, copy] of copies.entries()) {
    // A day's file would be made again from a log that still holds it.
    const mustWait = copy.kind === 'dayFiles' && (failed.has('batches') || failed.has('imports'));
    if (mustWait || (failed.get(copy.kind) ?? 0) >= MAX_FAILURES) continue;
    onProgress('redacting', index, copies.length);
    try {
      await copy.clean();
      cleaned.push(copy);
    } catch (error) {
      if (!(error instanceof LogbookError)) throw error;
      failed.set(copy.kind, (failed.get(copy.kind) ?? 0) + 1);
      errors.add(error.message);
    }
  }
  return cleaned;
}

/** It has no text. Other machines learn from it that their caches are stale. */
async function leaveRecord({ storage, range }: Search, { clusters }: Scope, counts: Counts): Promise<void> {
  const at = formatTime(Date.now());
  const [since, until] = [range.since, range.until].map((it) => (it === undefined ? undefined : formatTime(it)));
  const key = `${REDACTIONS_PREFIX}${at.replace(/[-:.]/g, '')}-${randomBytes(4).toString('hex')}.json`;
  await storage.archive.putIfAbsent(
    key,
    Buffer.from(`${JSON.stringify({ format: FORMAT, at, clusters, since, until, ...counts })}\n`),
  );
}
