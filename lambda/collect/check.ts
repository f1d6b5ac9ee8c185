// Whether an identity may read what a run reads. `doctor` asks it of yours, and has the function ask it of its own.

import pMap from 'p-map';
import * as z from 'zod';
import { LogbookError, messageOf } from '../errors.js';
import { SECOND } from '../time.js';
import { groupOf, KNOWN_KINDS, type Lookup, type ObjectSource } from './enrich/object-source.js';
import { type EventSource, manifestsFor } from './event-source.js';
import type { Mode } from './settings.js';

/** The event that has the function check and not collect. It logs the same, which tells that call from a run. */
export const CHECK_EVENT = { doctor: true } as const;

export const checkReport = z.object({
  format: z.literal(1),
  findings: z.array(z.object({ check: z.string(), status: z.enum(['ok', 'warn', 'fail']), message: z.string() })),
});

export type CheckReport = z.output<typeof checkReport>;
export type CheckFinding = CheckReport['findings'][number];
type CheckResult = Omit<CheckFinding, 'check'>;

export function isCheckEvent(event: unknown): boolean {
  return (event as Partial<typeof CHECK_EVENT> | null | undefined)?.doctor === true;
}

/** `probe` gives the message for success, or a verdict of its own. */
export async function attempt(check: string, probe: () => Promise<string | CheckResult>): Promise<CheckFinding> {
  try {
    const found = await probe();
    return { check, ...(typeof found === 'string' ? { status: 'ok', message: found } : found) };
  } catch (error) {
    return { check, status: 'fail', message: messageOf(error) };
  }
}

/** It only reads. `objects` is given where enrichment is on. */
export async function checkRights(
  source: EventSource,
  objects: ObjectSource | undefined,
  mode: Mode,
): Promise<{ findings: CheckFinding[]; clusterUid?: string }> {
  const { namespace } = source;
  const known = namespace ?? 'kube-system';
  let head: string | undefined;
  let clusterUid: string | undefined;
  const findings = [
    await attempt('RBAC list', async () => {
      head = await source.head();
      return 'may list Events';
    }),
  ];
  if (head !== undefined) findings.push(await checkWatch(source, head, mode));
  if (objects) findings.push(await attempt('RBAC enrich', () => checkKinds(objects, namespace)));
  findings.push(
    await attempt(namespace ? 'RBAC namespace' : 'RBAC kube-system', async () => {
      clusterUid = await source.identify();
      if (clusterUid) return `may get the namespace ${known}`;
      return warn(
        `may not get the namespace ${known}, so a replaced cluster may go unnoticed. Apply ${manifestsFor(namespace).base}.`,
      );
    }),
  );
  return { findings, clusterUid };
}

const warn = (message: string): CheckResult => ({ status: 'warn', message });

async function checkWatch(source: EventSource, head: string, mode: Mode): Promise<CheckFinding> {
  const finding = await attempt('RBAC watch', async () => {
    for await (const { type } of source.watch(head)) {
      if (type === 'UNANSWERED')
        throw new LogbookError('a watch gets no reply. Check for a proxy that buffers replies.');
      break;
    }
    return 'may watch Events';
  });
  if (finding.status === 'ok' || mode === 'follow') return finding;
  return {
    ...finding,
    ...warn(`runs miss the versions that are overwritten or deleted between them: ${finding.message}`),
  };
}

/** Asks for each resource that rbac-enrich.yaml grants. A 404 shows the right as well as an object would. */
async function checkKinds(objects: ObjectSource, namespace: string | undefined): Promise<string | CheckResult> {
  const { enrich } = manifestsFor(namespace);
  const probe = async ({ apiVersion, kind, resource }: (typeof KNOWN_KINDS)[number]) => {
    const reference = { apiVersion, kind, namespace: namespace ?? 'default', name: 'kube-logbook-doctor' };
    const lookup = await objects.get(reference, 15 * SECOND);
    const group = groupOf(apiVersion, kind);
    return { resource: group ? `${resource}.${group}` : resource, answer: lookup.kind };
  };
  const probes = await pMap(
    KNOWN_KINDS.filter((it) => it.isNamespaced || !namespace),
    probe,
    { concurrency: 4 },
  );
  const namesWith = (...answers: Lookup['kind'][]): string =>
    probes.flatMap(({ resource, answer }) => (answers.includes(answer) ? resource : [])).join(', ');

  const denied = namesWith('denied');
  if (denied) return warn(`may not get ${denied}, so their Events are archived plain. Apply ${enrich}.`);
  const failed = namesWith('failed', 'throttled');
  if (failed) return warn(`not checked: the API server gave no answer about ${failed}. Run this again.`);
  return `may get Pods, their owners and the other kinds in ${enrich}`;
}
