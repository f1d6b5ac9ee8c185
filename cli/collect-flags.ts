import * as z from 'zod';
import { checkInterval, collectorSettings } from '../lambda/collect/settings.js';
import { UsageError } from '../lambda/errors.js';
import { type Connection, connect } from '../lambda/kubernetes/login/connection.js';
import type { KubeContext } from '../lambda/kubernetes/login/context.js';
import { readKubeconfigs, selectContext } from '../lambda/kubernetes/login/kubeconfig.js';
import { CLUSTER_NAME } from '../lambda/log/keys.js';
import { asFlag, duration, parseSettings } from '../lambda/settings.js';
import { fileFlag } from '../lambda/stores/folder/paths.js';
import { MINUTE } from '../lambda/time.js';
import { archiveFlags } from './flags.js';
import { clearProgress } from './terminal.js';

const collectFlags = collectorSettings.extend({
  ...archiveFlags.shape,
  kubeconfig: fileFlag.optional(),
  context: z.string().min(1, 'must name a context').optional(),
  rules: fileFlag.optional(),
  every: duration.optional(),
  timeout: duration.optional(),
  clusterReplaced: z.boolean().default(false),
});

/** What to collect, and where to. */
export type CollectFlags = z.output<typeof collectFlags>;

export function parseCollectFlags(options: Record<string, unknown>): CollectFlags {
  const flags = parseSettings(collectFlags, options, asFlag);
  if (flags.every !== undefined) checkInterval(flags.every, flags, (key) => asFlag(key === 'interval' ? 'every' : key));
  return flags;
}

export function loadContext({ kubeconfig, context }: Pick<CollectFlags, 'kubeconfig' | 'context'>): KubeContext {
  return selectContext(readKubeconfigs(kubeconfig, process.env), context);
}

/** It waits long enough for a login in a browser. */
export async function connectToCluster(context: KubeContext, signal?: AbortSignal): Promise<Connection> {
  // A plugin's prompt needs a line of its own.
  if (context.user.exec) clearProgress();
  // Within AbortSignal.any, an AbortSignal.timeout can be garbage-collected, and then never fires.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 2 * MINUTE);
  try {
    const either = signal ? AbortSignal.any([signal, late.signal]) : late.signal;
    return await connect(context, process.env, either, { canPrompt: true });
  } finally {
    clearTimeout(timer);
  }
}

/** `arn:aws:eks:…:cluster/prod` gives `prod`, and `admin@prod` gives `admin-prod`. */
export function clusterNameOf(context: string): string {
  const name = (/^arn:[^:]+:eks:.*:cluster\/(.+)$/.exec(context)?.[1] ?? context)
    .replace(/[^A-Za-z0-9._-]+/g, '-')
    .replace(/^[._-]+/, '')
    .slice(0, 100);
  if (CLUSTER_NAME.test(name)) return name;
  throw new UsageError(`the context "${context}" gives no name for the cluster. Pass --cluster.`);
}
