import { BlockList, isIP } from 'node:net';
import { LogbookError } from '../errors.js';

const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** An IPv6 address comes without its brackets. */
export function hostOf(url: URL): string {
  return withoutBrackets(url.hostname);
}

export function portOf(url: URL): number {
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
  if (proxy === undefined) return undefined;
  const exceptions = ['localhost', '127.0.0.0/8', '::1', ...(variable('NO_PROXY') ?? '').split(',')];
  if (exceptions.some((exception) => covers(exception.trim().toLowerCase(), server))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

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
