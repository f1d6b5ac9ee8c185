import { checkRights } from '../../lambda/collect/check.js';
import { describeSkew } from '../../lambda/collect/clock.js';
import { enrichedLabels } from '../../lambda/collect/settings.js';
import type { KubeContext } from '../../lambda/kubernetes/login/context.js';
import { KubernetesObjects } from '../../lambda/kubernetes/objects.js';
import { KubernetesSource } from '../../lambda/kubernetes/source.js';
import { asFlag } from '../../lambda/settings.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import { type CollectFlags, connectToCluster } from '../collect-flags.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';

/** Gives the UID of `kube-system`, where it got that far. */
export async function checkCluster(
  list: Checklist,
  context: KubeContext,
  flags: CollectFlags,
): Promise<string | undefined> {
  const connection = await list.check(
    'credentials',
    () => connectToCluster(context),
    () => ok(`loaded for "${context.name}"`),
  );
  if (!connection) return undefined;
  const { signal } = new AbortController();
  const source = new KubernetesSource(connection, signal, { requestMs: 15 * SECOND, quietMs: 100 });
  try {
    const server = await list.check(
      'reach',
      () => source.describe(),
      ({ version }) => ok(`${connection.server.origin} runs ${version}`),
    );
    if (!server) return undefined;
    list.add('clock', judgeClock(Date.now() - server.time));

    const objects = enrichedLabels(flags, asFlag) && new KubernetesObjects(connection, signal);
    const { findings, clusterUid } = await checkRights(source, objects, flags.mode);
    for (const { check, ...finding } of findings) list.add(check, finding);
    return clusterUid;
  } finally {
    source.close();
  }
}

function judgeClock(ahead: number): Finding {
  if (Number.isNaN(ahead)) return warn('the reply had no Date header. Compare the clocks yourself.');
  const skew = Math.abs(ahead);
  if (skew <= 30 * SECOND) return ok("agrees with the API server's");
  // AWS refuses a signature from five minutes off.
  return (skew < 5 * MINUTE ? warn : fail)(
    `this machine is ${describeSkew(ahead)} the API server, so the times of ` +
      'gaps would be wrong. Set both clocks by NTP.',
  );
}
