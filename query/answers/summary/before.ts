// What changed just before a warning began.

import { EVENTS } from '../../../lambda/catalog/views.js';
import { groupBy } from '../../../lambda/lists.js';
import { IS_UNPLACED, LOOK_BACK_DAYS, sqlPlaced } from '../../../lambda/model/node.js';
import { RECORD_TIME, sqlEpochMs, sqlList } from '../../../lambda/model/sql.js';
import { workloadOf } from '../../../lambda/model/workload.js';
import { counted } from '../../../lambda/text.js';
import { formatTime, MINUTE, SECOND } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { HISTORY, WIDER_EVENTS } from '../../engines/tables.js';
import type { Span } from '../../plan/spans.js';
import { readChanges } from './changes.js';
import type { ClusterChange, Finding } from './types.js';

/** A lost node's Pods are evicted after five minutes, and a rollout is given up after ten. */
const JUST_BEFORE = 30 * MINUTE;

/** Most times are cut to whole seconds, and a controller reports a change only after it has made it. */
const REPORTING_DELAY = 2 * SECOND;

/** A Pod's Events show that its workload was on its node, from `JUST_BEFORE` an onset to this long after. */
const JUST_AFTER = 5 * MINUTE;

/** A Pod's Events that are this close together make one row. */
const BIN = 30 * MINUTE;

interface DatedFinding {
  finding: Finding;
  began?: number;
  bursts: number[];
}

/** Its span is the time in which an Event of one of the workload's Pods shows where that was. */
interface Onset extends Span {
  finding: Finding;
  time: number;
}

/** A node is a workload with no namespace. */
interface WorkloadName {
  cluster: string;
  namespace?: string | null;
  workload?: string | null;
}

/** A workload had a Pod on this node. With no `node`, on one that no Event names. */
interface Stay extends WorkloadName {
  node?: string;
  first_ms: number;
  last_ms: number;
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
  const bySubject = groupBy(changes, subjectsOf);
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

function changesBefore(onset: Onset, bySubject: Map<string, ClusterChange[]>, nodes: Stay['node'][]): ClusterChange[] {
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

function workloadKey({ cluster, namespace, workload }: WorkloadName): string {
  return JSON.stringify([cluster, namespace, workload]);
}

/** Which of these nodes each onset's workload was on. `onsets` are in the order of time. */
async function nodesOf(ask: AskAll, onsets: Onset[], nodes: string[]): Promise<Map<Onset, Stay['node'][]>> {
  if (onsets.length === 0) return new Map();
  const span = { start: (onsets[0] as Onset).start, end: (onsets.at(-1) as Onset).end };
  const placeBy = async (history: string): Promise<Map<Onset, Stay['node'][]>> => {
    const needs = { wider: true, history: history === HISTORY, rollups: undefined };
    const rows = await ask({ sql: sqlStays(nodes, span, history), ...needs });
    const stays = groupBy(rows as unknown as Stay[], workloadKey);
    const entries = onsets.map((onset) => {
      const all = stays.get(workloadKey(onset.finding)) ?? [];
      const then = all.filter((it) => it.last_ms >= onset.start && it.first_ms <= onset.end);
      return [onset, [...new Set(then.map(({ node }) => node))].sort()] as const;
    });
    return new Map(entries);
  };
  const placed = await placeBy(WIDER_EVENTS);
  const isComplete = [...placed.values()].every((names) => !names.includes(undefined));
  return isComplete ? placed : placeBy(HISTORY);
}

function sqlStays(nodes: string[], { start, end }: Span, history: string): string {
  const last = sqlEpochMs(RECORD_TIME);
  const first = sqlEpochMs(`coalesce(first_seen, ${RECORD_TIME})`);
  const pods = `(SELECT * FROM ${WIDER_EVENTS} WHERE kind = 'Pod' AND ${last} >= ${start} AND ${first} <= ${end}) AS pods`;
  const columns = EVENTS.columns.map(({ name }) => name);
  return `SELECT cluster, namespace, workload, node, min(${first}) AS first_ms, max(${last}) AS last_ms
    FROM (${sqlPlaced(columns, pods, history)}) AS placed
    WHERE node IN ${sqlList(nodes)} OR ${IS_UNPLACED}
    GROUP BY cluster, namespace, workload, node, floor(${last} / ${BIN})`;
}
