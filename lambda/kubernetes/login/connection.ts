import { HttpClient } from '../../http/client.js';
import { chooseProxy, isLoopback } from '../../http/proxy.js';
import type { KubeContext } from './context.js';
import { kubectlTls } from './tls.js';

/** A server, and what proves to it who we are. Made for one run, so that no credential can grow stale. */
export interface Connection {
  /** With no user name or password, so it is safe to print. */
  server: URL;
  http: HttpClient;
  /** Text that no message may repeat. */
  secrets: string[];
  /** What to do about a 401. */
  loginFix: string;
  /** The kubeconfig's `as`. */
  impersonated?: string;
}

export async function connect(
  context: KubeContext,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
  { canPrompt = false } = {},
): Promise<Connection> {
  const { name, cluster, user } = context;
  const server = new URL(cluster.server);
  server.username = server.password = '';
  // This comes before the login, so that nobody types a code for a kubeconfig that cannot work.
  const proxy = chooseProxy(server, env, name, cluster['proxy-url']);
  // client-node is large, so only a login loads it.
  const { logIn } = await import('./credentials.js');
  // Like kubectl, it sends no credential over a network in clear.
  const isPrivate = server.protocol === 'https:' || (isLoopback(server) && !proxy);
  const { headers, auth, ...trust } = await logIn(isPrivate ? context : { ...context, user: {} }, {
    env,
    signal,
    canPrompt,
  });
  return {
    server,
    http: new HttpClient(server, { proxy, tls: kubectlTls(trust), headers }),
    secrets: [String(headers.Authorization ?? '').replace(/^\w+ /, ''), auth].flatMap((it) => it || []),
    loginFix: `Log in again, or renew the credentials of the context "${name}".`,
    impersonated: user.as,
  };
}
