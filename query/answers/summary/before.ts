// What changed just before a finding began, and could be its cause.

import { groupBy } from '../../../lambda/lists.js';
import { LOOK_BACK_DAYS } from '../../../lambda/model/node.js';
import { JUST_BEFORE } from '../../../lambda/model/trouble.js';
import { workloadOf } from '../../../lambda/model/workload.js';
import { counted } from '../../../lambda/text.js';
import { formatTime, MINUTE, SECOND } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { LATEST } from '../../plan/range.js';
import type { Span } from '../../plan/spans.js';
import { type Lead, readLeads } from './changes.js';
import type { Dated } from './findings.js';
import { type Stay, staysOf, workloadKey } from './stays.js';
import type { Finding } from './types.js';

/** Most times are cut to whole seconds, and a controller reports a change only after it has made it. */
const REPORTING_DELAY = 2 * SECOND;

/** A Pod's Events show where it was until so long after an onset. A node is launched for it within that too. */
const JUST_AFTER = 5 * MINUTE;

/** Argo CD keeps its Applications in a namespace of its own. */
const ANY_NAMESPACE = '*';

/** Its span is the time in which an Event of one of the workload's Pods shows where that was. */
interface Onset extends Span {
  finding: Finding;
  time: number;
}

/** Gives each finding its `before`, its `bursts`, and any node that is its cause. It warns if any may be incomplete. */
export async function withLeads(
  ask: AskAll,
  all: Dated[],
  until: number,
): Promise<{ explained: Dated[]; warnings: string[] }> {
  const onsetsOf = all.map(({ finding, began, bursts }) =>
    [began ?? [], bursts].flat().map((time) => ({ finding, time, start: time - JUST_BEFORE, end: time + JUST_AFTER })),
  );
  const onsets: Onset[] = onsetsOf.flat().sort((a, b) => a.time - b.time);
  const leads =
    onsets.length > 0
      ? await readLeads(ask, { since: onsets[0]?.start, until: Math.min(LATEST, until + REPORTING_DELAY) })
      : [];
  const bySubject = groupBy(leads, subjectsOf);
  const troubles = leads.filter(({ change }) => change.type === 'node');
  const suspects = onsets.filter(
    (onset) => onset.finding.namespace !== null && troubles.some((lead) => isJustBefore(lead, onset)),
  );
  const stays = await staysOf(ask, suspects, [...new Set(troubles.map(({ change }) => change.name))]);
  const leadsOf = (onset: Onset): Lead[] => [
    ...ownLeads(onset.finding, bySubject),
    ...(stays.get(onset) ?? []).flatMap((stay) => nodesLeads(onset, stay, bySubject)),
    ...(stays.has(onset) ? troubles.filter((lead) => keepsWaiting(lead, onset)) : []),
  ];

  const explained = all.flatMap((dated, index) => {
    const told = new Set<Lead>();
    const found = (onsetsOf[index] as Onset[]).map((onset) => {
      const untold = lastOfEach(leadsOf(onset).filter((lead) => isJustBefore(lead, onset))).filter(
        (it) => !told.has(it),
      );
      for (const lead of untold) told.add(lead);
      return { time: onset.time, leads: untold };
    });
    const first = dated.began === undefined ? [] : (found.shift()?.leads ?? []);
    const bursts = found
      .filter((it) => it.leads.length > 0)
      .map((it) => ({ time: formatTime(it.time), before: shown(it.leads) }));
    const finding = { ...dated.finding, before: shown(first), ...(bursts.length > 0 && { bursts }) };
    return withNode({ ...dated, finding }, first);
  });
  const unplaced = suspects.filter((onset) => stays.get(onset)?.some(({ node }) => node === undefined));
  return { explained, warnings: aboutUnplaced([...new Set(unplaced.map(({ finding }) => finding))]) };
}

/** A workload is a guess from a name, or an owner that was looked up. Either can differ from what tells of the change. */
function subjectsOf({ change: { type, cluster, namespace, workload, kind, name, message } }: Lead): string[] {
  if (type === 'node') return [workloadKey({ cluster, workload: name })];
  const text = kind === 'Pod' ? '' : (message ?? '');
  const [, pod, claim] = /^(?:Created|Deleted) pod: (\S+)|^create Claim (\S+)/i.exec(text) ?? [];
  const own = [name, workload, claim, workloadOf({ kind: 'Pod', name: pod })].flatMap((it) => it ?? []);
  // A deployer and an autoscaler name what they changed.
  const named = [...text.matchAll(/(?<![\w.-])([a-z0-9-]+)\/([a-z0-9-]+)(?![\w/-])/g)];
  const subjects = [
    ...own.map((it) => ({ namespace: kind === 'Application' ? ANY_NAMESPACE : namespace, workload: it })),
    ...named.map(([, namespace, workload]) => ({ namespace, workload })),
  ];
  return [...new Set(subjects.map((it) => workloadKey({ cluster, ...it })))];
}

