// client-node cannot refresh an id-token: its call to the provider fails, and it would not save the new tokens.

import { json } from 'node:stream/consumers';
import { bufferFromFileOrString } from '@kubernetes/client-node/dist/config.js';
import { codeOf, DeniedError, LogbookError, TransientError } from '../../errors.js';
import { HttpClient, type HttpRequest } from '../../http/client.js';
import { chooseProxy } from '../../http/proxy.js';
import { type Fields, isFields } from '../../settings.js';
import { parseJson } from '../../text.js';
import { SECOND } from '../../time.js';
import type { KubeContext, Login } from './context.js';
import { checkCanSave, saveTokens } from './kubeconfig.js';
import { kubectlTls } from './tls.js';

interface Provider extends Login {
  /** What to call it in an error. */
  name: string;
  ca?: Buffer;
}

interface Reply {
  status: number;
  body: Fields;
  location?: string;
}

/** kubectl's margin. */
const EXPIRY_MARGIN_MS = 10 * SECOND;
const MAX_REDIRECTS = 10;
/** Only these are quoted from a reply, whose other text can repeat the token. */
const OAUTH_ERROR = /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;

/** The `id-token` of the `oidc` auth-provider, refreshed if it has expired. */
export async function loadIdToken({ name, user, authProviderFile }: KubeContext, login: Login): Promise<string> {
  const config = user['auth-provider']?.config ?? {};
  const required = (field: string): string => {
    const value = config[field];
    if (value) return value;
    throw new LogbookError(`the oidc auth-provider of the context "${name}" has no ${field}. Log in again to get one.`);
  };
  const issuer = required('idp-issuer-url');
  const client = { id: required('client-id'), secret: config['client-secret'] ?? '' };
  const idToken = config['id-token'];
  if (idToken && expiryOf(idToken, name) > Date.now() + EXPIRY_MARGIN_MS) return idToken;

  const used = required('refresh-token');
  const caData = config['idp-certificate-authority-data'];
  const ca = bufferFromFileOrString(caData ? undefined : config['idp-certificate-authority'], caData) ?? undefined;
  const provider = { ...login, name: `the identity provider of the context "${name}"`, ca };
  // A refresh can use the old token up, so it must not begin if the new one would be lost.
  if (authProviderFile) checkCanSave(authProviderFile);
  const { status, body } = await refresh(provider, await findTokenEndpoint(provider, issuer), client, used);
  if (status !== 200) {
    const cause = OAUTH_ERROR.test(String(body.error)) ? body.error : status;
    throw new DeniedError(`${provider.name} did not accept the refresh-token (${cause}). Log in again.`);
  }
  if (typeof body.id_token !== 'string') {
    throw new LogbookError(`${provider.name} gave no id_token. Log in again, with the scope "openid".`);
  }

  const next = String(body.refresh_token || used);
  if (authProviderFile) {
    saveTokens(authProviderFile, used, { 'id-token': body.id_token, 'refresh-token': next });
  } else if (next !== used) {
    throw new LogbookError(
      `${provider.name} replaces the refresh-token at each use, and a kubeconfig that is not a file cannot keep the ` +
        "new one. Use a service account's token.",
    );
  }
  return body.id_token;
}

function expiryOf(idToken: string, context: string): number {
  const [, encoded = ''] = /^[^.]*\.([^.]*)\.[^.]*$/.exec(idToken) ?? [];
  const claims = parseJson(Buffer.from(encoded, 'base64url').toString());
  if (isFields(claims)) return Number(claims.exp ?? 0) * SECOND;
  throw new LogbookError(`the id-token of the context "${context}" is not a JWT. Remove it, or log in again.`);
}

async function findTokenEndpoint(provider: Provider, issuer: string): Promise<URL> {
  const parseUrl = (url: unknown, base?: string): URL => {
    if (typeof url === 'string' && URL.canParse(url, base)) return new URL(url, base);
    throw new LogbookError(`${provider.name} names no token endpoint. Correct idp-issuer-url.`);
  };
  let url = parseUrl(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  for (let redirects = 0; ; redirects++) {
    const { location, body } = await ask(provider, url);
    if (!location || redirects === MAX_REDIRECTS) return parseUrl(body.token_endpoint);
    url = parseUrl(location, url.href);
  }
}

/** Some providers take the client's secret only in a header, and some only in the form. kubectl tries both too. */
async function refresh(
  provider: Provider,
  endpoint: URL,
  { id, secret }: { id: string; secret: string },
  token: string,
): Promise<Reply> {
  const post = (fields: Record<string, string>, headers?: Record<string, string>): Promise<Reply> =>
    ask(provider, endpoint, {
      headers: { ...headers, 'Content-Type': 'application/x-www-form-urlencoded' },
      body: new URLSearchParams({ grant_type: 'refresh_token', refresh_token: token, ...fields }).toString(),
    });
  const basic = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`);
  const first = await post({}, { Authorization: `Basic ${basic}` });
  if (first.status === 200) return first;
  const second = await post({ client_id: id, ...(secret && { client_secret: secret }) });
  // A provider that wants the header has given its real reason already.
  return second.body.error === 'invalid_client' ? first : second;
}

async function ask({ name, ca, env, signal }: Provider, url: URL, post?: Partial<HttpRequest>): Promise<Reply> {
  const headers = { Accept: 'application/json' };
  const http = new HttpClient(url, { proxy: chooseProxy(url, env), tls: kubectlTls({ ca }), headers });
  try {
    const response = await http.send(url, { ...post, signal });
    const status = response.statusCode ?? 0;
    if (status === 429 || status >= 500)
      throw new TransientError(`${name} answered ${status}. The next run tries again.`);
    const body = await json(response).catch(() => undefined);
    signal.throwIfAborted();
    return { status, body: isFields(body) ? body : {}, location: response.headers.location };
  } catch (error) {
    if (error instanceof LogbookError) throw error;
    const cause = signal.aborted ? 'no answer in time' : (codeOf(error) ?? 'no tunnel through the proxy');
    throw new TransientError(
      `cannot reach ${name} to refresh the id-token (${cause}). Check idp-issuer-url, idp-certificate-authority, the ` +
        'network and any proxy.',
    );
  } finally {
    http.close();
  }
}
