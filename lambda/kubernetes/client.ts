import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { KIB } from '../sizes.js';
import { SECOND } from '../time.js';
import { DeadlineError, isTransient, StatusError } from './failures.js';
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
const MAX_ERROR_BYTES = 64 * KIB;

export type Query = Record<string, string | undefined>;

interface GetOptions {
  signal?: AbortSignal;
  accept?: string;
  attempts?: number;
}

/** GET requests to one API server, over kept-alive connections. */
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

  /** Whether the way to the server is known to be open. */
  get hasAnswered(): boolean {
    return this.#lastAnswer !== undefined;
  }

  /** Asks again, from the start, if the request or `consume` fails in a way that may pass. */
  async get<T>(
    path: string,
    query: Query,
    consume: (body: Readable) => Promise<T>,
    { signal = this.#signal, accept = 'application/json', attempts = ATTEMPTS }: GetOptions = {},
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        const response = await this.#send(path, query, accept, signal);
        return await consume(await bodyOf(response));
      } catch (error) {
        const backoff = this.#timing.backoffMs * 2 ** (attempt - 1) * (0.5 + Math.random() / 2);
        const wait = (error instanceof StatusError && error.retryAfterMs) || backoff;
        if (attempt === attempts || signal.aborted || !isTransient(error) || wait > MAX_RETRY_AFTER_MS) throw error;
        await sleep(wait, undefined, { signal });
      }
    }
  }

  #send(path: string, query: Query, accept: string, signal: AbortSignal): Promise<IncomingMessage> {
    const { server, options } = this.#connection;
    const { connectMs, requestMs } = this.#timing;
    // A server's URL can have a path of its own, as behind Rancher.
    const url = new URL(server.pathname.replace(/\/$/, '') + path, server);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const headers = {
      ...options.headers,
      Accept: accept,
      'Accept-Encoding': query.watch ? 'identity' : 'gzip',
      'User-Agent': 'kube-logbook',
    };

    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const request = (url.protocol === 'https:' ? https : http).get(url, { ...options, headers });
      // A request that still waits for a proxy's tunnel has no socket, and reports nothing when it is destroyed.
      const fail = (error: Error): void => {
        finish();
        reject(error);
        (response ?? request).destroy(error);
      };
      const onAbort = (): void => fail(signal.reason);
      const connecting = setTimeout(() => fail(new DeadlineError('took no connection', connectMs)), connectMs);
      const deadline = setTimeout(() => fail(new DeadlineError('did not finish its reply', requestMs)), requestMs);
      const finish = (): void => {
        clearTimeout(connecting);
        clearTimeout(deadline);
        signal.removeEventListener('abort', onAbort);
      };
      signal.addEventListener('abort', onAbort);

      request.on('error', fail).on('close', finish);
      // The request is flushed only once the connection stands.
      request.on('finish', () => clearTimeout(connecting));
      request.on('response', (incoming) => {
        clearTimeout(connecting);
        // A long replay is no fault, and its reader judges its silences.
        if (query.watch) clearTimeout(deadline);
        // The header is cut to the second.
        this.#lastAnswer = { at: performance.now(), serverTime: Date.parse(incoming.headers.date ?? '') + SECOND / 2 };
        response = incoming;
        resolve(incoming);
      });
      if (signal.aborted) onAbort();
    });
  }
}

/** Unzipped. Throws a StatusError for anything but a 200. */
async function bodyOf(response: IncomingMessage): Promise<Readable> {
  const isZipped = response.headers['content-encoding'] === 'gzip';
  // The reader of the body sees any error, so the pipeline's callback has nothing to add.
  const body = isZipped ? pipeline(response, createGunzip({ chunkSize: 256 * KIB }), () => {}) : response;
  if (response.statusCode === 200) return body;

  let text = '';
  for await (const chunk of body) {
    text += chunk;
    if (text.length > MAX_ERROR_BYTES) break;
  }
  throw new StatusError(response.statusCode ?? 0, text, response.headers['retry-after']);
}
