import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import net, { type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import tls, { type ConnectionOptions } from 'node:tls';
import { codeOf, DeniedError, LogbookError, messageOf } from '../errors.js';
import { hostOf, portOf } from './proxy.js';

export interface ProxyServer {
  url: URL;
  /** For the connection to an HTTPS proxy itself. By default, Node's authorities and the proxy's own name. */
  tls?: ConnectionOptions;
  /** What to do if that connection is not trusted. By default, the advice for a kubeconfig. */
  fix?: string;
}

const KUBECONFIG_FIX =
  "Its certificate must pass the same certificate authority and tls-server-name as the server's: add its authority " +
  'to that of the kubeconfig.';

/**
 * Makes the agent open each connection through the proxy. The ready-made proxy agents pass a proxy's refusal off as
 * the server's reply, and cannot close a socket on which a proxy has not yet answered.
 */
export function throughProxy(agent: http.Agent, server: URL, proxy: ProxyServer): http.Agent {
  const sockets = new Set<Socket>();
  const open = async (options: ConnectionOptions): Promise<Socket> => {
    const socket = dial(proxy);
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
    try {
      await untilConnected(socket, proxy);
      const askForTunnel = proxy.url.protocol.startsWith('socks') ? askBySocks : askByConnect;
      await askForTunnel(socket, proxy.url, server);
      return server.protocol === 'https:' ? tls.connect({ ...options, socket }) : socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  };
  return Object.assign(agent, {
    createConnection(options: ConnectionOptions, done: (error: unknown, socket?: Socket) => void): void {
      open(options).then((socket) => done(null, socket), done);
    },
    destroy(): void {
      http.Agent.prototype.destroy.call(agent);
      for (const socket of sockets) socket.destroy();
    },
  });
}

function dial(proxy: ProxyServer): Socket {
  const address = { host: hostOf(proxy.url), port: portOf(proxy.url) };
  if (proxy.url.protocol !== 'https:') return net.connect(address);
  // TLS does not allow an address here.
  const servername = net.isIP(address.host) ? '' : address.host;
  return tls.connect({ servername, ...proxy.tls, ...address });
}

async function untilConnected(socket: Socket, { url: proxy, fix = KUBECONFIG_FIX }: ProxyServer): Promise<void> {
  try {
    await once(socket, 'connect');
  } catch (error) {
    throw new Error(`${describe(proxy)} took no connection: ${codeOf(error)}`);
  }
  if (!(socket instanceof tls.TLSSocket)) return;
  try {
    await once(socket, 'secureConnect');
  } catch (error) {
    if (codeOf(error) === 'ECONNRESET') throw error;
    throw new LogbookError(`no trusted TLS connection to ${describe(proxy)} (${codeOf(error)}). ${fix}`);
  }
}

async function askByConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const { userId, password } = loginOf(proxy);
  const headers: Record<string, string> = { Host: target, Connection: 'keep-alive' };
  if (userId || password) {
    headers['Proxy-Authorization'] = `Basic ${Buffer.from(`${userId}:${password}`).toString('base64')}`;
  }
  const request = http.request({ method: 'CONNECT', path: target, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }] = (await once(request, 'connect')) as [IncomingMessage];
  if (statusCode === 200) return;
  if ([401, 403, 407].includes(statusCode)) throw refusal(proxy, server, String(statusCode));
  throw new Error(`${describe(proxy)} answered ${statusCode}`);
}

/** The proxy resolves the name, as it does for kubectl: it may be the only one who can. */
async function askBySocks(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const { default: socks } = await import('socks');
  try {
    await socks.SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: {
        type: proxy.protocol.startsWith('socks4') ? 4 : 5,
        host: hostOf(proxy),
        port: portOf(proxy),
        ...loginOf(proxy),
      },
      destination: { host: hostOf(server), port: portOf(server) },
    });
  } catch (error) {
    // The library's error carries its options, with the password.
    const cause = messageOf(error);
    if (/authentication|NotAllowed/i.test(cause)) throw refusal(proxy, server, cause);
    throw new Error(`${describe(proxy)}: ${cause}`);
  }
}

function loginOf({ username, password }: URL): { userId: string; password: string } {
  return { userId: percentDecode(username), password: percentDecode(password) };
}

function refusal(proxy: URL, server: URL, cause: string): DeniedError {
  return new DeniedError(
    `${describe(proxy)} refused a tunnel to ${server.host} (${cause}). Check the user name and password in the ` +
      "proxy's URL, and that it allows this host and port.",
  );
}

function describe({ protocol, host }: URL): string {
  return `the proxy at ${protocol}//${host}`;
}
