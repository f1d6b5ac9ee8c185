// What a reply means, where a destination's protocol says nothing else.

import type { Outcome } from '../destination.js';
import type { Reply } from './http.js';

/** `isPage` tells a success that came from something in front of the destination. */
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
