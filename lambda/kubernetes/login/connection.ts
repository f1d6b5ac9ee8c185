import { type Agent, validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
import { LogbookError } from '../../errors.js';
import { chooseProxy } from '../../http/proxy.js';
import { createAgent } from './agent.js';
import { type ContextSettings, parseContext, readAuthority } from './context-settings.js';
import { loadCredentials } from './credentials.js';
import type { KubeContext } from './kubeconfig.js';

/** A server, and what proves to it who we are. Made for one run, so that no credential can grow stale. */
export interface Connection {
  /** With no user name or password, so it is safe to print. */
  server: URL;
  options: RequestOptions & { agent: Agent };
  /** Text that no message may repeat. */
  secrets: string[];
  /** What to do about a 401. */
  loginFix: string;
  /** The kubeconfig's `as`. */
  impersonated?: string;
}

export interface ConnectOptions {
  /** Lends a credential plugin our stderr, and stdin if it is a terminal. Off by default, since stderr may be a log. */
  canPrompt?: boolean;
}

type Headers = Record<string, string | string[]>;

export async function connect(
  context: KubeContext,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
  { canPrompt = false }: ConnectOptions = {},
): Promise<Connection> {
  const settings = parseContext(context);
  const { name, cluster, user } = settings;
  const server = new URL(cluster.server);
  server.username = server.password = '';
  // These come before the login, so that nobody types a code for a kubeconfig that cannot work.
  const proxy = chooseProxy(server, env, name, cluster['proxy-url']);
  const ca = readAuthority(settings);
  const headers = impersonationHeaders(settings);

  const { token, basic, cert, key } = await loadCredentials(settings, { env, signal, canPrompt });
  const encodedBasic = basic && Buffer.from(basic).toString('base64');
  if (token) headers.Authorization = `Bearer ${token}`;
  if (encodedBasic) headers.Authorization = `Basic ${encodedBasic}`;
  checkHeaders(headers, name);

  const trust = { ca, serverName: cluster['tls-server-name'], isInsecure: cluster['insecure-skip-tls-verify'] };
  return {
    server,
    options: { headers, agent: await createAgent(server, { ...trust, cert, key }, proxy) },
    secrets: [token, encodedBasic, basic].flatMap((it) => it || []),
    loginFix: `Log in again, or renew the credentials of the context "${name}".`,
    impersonated: user.as,
  };
}

function impersonationHeaders({ name, user }: ContextSettings): Headers {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const wanted: [string, string[]][] = [
    ['User', user.as ? [user.as] : []],
    ['Uid', user['as-uid'] ? [user['as-uid']] : []],
    ['Group', user['as-groups'] ?? []],
    ...extras.map(([key, values]): [string, string[]] => [`Extra-${percentEncode(key)}`, values]),
  ];
  const given = wanted.filter(([, values]) => values.length > 0);
  if (given.length > 0 && !user.as) {
    throw new LogbookError(
      `the context "${name}" has as-uid, as-groups or as-user-extra, but no user to impersonate. Add "as".`,
    );
  }
  return Object.fromEntries(given.map(([header, values]) => [`Impersonate-${header}`, values.map(asUtf8Bytes)]));
}

/** A header's name may not hold parentheses, which encodeURIComponent leaves. */
function percentEncode(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

/** Node sends a header as Latin-1, and the server reads it as UTF-8. */
function asUtf8Bytes(value: string): string {
  return Buffer.from(value).toString('latin1');
}

function checkHeaders(headers: Headers, context: string): void {
  try {
    for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, String(value));
  } catch {
    throw new LogbookError(
      `the credentials of the context "${context}" are malformed. Remove any line break or other stray character ` +
        'from the token and the "as" fields.',
    );
  }
}
