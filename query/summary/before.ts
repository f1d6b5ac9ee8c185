// What changed just before a warning began.

import { IS_UNPLACED, LOOK_BACK_DAYS, sqlPlaced } from '../../lambda/archive/node.js';
import { RECORD_TIME, sqlList } from '../../lambda/archive/sql.js';
import { EVENTS } from '../../lambda/archive/views.js';
import { counted } from '../../lambda/text.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import type { AskAll } from '../engine.js';
import { sqlEpochMs } from '../range.js';
import type { Span } from '../spans.js';
import { HISTORY, WIDER_EVENTS } from '../tables.js';
import { readChanges } from './changes.js';
import type { ClusterChange, Finding } from './types.js';

/** A lost node's Pods are evicted after five minutes, and a rollout is given up after ten. */
export const JUST_BEFORE = 30 * MINUTE;

/** Most times are cut to whole seconds, and a controller reports a change only after it has made it. */
const REPORTING_DELAY = 2 * SECOND;

/** A Pod's Events show that its workload was on its node, from `JUST_BEFORE` an onset to this long after. */
const JUST_AFTER = 5 * MINUTE;

/** A workload had a Pod on this node. With no `node`, on one that no Event names. */
interface Stay {
  cluster: string;
  namespace?: string;
  workload?: string;
  node?: string;
  first_ms: number;
  last_ms: number;
}

const onsetOf = ({ began, firstSeen }: Finding): number => Date.parse(began ?? firstSeen);

const keyOf = (cluster: string, namespace?: string | null, workload?: string | null): string =>
  JSON.stringify([cluster, namespace, workload]);

/** The `before` of each finding, and a warning if any may be incomplete. */
export async function whatChanged(
  ask: AskAll,
  findings: Finding[],
): Promise<{ before: Map<Finding, Finding['before']>; warnings: string[] }> {
  if (findings.length === 0) return { before: new Map(), warnings: [] };
  const onsets = findings.map(onsetOf).sort((a, b) => a - b);
  const span = { start: (onsets[0] as number) - JUST_BEFORE, end: (onsets.at(-1) as number) + JUST_AFTER };
  const changes = await readChanges(ask, { since: span.start, until: span.end });
  // An owner that was looked up may have another name than the object that tells of its rollout.
  const bySubject = indexed(changes, ({ type, cluster, namespace, workload, name }) =>
    type === 'node' ? [keyOf(cluster, null, name)] : [name, workload].map((it) => keyOf(cluster, namespace, it)),
  );
  const troubles = changes.filter(({ type }) => type === 'node');
  const followsTrouble = (finding: Finding): boolean =>
    troubles.some((change) => change.cluster === finding.cluster && isJustBefore(change, finding));
  const suspects = findings.filter((finding) => finding.namespace !== null && followsTrouble(finding));
  const nodes = await nodesOf(ask, suspects, troubles, span);

  const beforeOf = (finding: Finding): Finding['before'] => {
    const { cluster, namespace, workload, reason } = finding;
    const subjects = [
      keyOf(cluster, namespace, workload),
      ...(nodes.get(finding) ?? []).map((node) => keyOf(cluster, null, node)),
    ];
    const found = subjects
      .flatMap((subject) => bySubject.get(subject) ?? [])
      .filter((change) => isJustBefore(change, finding) && !(namespace === null && change.reason === reason))
      .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
    // Of a change that repeats, the last time is enough.
    const last = new Map(found.map((it) => [JSON.stringify([it.kind, it.name, it.reason, it.message]), it]));
    const kept = new Set(last.values());
    return found
      .filter((change) => kept.has(change))
      .map(({ time, kind, name, reason, message }) => ({ time, kind, name, reason, message }));
  };
  const unplaced = suspects.filter((finding) => nodes.get(finding)?.includes(undefined));
  return { before: new Map(findings.map((it) => [it, beforeOf(it)])), warnings: aboutUnplaced(unplaced) };
}

function isJustBefore({ time }: ClusterChange, finding: Finding): boolean {
  const lead = onsetOf(finding) - Date.parse(time);
  return lead >= -REPORTING_DELAY && lead <= JUST_BEFORE;
}

/** Which of the troubled nodes each finding's workload was on as it began. Undefined stands for an unknown node. */
async function nodesOf(
  ask: AskAll,
  findings: Finding[],
  troubles: ClusterChange[],
  span: Span,
): Promise<Map<Finding, (string | undefined)[]>> {
  const placeBy = async (history: string): Promise<Map<Finding, (string | undefined)[]>> => {
    const rows = (await ask(sqlStays(troubles, span, history))) as unknown as Stay[];
    const stays = indexed(rows, ({ cluster, namespace, workload }) => [keyOf(cluster, namespace, workload)]);
    const entries = findings.map((finding) => {
      const onset = onsetOf(finding);
      const all = stays.get(keyOf(finding.cluster, finding.namespace, finding.workload)) ?? [];
      const then = all.filter((it) => it.last_ms >= onset - JUST_BEFORE && it.first_ms <= onset + JUST_AFTER);
      return [finding, [...new Set(then.map(({ node }) => node))].sort()] as const;
    });
    return new Map(entries);
  };
  if (findings.length === 0) return new Map();
  const nodes = await placeBy(WIDER_EVENTS);
  const isComplete = [...nodes.values()].every((names) => !names.includes(undefined));
  return isComplete ? nodes : placeBy(HISTORY);
}

function sqlStays(troubles: ClusterChange[], { start, end }: Span, history: string): string {
  const last = sqlEpochMs(RECORD_TIME);
  const first = sqlEpochMs(`coalesce(first_seen, ${RECORD_TIME})`);
  const pods = `(SELECT * FROM ${WIDER_EVENTS} WHERE kind = 'Pod' AND ${last} >= ${start} AND ${first} <= ${end}) AS pods`;
  const columns = EVENTS.columns.map(({ name }) => name);
  return `SELECT cluster, namespace, workload, node, min(${first}) AS first_ms, max(${last}) AS last_ms
    FROM (${sqlPlaced(columns, pods, history)}) AS placed
    WHERE node IN ${sqlList([...new Set(troubles.map(({ name }) => name))])} OR ${IS_UNPLACED}
    GROUP BY cluster, namespace, workload, node, floor(${last} / ${JUST_BEFORE})`;
}

function aboutUnplaced([first, ...others]: Finding[]): string[] {
  if (!first) return [];
  const more = others.length > 0 ? ` and ${counted(others.length, 'more finding')}` : '';
  return [
    `A node had trouble just before ${first.reason} of ${first.namespace}/${first.workload}${more}, but no Event of the ${LOOK_BACK_DAYS} days before says which nodes all their Pods were on. It may be the cause.`,
  ];
}

function indexed<T>(items: T[], keysOf: (item: T) => string[]): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      if (!index.has(key)) index.set(key, []);
      index.get(key)?.push(item);
    }
  }
  return index;
}
