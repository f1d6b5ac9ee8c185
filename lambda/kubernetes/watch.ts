import type { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { Change, Patience } from '../collect/event-source.js';
import { LineSplitter } from '../lines.js';
import { isRevision, revisionOf } from '../model/event.js';
import { StatusError } from './failures.js';

const TYPES = new Set(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']);

/** However slow the server has been, a silence of this many times `quietMs` ends a replay. */
export const MAX_QUIET_FACTOR = 5;

/** Decodes a watch's reply until it ends or falls quiet. With no `patience`, it waits `quietMs` for the first byte. */
export async function* readChanges(body: Readable, quietMs: number, patience?: Patience): AsyncGenerator<Change> {
  const chunks: AsyncIterator<Buffer> = body[Symbol.asyncIterator]();
  const splitter = new LineSplitter();
  let longestWait: number | undefined;
  try {
    for (;;) {
      const asked = performance.now();
      const betweenLines = patience ? 0 : longestPause(quietMs, longestWait);
      const pause = splitter.pendingBytes > 0 ? MAX_QUIET_FACTOR * quietMs : betweenLines;
      const next = await orSilence(chunks.next(), pause, patience?.());
      longestWait = Math.max(longestWait ?? 0, performance.now() - asked);
      // Half a line is dropped at a stall: the checkpoint stays before it, so the next run reads it.
      if (next === 'silence') return;
      if (next.done) break;
      yield* parseChanges(splitter.add(next.value));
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

/** Waits for the longer of `ms` and `patience`, counted from now: time spent on a change never passes for silence. */
export async function orSilence<T>(coming: Promise<T>, ms: number, patience?: Promise<number>): Promise<T | 'silence'> {
  const asked = performance.now();
  let timer: NodeJS.Timeout | undefined;
  let hasCome = false;
  const silence = async (): Promise<'silence'> => {
    const left = Math.max(ms, (await patience) ?? 0) - (performance.now() - asked);
    await new Promise((resolve) => {
      if (!hasCome) timer = setTimeout(resolve, Math.max(0, left));
    });
    // Timers fire before sockets are read, and the list may have kept the process busy.
    return setImmediate('silence');
  };
  try {
    return await Promise.race([coming, silence()]);
  } finally {
    hasCome = true;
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
