import { LogbookError } from '../../errors.js';
import { SECOND } from '../../time.js';
import { type ContextSettings, type Login, readPem } from './context-settings.js';
import { refreshTokens } from './oidc-provider.js';

/** kubectl's margin. */
const EXPIRY_MARGIN_MS = 10 * SECOND;

/** The `id-token` of the `oidc` auth-provider, refreshed if it has expired. */
export async function loadIdToken({ name, user, authProviderFile }: ContextSettings, login: Login): Promise<string> {
  const config = user['auth-provider']?.config ?? {};
  const required = (field: string): string => {
    const value = config[field];
    if (value) return value;
    throw new LogbookError(`the oidc auth-provider of the context "${name}" has no ${field}. Log in again to get one.`);
  };
  const issuer = required('idp-issuer-url');
  const clientId = required('client-id');
  const idToken = config['id-token'];
  if (idToken && expiryOf(idToken, name) > Date.now() + EXPIRY_MARGIN_MS) return idToken;

  const refreshToken = required('refresh-token');
  const ca = readPem(config['idp-certificate-authority-data'], config['idp-certificate-authority'], name);
  const client = { context: name, issuer, ca, clientId, clientSecret: config['client-secret'] };
  if (authProviderFile === undefined) {
    const fresh = await refreshTokens(client, refreshToken, login);
    if (fresh.refreshToken === refreshToken) return fresh.idToken;
    throw new LogbookError(
      `the identity provider of the context "${name}" replaces the refresh-token at each use, and a kubeconfig ` +
        "that is not a file cannot keep the new one. Use a service account's token.",
    );
  }

  const { checkCanSave, saveTokens } = await import('./oidc-save.js');
  // A refresh can use the old token up, so it must not begin if the new one would be lost.
  checkCanSave(authProviderFile);
  const fresh = await refreshTokens(client, refreshToken, login);
  saveTokens(authProviderFile, refreshToken, fresh);
  return fresh.idToken;
}

function expiryOf(idToken: string, context: string): number {
  const [, claims = ''] = /^[^.]*\.([^.]*)\.[^.]*$/.exec(idToken) ?? [];
  try {
    return Number(JSON.parse(Buffer.from(claims, 'base64url').toString()).exp ?? 0) * SECOND;
  } catch {
    throw new LogbookError(`the id-token of the context "${context}" is not a JWT. Remove it, or log in again.`);
  }
}
