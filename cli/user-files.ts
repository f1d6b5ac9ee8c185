// The small files that the CLI keeps for its user.

import { mkdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { decodeText } from '../lambda/encodings.js';
import { explainFileError, ifPresent } from '../lambda/stores/folder/files.js';
import { replaceFile } from '../lambda/stores/folder/replace.js';

export function userFile(...path: string[]): string {
  const { XDG_CONFIG_HOME, APPDATA } = process.env;
  const windows = process.platform === 'win32' && APPDATA;
  return join(XDG_CONFIG_HOME || windows || join(homedir(), '.config'), 'kube-logbook', ...path);
}

export function readUserFile(path: string): Promise<string | undefined> {
  return ifPresent(path, async () => decodeText(await readFile(path), path));
}

/** Whole or not at all, and for its owner's eyes only. */
export async function writeUserFile(path: string, value: object): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    replaceFile(path, `${JSON.stringify(value, null, 2)}\n`, 0o600);
  } catch (error) {
    throw explainFileError(error, 'write', path);
  }
}
