import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import tls, { type ConnectionOptions } from 'node:tls';
import { codeOf, DeniedError, LogbookError, messageOf } from '../errors.js';
import { hostOf, portOf } from './proxy.js';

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
