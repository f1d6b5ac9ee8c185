// The package as users get it.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { scratchFolder } from './scratch.js';

export const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, stdio: 'pipe' });

export function packTarball() {
  // npm 10 runs `prepare` even with --ignore-scripts, which would rebuild dist under the suite that runs beside this one.
  const [copy, folder] = [scratchFolder(), scratchFolder()];
  for (const path of manifest.files.filter(existsSync)) cpSync(path, join(copy, path), { recursive: true });
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  npm(copy, 'pack', '--pack-destination', folder);
  return join(folder, readdirSync(folder)[0]);
}

/** The URL of a new repository with the files of this one, and so with no build. */
export function commitToGit() {
  const folder = scratchFolder();
  const git = (...args) => execFileSync('git', ['--git-dir', folder, '--work-tree', '.', ...args], { stdio: 'pipe' });
  execFileSync('git', ['init', '--quiet', '--bare', folder]);
  git('add', '--all');
  git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '--message', 'The package');
  return `git+file://${folder}`;
}
