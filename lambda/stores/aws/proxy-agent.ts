import https from 'node:https';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { chooseProxy } from '../../http/proxy.js';
import { throughProxy } from '../../http/tunnel.js';

/** The SDK's own settings for its agent. */
const POOL = { keepAlive: true, maxSockets: 50 };

const UNTRUSTED_FIX = 'Name its certificate authority in NODE_EXTRA_CA_CERTS.';

/** The SDK ignores HTTPS_PROXY. One client talks to several hosts, so NO_PROXY is asked for each connection. */
export class ProxyAgent extends https.Agent {
  readonly #env: NodeJS.ProcessEnv;
  readonly #tunnels = new Map<string, ReturnType<typeof throughProxy>>();

  constructor(env: NodeJS.ProcessEnv) {
    super(POOL);
    this.#env = env;
  }

  override createConnection(
    options: https.RequestOptions,
    done: (error: Error | null, socket: Duplex) => void,
  ): Duplex | null | undefined {
    const host = options.host ?? '';
    const server = new URL(`https://${isIP(host) === 6 ? `[${host}]` : host}:${options.port}`);
    const url = chooseProxy(server, this.#env);
    if (url === undefined) return super.createConnection(options, done);

    const tunnel =
      this.#tunnels.get(server.host) ?? throughProxy(new https.Agent(), server, { url, fix: UNTRUSTED_FIX });
    this.#tunnels.set(server.host, tunnel);
    return tunnel.createConnection(options, done);
  }

  override destroy(): void {
    super.destroy();
    for (const tunnel of this.#tunnels.values()) tunnel.destroy();
  }
}
