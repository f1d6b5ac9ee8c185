import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import yaml from 'js-yaml';
import { decodeText } from '../../encodings.js';
import { codeOf, LogbookError } from '../../errors.js';
import { type Fields, isFields } from '../../settings.js';

/** One context of a kubeconfig: its cluster and its user, with the file's field names and absolute paths. */
export interface KubeContext {
  name: string;
  cluster: Fields & { server: string };
  user: Fields;
  /** Where the refreshed tokens of an `auth-provider` are saved. A secret has no such file. */
  authProviderFile?: string;
}

/** A kubeconfig's text, what to call it in an error, and the folder that its relative paths start from. */
export interface KubeconfigText {
  text: string;
  source: string;
  folder: string;
  /** If it came from a file. */
  path?: string;
}

/** A context, a cluster or a user, and where it was defined. */
interface Entry extends Pick<KubeconfigText, 'folder' | 'path'> {
  name: string;
  body: Fields;
}

export class NoKubeconfigError extends LogbookError {
  override name = 'NoKubeconfigError';
}

/** Finds files as kubectl does: the one given, else those in KUBECONFIG that exist, else ~/.kube/config. */
export function readKubeconfigs(file: string | undefined, env: NodeJS.ProcessEnv): KubeconfigText[] {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const paths = file ? [file] : listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const texts = paths.flatMap((path) => {
    try {
      return { text: decodeText(readFileSync(path)), source: path, folder: dirname(resolve(path)), path };
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw new LogbookError(`cannot read the kubeconfig ${path} (${codeOf(error)}). Name a file that you may read.`);
    }
  });
  if (texts.length > 0) return texts;
  throw new NoKubeconfigError(`there is no kubeconfig at ${paths.join(' or ')}. Pass --kubeconfig, or set KUBECONFIG.`);
}

/** Merges as kubectl does: the first file to define a name or a current context wins. */
export function selectContext(texts: KubeconfigText[], wanted?: string): KubeContext {
  const files = texts.map((file) => ({ ...file, config: parse(file) }));
  const sources = files.map(({ source }) => source).join(', ');
  const entries = (kind: string): Entry[] =>
    files.flatMap(({ config, folder, path }) => {
      const list = config[`${kind}s`];
      return (Array.isArray(list) ? list : [])
        .filter(isFields)
        .map((entry) => ({ name: String(entry.name), body: isFields(entry[kind]) ? entry[kind] : {}, folder, path }));
    });
  const find = (kind: string, name: unknown, fix: string): Entry => {
    const entry = entries(kind).find((it) => it.name === String(name));
    if (!entry) throw new LogbookError(`there is no ${kind} "${name}" in ${sources}. ${fix}`);
    return { ...entry, body: withAbsolutePaths(entry.body, entry.folder) };
  };

  const names = [...new Set(entries('context').map(({ name }) => name))];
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
  return { name: String(name), cluster: { ...cluster, server }, user: user?.body ?? {}, authProviderFile };
}

function parse({ text, source }: KubeconfigText): Fields {
  let config: unknown;
  try {
    config = yaml.load(text, { schema: yaml.CORE_SCHEMA.extend({ implicit: [MERGE_KEY] }), json: true }) ?? {};
  } catch (error) {
    // The parser's own message quotes the lines around the fault, and they can hold a token.
    const line = error instanceof yaml.YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    throw new LogbookError(`the kubeconfig ${source} is not valid YAML${line}. Correct it, or download it again.`);
  }
  if (isFields(config)) return config;
  throw new LogbookError(`${source} is not a kubeconfig. Use the output of "kubectl config view --raw --flatten".`);
}

/** YAML's `<<`, without the default schema's timestamps: a context may well be named 2026-01-01. */
const MERGE_KEY = new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (data) => data === '<<' });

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
