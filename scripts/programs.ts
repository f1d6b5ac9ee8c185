import { execFileSync, spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { unpackAlertmanager, unpackChromium } from './debian.js';

export const AWS_PROVIDER = 'terraform-provider-aws_v6.22.1';

/** The real programs that tests and benchmarks run, in sets that are installed together. */
const PROGRAM_SETS = {
  kubernetes: {
    programs: ['etcd', 'etcdctl', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl', 'openssl'],
    packages: ['kubernetes-server=1.34.3', 'kubernetes-client=1.34.3', 'etcd=3.4.16', 'openssl'],
  },
  minio: { programs: ['minio'], packages: ['minio-server=2025.01.20.14.49.07'] },
  moto: { programs: ['moto_server'], packages: ['moto=5', 'flask', 'flask-cors'] },
  node24: { programs: ['node'], packages: ['nodejs=24'] },
  trino: { programs: ['trino-server'], packages: ['trino-server=434', 'python'] },
  tofu: { programs: ['tofu', AWS_PROVIDER], packages: ['opentofu=1.11.5', AWS_PROVIDER.replace('_v', '=')] },
  chromium: { programs: ['chromium'], packages: [] },
  alertmanager: { programs: ['prometheus-alertmanager'], packages: [] },
  time: { programs: ['time'], packages: ['time'] },
  unzip: { programs: ['unzip'], packages: ['unzip'] },
} satisfies Record<string, { programs: string[]; packages: string[] }>;

export type ProgramSet = keyof typeof PROGRAM_SETS;

/** conda-forge has neither. */
const FROM_DEBIAN: Partial<Record<ProgramSet, (prefix: string) => void>> = {
  chromium: unpackChromium,
  alertmanager: unpackAlertmanager,
};

/** Outside the checkout, so that every clone shares one download. */
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kube-logbook', 'programs');

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome'];

function findIn(folders: string[], name: string): string | undefined {
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

const pathFolders = (): string[] => (process.env.PATH ?? '').split(delimiter).filter(Boolean);

function hasLambdasNode(folder: string): boolean {
  return spawnSync(join(folder, 'node'), ['--version'], { encoding: 'utf8' }).stdout?.startsWith('v24.') ?? false;
}

/** A provider is installed some levels below `plugins`, by its source, its version and its platform. */
function foldersOf(set: string): string[] {
  const plugins = join(CACHE, set, 'plugins');
  const below = existsSync(plugins) ? readdirSync(plugins, { recursive: true, encoding: 'utf8' }) : [];
  return [join(CACHE, set, 'bin'), ...below.map((path) => join(plugins, path))];
}

/** Looks among the sets that were installed, whose versions are known to work together, and then on PATH. */
function findProgram(name: string): string | undefined {
  const sets = Object.entries(PROGRAM_SETS).filter(([, { programs }]) => (programs as string[]).includes(name));
  const folders = [...sets.flatMap(([set]) => foldersOf(set)), ...pathFolders()];
  if (name === 'chromium') {
    return process.env.CHROME_BIN || BROWSERS.map((it) => findIn(folders, it)).find(Boolean);
  }
  return findIn(name === 'node' ? folders.filter(hasLambdasNode) : folders, name);
}

export function program(name: string): string {
  const path = findProgram(name);
  if (path === undefined) throw new Error(`${name} is not on PATH. "npm test" installs it, or says how to.`);
  return path;
}

/** Whether the set's programs are there, after installing them where micromamba or apt can. */
export function provide(set: ProgramSet): boolean {
  const { programs, packages } = PROGRAM_SETS[set];
  const isThere = (): boolean => programs.every(findProgram);
  const unpack = FROM_DEBIAN[set];
  if (isThere() || !findIn(pathFolders(), unpack ? 'apt-get' : 'micromamba')) return isThere();

  console.error(`Installing ${set} from ${unpack ? 'Debian' : 'conda-forge'} into ${CACHE}…`);
  const prefix = join(CACHE, set);
  rmSync(prefix, { recursive: true, force: true });
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  try {
    if (unpack) unpack(prefix);
    else execFileSync('micromamba', ['create', ...flags, ...packages], { stdio: ['ignore', 2, 2] });
  } catch (error) {
    console.error(String(error));
    rmSync(prefix, { recursive: true, force: true });
  }
  return isThere();
}

export function howToGet(set: ProgramSet): string {
  const { programs, packages } = PROGRAM_SETS[set];
  const missing = programs.filter((name) => !findProgram(name)).join(', ');
  if (set === 'chromium') return 'Install Chromium or Chrome, or set CHROME_BIN.';
  if (set === 'alertmanager') return `Put Alertmanager on PATH as ${missing}.`;
  return `Put ${missing} on PATH, or install micromamba, which gets them from conda-forge (${packages.join(' ')}).`;
}
