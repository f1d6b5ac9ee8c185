// client-node gives a plugin no KUBERNETES_EXEC_INFO, terminal or time limit, and throws what it printed.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { codeOf, LogbookError } from '../../errors.js';
import { parseJson } from '../../text.js';
import type { ExecSettings, KubeContext, Login } from './context.js';

const CONFIG_EXTENSION = 'client.authentication.k8s.io/exec';
const SEE_WHY = 'Run "kubectl get events" with this context to see why, or to log in again.';

const execCredential = z.object({
  apiVersion: z.string().optional(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
  }),
});

/** No error quotes what the plugin printed, or its arguments: either can hold a credential. */
export async function runPlugin(
  exec: ExecSettings,
  { name, cluster }: KubeContext,
  login: Login,
  ca: Buffer | undefined,
): Promise<{ token?: string; cert?: string; key?: string }> {
  const plugin = `the credential plugin "${exec.command}" of the context "${name}"`;
  const interactive = exec.interactiveMode !== 'Never' && login.canPrompt && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive) {
    throw new LogbookError(
      `${plugin} has interactiveMode Always, and standard input is not a terminal. Run this in a terminal, or use ` +
        'credentials that need no prompt.',
    );
  }
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined };
  const env = {
    ...login.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value = '' }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec }),
  };

  const { status, stdout } = await execute(exec, { ...login, env }, interactive).catch((error: unknown) => {
    if (login.signal.aborted) throw new LogbookError(`${plugin} did not finish in time. ${SEE_WHY}`);
    const hint = exec.installHint?.replace(/[\s\p{Cc}]+/gu, ' ') ?? '';
    throw new LogbookError(`cannot start ${plugin} (${codeOf(error)}). Install it, and put it on PATH. ${hint}`.trim());
  });
  const output = status === 0 ? execCredential.safeParse(parseJson(stdout)).data : undefined;
  const { token, clientCertificateData: cert, clientKeyData: key } = output?.status ?? {};
  if (!token && !cert && !key) throw new LogbookError(`${plugin} gave no credentials. ${SEE_WHY}`);
  if (Boolean(cert) !== Boolean(key)) {
    throw new LogbookError(`${plugin} gave only one of a certificate and its key. ${SEE_WHY}`);
  }
  if (output?.apiVersion !== exec.apiVersion) {
    throw new LogbookError(`${plugin} did not answer in ${exec.apiVersion}. Correct its apiVersion, or upgrade it.`);
  }
  return { token: token || undefined, cert: cert || undefined, key: key || undefined };
}

function clusterInfo(cluster: KubeContext['cluster'], ca: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === CONFIG_EXTENSION)?.extension ?? null,
  };
}

async function execute(
  { command, args = [] }: ExecSettings,
  { env, signal, canPrompt }: Login,
  interactive: boolean,
): Promise<{ status: number | null; stdout: string }> {
  signal.throwIfAborted();
  const child = spawn(command, args, {
    env,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', canPrompt ? 'inherit' : 'ignore'],
    signal,
    killSignal: 'SIGKILL',
  });
  try {
    const [[status], stdout] = await Promise.all([once(child, 'close', { signal }), text(child.stdout)]);
    return { status, stdout };
  } finally {
    // A process that the plugin started may still hold the pipe, which would keep us from exiting.
    child.stdout.destroy();
  }
}
