import { codeOf, DeniedError, LogbookError, messageOf, TransientError } from '../errors.js';
import { parseJson } from '../text.js';
import { formatDuration, parseRetryAfter } from '../time.js';
import type { Connection } from './login/connection.js';

/** A reply that is not a 200. */
export class StatusError extends Error {
  readonly code: number;
  readonly body: string;
  readonly retryAfterMs: number | undefined;

  constructor(code: number, body: string, retryAfter?: string) {
    super(`HTTP ${code}`);
    this.code = code;
    this.body = body;
    this.retryAfterMs = parseRetryAfter(retryAfter, Date.now());
  }
}

/** A request that passed its own deadline. It is not repeated: a server that slow needs less work, not more. */
export class DeadlineError extends Error {
  constructor(what: string, ms: number) {
    super(`${what} within ${formatDuration(ms)}`);
  }
}

const CERTIFICATE = /CERT|UNABLE_TO_VERIFY|SELF_SIGNED|^ERR_(TLS|SSL|OSSL)|^EPROTO$/;

export function hasStatus(error: unknown, code: number): error is StatusError {
  return error instanceof StatusError && error.code === code;
}

export const isForbidden = (error: unknown): boolean => hasStatus(error, 403);
export const isNotFound = (error: unknown): boolean => hasStatus(error, 404);
export const isExpired = (error: unknown): boolean => hasStatus(error, 410);

/** A server that was upgraded may not take the tokens of the one before. */
export function isInvalidToken(error: unknown): boolean {
  return hasStatus(error, 400) && /invalid continue token/.test(error.body);
}

/** The token with which a 410 offers to go on, in a later snapshot. */
export function offeredToken(error: unknown): string | undefined {
  const token = error instanceof StatusError ? parseStatus(error.body)?.metadata?.continue : undefined;
  return typeof token === 'string' && token !== '' ? token : undefined;
}

export function isRevisionTooLarge(error: unknown): boolean {
  return hasStatus(error, 504) && /ResourceVersionTooLarge|Too large resource version/.test(error.body);
}

/** Resets, cut-off bodies, 429 and 5xx. */
export function isTransient(error: unknown): boolean {
  if (error instanceof StatusError) return error.code === 429 || (error.code >= 500 && !isRevisionTooLarge(error));
  return !(error instanceof LogbookError || error instanceof DeadlineError || CERTIFICATE.test(codeOf(error) ?? ''));
}

/** `action` completes "may not …", as in "list Events". If the server `hasAnswered`, the network is not to blame. */
export function explain(
  error: unknown,
  action: string,
  { connection, signal, hasAnswered }: { connection: Connection; signal: AbortSignal; hasAnswered: boolean },
): LogbookError {
  if (error instanceof LogbookError) return error;
  const server = `the API server at ${connection.server.origin}`;
  const network = 'Check that it is up, and that the network, the security groups and any proxy let us through.';
  const slow = 'It was answering, but too slowly.';
  if (signal.aborted) {
    const fix = hasAnswered ? `${slow} Raise the timeout, or check its load.` : network;
    return new TransientError(`${messageOf(signal.reason)} while waiting for ${server} to ${action}. ${fix}`);
  }
  if (error instanceof StatusError) return explainStatus(error, action, server, connection);
  if (error instanceof DeadlineError) {
    return new TransientError(`${server} ${error.message}. ${hasAnswered ? `${slow} Check its load.` : network}`);
  }

  const code = codeOf(error) ?? '';
  if (CERTIFICATE.test(code)) {
    return new LogbookError(
      `no trusted TLS connection to ${server} (${code}). Check that the certificate authority, the server's name ` +
        'and any client certificate are those of this cluster, and have not expired.',
    );
  }
  if (error instanceof SyntaxError || code.startsWith('Z_')) {
    return new TransientError(
      `${server} sent a cut-off or malformed reply when asked to ${action}. Check its load and any proxy in front ` +
        'of it, and that the URL is that of a Kubernetes API server.',
    );
  }
  const cause = code || excerpt(messageOf(error), connection);
  return new TransientError(`cannot reach ${server} to ${action} (${cause}). ${network}`);
}

function explainStatus(error: StatusError, action: string, server: string, connection: Connection): LogbookError {
  const { code, body } = error;
  if (code === 401) return new DeniedError(`${server} did not accept our credentials (401). ${connection.loginFix}`);
  const message = String(parseStatus(body)?.message ?? body);
  if (code === 403) return new DeniedError(explainForbidden(message, action, connection));
  const what = `${server} answered ${code} when asked to ${action}: "${excerpt(message, connection)}".`;
  if (code === 429 || code >= 500) {
    return new TransientError(
      `${what} The next run tries again. If this lasts, check the load on the API server and etcd.`,
    );
  }
  return new LogbookError(`${what} Check that the URL is that of a Kubernetes API server.`);
}

function explainForbidden(message: string, action: string, connection: Connection): string {
  const { impersonated } = connection;
  if (impersonated === undefined) {
    const manifest = message.includes('in the namespace')
      ? 'Role in rbac-namespace.yaml to the namespace'
      : 'ClusterRole in rbac.yaml';
    return `this identity may not ${action} (403). Apply the ${manifest}, and bind it to this identity.`;
  }
  if (message.includes('cannot impersonate')) {
    return (
      `this identity may not impersonate "${impersonated}" as the kubeconfig asks (403): ` +
      `${excerpt(message, connection)}. Grant it the verb "impersonate" on that, or remove the "as" fields.`
    );
  }
  return (
    `"${impersonated}", whom the kubeconfig impersonates, may not ${action} (403). Grant that right to this user ` +
    'or to one of its "as-groups", or remove the "as" fields.'
  );
}

function parseStatus(body: string): { message?: unknown; metadata?: { continue?: unknown } } | undefined {
  return parseJson(body) ?? undefined;
}

/** A proxy's error page can echo the request, with its Authorization header. */
function excerpt(text: string, { secrets }: Connection): string {
  const clean = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
  return clean.replace(/\s+/g, ' ').trim().slice(0, 200);
}
