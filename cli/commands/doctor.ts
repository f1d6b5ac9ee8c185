import { loadRules } from '../../lambda/rules/file.js';
import { openStorage } from '../../lambda/stores/open.js';
import { type CollectFlags, clusterNameOf, loadContext, parseCollectFlags } from '../collect-flags.js';
import { checkArchive } from '../doctor/archive.js';
import { Checklist, ok, warn } from '../doctor/checklist.js';
import { checkCluster } from '../doctor/cluster.js';
import { checkEks } from '../doctor/eks.js';
import { checkRoutesFile } from '../doctor/routes.js';
import type { FromOptions } from '../from.js';
import { printJson } from '../terminal.js';

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseCollectFlags(options);
  const list = new Checklist(flags.json);
  const { deployment } = options as FromOptions;
  await checkRoutesFile(list, options);
  if (deployment) {
    const { checkDeployment } = await import('../doctor/deployed/deployment.js');
    await checkDeployment(list, deployment, flags);
  } else {
    await checkLocalSetup(list, flags);
  }
  if (flags.json) printJson(list.findings);
  return list.findings.some(({ status }) => status === 'fail') ? 1 : 0;
}

/** What `collect` would need, were you to run it here. */
async function checkLocalSetup(list: Checklist, flags: CollectFlags): Promise<void> {
  const storage = await openStorage(flags);
  if (flags.rules)
    await list.check(
      'rules',
      () => loadRules(flags.rules),
      () => ok(`${flags.rules} is valid`),
    );
  const context = await list.check(
    'kubeconfig',
    () => loadContext(flags),
    ({ name }) => ok(`the context is "${name}"`),
  );
  const clusterUid = context && (await checkCluster(list, context, flags));
  if (context) await checkEks(list, context, flags.eventTtl);

  const cluster = flags.cluster ?? (context && clusterNameOf(context.name));
  if (cluster) await checkArchive(list, storage, { ...flags, cluster, clusterUid });
  else list.add('archive', warn('not checked: with no context, it needs --cluster.'));
}
