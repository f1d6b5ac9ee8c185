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

interface Post {
  body: string | Buffer;
  headers?: Record<string, string>;
  outcomeOf(reply: Reply): Outcome;
}

/** A destination that is busy for longer waits for a later run. */
const MAX_WAIT_MS = 3 * SECOND;
const ATTEMPTS = 3;

export function endpointAt(
  target: { url: URL | string; headers?: Record<string, string> },
  { env, signal: runSignal }: DestinationContext,
): { post(request: Post): Promise<Outcome>; close(): void } {
  const url = new URL(target.url);
  const proxy = chooseProxy(url, env);
  const http = new HttpClient(url, { proxy, headers: { ...target.headers, 'Content-Type': 'application/json' } });

  async function post(request: Post): Promise<Outcome> {
    const endsAt = performance.now() + SEND_TIMEOUT_MS;
    for (let attempt = 1; ; attempt++) {
      const reply = await exchange(request, endsAt - performance.now());
      if ('kind' in reply) return reply;
      const outcome = request.outcomeOf(reply);
      const wait = reply.retryAfterMs ?? attempt * SECOND;
      const isBusy = outcome.kind === 'failed' && (reply.status === 429 || reply.status === 503);
      const canWait = wait <= MAX_WAIT_MS && performance.now() + wait < endsAt - SEND_TIMEOUT_MS / 2;
      if (!isBusy || !canWait || attempt === ATTEMPTS) return outcome;
      await sleep(wait);
    }
  }

  async function exchange({ body, headers }: Post, timeoutMs: number): Promise<Reply | Outcome> {
    const timeout = AbortSignal.timeout(Math.max(0, Math.ceil(timeoutMs)));
    const signal = AbortSignal.any([runSignal, timeout]);
    let wasWritten = false;
    const onSent = (): void => {
      wasWritten = true;
    };
    try {
      const response = await http.send(url, { body, headers, signal, onSent });
      const retryAfterMs = parseRetryAfter(response.headers['retry-after'], Date.now());
      return {
        status: response.statusCode ?? 0,
        body: await startOf(response),
        headers: response.headers,
        retryAfterMs,
      };
    } catch (error) {
      return { kind: 'failed', why: explain(error, timeout.aborted), mayHaveArrived: wasWritten };
    }
  }

  /** Node's own messages name the host. */
  function explain(error: unknown, isTimeout: boolean): string {
    if (runSignal.aborted) return 'the run ended before it answered.';
    if (error instanceof DeniedError) {
      return "the proxy refused a tunnel to it. Check the user name and password in the proxy's URL, and that it allows this host.";
    }
    const code = codeOf(error) ?? (error instanceof LogbookError ? "the proxy's certificate" : 'no connection');
    if (/CERT|SIGNATURE|certificate/.test(code)) {
      return `no trusted TLS connection (${code}). Check the URL's host. For a private authority, set NODE_EXTRA_CA_CERTS.`;
    }
    const cause = isTimeout ? `no answer in ${SEND_TIMEOUT_MS / SECOND}s` : code;
    return `cannot reach it${proxy ? ' through the proxy' : ''} (${cause}). Check its URL, and the network.`;
  }

  return { post, close: () => http.close() };
}

/** Where the protocol says nothing else. `isPage` tells a success from something in front of the destination. */
export function usualOutcome(reply: Reply, isPage: (reply: Reply) => boolean = isMarkup): Outcome {
  const { status, retryAfterMs } = reply;
  if (status >= 200 && status < 300) {
    if (!isPage(reply)) return { kind: 'sent' };
    const why = `it answered ${status} with a web page, perhaps to sign in. Check its URL, its credentials and any proxy.`;
    return { kind: 'failed', why };
  }
  const why = `it answered ${status}. ${fixFor(status)}`;
  if (status === 400 || status === 413 || status === 422) return { kind: 'refused', why };
  // A gateway that gave up waiting does not know what came of the request.
  return { kind: 'failed', why, retryAfterMs, mayHaveArrived: status === 502 || status === 504 };
}

const isMarkup = ({ body }: Reply): boolean => /^\s*<[!?a-z]/i.test(body);

/** A webhook's own answer may be XML, or a plain word that its framework has labelled as HTML. */
export function isHtml(reply: Reply): boolean {
  if (!isMarkup(reply)) return false;
  return /html/i.test(reply.headers['content-type'] ?? '') || /<(!doctype html|html|form|script)\b/i.test(reply.body);
}

function fixFor(status: number): string {
  if (status < 400) return 'Redirects are not followed: give the URL that it leads to.';
  if (status === 401 || status === 403) return 'Check its credentials.';
  if (status === 404 || status === 405 || status === 410) return 'Check its URL, with the path.';
  if (status === 413) return 'Raise its limit on the size of a request.';
  if (status === 429) return 'It limits the rate, and gets the rest later.';
  return 'Its own log should say why.';
}

/** A base URL gets the protocol's usual path, and a URL that ends in it stays. */
export function withPath(base: string, path: string): URL {
  const url = new URL(base);
  const own = url.pathname.replace(/\/+$/, '');
  url.pathname = own.endsWith(path) ? own : own + path;
  return url;
}
