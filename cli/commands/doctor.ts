import * as z from 'zod';
import { withValues } from '../../lambda/forward/destinations/values.js';
import { readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { plainCredentials } from '../../lambda/forward/routes/destinations.js';
import type { RoutesDocument } from '../../lambda/forward/routes/document.js';
import { LABEL_PREFIX } from '../../lambda/forward/routes/document.js';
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
  if (routes !== undefined) await checkRoutesFile(list, routes, flags.labels);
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
async function checkRoutesFile(list: Checklist, file: string, labels: string[] = []): Promise<void> {
  const document = await list.check(
    'routes',
    () => readRoutesFile(file),
    ({ routes }) => ok(`${file} is valid, with ${counted(routes.length, 'route')}`),
  );
  if (!document) return;

  const missing = labelsIn(document).filter((key) => !labels.some((glob) => compileGlob(glob)(key)));
  if (missing.length > 0) {
    list.add(
      'routes',
      warn(`they use labels that only a collector with --labels ${missing.join(',')} keeps. Check that yours has it.`),
    );
  }
  for (const [name, settings] of Object.entries(document.destinations)) {
    const fetch = (): Promise<unknown> =>
      withValues(settings, { env: process.env, signal: AbortSignal.timeout(MINUTE) });
    const failed = (message: string): Finding => fail(`${name}: ${message}`);
    await list.check('destination', fetch, () => judgeDestination(document, name), failed);
  }
}

function judgeDestination({ destinations, routes }: RoutesDocument, name: string): Finding {
  const [plain] = plainCredentials(destinations).filter(({ destination }) => destination === name);
  if (plain)
    return warn(
      `${name}: ${plain.place} is a credential in plain text, which the stack refuses. Write { secret: NAME }.`,
    );
  if (!routes.some(({ to }) => to.includes(name)))
    return warn(`${name}: no route leads to it. Name it in a route's "to".`);
  return ok(`${name} has its values. "kube-logbook forward --test" sends it a message`);
}

function labelsIn({ routes }: RoutesDocument): string[] {
  const keys = routes.flatMap(({ include, exclude, alert }) => [
    ...[...(include ?? []), ...(exclude ?? [])].flatMap(({ labels = {} }) => Object.keys(labels)),
    ...(alert?.groupBy ?? []).flatMap((field) =>
      field.startsWith(LABEL_PREFIX) ? field.slice(LABEL_PREFIX.length) : [],
    ),
  ]);
  return [...new Set(keys)];
}
