// The last release, built from git, as a baseline.

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../lambda/stores/folder/paths.js';

/** 0.2.0. */
const COMMIT = 'fed9059';

export function releasedCommand(): string {
  const folder = join(cacheFolder(), 'releases', COMMIT);
  const bin = join(folder, 'dist/cli/main.js');
  if (existsSync(bin)) return bin;
  mkdirSync(folder, { recursive: true });
  execFileSync('tar', ['-x', '-C', folder], { input: execFileSync('git', ['archive', COMMIT], { maxBuffer: 1e9 }) });
  execFileSync('npm', ['ci'], { cwd: folder });
  return bin;
}
