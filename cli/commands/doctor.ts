import * as z from 'zod';
import { withValues } from '../../lambda/forward/destinations/values.js';
import { compileRoutes, readRoutesFile, type Target } from '../../lambda/forward/routes/compile.js';
import { plainCredentials } from '../../lambda/forward/routes/destinations.js';
import { labelsIn, type RoutesDocument } from '../../lambda/forward/routes/document.js';
import { loadRules } from '../../lambda/rules/file.js';
import { compileGlob } from '../../lambda/rules/globs.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { fileFlag } from '../../lambda/stores/folder/paths.js';
import { openStorage } from '../../lambda/stores/open.js';
import { counted } from '../../lambda/text.js';
import { MINUTE } from '../../lambda/time.js';
import { type CollectFlags, clusterNameOf, loadContext, parseCollectFlags } from '../collect-flags.js';
import { checkArchive } from '../doctor/archive.js';
import { Checklist, type Finding, fail, ok, warn } from '../doctor/checklist.js';
import { checkCluster, checkEks } from '../doctor/cluster.js';
import type { FromOptions } from '../from.js';
import { printJson } from '../terminal.js';

const routesFlag = z.object({ routes: fileFlag.optional() });

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseCollectFlags(options);
  const list = new Checklist(flags.json);
  const { deployment } = options as FromOptions;
  const { routes } = parseSettings(routesFlag, options, asFlag);
  if (routes !== undefined) await checkRoutesFile(list, routes, flags);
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

/** It fetches each destination's values, and sends nothing. */
async function checkRoutesFile(list: Checklist, file: string, { labels = [], enrich }: CollectFlags): Promise<void> {
  const document = await list.check(
    'routes',
    () => readRoutesFile(file),
    ({ routes }) => ok(`${file} is valid, with ${counted(routes.length, 'route')}`),
  );
  if (!document) return;

  const missing = [...new Set(document.routes.flatMap(labelsIn))].filter(
    (key) => !labels.some((glob) => compileGlob(glob)(key)),
  );
  if (missing.length > 0) {
    list.add(
      'routes',
      warn(`they use labels that only a collector with --labels ${missing.join(',')} keeps. Check that yours has it.`),
    );
  }
  const usesExits = document.routes.some(({ include = [] }) => include.some((it) => it.exit_reason));
  if (usesExits && !enrich && labels.length === 0) {
    list.add(
      'routes',
      warn('they match exit_reason, which only a collector with --enrich keeps. Check that yours has it.'),
    );
  }
  for (const target of compileRoutes(document).targets) {
    const { name, settings } = target;
    const fetch = (): Promise<unknown> =>
      withValues(settings, { env: process.env, signal: AbortSignal.timeout(MINUTE) });
    const failed = (message: string): Finding => fail(`${name}: ${message}`);
    await list.check('destination', fetch, () => judgeDestination(document, target), failed);
  }
}

function judgeDestination({ destinations }: RoutesDocument, { name, hasAlerts, recordRoutes }: Target): Finding {
  const [plain] = plainCredentials(destinations).filter(({ destination }) => destination === name);
  if (plain)
    return warn(
      `${name}: ${plain.place} is a credential in plain text, which the stack refuses. Write { secret: NAME }.`,
    );
  if (!hasAlerts && recordRoutes.length === 0) return warn(`${name}: no route leads to it. Name it in a route's "to".`);
  return ok(`${name} has its values. "kube-logbook forward --test" sends it a message`);
}
