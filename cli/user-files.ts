// The small files that the CLI keeps for its user, such as the default that `use` saves.

import { mkdir, readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { regionName } from '../lambda/catalog/deployment.js';
import { decodeText } from '../lambda/encodings.js';
import { clusterName } from '../lambda/log/location.js';
import { parseStored, parseStoredJson } from '../lambda/stored.js';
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

const savedSchema = z.object({
  format: z.literal(1),
  name: clusterName,
  account: z.string().regex(/^\d{12}$/),
  region: regionName,
  profile: z.string().min(1).optional(),
});

/** What `use` saved. It holds no bucket or table, so it follows the stack when those change. */
export type SavedDefault = z.output<typeof savedSchema>;

const defaultFile = (): string => userFile('default.json');

export async function loadDefault(): Promise<SavedDefault | undefined> {
  const text = await readUserFile(defaultFile());
  if (text === undefined) return undefined;
  const stored = {
    what: defaultFile(),
    fix: 'Save it again with "kube-logbook use <name>", or forget it with "use --clear".',
  };
  return parseStored(savedSchema, parseStoredJson(text, stored), stored);
}

export function saveDefault(saved: SavedDefault): Promise<void> {
  return writeUserFile(defaultFile(), saved);
}

export function clearDefault(): Promise<void> {
  return rm(defaultFile(), { force: true });
}

/** Points every AWS client of this process there. */
export function switchTo({ profile, region }: { profile?: string; region?: string }): void {
  if (region !== undefined) process.env.AWS_REGION = region;
  if (profile === undefined || profile === process.env.AWS_PROFILE) return;
  process.env.AWS_PROFILE = profile;
  // The SDK would warn that it has two sources.
  for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']) delete process.env[name];
}

export function describeDefault({ name, account, region, profile }: SavedDefault): string {
  return `${name} (account ${account}, ${region}${profile ? `, profile ${profile}` : ''})`;
}
