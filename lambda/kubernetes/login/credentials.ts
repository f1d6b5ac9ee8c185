import { readFileSync } from 'node:fs';
import { type OutgoingHttpHeaders, validateHeaderValue } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { type Cluster, newClusters, newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { LogbookError } from '../../errors.js';
import type { KubeContext, Login } from './context.js';
import { runPlugin } from './exec-plugin.js';
import { loadIdToken } from './oidc.js';

type Options = RequestOptions & { headers: OutgoingHttpHeaders };

/** kubectl refuses these pairs. client-node would skip the check, or take the file over the data. */
const CONTRADICTIONS = [
  ['insecure-skip-tls-verify', 'certificate-authority'],
  ['insecure-skip-tls-verify', 'certificate-authority-data'],
  ...['certificate-authority', 'client-certificate', 'client-key'].map((file) => [file, `${file}-data`]),
];

/** The headers and the TLS options that get this context in. */
export async function logIn(context: KubeContext, login: Login): Promise<Options> {
  const { name } = context;
  refuseUnsafe(context);
  const impersonation = impersonationHeaders(context);
  const options: Options = { headers: {} };
  try {
    const config = toKubeConfig(context);
    config.addAuthenticator({
      isAuthProvider: ({ token, username }) => !token && !username,
      applyAuthentication: () => authenticate(context, login, options),
    });
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    const { code, path = 'a certificate, key or token file' } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    throw new LogbookError(`cannot read ${path} (${code}), which the context "${name}" needs. Correct the path.`);
  }
  if (options.cert && !options.key) {
    throw new LogbookError(`the context "${name}" has a client certificate but no key. Add client-key.`);
  }
  if (options.auth) options.headers.Authorization ??= `Basic ${Buffer.from(options.auth).toString('base64')}`;
  Object.assign(options.headers, impersonation);
  checkHeaders(options.headers, name);
  return options;
}

function refuseUnsafe({ name, cluster, user }: KubeContext): void {
  const fields: Record<string, unknown> = { ...cluster, ...user };
  const pair = CONTRADICTIONS.find((both) => both.every((field) => fields[field]));
  if (pair) throw new LogbookError(`the context "${name}" has both ${pair.join(' and ')}. Remove one of them.`);
  // For gcp and azure, client-node would hand the kubeconfig's cmd-args to a shell.
  const provider = user['auth-provider']?.name ?? 'oidc';
  if (provider === 'oidc') return;
  throw new LogbookError(
    `the context "${name}" uses the auth-provider "${provider}", which kubectl no longer has. Use an exec plugin, ` +
      'such as gke-gcloud-auth-plugin or kubelogin.',
  );
}

function toKubeConfig({ name, cluster, user }: KubeContext): KubeConfig {
  // Its agent is not used, and it would refuse to make one for the http:// server of `kubectl proxy`.
  const trust = { ...cluster, server: 'https:', 'proxy-url': undefined };
  // Its own authenticators go before any that is added, so it must not see what they would take.
  const held = { password: '', ...user, token: readToken(user, name), exec: undefined, 'auth-provider': undefined };
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    newClusters([{ name, cluster: trust }])[0] as Cluster,
    newUsers([{ name, user: held }])[0] as User,
  );
  return config;
}

/** As for kubectl, no plugin is run beside a client certificate. */
async function authenticate(context: KubeContext, login: Login, options: Options): Promise<void> {
  const { exec, 'auth-provider': provider } = context.user;
  if (provider) {
    options.headers.Authorization = `Bearer ${await loadIdToken(context, login)}`;
  } else if (exec && !options.cert) {
    const { token, ...certificate } = await runPlugin(exec, context, login, options.ca as Buffer | undefined);
    if (token) options.headers.Authorization = `Bearer ${token}`;
    Object.assign(options, certificate);
  }
}

/** client-node ignores `tokenFile`. It is the fresher of the two, and `token` stands in while it is missing or empty. */
function readToken({ token, tokenFile }: KubeContext['user'], context: string): string | undefined {
  if (!tokenFile) return token;
  try {
    const fromFile = readFileSync(tokenFile, 'utf8').trim();
    if (fromFile) return fromFile;
    throw new LogbookError(`the tokenFile ${tokenFile} of the context "${context}" is empty. Put a token in it.`);
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** client-node sends only `as`, and only in Latin-1. */
function impersonationHeaders({ name, user }: KubeContext): OutgoingHttpHeaders {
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

function checkHeaders(headers: OutgoingHttpHeaders, context: string): void {
  try {
    for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, String(value));
  } catch {
    throw new LogbookError(
      `the credentials of the context "${context}" are malformed. Remove any line break or other stray character ` +
        'from the token and the "as" fields.',
    );
  }
}
