import { X509Certificate } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { hostOf } from '../../http/proxy.js';

/** Whom to trust, and the certificate to show. */
export interface TlsSettings {
  /** Replaces the authorities that Node trusts. */
  ca?: Buffer;
  cert?: Buffer | string;
  key?: Buffer | string;
  /** The name that a certificate must hold, in place of the URL's. */
  serverName?: string;
  isInsecure?: boolean;
}

/** Kept-alive connections to one server. */
export async function createAgent(server: URL, tls: TlsSettings, proxy: URL | undefined): Promise<http.Agent> {
  const agent =
    server.protocol === 'https:'
      ? new https.Agent({ ...tlsOptions(server, tls), keepAlive: true })
      : new http.Agent({ keepAlive: true });
  if (proxy === undefined) return agent;
  const { throughProxy } = await import('../../http/tunnel.js');
  // kubectl holds an HTTPS proxy to the same authority and name as the server behind it.
  return throughProxy(agent, server, { url: proxy, tls: tlsOptions(proxy, tls) });
}

function tlsOptions(url: URL, { ca, cert, key, serverName, isInsecure }: TlsSettings): ConnectionOptions {
  const name = serverName ?? hostOf(url);
  return {
    ca,
    cert,
    key,
    // Go trusts any certificate that it is given, and OpenSSL by default only a self-signed one.
    allowPartialTrustChain: true,
    // TLS does not allow an address here.
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_, { raw }) => checkName(new X509Certificate(raw), name),
    ...(isInsecure && { rejectUnauthorized: false }),
  };
}

/** Node's own check can fall back on `localhost` in a tunnel, and on the common name, which Go never reads. */
function checkName(certificate: X509Certificate, name: string): Error | undefined {
  const match = isIP(name)
    ? certificate.checkIP(name)
    : certificate.checkHost(name.replace(/\.$/, ''), { subject: 'never', partialWildcards: false });
  if (match !== undefined) return undefined;
  return Object.assign(new Error(`the certificate is not for ${name}`), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}
