import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { userFile } from '../../cli/user-files.js';
import { cacheFolder, dataFolder } from '../../lambda/stores/folder/paths.js';

const XDG = { XDG_DATA_HOME: '/data', XDG_CACHE_HOME: '/cache', XDG_CONFIG_HOME: '/config' };
const WINDOWS = { LOCALAPPDATA: '/Local', APPDATA: '/Roaming' };

afterEach(() => vi.unstubAllGlobals());

test.each([
  ['linux', {}, ['~/.local/share', '~/.cache', '~/.config']],
  ['linux', XDG, ['/data', '/cache', '/config']],
  ['linux', WINDOWS, ['/Local', '/Local', '~/.config']],
  ['darwin', {}, ['~/Library/Application Support', '~/Library/Caches', '~/.config']],
  ['darwin', XDG, ['/data', '/cache', '/config']],
  ['win32', WINDOWS, ['/Local', '/Local', '/Roaming']],
  ['win32', { ...WINDOWS, ...XDG }, ['/data', '/cache', '/config']],
  ['win32', {}, ['~/.local/share', '~/.cache', '~/.config']],
])('on %s with %j, the data, the cache and the settings stay where users have them', (platform, env, parents) => {
  const expected = parents.map((parent) => join(parent.replace('~', homedir()), 'kube-logbook'));
  vi.stubGlobal('process', { ...process, platform, env });
  expect([dataFolder(), cacheFolder(), userFile()]).toEqual(expected);
});
