import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net, { BlockList, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import tls, { type ConnectionOptions } from 'node:tls';
import { codeOf, DeniedError, LogbookError, messageOf } from '../errors.js';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** An IPv6 address comes without its brackets. */
function hostOf(url: URL): string {
  return withoutBrackets(url.hostname);
}

function portOf(url: URL): number {
  return Number(url.port || DEFAULT_PORTS[url.protocol]);
}

/** The context's `proxy-url`, to which NO_PROXY does not apply, or else the environment's proxy. */
export function chooseProxy(server: URL, env: NodeJS.ProcessEnv, context?: string, proxyUrl?: string): URL | undefined {
  const proxy = proxyUrl ?? proxyFromEnv(server, env);
  if (proxy === undefined) return undefined;
  if (URL.canParse(proxy) && new URL(proxy).protocol in DEFAULT_PORTS) return new URL(proxy);
  // The URL is not quoted: it can hold a password.
  const where = proxyUrl ? `proxy-url settings of the context "${context}"` : 'settings in HTTPS_PROXY or HTTP_PROXY';
  throw new LogbookError(`the ${where} are malformed. Give an http://, https:// or socks5:// URL.`);
}

/** The proxy that kubectl would take from the environment for this server. proxy-from-env knows no CIDR or loopback. */
export function proxyFromEnv(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => env[name] || env[name.toLowerCase()] || undefined;
  const proxy = variable(server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (proxy === undefined || isLoopback(server)) return undefined;
  const exceptions = (variable('NO_PROXY') ?? '').split(',');
  if (exceptions.some((exception) => covers(exception.trim().toLowerCase(), server))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

export const isLoopback = (server: URL): boolean =>
  ['localhost', '127.0.0.0/8', '::1'].some((it) => covers(it, server));

function covers(exception: string, server: URL): boolean {
  const host = hostOf(server);
  if (exception === '*' || exception === host) return true;

  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(exception) ?? [];
  if (isIP(network) !== 0) {
    if (isIP(network) !== isIP(host) || Number(bits) > (isIP(host) === 4 ? 32 : 128)) return false;
    const family = isIP(host) === 4 ? 'ipv4' : 'ipv6';
    const subnet = new BlockList();
    subnet.addSubnet(network, Number(bits), family);
    return subnet.check(host, family);
  }

  const [, dot, domain, port] = /^\*?(\.)?(.+?)(?::(\d+))?$/.exec(exception) ?? [];
  if (port !== undefined && Number(port) !== portOf(server)) return false;
  return domain !== undefined && (host.endsWith(`.${domain}`) || (!dot && host === withoutBrackets(domain)));
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}

/**
 * Makes the agent open each connection through the proxy for its server, if there is one. The ready-made proxy agents
 * pass a proxy's refusal off as the server's reply, or cannot close a socket on which a proxy has not yet answered.
 */
export function throughProxy(
  agent: http.Agent,
  proxyFor: (server: URL) => URL | undefined,
  kubeconfigTls?: ConnectionOptions,
): http.Agent {
  const isSecure = agent instanceof https.Agent;
  const connect = agent.createConnection.bind(agent);
  const sockets = new Set<Socket>();
  const open = async (options: ConnectionOptions): Promise<unknown> => {
    const { host = '', port } = options;
    const server = new URL(`${isSecure ? 'https' : 'http'}://${net.isIPv6(host) ? `[${host}]` : host}:${port}`);
    const proxy = proxyFor(server);
    if (!proxy) return connect(options);

    const socket = dial(proxy, kubeconfigTls);
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
    try {
      await untilConnected(socket, proxy, kubeconfigTls !== undefined);
      const askForTunnel = proxy.protocol.startsWith('socks') ? askBySocks : askByConnect;
      await askForTunnel(socket, proxy, server);
      return isSecure ? tls.connect({ ...options, socket }) : socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  };
  return Object.assign(agent, {
    createConnection(options: ConnectionOptions, done: (error: unknown, socket?: unknown) => void): void {
      open(options).then((socket) => done(null, socket), done);
    },
    destroy(): void {
      http.Agent.prototype.destroy.call(agent);
      for (const socket of sockets) socket.destroy();
    },
  });
}

function dial(proxy: URL, options: ConnectionOptions = {}): Socket {
  const address = { host: hostOf(proxy), port: portOf(proxy) };
  if (proxy.protocol !== 'https:') return net.connect(address);
  // TLS does not allow an address here.
  const servername = options.servername ?? (net.isIP(address.host) ? '' : address.host);
  return tls.connect({ ...options, ...address, servername });
}

async function untilConnected(socket: Socket, proxy: URL, isForKubeconfig: boolean): Promise<void> {
  await once(socket, 'connect').catch((error: unknown) => {
    throw new Error(`${describe(proxy)} took no connection: ${codeOf(error)}`);
  });
  if (proxy.protocol !== 'https:') return;
  await once(socket, 'secureConnect').catch((error: unknown) => {
    if (codeOf(error) === 'ECONNRESET') throw error;
    const fix = isForKubeconfig
      ? "Its certificate must pass the same certificate authority and tls-server-name as the server's: add its " +
        'authority to that of the kubeconfig.'
      : 'Name its certificate authority in NODE_EXTRA_CA_CERTS.';
    throw new LogbookError(`no trusted TLS connection to ${describe(proxy)} (${codeOf(error)}). ${fix}`);
  });
}

async function askByConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const login = percentDecode(`${proxy.username}:${proxy.password}`);
  const headers: Record<string, string> = { Host: target, Connection: 'keep-alive' };
  if (login !== ':') headers['Proxy-Authorization'] = `Basic ${Buffer.from(login).toString('base64')}`;
  const request = http.request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = await once(request, 'connect');
  if ([401, 403, 407].includes(statusCode)) throw refusal(proxy, server, statusCode);
  if (statusCode !== 200) throw new Error(`${describe(proxy)} answered ${statusCode}`);
}

/** The proxy resolves the name, as it does for kubectl: it may be the only one who can. */
async function askBySocks(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const { default: socks } = await import('socks');
  const login = { userId: percentDecode(proxy.username), password: percentDecode(proxy.password) };
  try {
    await socks.SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { type: 5, host: hostOf(proxy), port: portOf(proxy), ...login },
      destination: { host: hostOf(server), port: portOf(server) },
    });
  } catch (error) {
    // The library's error carries its options, with the password.
    const cause = messageOf(error);
    if (/authentication|NotAllowed/i.test(cause)) throw refusal(proxy, server, cause);
    throw new Error(`${describe(proxy)}: ${cause}`);
  }
}

function refusal(proxy: URL, server: URL, cause: string | number): DeniedError {
  return new DeniedError(
    `${describe(proxy)} refused a tunnel to ${server.host} (${cause}). Check the user name and password in the ` +
      "proxy's URL, and that it allows this host and port.",
  );
}

function describe({ protocol, host }: URL): string {
  return `the proxy at ${protocol}//${host}`;
}
