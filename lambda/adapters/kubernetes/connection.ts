import { readFileSync } from 'node:fs';
import { type Agent, validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
// The package's index would load every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { codeOf, LogbookError } from '../../errors.js';
import { untilAborted } from '../deadline.js';
import type { KubeContext } from './kubeconfig.js';
import { proxyFromEnv } from './proxy.js';

/** A server, and what proves to it who we are. Made for one run, so that no credential can grow stale. */
export interface Connection {
  /** With no user name or password, so it is safe to print. */
  server: URL;
  options: RequestOptions & { agent: Agent };
  /** Text that no message may repeat. */
  secrets: string[];
  /** What to do about a 401. */
  loginFix: string;
}

export async function connect(context: KubeContext, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Connection> {
  const server = new URL(context.cluster.server);
  server.username = server.password = '';
  const options: RequestOptions = {};
  try {
    await untilAborted(toKubeConfig(context, server, env).applyToHTTPSOptions(options), signal);
    const headers = (options.headers ?? {}) as Record<string, string>;
    for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, value);

    const agent = Object.assign(options.agent as Agent, { keepAlive: true });
    const basic = options.auth && Buffer.from(options.auth).toString('base64');
    return {
      server,
      options: { ...options, agent },
      secrets: [headers.Authorization?.replace('Bearer ', ''), basic, options.auth].flatMap((it) => it || []),
      loginFix: `Log in again, or renew the credentials of the context "${context.name}".`,
    };
  } catch (error) {
    throw explain(error, context, signal);
  }
}

/** Fills in what kubectl does and client-node does not. */
function toKubeConfig({ name, cluster, user }: KubeContext, server: URL, env: NodeJS.ProcessEnv): KubeConfig {
  const token = typeof user.tokenFile === 'string' ? readFileSync(user.tokenFile, 'utf8') : user.token;
  const completeCluster = {
    ...cluster,
    server: server.href,
    'proxy-url': cluster['proxy-url'] || proxyFromEnv(server, env),
    // Plain HTTP, as through `kubectl proxy`, has no certificate to check.
    ...(server.protocol === 'http:' && { 'insecure-skip-tls-verify': true }),
  };
  const completeUser = {
    ...user,
    token: token ? String(token).trim() : undefined,
    exec: user.exec ? withExecInfo(user.exec as ExecConfig, cluster) : undefined,
  };
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: completeCluster }],
      users: [{ name, user: completeUser }],
    }),
  );
  return config;
}

interface ExecConfig {
  command?: string;
  apiVersion?: string;
  env?: { name: string; value: string }[] | null;
  provideClusterInfo?: boolean;
}

function withExecInfo(exec: ExecConfig, cluster: KubeContext['cluster']): ExecConfig {
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  const value = JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec });
  return { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] };
}

/** The error's own message is never passed on: it can quote a plugin's output or a proxy's password. */
function explain(error: unknown, { name, user }: KubeContext, signal: AbortSignal): LogbookError {
  const { path, syscall } = error as NodeJS.ErrnoException;
  const plugin = `the credential plugin "${(user.exec as ExecConfig | undefined)?.command}" of the context "${name}"`;
  if (syscall?.startsWith('spawn')) {
    return new LogbookError(`cannot start ${plugin} (${codeOf(error)}). Install it, and put it on PATH.`);
  }
  if (path !== undefined) {
    return new LogbookError(
      `cannot read ${path} (${codeOf(error)}), which the context "${name}" needs. Correct the path.`,
    );
  }
  const what = user.exec
    ? `${plugin} ${signal.aborted ? 'did not finish in time' : 'gave no credentials'}`
    : `the credentials or the proxy-url of the context "${name}" are malformed`;
  return new LogbookError(`${what}. Run "kubectl get events" with this context to see why, or to log in again.`);
}
