import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

type Trust = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

/** Checks a certificate as kubectl does. client-node's check takes one for `localhost` behind SOCKS. */
export function kubectlTls({ ca, cert, key, servername, rejectUnauthorized }: Trust): ConnectionOptions {
  return {
    ca,
    cert,
    key,
    // Go trusts any certificate that it is given, and OpenSSL by default only a self-signed one.
    allowPartialTrustChain: true,
    // TLS does not allow an address here.
    servername: servername && isIP(servername) ? '' : servername,
    checkServerIdentity: (host, { raw }) => checkName(new X509Certificate(raw), servername ?? host),
    ...(rejectUnauthorized === false && { rejectUnauthorized }),
  };
}

/** Node's own check falls back on the common name, which Go never reads. */
function checkName(certificate: X509Certificate, name: string): Error | undefined {
  const match = isIP(name)
    ? certificate.checkIP(name)
    : certificate.checkHost(name.replace(/\.$/, ''), { subject: 'never', partialWildcards: false });
  if (match !== undefined) return undefined;
  return Object.assign(new Error(`the certificate is not for ${name}`), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}
