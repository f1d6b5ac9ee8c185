// One POST, with no redirect followed, and nothing of the URL or the headers in what it reports.

import type { IncomingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, DeniedError, LogbookError } from '../../errors.js';
import { HttpClient, startOf } from '../../http/client.js';
import { chooseProxy } from '../../http/proxy.js';
import { parseRetryAfter, SECOND } from '../../time.js';
import { type Outcome, SEND_TIMEOUT_MS } from '../destination.js';
import type { DestinationContext } from './values.js';

export interface Reply {
  status: number;
  /** It may echo the request, so it is looked at and never quoted. */
  body: string;
  headers: IncomingHttpHeaders;
  retryAfterMs?: number;
}

export interface Post {
  body: string | Buffer;
  headers?: Record<string, string>;
  outcomeOf(reply: Reply): Outcome;
}

/** A destination that is busy for longer waits for a later run. */
const MAX_WAIT_MS = 3 * SECOND;
const ATTEMPTS = 3;

export class Endpoint {
  readonly #url: URL;
  readonly #signal: AbortSignal;
  readonly #http: HttpClient;
  readonly #isProxied: boolean;

  constructor(url: URL | string, headers: Record<string, string> | undefined, { env, signal }: DestinationContext) {
    this.#url = new URL(url);
    this.#signal = signal;
    const proxy = chooseProxy(this.#url, env);
    this.#http = new HttpClient(this.#url, { proxy, headers: { ...headers, 'Content-Type': 'application/json' } });
    this.#isProxied = proxy !== undefined;
  }

  async post(post: Post): Promise<Outcome> {
    const endsAt = performance.now() + SEND_TIMEOUT_MS;
    for (let attempt = 1; ; attempt++) {
      const reply = await this.#exchange(post, endsAt - performance.now());
      if ('kind' in reply) return reply;
      const outcome = post.outcomeOf(reply);
      const wait = reply.retryAfterMs ?? attempt * SECOND;
      const isBusy = outcome.kind === 'failed' && (reply.status === 429 || reply.status === 503);
      const canWait = wait <= MAX_WAIT_MS && performance.now() + wait < endsAt - SEND_TIMEOUT_MS / 2;
      if (!isBusy || !canWait || attempt === ATTEMPTS) return outcome;
      await sleep(wait);
    }
  }

  close(): void {
    this.#http.close();
  }

  async #exchange({ body, headers }: Post, timeoutMs: number): Promise<Reply | Outcome> {
    const timeout = AbortSignal.timeout(Math.max(0, Math.ceil(timeoutMs)));
    const signal = AbortSignal.any([this.#signal, timeout]);
    let wasWritten = false;
    const onSent = (): void => {
      wasWritten = true;
    };
    try {
      const response = await this.#http.send(this.#url, { body, headers, signal, onSent });
      const retryAfterMs = parseRetryAfter(response.headers['retry-after'], Date.now());
      return {
        status: response.statusCode ?? 0,
        body: await startOf(response),
        headers: response.headers,
        retryAfterMs,
      };
    } catch (error) {
      return { kind: 'failed', why: this.#explain(error, timeout.aborted), mayHaveArrived: wasWritten };
    }
  }

  /** Node's own messages name the host. */
  #explain(error: unknown, isTimeout: boolean): string {
    if (this.#signal.aborted) return 'the run ended before it answered.';
    if (error instanceof DeniedError) {
      return "the proxy refused a tunnel to it. Check the user name and password in the proxy's URL, and that it allows this host.";
    }
    const code = codeOf(error) ?? (error instanceof LogbookError ? "the proxy's certificate" : 'no connection');
    if (/CERT|SIGNATURE|certificate/.test(code)) {
      return `no trusted TLS connection (${code}). Check the URL's host. For a private authority, set NODE_EXTRA_CA_CERTS.`;
    }
    const cause = isTimeout ? `no answer in ${SEND_TIMEOUT_MS / SECOND}s` : code;
    return `cannot reach it${this.#isProxied ? ' through the proxy' : ''} (${cause}). Check its URL, and the network.`;
  }
}
