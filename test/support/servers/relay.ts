import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { listen } from './process.js';

/**
 * Stands in front of a real server for one test. `fault` sees each request first, and returns true if it has dealt
 * with it. Its `forward` sends the request on, and gives the real reply, which the fault may spoil or drop.
 */
export async function startRelay(target, fault = () => false) {
  const server = http.createServer(async (request, response) => {
    const { method, headers } = request;
    const body = await buffer(request).catch(() => undefined);
    const url = new URL(request.url, target.url);
    const forward = () =>
      new Promise((resolve) => {
        const client = url.protocol === 'https:' ? https : http;
        const options = { method, headers, ca: target.ca, servername: '', agent: false };
        const upstream = client.request(url, options, (reply) => resolve(reply.on('error', () => response.destroy())));
        upstream.on('error', () => response.destroy()).end(body);
        response.on('close', () => upstream.destroy());
      });
    if (await fault({ method, url, query: url.searchParams, headers, body, response, forward })) return;
    const reply = await forward();
    const { connection: _, ...replyHeaders } = reply.headers;
    response.writeHead(reply.statusCode, replyHeaders).flushHeaders();
    reply.pipe(response);
  });
  const relay = await listen(server);
  onTestFinished(relay.stop);
  return relay;
}

/** A fault that strikes the first `times` requests that match. */
export function strike(matches, act, times = 1) {
  let left = times;
  return async (exchange) => {
    if (left <= 0 || !matches(exchange)) return false;
    left -= 1;
    await act(exchange);
    return true;
  };
}

export const answer =
  (code, body = '', headers = {}) =>
  ({ response }) =>
    response.writeHead(code, headers).end(body);

export const delayBody =
  (ms) =>
  async ({ forward, response }) => {
    const reply = await forward();
    response.writeHead(reply.statusCode).flushHeaders();
    await sleep(ms);
    reply.pipe(response);
  };

export const reset = ({ response }) => response.socket.resetAndDestroy();

export async function loseReply(exchange) {
  await buffer(await exchange.forward());
  reset(exchange);
}

export const isList = ({ url, query }) => url.pathname === '/api/v1/events' && !query.has('watch');
export const isLaterPage = ({ query }) => query.has('continue');
export const isWatch = ({ query }) => query.has('watch');