function ownLeads(finding: Finding, bySubject: Map<string, Lead[]>): Lead[] {
  const keys = [finding, { ...finding, namespace: ANY_NAMESPACE }].map(workloadKey);
  return keys.flatMap((key) => bySubject.get(key) ?? []).filter(({ change }) => change.reason !== finding.reason);
}

/** The workload must have been there while the trouble lasted. */
function nodesLeads({ finding, time }: Onset, { node, arrived_ms }: Stay, bySubject: Map<string, Lead[]>): Lead[] {
  const leads = bySubject.get(workloadKey({ cluster: finding.cluster, workload: node })) ?? [];
  return leads.filter(({ endedAt = time }) => arrived_ms <= Math.min(endedAt, time));
}

function keepsWaiting({ change, known, endedAt = Infinity }: Lead, { finding, time }: Onset): boolean {
  const isPending = finding.reason === 'FailedScheduling' && change.cluster === finding.cluster;
  return isPending && endedAt > time && known.blocks?.test(finding.message ?? '') === true;
}

/** A verdict, such as an aborted rollout, is written at once, and so is no cause of what came before it. */
function isJustBefore({ change, known, time }: Lead, onset: Onset): boolean {
  const delay = /Aborted|Failed/.test(change.reason ?? '') ? -1 : REPORTING_DELAY;
  const latest = onset.time + (change.kind === 'NodeClaim' ? JUST_AFTER : delay);
  return time >= onset.time - (known.leadsFor ?? JUST_BEFORE) && time <= latest;
}

/** Oldest first. Of a change that repeats, the last time is enough. */
function lastOfEach(leads: Lead[]): Lead[] {
  const sorted = [...new Set(leads)].sort((a, b) => a.time - b.time);
  const keyOf = ({ change }: Lead): string =>
    JSON.stringify([change.kind, change.name, change.reason, change.type === 'node' ? '' : change.message]);
  const last = new Map(sorted.map((it) => [keyOf(it), it]));
  return sorted.filter((it) => last.get(keyOf(it)) === it);
}

const shown = (leads: Lead[]): Finding['before'] =>
  leads.map(({ change: { time, kind, name, reason, message } }) => ({ time, kind, name, reason, message }));

/** A list of one, or of none for a Pod whose node was lost only after its drain. A cordon alone leaves other Pods too. */
function withNode(dated: Dated, leads: Lead[]): Dated[] {
  const { finding, symptom, began = 0 } = dated;
  if (symptom.kind === 'Node' || symptom.kind === 'NodeClaim') return [{ ...dated, cause: `node ${finding.workload}` }];
  const lasted = ({ endedAt = began }: Lead): boolean => endedAt >= began;
  const cause = leads.find((it) => it.known.disrupts && lasted(it));
  const withCause = { ...dated, cause: dated.cause ?? (cause && `node ${cause.change.workload}`) };
  const lost = leads.filter((it) => it.change.reason === finding.reason && it.change.type === 'node' && lasted(it));
  if (lost.length === 0) return [withCause];

  // A Pod is told once that its node is lost, and never that it is back.
  const wasDrained = ({ change, time }: Lead): boolean =>
    leads.some((it) => it.change.name === change.name && it.known.stop === 'planned' && it.time <= time && lasted(it));
  if (symptom.drainable === 0 && lost.every(wasDrained)) return [];
  const isOver = finding.state === 'recovered' || lost.every(({ endedAt }) => endedAt !== undefined);
  return [{ ...withCause, finding: { ...finding, state: isOver ? 'recovered' : 'ongoing' } }];
}

function aboutUnplaced([first, ...others]: Finding[]): string[] {
  if (!first) return [];
  const more = others.length > 0 ? ` and ${counted(others.length, 'more finding')}` : '';
  return [
    `A node had trouble just before ${first.reason} of ${first.namespace}/${first.workload}${more}, but no Event of the ${LOOK_BACK_DAYS} days before says which nodes all their Pods were on. It may be the cause.`,
  ];
}
