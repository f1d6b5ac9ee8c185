import { once } from 'node:events';
import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { addAbortSignal, type Readable } from 'node:stream';
import type { ConnectionOptions } from 'node:tls';
import { KIB } from '../sizes.js';
import { throughProxy } from './proxy.js';

export interface HttpSettings {
  proxy: URL | undefined;
  /** For the server, and for an HTTPS proxy too. By default, Node's own. */
  tls?: ConnectionOptions;
  /** For every request. */
  headers?: OutgoingHttpHeaders;
}

export interface HttpRequest {
  /** Ends the request, and the reading of its reply. */
  signal: AbortSignal;
  headers?: OutgoingHttpHeaders;
  /** Makes it a POST. */
  body?: string | Buffer;
  /** Called once the connection stands and the whole request is written. */
  onSent?: () => void;
}

const MAX_TEXT_BYTES = 64 * KIB;

/** Requests to one server, over kept-alive connections. It follows no redirect. */
export class HttpClient {
  readonly #agent: http.Agent;
  readonly #headers: OutgoingHttpHeaders;

  constructor(server: URL, { proxy, tls, headers }: HttpSettings) {
    const agent = new (transportOf(server).Agent)({ ...tls, keepAlive: true });
    this.#agent = proxy ? throughProxy(agent, () => proxy, tls) : agent;
    this.#headers = { 'User-Agent': 'kube-logbook', ...headers };
  }

  async send(url: URL, { signal, headers, body, onSent }: HttpRequest): Promise<IncomingMessage> {
    const method = body === undefined ? 'GET' : 'POST';
    const options = { method, headers: { ...this.#headers, ...headers }, agent: this.#agent, signal };
    const request = transportOf(url).request(url, options);
    // The wait below reports the first error. One that comes after it would otherwise end the process.
    request.on('error', () => {}).end(body, onSent);
    const [response] = await once(request, 'response', { signal });
    return addAbortSignal(signal, response);
  }

  close(): void {
    this.#agent.destroy();
  }
}

/** Enough of a reply to judge it by. Its status has come, so a body that breaks off changes nothing. */
export async function startOf(body: Readable): Promise<string> {
  let text = '';
  try {
    for await (const chunk of body.setEncoding('utf8')) {
      text += chunk;
      if (text.length > MAX_TEXT_BYTES) break;
    }
  } catch {}
  return text;
}

function transportOf({ protocol }: URL): typeof http | typeof https {
  return protocol === 'https:' ? https : http;
}
