import type { KubeContext } from '../../lambda/adapters/kubernetes/kubeconfig.js';
import { KubernetesSource } from '../../lambda/adapters/kubernetes/source.js';
import { describeSkew } from '../../lambda/collect/clock.js';
import { enrichedLabels } from '../../lambda/collect/settings.js';
import { asFlag } from '../../lambda/settings.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import { type CollectFlags, logIn } from '../collect-flags.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';
import { judgeKinds, probeKinds } from './enrich.js';

/** Gives the UID of `kube-system`, where it got that far. */
export async function checkCluster(
  list: Checklist,
  context: KubeContext,
  flags: CollectFlags,
): Promise<string | undefined> {
  const connection = await list.check(
    'credentials',
    () => logIn(context),
    () => ok(`loaded for "${context.name}"`),
  );
  if (!connection) return undefined;
  const source = new KubernetesSource(connection, new AbortController().signal, {
    requestMs: 15 * SECOND,
    quietMs: 100,
  });
  try {
    const server = await list.check(
      'reach',
      () => source.describe(),
      ({ version }) => ok(`${connection.server.origin} runs ${version}`),
    );
    if (!server) return undefined;
    list.add('clock', judgeClock(Date.now() - server.time));

    const head = await list.check(
      'RBAC list',
      () => source.head(),
      () => ok('may list Events'),
    );
    if (head) {
      const onError = flags.mode === 'follow' ? fail : (message: string) => warn(`follow mode would fail: ${message}`);
      const watch = async (): Promise<void> => {
        for await (const _ of source.watch(head)) break;
      };
      await list.check('RBAC watch', watch, () => ok('may watch Events'), onError);
    }
    if (enrichedLabels(flags, asFlag)) await list.check('RBAC enrich', () => probeKinds(connection), judgeKinds);
    return await list.check(
      'RBAC kube-system',
      () => source.identify(),
      (uid) =>
        uid
          ? ok('may get the namespace kube-system')
          : warn('may not get the namespace kube-system, so a replaced cluster may go unnoticed. Apply rbac.yaml.'),
    );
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
