// Unpacks the two programs that conda-forge lacks from Debian's packages. It needs apt, and no root.

import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** These packages, and those that they need and the machine lacks. */
function unpack(prefix: string, packages: string[]): void {
  const apt = join(prefix, 'apt');
  for (const folder of ['lists/partial', 'archives/partial']) mkdirSync(join(apt, folder), { recursive: true });
  const options = [`Dir::State::Lists=${apt}/lists`, `Dir::Cache=${apt}`, 'Debug::NoLocking=1'];
  const aptGet = (...args: string[]): Buffer =>
    execFileSync('apt-get', ['-qq', ...options.flatMap((it) => ['-o', it]), ...args]);
  aptGet('update');
  aptGet('install', '--download-only', '--reinstall', '--no-install-recommends', ...packages);
  for (const name of readdirSync(join(apt, 'archives')).filter((it) => it.endsWith('.deb'))) {
    execFileSync('dpkg-deb', ['--extract', join(apt, 'archives', name), prefix]);
  }
  rmSync(apt, { recursive: true });
}

/** `$root` is the prefix. */
function writeLauncher(prefix: string, name: string, script: string): void {
  mkdirSync(join(prefix, 'bin'), { recursive: true });
  writeFileSync(join(prefix, 'bin', name), `#!/bin/sh\nroot=$(dirname "$0")/..\n${script} "$@"\n`, { mode: 0o755 });
}

export function unpackChromium(prefix: string): void {
  unpack(prefix, ['chromium', 'chromium-common', 'fonts-dejavu-core']);
  const fonts = '<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>';
  writeFileSync(join(prefix, 'fonts.conf'), `<fontconfig>${fonts}</fontconfig>\n`);
  const lines = [
    'lib=$(uname -m)-linux-gnu',
    'export LD_LIBRARY_PATH="$root/usr/lib/$lib:$root/usr/lib/$lib/pulseaudio:$root/lib/$lib"',
    'export FONTCONFIG_FILE="$root/fonts.conf"',
    'exec "$root/usr/lib/chromium/chromium"',
  ];
  writeLauncher(prefix, 'chromium', lines.join('\n'));
}

export function unpackAlertmanager(prefix: string): void {
  unpack(prefix, ['prometheus-alertmanager']);
  // Debian's build has its templates' folder compiled in, and no flag for it. This makes the path relative, and as long.
  const path = join(prefix, 'usr/bin/prometheus-alertmanager');
  const program = readFileSync(path, 'latin1').replaceAll('/usr/share/prometheus/', 'usr//share/prometheus/');
  writeFileSync(path, program, 'latin1');
  writeLauncher(prefix, 'prometheus-alertmanager', 'cd "$root" && exec usr/bin/prometheus-alertmanager');
}
