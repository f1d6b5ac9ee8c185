import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { program } from '../../scripts/programs.js';
import { scratchFile, scratchFolder } from './scratch.js';

/** Signed by `issuer`, or else by itself. `cert` holds the chain that a server would send, and `data` only itself. */
export function newCertificate(subject, { issuer = undefined, names = '', isAuthority = false } = {}) {
  const [path, keyPath] = ['tls.crt', 'tls.key'].map((name) => join(scratchFolder(), name));
  const args = [
    ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'],
    ...['-config', scratchFile('openssl.cnf', ''), '-subj', subject, '-out', path, '-keyout', keyPath],
    ...['-addext', `basicConstraints=critical,CA:${isAuthority}`],
    ...(names ? ['-addext', `subjectAltName=${names}`] : []),
    ...(issuer ? ['-CA', issuer.path, '-CAkey', issuer.keyPath] : []),
  ];
  execFileSync(program('openssl'), args, { stdio: 'pipe' });
  const pem = readFileSync(path, 'utf8');
  return { path, keyPath, data: btoa(pem), cert: pem + (issuer?.cert ?? ''), key: readFileSync(keyPath, 'utf8') };
}
