import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { codeOf, DeniedError, LogbookError, TransientError } from '../../errors.js';
import { chooseProxy } from '../../http/proxy.js';
import { type Fields, isFields } from '../../settings.js';
import { createAgent } from './agent.js';
import type { Login } from './context-settings.js';

export interface OidcClient {
  /** The name of the kubeconfig's context. */
  context: string;
  issuer: string;
  ca?: Buffer;
  clientId: string;
  clientSecret?: string;
}

export interface Tokens {
  idToken: string;
  refreshToken: string;
}

interface Post {
  form: Record<string, string>;
  authorization?: string;
}

interface Reply {
  status: number;
  body: Fields;
  location?: string;
}

const MAX_REDIRECTS = 10;
/** Only these are quoted from a reply, whose other text can repeat the token. */
const OAUTH_ERROR = /^(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;

export async function refreshTokens(client: OidcClient, refreshToken: string, login: Login): Promise<Tokens> {
  const reply = await askForTokens(client, refreshToken, login);
  const { id_token: idToken, refresh_token: rotated, error } = reply.body;
  if (reply.status !== 200) {
    const cause = OAUTH_ERROR.test(String(error)) ? error : reply.status;
    throw new DeniedError(`${describe(client)} did not accept the refresh-token (${cause}). Log in again.`);
  }
  if (typeof idToken !== 'string') {
    throw new LogbookError(`${describe(client)} gave no id_token. Log in again, with the scope "openid".`);
  }
  return { idToken, refreshToken: typeof rotated === 'string' && rotated !== '' ? rotated : refreshToken };
}

/** Some providers take the client's secret only in a header, and some only in the form. kubectl tries both too. */
async function askForTokens(client: OidcClient, refreshToken: string, login: Login): Promise<Reply> {
  const { clientId, clientSecret = '' } = client;
  const endpoint = await findTokenEndpoint(client, login);
  const form = { grant_type: 'refresh_token', refresh_token: refreshToken };
  const authorization = `Basic ${btoa(`${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`)}`;
  const first = await send(client, login, endpoint, { form, authorization });
  if (first.status === 200) return first;

  const inForm = { client_id: clientId, ...(clientSecret && { client_secret: clientSecret }) };
  const second = await send(client, login, endpoint, { form: { ...form, ...inForm } });
  // A provider that wants the header has given its real reason already.
  return second.body.error === 'invalid_client' ? first : second;
}

async function findTokenEndpoint(client: OidcClient, login: Login): Promise<URL> {
  let url = parseUrl(client, `${client.issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  let reply = await send(client, login, url);
  for (let redirects = 0; reply.location && redirects < MAX_REDIRECTS; redirects++) {
    url = parseUrl(client, reply.location, url.href);
    reply = await send(client, login, url);
  }
  return parseUrl(client, reply.body.token_endpoint);
}

function parseUrl(client: OidcClient, url: unknown, base?: string): URL {
  if (typeof url === 'string' && URL.canParse(url, base)) return new URL(url, base);
  throw new LogbookError(`${describe(client)} names no token endpoint. Correct idp-issuer-url.`);
}

async function send(client: OidcClient, { env, signal }: Login, url: URL, post?: Post): Promise<Reply> {
  const agent = await createAgent(url, { ca: client.ca }, chooseProxy(url, env));
  const headers = {
    Accept: 'application/json',
    ...(post && { 'Content-Type': 'application/x-www-form-urlencoded' }),
    ...(post?.authorization && { Authorization: post.authorization }),
  };
  try {
    const method = post ? 'POST' : 'GET';
    const request = (url.protocol === 'https:' ? https : http).request(url, { method, headers, agent, signal });
    // The wait below reports the first error. One that comes after it would otherwise end the process.
    request.on('error', () => {}).end(post && new URLSearchParams(post.form).toString());
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const status = response.statusCode ?? 0;
    if (status === 429 || status >= 500) {
      throw new TransientError(`${describe(client)} answered ${status}. The next run tries again.`);
    }
    const body = await json(response).catch(() => undefined);
    signal.throwIfAborted();
    return { status, body: isFields(body) ? body : {}, location: response.headers.location };
  } catch (error) {
    if (error instanceof LogbookError) throw error;
    const cause = signal.aborted ? 'no answer in time' : (codeOf(error) ?? 'no tunnel through the proxy');
    throw new TransientError(
      `cannot reach ${describe(client)} to refresh the id-token (${cause}). Check idp-issuer-url, ` +
        'idp-certificate-authority, the network and any proxy.',
    );
  } finally {
    agent.destroy();
  }
}

function describe({ context }: OidcClient): string {
  return `the identity provider of the context "${context}"`;
}
