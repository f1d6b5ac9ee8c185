// What changed just before a warning began.

import { LOOK_BACK_DAYS } from '../../../lambda/model/node.js';
import { workloadOf } from '../../../lambda/model/workload.js';
import { counted } from '../../../lambda/text.js';
import { formatTime, MINUTE, SECOND } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { readChanges } from './changes.js';
import { indexed, nodesOf, type Visit, workloadKey } from './nodes.js';
import type { ClusterChange, Finding } from './types.js';

/** A lost node's Pods are evicted after five minutes, and a rollout is given up after ten. */
const JUST_BEFORE = 30 * MINUTE;

/** Most times are cut to whole seconds, and a controller reports a change only after it has made it. */
const REPORTING_DELAY = 2 * SECOND;

/** A Pod's Events show that its workload was on its node, from `JUST_BEFORE` an onset to this long after. */
const JUST_AFTER = 5 * MINUTE;

export interface DatedFinding {
  finding: Finding;
  began?: number;
  bursts: number[];
}

interface Onset extends Visit {
  finding: Finding;
  time: number;
}

/** Gives each finding its `before` and its `bursts`. It warns if any may be incomplete. */
export async function withChanges(
  ask: AskAll,
  dated: DatedFinding[],
): Promise<{ findings: Finding[]; warnings: string[] }> {
  const onsetsOf = dated.map(({ finding, began, bursts }) =>
    [began ?? [], bursts].flat().map((time) => ({ finding, time, start: time - JUST_BEFORE, end: time + JUST_AFTER })),
  );
  const onsets: Onset[] = onsetsOf.flat().sort((a, b) => a.time - b.time);
  const changes =
    onsets.length > 0 ? await readChanges(ask, { since: onsets[0]?.start, until: onsets.at(-1)?.end }) : [];
  const bySubject = indexed(changes, subjectsOf);
  const troubles = changes.filter(({ type }) => type === 'node');
  const followsTrouble = (onset: Onset): boolean =>
    troubles.some((change) => change.cluster === onset.finding.cluster && isJustBefore(change, onset));
  const suspects = onsets.filter((onset) => onset.finding.namespace !== null && followsTrouble(onset));
  const nodes = await nodesOf(ask, suspects, [...new Set(troubles.map(({ name }) => name))]);

  const findings = dated.map(({ finding, began }, index) => {
    const told = new Set<ClusterChange>();
    const explained = (onsetsOf[index] as Onset[]).map((onset) => {
      const untold = changesBefore(onset, bySubject, nodes.get(onset) ?? []).filter((change) => !told.has(change));
      for (const change of untold) told.add(change);
      const before = untold.map(({ time, kind, name, reason, message }) => ({ time, kind, name, reason, message }));
      return { time: formatTime(onset.time), before };
    });
    const before = began === undefined ? [] : (explained.shift()?.before ?? []);
    const bursts = explained.filter((burst) => burst.before.length > 0);
    return { ...finding, before, ...(bursts.length > 0 && { bursts }) };
  });
  const unplaced = suspects.filter((onset) => nodes.get(onset)?.includes(undefined)).map(({ finding }) => finding);
  return { findings, warnings: aboutUnplaced([...new Set(unplaced)]) };
}

/** A workload is a guess from a name, or an owner that was looked up. Either can differ from what tells of the rollout. */
function subjectsOf({ type, cluster, namespace, workload, name, message }: ClusterChange): string[] {
  if (type === 'node') return [workloadKey({ cluster, workload: name })];
  const [, pod, claim] = /^(?:Created|Deleted) pod: (\S+)|^create Claim (\S+)/i.exec(message ?? '') ?? [];
  const names = [name, workload, claim, workloadOf({ kind: 'Pod', name: pod })];
  return names.flatMap((it) => (it ? workloadKey({ cluster, namespace, workload: it }) : []));
}

function changesBefore(
  onset: Onset,
  bySubject: Map<string, ClusterChange[]>,
  nodes: (string | undefined)[],
): ClusterChange[] {
  const { cluster, namespace, reason } = onset.finding;
  const found = [onset.finding, ...nodes.map((workload) => ({ cluster, workload }))]
    .flatMap((subject) => bySubject.get(workloadKey(subject)) ?? [])
    .filter((change) => isJustBefore(change, onset) && !(namespace === null && change.reason === reason))
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  // Of a change that repeats, the last time is enough.
  const last = new Map(found.map((it) => [JSON.stringify([it.kind, it.name, it.reason, it.message]), it]));
  const kept = new Set(last.values());
  return found.filter((change) => kept.has(change));
}

function isJustBefore(change: ClusterChange, onset: Onset): boolean {
  const lead = onset.time - Date.parse(change.time);
  return lead >= -REPORTING_DELAY && lead <= JUST_BEFORE;
}

function aboutUnplaced([first, ...others]: Finding[]): string[] {
  if (!first) return [];
  const more = others.length > 0 ? ` and ${counted(others.length, 'more finding')}` : '';
  return [
    `A node had trouble just before ${first.reason} of ${first.namespace}/${first.workload}${more}, but no Event of the ${LOOK_BACK_DAYS} days before says which nodes all their Pods were on. It may be the cause.`,
  ];
}
