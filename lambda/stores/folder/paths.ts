import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';

/** Where this system keeps a user's files of one kind for us. */
function userFolder(variable: string, onMac: string, elsewhere: string): string {
  const usual = process.platform === 'darwin' ? join(homedir(), 'Library', onMac) : join(homedir(), elsewhere);
  return join(process.env[variable] || process.env.LOCALAPPDATA || usual, 'kube-logbook');
}

export const dataFolder = (): string => userFolder('XDG_DATA_HOME', 'Application Support', '.local/share');
export const cacheFolder = (): string => userFolder('XDG_CACHE_HOME', 'Caches', '.cache');

/** Shells leave the `~` of `--archive=~/events` as it is. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, homedir);
}

export const fileFlag = z.string().min(1, 'must name a file').transform(expandHome);
