import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';

/** Where this system keeps a user's data for us. */
export function dataFolder(): string {
  const { XDG_DATA_HOME, LOCALAPPDATA } = process.env;
  const mac = process.platform === 'darwin' && join(homedir(), 'Library', 'Application Support');
  return join(XDG_DATA_HOME || LOCALAPPDATA || mac || join(homedir(), '.local', 'share'), 'kube-logbook');
}

export function cacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const mac = process.platform === 'darwin' && join(homedir(), 'Library', 'Caches');
  return join(XDG_CACHE_HOME || LOCALAPPDATA || mac || join(homedir(), '.cache'), 'kube-logbook');
}

/** Shells leave the `~` of `--archive=~/events` as it is. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, homedir);
}

export const fileFlag = z.string().min(1, 'must name a file').transform(expandHome);
