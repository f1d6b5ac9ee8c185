// One POST, with no redirect followed, and nothing of the URL or the headers in what it reports.

import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, DeniedError, LogbookError } from '../../errors.js';
import { chooseProxy } from '../../http/proxy.js';
import { throughProxy } from '../../http/tunnel.js';
import { KIB } from '../../sizes.js';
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

const MAX_REPLY_BYTES = 64 * KIB;

/** A destination that is busy for longer waits for a later run. */
const MAX_WAIT_MS = 3 * SECOND;
const ATTEMPTS = 3;

export class Endpoint {
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #signal: AbortSignal;
  readonly #agent: http.Agent;
  readonly #isProxied: boolean;

  constructor(url: URL | string, headers: Record<string, string> | undefined, { env, signal }: DestinationContext) {
    this.#url = new URL(url);
    this.#headers = { 'User-Agent': 'kube-logbook', ...headers, 'Content-Type': 'application/json' };
    this.#signal = signal;
    const agent = new this.#client.Agent({ keepAlive: true });
    const proxy = chooseProxy(this.#url, env);
    this.#agent = proxy ? throughProxy(agent, this.#url, { url: proxy }) : agent;
    this.#isProxied = proxy !== undefined;
  }

  get #client(): typeof http | typeof https {
    return this.#url.protocol === 'https:' ? https : http;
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
    this.#agent.destroy();
  }

  async #exchange({ body, headers }: Post, timeoutMs: number): Promise<Reply | Outcome> {
    const timeout = AbortSignal.timeout(Math.max(0, Math.ceil(timeoutMs)));
    const signal = AbortSignal.any([this.#signal, timeout]);
    let wasWritten = false;
    try {
      const options = {
        method: 'POST',
        agent: this.#agent,
        headers: { ...this.#headers, ...headers },
        signal,
      };
      const request = this.#client.request(this.#url, options).on('error', () => {});
      request.end(body, () => {
        wasWritten = true;
      });
      const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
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

/** The status has come, so a body that breaks off changes nothing. */
async function startOf(response: IncomingMessage): Promise<string> {
  let text = '';
  try {
    for await (const chunk of response.setEncoding('utf8')) {
      text += chunk;
      if (text.length > MAX_REPLY_BYTES) break;
    }
  } catch {}
  return text;
}
