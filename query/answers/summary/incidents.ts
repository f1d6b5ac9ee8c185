// Puts the findings in order, and tells which have one cause.

import { groupBy } from '../../../lambda/lists.js';
import { HARM } from '../../../lambda/model/known-events.js';
import { SECOND } from '../../../lambda/time.js';
import { keyOf } from './counts.js';
import { compareRanks, type Dated } from './findings.js';
import { rowOf } from './groups.js';
import { PAUSE } from './onset.js';
import type { Finding } from './types.js';

const STATES: readonly Finding['state'][] = ['ongoing', 'quiet', 'recovered'];

/** Worst first, except that an incident's cause moves up to lead it. */
export function inIncidents(all: Dated[], since: number): Finding[] {
  const ranked = all.map((dated) => ({
    dated,
    rank: rankOf(dated, since),
    name: dated.finding.firstSeen + keyOf(dated.finding),
  }));
  ranked.sort((a, b) => compareRanks(a.rank, b.rank) || (a.name < b.name ? -1 : 1));
  const sorted = ranked.map(({ dated }) => dated);
  const causes = causesOf(sorted);
  const incidents = groupBy(sorted, (it) => causes.get(it) as string);
  const numbers = new Map([...incidents.keys()].map((cause, index) => [cause, index + 1]));

  const withLeaders = sorted.flatMap((dated) => {
    const members = incidents.get(causes.get(dated) as string) ?? [];
    return dated === members[0] ? [nodesCause(members) ?? dated, dated] : [dated];
  });
  return [...new Set(withLeaders)].map((dated) => {
    const cause = causes.get(dated) as string;
    // A Job's own Event may not tell how its Pod ended.
    const exit = dated.symptom.kind === 'Job' ? exitAmong(incidents.get(cause) ?? [], dated) : {};
    return { ...dated.finding, ...exit, incident: numbers.get(cause) as number };
  });
}

function rankOf({ finding, harm, began }: Dated, since: number): number[] {
  const { status, state, objects, occurrences, bursts } = finding;
  const isOld = status === 'usual' ? !bursts : status === 'unknown' && (began ?? since) < since;
  return [
    Number(status === 'usual'),
    Number(harm === HARM.none),
    STATES.indexOf(state),
    -harm,
    Number(isOld),
    -objects,
    -occurrences,
  ];
}

/** What first disrupted the node, unless that is over and other trouble is not. Else its worst finding, or its claim's. */
function nodesCause(members: Dated[]): Dated | undefined {
  const own = members.filter(({ symptom }) => symptom.kind === 'Node');
  const isPast = ({ finding }: Dated): boolean => finding.state === 'recovered' && own[0]?.finding.state === 'ongoing';
  const disruptions = own.filter((it) => rowOf(it.symptom).disrupts && !isPast(it));
  const [first] = disruptions.sort((a, b) => a.finding.firstSeen.localeCompare(b.finding.firstSeen));
  return first ?? own[0] ?? members.find(({ symptom }) => symptom.kind === 'NodeClaim');
}

/** Karpenter writes the same Event about a node and its claim. */
function twinOf({ symptom, finding }: Dated, neighbours: Dated[]): Dated | undefined {
  const isTwin = (other: Dated): boolean =>
    other.symptom.kind === 'Node' &&
    other.finding.reason === finding.reason &&
    Math.abs(Date.parse(other.finding.firstSeen) - Date.parse(finding.firstSeen)) <= 2 * SECOND;
  return symptom.kind === 'NodeClaim' ? neighbours.find(isTwin) : undefined;
}

/** A finding with no cause of its own joins another of its workload that went on at about the same time. */
function causesOf(sorted: Dated[]): Map<Dated, string> {
  const causes = new Map<Dated, string>();
  for (const neighbours of groupBy(sorted, ({ finding }) =>
    JSON.stringify([finding.cluster, finding.namespace]),
  ).values()) {
    const byWorkload = groupBy(neighbours, ({ finding }) => finding.workload ?? '');
    for (const dated of neighbours.toSorted(
      (a, b) => Number(isClaim(a)) - Number(isClaim(b)) || Number(!a.cause) - Number(!b.cause),
    )) {
      const { cluster, workload } = dated.finding;
      // A claim is mostly named after the workload that waits for it.
      const related = isClaim(dated)
        ? neighbours.filter((it) => `-${workload}-`.includes(`-${it.finding.workload}-`))
        : (byWorkload.get(workload ?? '') ?? []);
      const joined = related.find((other) => causes.has(other) && wentTogether(dated.finding, other.finding));
      const { cause } = twinOf(dated, neighbours) ?? dated;
      const own = cause === undefined ? undefined : `${cluster} ${cause}`;
      causes.set(dated, own ?? (joined && causes.get(joined)) ?? keyOf(dated.finding));
    }
  }
  return causes;
}

const isClaim = ({ symptom }: Dated): boolean => symptom.kind === 'PersistentVolumeClaim';

function wentTogether(one: Finding, other: Finding): boolean {
  const reaches = (a: Finding, b: Finding): boolean =>
    a.state === 'ongoing' || Date.parse(a.lastSeen) + PAUSE >= Date.parse(b.firstSeen);
  return (one.status === 'usual') === (other.status === 'usual') && reaches(one, other) && reaches(other, one);
}

function exitAmong(members: Dated[], job: Dated): Pick<Finding, 'exitReason' | 'exitCode'> {
  const own = [job, ...members].map(({ finding }) => finding).filter((it) => it.workload === job.finding.workload);
  const { exitReason, exitCode } = own.find((it) => (it.exitReason ?? it.exitCode) !== undefined) ?? {};
  return { ...(exitReason !== undefined && { exitReason }), ...(exitCode !== undefined && { exitCode }) };
}
