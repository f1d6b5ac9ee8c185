import { setMaxListeners } from 'node:events';
import { SECOND } from './time.js';

/** Time kept back to write the log line and the metrics. */
const MAX_LOG_MS = 2 * SECOND;

/** Time kept back to commit what was read. */
const MAX_COMMIT_MS = 20 * SECOND;

/** A run's time, in two parts: it stops reading early enough to commit what it has. */
export class Deadline {
  readonly #reading = new AbortController();
  readonly #storing = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];
  #readUntil = Number.POSITIVE_INFINITY;

  /** For the requests to the cluster. */
  get reading(): AbortSignal {
    return this.#reading.signal;
  }

  /** For the requests to the archive and the checkpoints. */
  get storing(): AbortSignal {
    return this.#storing.signal;
  }

  /** For reading, in milliseconds. */
  readonly timeLeft = (): number => (this.reading.aborted ? 0 : Math.max(1, this.#readUntil - performance.now()));

  /** `name` completes "the run gave up before …". */
  endWithin(ms: number, name: string): this {
    const storeMs = ms - Math.min(MAX_LOG_MS, ms / 4);
    const readMs = storeMs - Math.min(MAX_COMMIT_MS, storeMs / 4);
    this.#readUntil = performance.now() + readMs;
    this.#abortAfter(readMs, storeMs, new Error(`the run gave up before ${name}`));
    return this;
  }

  /** Stops reading now, and leaves a second to commit. */
  stop(): void {
    this.#abortAfter(0, SECOND, new Error('the run was stopped'));
  }

  clear(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }

  #abortAfter(readMs: number, storeMs: number, reason: Error): void {
    this.#timers.push(setTimeout(() => this.#reading.abort(reason), readMs));
    this.#timers.push(setTimeout(() => this.#storing.abort(reason), storeMs));
  }
}

/** Stops waiting for work that cannot itself be stopped, such as a credential plugin. */
export async function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  // Many requests at once may share the signal, which Node would report as a leak.
  setMaxListeners(0, signal);
  let onAbort = (): void => {};
  const aborted = new Promise<never>((_, reject) => {
    onAbort = () => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
  });
  try {
    return await Promise.race([work, aborted]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}
