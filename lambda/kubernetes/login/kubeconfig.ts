// client-node's loader refuses files that kubectl merges, and its errors quote the lines around a fault, tokens too.

import { accessSync, constants, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import yaml from 'js-yaml';
import { decodeText } from '../../encodings.js';
import { codeOf, LogbookError } from '../../errors.js';
import { type Fields, isFields } from '../../settings.js';
import { replaceFile } from '../../stores/folder/replace.js';
import { type KubeContext, parseContext } from './context.js';

/** A kubeconfig's text, what to call it in an error, and the folder that its relative paths start from. */
export interface KubeconfigText {
  text: string;
  source: string;
  folder: string;
  /** If it came from a file. */
  path?: string;
}

/** YAML's `<<`, `yes` and `no`, without the default schema's timestamps: a context may well be named 2026-01-01. */
const KUBECTL_YAML = yaml.CORE_SCHEMA.extend({
  implicit: [
    new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (data) => data === '<<' }),
    new yaml.Type('tag:yaml.org,2002:bool', {
      kind: 'scalar',
      resolve: (data) => /^(true|y|yes|on|false|n|no|off)$/i.test(data),
      construct: (data) => /^(true|y|yes|on)$/i.test(data),
    }),
  ],
});

export class NoKubeconfigError extends LogbookError {
  override name = 'NoKubeconfigError';
}

/** Finds files as kubectl does: the one given, else those in KUBECONFIG that exist, else ~/.kube/config. */
export function readKubeconfigs(file: string | undefined, env: NodeJS.ProcessEnv): KubeconfigText[] {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const paths = file ? [file] : listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const texts = paths.flatMap((path) => readKubeconfig(path) ?? []);
  if (texts.length > 0) return texts;
  throw new NoKubeconfigError(`there is no kubeconfig at ${paths.join(' or ')}. Pass --kubeconfig, or set KUBECONFIG.`);
}

const textOf = (path: string): string => decodeText(readFileSync(path), `the kubeconfig ${path}`);

function readKubeconfig(path: string): KubeconfigText | undefined {
  try {
    return { text: textOf(path), source: path, folder: dirname(resolve(path)), path };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (error instanceof LogbookError) throw error;
    throw new LogbookError(`cannot read the kubeconfig ${path} (${codeOf(error)}). Name a file that you may read.`);
  }
}

/** Merges as kubectl does: the first file to define a name or a current context wins. */
export function selectContext(texts: KubeconfigText[], wanted?: string): KubeContext {
  const files = texts.map((file) => ({ ...file, config: parse(file) }));
  const sources = files.map(({ source }) => source).join(', ');
  const find = (kind: string, name: unknown, fix: string): { body: Fields; path?: string } => {
    for (const { config, folder, path } of files) {
      const entry = entriesOf(config, kind).find((it) => it.name === String(name));
      if (entry) return { body: withAbsolutePaths(entry.body, folder), path };
    }
    throw new LogbookError(`there is no ${kind} "${name}" in ${sources}. ${fix}`);
  };

  const names = [...new Set(files.flatMap(({ config }) => entriesOf(config, 'context')).map(({ name }) => name))];
  const choose =
    names.length > 0 ? `Set --context or current-context to one of: ${names.join(', ')}.` : 'Add one with kubectl.';
  const name = wanted ?? files.map(({ config }) => config['current-context']).find(Boolean);
  if (!name) throw new LogbookError(`there is no current context in ${sources}. ${choose}`);

  const context = find('context', name, choose).body;
  const fix = `Add it, or correct the context "${name}".`;
  const cluster = find('cluster', context.cluster ?? '', fix).body;
  const server = typeof cluster.server === 'string' ? withScheme(cluster.server) : '';
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new LogbookError(
      `the cluster "${context.cluster}" in ${sources} has no valid server. Give its https:// URL.`,
    );
  }
  const user = context.user ? find('user', context.user, fix) : undefined;
  const authProviderFile = user?.body['auth-provider'] ? user.path : undefined;
  return parseContext({
    name: String(name),
    cluster: { ...cluster, server },
    user: user?.body ?? {},
    authProviderFile,
  });
}

function entriesOf(config: Fields, kind: string): { name: string; body: Fields }[] {
  const list = config[`${kind}s`];
  const entries = Array.isArray(list) ? list.filter(isFields) : [];
  return entries.map((entry) => ({ name: String(entry.name), body: isFields(entry[kind]) ? entry[kind] : {} }));
}

function parse({ text, source }: Pick<KubeconfigText, 'text' | 'source'>): Fields {
  let config: unknown;
  try {
    config = yaml.load(text, { schema: KUBECTL_YAML, json: true }) ?? {};
  } catch (error) {
    const line = error instanceof yaml.YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    throw new LogbookError(`the kubeconfig ${source} is not valid YAML${line}. Correct it, or download it again.`);
  }
  if (isFields(config)) return config;
  throw new LogbookError(`${source} is not a kubeconfig. Use the output of "kubectl config view --raw --flatten".`);
}

function withAbsolutePaths(entry: Fields, folder: string): Fields {
  const result = { ...entry };
  for (const key of ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile']) {
    const path = entry[key];
    if (typeof path === 'string' && path !== '') result[key] = resolve(folder, path);
  }
  // A bare command is looked up on PATH.
  if (isFields(entry.exec) && /[/\\]/.test(String(entry.exec.command))) {
    result.exec = { ...entry.exec, command: resolve(folder, String(entry.exec.command)) };
  }
  return result;
}

function withScheme(server: string): string {
  return server.includes('://') ? server : `https://${server}`;
}

export function checkCanSave(path: string): void {
  whileLocked(path, () => accessSync(path, constants.W_OK));
}

/** Changes each login that still holds the refresh-token which was used. As with kubectl, comments are lost. */
export function saveTokens(path: string, used: string, tokens: Record<string, string>): void {
  whileLocked(path, () => {
    const config = parse({ text: textOf(path), source: path });
    for (const { body } of entriesOf(config, 'user')) {
      const login = (body as KubeContext['user'])['auth-provider']?.config;
      if (login?.['refresh-token'] === used) Object.assign(login, tokens);
    }
    // Without quotes, kubectl would take a string such as 1_000 for a number.
    replaceFile(path, yaml.dump(config, { forceQuotes: true, noArrayIndent: true }));
  });
}

/** Takes the lock that kubectl takes. The work is synchronous, so that no signal handler can leave the lock behind. */
function whileLocked(path: string, work: () => void): void {
  const lock = `${path}.lock`;
  try {
    writeFileSync(lock, '', { flag: 'wx' });
    try {
      work();
    } finally {
      rmSync(lock);
    }
  } catch (error) {
    const cause = codeOf(error) ?? 'not valid YAML';
    const fix = cause === 'EEXIST' ? `If no kubectl is running, remove ${lock}.` : 'Make it and its folder writable.';
    throw new LogbookError(`cannot save refreshed tokens in the kubeconfig ${path} (${cause}). ${fix}`);
  }
}
