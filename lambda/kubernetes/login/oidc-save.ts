import { accessSync, constants, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { parseDocument, visit } from 'yaml';
import { decodeText } from '../../encodings.js';
import { codeOf, LogbookError } from '../../errors.js';
import { replaceFile } from '../../stores/folder/replace.js';
import type { Tokens } from './oidc-provider.js';

export function checkCanSave(kubeconfig: string): void {
  whileLocked(kubeconfig, () => accessSync(kubeconfig, constants.W_OK));
}

/** Changes each login that still holds the token which was used, and keeps the file's comments and anchors. */
export function saveTokens(kubeconfig: string, usedToken: string, { idToken, refreshToken }: Tokens): void {
  whileLocked(kubeconfig, () => {
    const document = parseDocument(decodeText(readFileSync(kubeconfig)), { uniqueKeys: false });
    visit(document, {
      Map(_, config) {
        if (String(config.get('refresh-token')) !== usedToken) return;
        config.set('id-token', idToken);
        config.set('refresh-token', refreshToken);
      },
    });
    // With double quotes for what is new, a kubeconfig in JSON stays JSON.
    const text = document.toString({ lineWidth: 0, indentSeq: false, defaultStringType: 'QUOTE_DOUBLE' });
    replaceFile(kubeconfig, text);
  });
}

/** Takes the lock that kubectl takes. The work is synchronous, so that no signal handler can leave the lock behind. */
function whileLocked(kubeconfig: string, work: () => void): void {
  const lock = `${kubeconfig}.lock`;
  try {
    writeFileSync(lock, '', { flag: 'wx' });
    try {
      work();
    } finally {
      rmSync(lock);
    }
  } catch (error) {
    const cause = codeOf(error) ?? 'not valid YAML';
    const fix = cause === 'EEXIST' ? `If no kubectl is running, remove ${lock}.` : 'Make it and its folder writable.';
    throw new LogbookError(`cannot save refreshed tokens in the kubeconfig ${kubeconfig} (${cause}). ${fix}`);
  }
}
