// What the table and the Markdown of a summary both say.

import { groupBy } from '../../lambda/lists.js';
import { counted, formatCount } from '../../lambda/text.js';
import { formatDuration } from '../../lambda/time.js';
import type { Finding, Status, Summary } from '../../query/answers/summary/types.js';

export interface SummaryView {
  clusters: readonly string[];
  /** Every finding and every change, and not only the worst. */
  showsAll: boolean;
}

const STATUSES: readonly Status[] = ['new', 'worse', 'recent', 'unknown', 'usual'];

/** How many incidents one screen has room for. One that is still going on is shown all the same. */
export const MAX_UNUSUAL = 8;
export const MAX_USUAL = 4;

/** Of an incident's findings that are over. */
const MAX_MEMBERS = 4;

/** The findings that have one cause. The first is nearest to it. */
export type Incident = [Finding, ...Finding[]];

export function incidentsOf(findings: Finding[]): Incident[] {
  return [...groupBy(findings, ({ incident }) => incident).values()] as Incident[];
}

export const isStillBroken = ({ state, status }: Finding): boolean => state === 'ongoing' && status !== 'usual';

/** What the other findings add, such as the probe that a crash loop fails, or why a Pod's claim is not bound. */
export function otherMessages([leader, ...others]: Incident): string[] {
  const own = others.filter(
    ({ namespace, reason }) => namespace === leader.namespace && reason !== leader.reason && reason !== 'BackOff',
  );
  return own.flatMap(({ message }) => message?.trim() || []);
}

export function limitIn({ showsAll }: SummaryView, limit: number): number {
  return showsAll ? Number.POSITIVE_INFINITY : limit;
}

/** Such as `2 new, 1 worse, 14 usual`. */
export function tally(findings: Finding[]): string {
  return STATUSES.flatMap((status) => {
    const count = findings.filter((it) => it.status === status).length;
    return count > 0 ? `${formatCount(count)} ${status}` : [];
  }).join(', ');
}

export function headline({ findings, baseline }: Summary): string {
  if (findings.length === 0) return 'No archived warning matches.';
  const total = findings.reduce((sum, { occurrences }) => sum + occurrences, 0);
  const length = Date.parse(baseline.until) - Date.parse(baseline.since);
  const against = length > 0 ? `, against the ${formatDuration(length)} before` : '';
  const broken = incidentsOf(findings.filter(isStillBroken)).length;
  const lead = broken > 0 ? `Still going on: ${counted(broken, 'incident')}.` : 'Nothing unusual is still going on.';
  return `${lead} ${counted(total, 'occurrence')} in ${counted(findings.length, 'group')}: ${tally(findings)}${against}.`;
}

export function subjectOf({ cluster, namespace, workload }: Finding, { clusters }: SummaryView): string {
  const name = [namespace ?? [], workload ?? '<unnamed>'].flat().join('/');
  return clusters.length > 1 ? `${cluster}: ${name}` : name;
}

export function usualOf({ usual }: Finding): string {
  if (usual === null) return '?';
  if (usual > 0 && usual < 0.1) return '<0.1';
  return usual < 10 ? String(Number(usual.toFixed(1))) : formatCount(Math.round(usual));
}

/** Such as `OOMKilled 137`, or nothing. */
export function shortExit(reason: unknown, code: unknown): string {
  return [reason ?? [], code ?? []].flat().join(' ');
}

export function onsetOf({ began, firstSeen }: Finding): string {
  return began ?? firstSeen;
}

const NEW_REPLICA_SET = /^Scaled up .* from 0\b/;

/** In their order: above all the latest start of a rollout and the first trouble on a node, and then the nearest. */
export function keyChanges({ before }: Pick<Finding, 'before'>, most: number): Finding['before'] {
  const leaders = [
    before.findLast(({ message }) => NEW_REPLICA_SET.test(message ?? '')) ?? before.find(({ kind }) => kind !== 'Node'),
    before.find(({ kind }) => kind === 'Node'),
  ].filter((change) => change !== undefined);
  const chosen = new Set([...new Set([...leaders, ...before.toReversed()])].slice(0, most));
  return before.filter((change) => chosen.has(change));
}

/** The findings that a view has room for, and the rest. */
export function splitFor(
  view: SummaryView,
  findings: Finding[],
  maxUnusual: number,
  maxUsual: number,
): Record<'shown' | 'hidden', Finding[]> {
  if (view.showsAll) return { shown: findings, hidden: [] };
  const shown = worstOf(findings, maxUnusual, maxUsual);
  return { shown, hidden: findings.filter((it) => !shown.includes(it)) };
}

/** In their order: all that is still broken, and of the rest what belongs to the first so many incidents. */
export function worstOf(findings: Finding[], maxUnusual: number, maxUsual: number): Finding[] {
  const incidents = incidentsOf(findings);
  const isUsual = (incident: Incident): boolean => incident.every(({ status }) => status === 'usual');
  const unusual = incidents.filter((it) => !isUsual(it));
  const usual = unusual.length > maxUnusual ? [] : incidents.filter(isUsual);
  const first = [...unusual.slice(0, maxUnusual), ...usual.slice(0, maxUsual)];
  const leaders = incidents.filter((it) => it.some(isStillBroken)).map(([leader]) => leader);
  const chosen = new Set([...leaders, ...first.flatMap((it) => it.slice(0, MAX_MEMBERS))]);
  return findings.filter((it) => chosen.has(it) || isStillBroken(it));
}
