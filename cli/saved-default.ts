import { rm } from 'node:fs/promises';
import * as z from 'zod';
import { regionName } from '../lambda/catalog/deployment.js';
import { clusterName } from '../lambda/log/location.js';
import { parseStored, parseStoredJson } from '../lambda/stored.js';
import { readUserFile, userFile, writeUserFile } from './user-files.js';

const savedSchema = z.object({
  format: z.literal(1),
  name: clusterName,
  account: z.string().regex(/^\d{12}$/),
  region: regionName,
  profile: z.string().min(1).optional(),
});

/** What `use` saved. It holds no bucket or table, so it follows the stack when those change. */
export type SavedDefault = z.output<typeof savedSchema>;

const path = (): string => userFile('default.json');

export async function loadDefault(): Promise<SavedDefault | undefined> {
  const text = await readUserFile(path());
  if (text === undefined) return undefined;
  const stored = {
    what: path(),
    fix: 'Save it again with "kube-logbook use <name>", or forget it with "use --clear".',
  };
  return parseStored(savedSchema, parseStoredJson(text, stored), stored);
}

export function saveDefault(saved: SavedDefault): Promise<void> {
  return writeUserFile(path(), saved);
}

export function clearDefault(): Promise<void> {
  return rm(path(), { force: true });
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
