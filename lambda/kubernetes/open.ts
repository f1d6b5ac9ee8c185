import type { EventSource } from '../collect/event-source.js';
import { connect } from './login/connection.js';
import { readKubeconfigs, selectContext } from './login/kubeconfig.js';
import { KubernetesSource } from './source.js';

export interface ClusterOptions {
  /** A file's path. @default - found as kubectl finds it */
  kubeconfig?: string;
  /** @default - the kubeconfig's current one */
  context?: string;
  /** The only one to read. @default - the whole cluster */
  namespace?: string;
  /** Ends the login, and every request after it. */
  signal?: AbortSignal;
}

/** Logs in to a cluster. A token is not renewed, so open one for each run, and close it afterwards. */
export async function openCluster(options: ClusterOptions = {}): Promise<EventSource & { close(): void }> {
  const { kubeconfig, context, signal = new AbortController().signal } = options;
  const chosen = selectContext(readKubeconfigs(kubeconfig, process.env), context);
  return new KubernetesSource(await connect(chosen, process.env, signal), signal, { namespace: options.namespace });
}
