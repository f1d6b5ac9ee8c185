import type { Readable } from 'node:stream';
import { isNewer, isRevision, revisionOf } from '../../archive/event.js';
import type { Change, Patience } from '../../archive/ports.js';
import { LineSplitter } from '../../lines.js';
import { StatusError } from './failures.js';

const TYPES = new Set(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']);

/** However slow the server has been, a silence of this many times `quietMs` ends a replay. */
export const MAX_QUIET_FACTOR = 5;

/** Decodes a watch's reply until it ends or falls quiet. It waits `quietMs` for the first byte. */
export async function* readChanges(body: Readable, quietMs: number, patience?: Patience): AsyncGenerator<Change> {
  const chunks: AsyncIterator<Buffer> = body[Symbol.asyncIterator]();
  const splitter = new LineSplitter();
  let longestWait: number | undefined;
  let awaited = patience;
  try {
    for (;;) {
      const asked = performance.now();
      const pause = splitter.pendingBytes > 0 ? MAX_QUIET_FACTOR * quietMs : longestPause(quietMs, longestWait);
      const next = await nextOrQuiet(chunks, Math.max(awaited?.ms ?? 0, pause));
      longestWait = Math.max(longestWait ?? 0, performance.now() - asked);
      // Half a line is dropped at a stall: the checkpoint stays before it, so the next run reads it.
      if (next === 'quiet') return;
      if (next.done) break;
      for (const change of parseChanges(splitter.add(next.value))) {
        const revision = change.type === 'EXPIRED' ? '' : revisionOf(change.event);
        if (awaited && !isNewer(awaited.until, revision)) awaited = undefined;
        yield change;
      }
    }
    yield* parseChanges(splitter.end());
  } finally {
    body.destroy();
  }
}

/** etcd replays in bursts at a steady pace, so its pauses so far tell how long the next one can be. */
function longestPause(quietMs: number, longestWait: number | undefined): number {
  return longestWait === undefined
    ? quietMs
    : Math.min(Math.max(4 * longestWait, quietMs / 2), MAX_QUIET_FACTOR * quietMs);
}

/** The timer runs only while we wait, so the time that the caller spends on a change never passes for quiet. */
async function nextOrQuiet(chunks: AsyncIterator<Buffer>, ms: number): Promise<IteratorResult<Buffer> | 'quiet'> {
  let timer: NodeJS.Timeout | undefined;
  const quiet = new Promise<'quiet'>((resolve) => {
    timer = setTimeout(resolve, ms, 'quiet');
  });
  try {
    return await Promise.race([chunks.next(), quiet]);
  } finally {
    clearTimeout(timer);
  }
}

function* parseChanges(lines: Buffer[]): Generator<Change> {
  for (const line of lines.map(String)) if (line.trim() !== '') yield parseChange(line);
}

function parseChange(line: string): Change {
  const { type, object } = JSON.parse(line) ?? {};
  if (type === 'ERROR') {
    if (object?.code === 410) return { type: 'EXPIRED' };
    throw new StatusError(Number(object?.code) || 500, JSON.stringify(object ?? {}));
  }
  if (!TYPES.has(type) || !isRevision(revisionOf(object ?? {}))) throw new SyntaxError('not a line of a watch');
  return { type, event: object };
}
