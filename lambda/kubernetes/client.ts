import { pipeline, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import type { LogbookError } from '../errors.js';
import { type HttpRequest, startOf } from '../http/client.js';
import { KIB } from '../sizes.js';
import { SECOND } from '../time.js';
import { DeadlineError, explain, isTransient, StatusError } from './failures.js';
import type { Connection } from './login/connection.js';

export interface Timing {
  /** For TCP and TLS. */
  connectMs: number;
  /** For one whole request, other than a watch. */
  requestMs: number;
  /** The first pause before a retry. Each later one is twice as long. */
  backoffMs: number;
}

/** The API server cuts a request at 60 s itself, and its answer says more than our deadline would. */
export const DEFAULT_TIMING: Timing = { connectMs: 10 * SECOND, requestMs: 65 * SECOND, backoffMs: 250 };

const ATTEMPTS = 5;
const MAX_RETRY_AFTER_MS = 60 * SECOND;

export type Query = Record<string, string | undefined>;

interface GetOptions {
  signal?: AbortSignal;
  accept?: string;
  attempts?: number;
}

/** GET requests to one API server. */
export class ApiClient {
  readonly #connection: Connection;
  readonly #signal: AbortSignal;
  readonly #timing: Timing;
  #lastAnswer: { at: number; serverTime: number } | undefined;

  constructor(connection: Connection, signal: AbortSignal, timing: Timing) {
    this.#connection = connection;
    this.#signal = signal;
    this.#timing = timing;
  }

  /** By the `Date` of the last reply. NaN if that had none, and undefined before the first. */
  get serverTime(): number | undefined {
    return this.#lastAnswer && this.#lastAnswer.serverTime + performance.now() - this.#lastAnswer.at;
  }

  explain(error: unknown, action: string): LogbookError {
    const hasAnswered = this.#lastAnswer !== undefined;
    return explain(error, action, { connection: this.#connection, signal: this.#signal, hasAnswered });
  }

  /** Asks again, from the start, if the request or `consume` fails in a way that may pass. */
  async get<T>(
    path: string,
    query: Query,
    consume: (body: Readable) => Promise<T>,
    { signal = this.#signal, accept = 'application/json', attempts = ATTEMPTS }: GetOptions = {},
  ): Promise<T> {
    const { server } = this.#connection;
    // A server's URL can have a path of its own, as behind Rancher.
    const url = new URL(server.pathname.replace(/\/$/, '') + path, server);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const headers = { Accept: accept, 'Accept-Encoding': query.watch ? 'identity' : 'gzip' };
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#getOnce(url, { headers, signal }, consume);
      } catch (error) {
        const backoff = this.#timing.backoffMs * 2 ** (attempt - 1) * (0.5 + Math.random() / 2);
        const wait = (error instanceof StatusError && error.retryAfterMs) || backoff;
        if (attempt === attempts || signal.aborted || !isTransient(error) || wait > MAX_RETRY_AFTER_MS) throw error;
        await sleep(wait, undefined, { signal });
      }
    }
  }

  /** The deadline ends with `consume`. That of a watch returns at once: a long replay is no fault. */
  async #getOnce<T>(url: URL, request: HttpRequest, consume: (body: Readable) => Promise<T>): Promise<T> {
    const late = new AbortController();
    const signal = AbortSignal.any([request.signal, late.signal]);
    const limit = (what: string, ms: number): NodeJS.Timeout =>
      setTimeout(() => late.abort(new DeadlineError(what, ms)), ms);
    const connecting = limit('took no connection', this.#timing.connectMs);
    const replying = limit('did not finish its reply', this.#timing.requestMs);
    try {
      const onSent = (): void => clearTimeout(connecting);
      const response = await this.#connection.http.send(url, { ...request, signal, onSent });
      const { statusCode = 0, headers } = response;
      // The header is cut to the second.
      this.#lastAnswer = { at: performance.now(), serverTime: Date.parse(headers.date ?? '') + SECOND / 2 };
      const isZipped = headers['content-encoding'] === 'gzip';
      // The reader of the body sees any error, so the pipeline's callback has nothing to add.
      const body = isZipped ? pipeline(response, createGunzip({ chunkSize: 256 * KIB }), () => {}) : response;
      if (statusCode !== 200) throw new StatusError(statusCode, await startOf(body), headers['retry-after']);
      return await consume(body);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearTimeout(connecting);
      clearTimeout(replying);
    }
  }
}
