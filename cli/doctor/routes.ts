import * as z from 'zod';
import { withValues } from '../../lambda/forward/destinations/values.js';
import { readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { plainCredentials } from '../../lambda/forward/routes/destinations.js';
import { LABEL_PREFIX, type RoutesDocument } from '../../lambda/forward/routes/document.js';
import { compileGlob } from '../../lambda/rules/globs.js';
import { labelKeys } from '../../lambda/rules/labels.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { fileFlag } from '../../lambda/stores/folder/paths.js';
import { counted } from '../../lambda/text.js';
import { MINUTE } from '../../lambda/time.js';
import { type Checklist, type Finding, fail, ok, warn } from './checklist.js';

const routesFlags = z.object({ routes: fileFlag.optional(), labels: labelKeys.optional() });

/** It fetches each destination's values, and sends nothing. */
export async function checkRoutesFile(list: Checklist, options: Record<string, unknown>): Promise<void> {
  const { routes: file, labels = [] } = parseSettings(routesFlags, options, asFlag);
  if (file === undefined) return;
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
    await list.check('destination', fetch, () => judge(document, name), failed);
  }
}

function judge({ destinations, routes }: RoutesDocument, name: string): Finding {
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
