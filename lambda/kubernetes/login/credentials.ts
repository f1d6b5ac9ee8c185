import { LogbookError } from '../../errors.js';
import { type ContextSettings, type Credentials, type Login, readNeededFile, readPem } from './context-settings.js';

/** In kubectl's order: what the kubeconfig holds comes first, and then no plugin is run. */
export async function loadCredentials(settings: ContextSettings, login: Login): Promise<Credentials> {
  const { name, user } = settings;
  const provider = user['auth-provider'];
  if (provider && provider.name !== 'oidc') {
    const saved = provider.config?.['access-token'];
    if (saved) return { token: saved };
    throw new LogbookError(
      `the context "${name}" uses the auth-provider "${provider.name}", which kubectl no longer has. Use an exec ` +
        'plugin, such as gke-gcloud-auth-plugin or kubelogin.',
    );
  }

  const certificate = readClientCertificate(settings);
  const token = readToken(settings);
  if (token) return { ...certificate, token };
  if (user.username) return { ...certificate, basic: `${user.username}:${user.password ?? ''}` };
  if (provider) {
    const { loadIdToken } = await import('./oidc.js');
    return { ...certificate, token: await loadIdToken(settings, login) };
  }
  if (user.exec && !certificate) {
    const { runPlugin } = await import('./exec-plugin.js');
    return runPlugin(user.exec, settings, login);
  }
  return certificate ?? {};
}

function readClientCertificate({ name, user }: ContextSettings): Credentials | undefined {
  const cert = readPem(user['client-certificate-data'], user['client-certificate'], name);
  if (!cert) return undefined;
  const key = readPem(user['client-key-data'], user['client-key'], name);
  if (!key) throw new LogbookError(`the context "${name}" has a client certificate but no key. Add client-key.`);
  return { cert, key };
}

/** The file is the fresher of the two, and `token` stands in while it is missing or empty. */
function readToken({ name, user }: ContextSettings): string | undefined {
  const token = user.token?.trim();
  if (!user.tokenFile) return token;
  try {
    const fromFile = readNeededFile(user.tokenFile, name).toString().trim();
    if (fromFile) return fromFile;
    throw new LogbookError(`the tokenFile ${user.tokenFile} of the context "${name}" is empty. Put a token in it.`);
  } catch (error) {
    if (token) return token;
    throw error;
  }
}
