// A group and its verdict as a finding.

import { groupBy } from '../../../lambda/lists.js';
import { labelsOf } from '../../../lambda/model/record.js';
import { COMBINED, isVague, shapeOf } from '../../../lambda/model/shapes.js';
import { harmOf } from '../../../lambda/model/trouble.js';
import { counted, formatCount } from '../../../lambda/text.js';
import { formatTime, MINUTE } from '../../../lambda/time.js';
import type { Verdict } from './baseline.js';
import { rowOf, type Symptom } from './groups.js';
import { onsetsOf } from './onset.js';
import type { Finding } from './types.js';

/** A finding, with what it takes to explain it and to rank it. */
export interface Dated {
  finding: Finding;
  /** The one that tells most. */
  symptom: Symptom;
  harm: number;
  /** When it began or got worse, which the usual did not, and when any other burst of it started. */
  began?: number;
  bursts: number[];
  /** What it shares with the other findings of its incident, where that is not its workload. */
  cause?: string;
}

const total = (symptoms: Symptom[], field: 'in_range' | 'undated' | 'unended' | 'ongoing'): number =>
  symptoms.reduce((sum, it) => sum + it[field], 0);

/** `symptoms` are the newest first. */
export function toDated(symptoms: Symptom[], verdict: Verdict): Dated {
  const shapes = byTelling(symptoms, verdict.newShapes);
  const symptom = shapes[0]?.[0] as Symptom;
  const { cluster, namespace = null, workload = null, reason = null } = symptom;
  const inRange = symptoms.filter(({ in_range }) => in_range > 0);
  const first = (inRange.length > 0 ? inRange : symptoms).reduce((time, it) => Math.min(time, it.first_ms), Infinity);
  const onsets = onsetsOf(symptoms, first, verdict);
  const { exit_reason, exit_code } = symptoms.find((it) => it.exit_reason ?? it.exit_code) ?? {};
  const labels = labelsOf({ labels: symptoms.find((it) => it.labels)?.labels });
  const team = labels.get('team') ?? [...labels].find(([key]) => key.endsWith('/team'))?.[1];
  const messages = shapes.map((own) => ({ message: own[0]?.message ?? null, occurrences: total(own, 'in_range') }));
  const finding: Finding = {
    ...{ cluster, namespace, workload, reason, status: verdict.status, state: stateOf(symptoms), incident: 0 },
    ...{ occurrences: total(symptoms, 'in_range'), usual: verdict.usual },
    objects: symptoms.reduce((most, { objects }) => Math.max(most, objects), 0),
    ...{ firstSeen: formatTime(first), lastSeen: formatTime(symptoms[0]?.last_ms ?? first) },
    ...{ message: symptom.message ?? null, messages, before: [] },
    ...((onsets.began ?? first) !== first && { began: formatTime(onsets.began as number) }),
    ...(exit_reason !== undefined && { exitReason: exit_reason }),
    ...(exit_code !== undefined && { exitCode: Number(exit_code) }),
    ...(team !== undefined && { team }),
  };
  const ongoing = symptoms.filter((it) => it.ongoing > 0);
  const harm = (ongoing.length > 0 ? ongoing : symptoms).reduce((most, it) => Math.max(most, harmOf(rowOf(it))), 0);
  const shared = rowOf(symptom).sharedCause?.exec(symptom.message ?? '')?.[0];
  return { finding, symptom, harm, ...onsets, cause: shared && `${namespace} ${shared}` };
}

function stateOf(symptoms: Symptom[]): Finding['state'] {
  if (total(symptoms, 'ongoing') > 0) return 'ongoing';
  return total(symptoms, 'unended') > 0 ? 'quiet' : 'recovered';
}

/** By shape, the one that tells most first: it names a cause, it goes on, it is new, and it came most often. */
function byTelling(symptoms: Symptom[], newShapes: string[]): Symptom[][] {
  const ranked = [...groupBy(symptoms, ({ message }) => shapeOf(message))].map(([shape, own]) => ({
    own: own.sort((a, b) => Number(a.message?.startsWith(COMBINED)) - Number(b.message?.startsWith(COMBINED))),
    rank: [!isVague(shape), total(own, 'ongoing') > 0, newShapes.includes(shape), total(own, 'in_range')].map(Number),
  }));
  return ranked.sort((a, b) => compareRanks(b.rank, a.rank)).map(({ own }) => own);
}

/** By the first number that differs. */
export function compareRanks(one: number[], other: number[]): number {
  return one.map((it, index) => it - (other[index] as number)).find((difference) => difference !== 0) ?? 0;
}

/** An Event that lay still for over a month, or since before the archive began, has no version to be counted from. */
export function aboutUndated(groups: Symptom[][]): string[] {
  const counts = groups.map((own) => ({ ...(own[0] as Symptom), undated: total(own, 'undated') }));
  const [worst, ...others] = counts.filter(({ undated }) => undated > 0).sort((a, b) => b.undated - a.undated);
  if (!worst) return [];
  const name = [worst.namespace ?? [], worst.workload ?? []].flat().join('/');
  const more = others.length > 0 ? ` The same goes for ${counted(others.length, 'more finding')}.` : '';
  return [
    `${worst.cluster}: ${worst.reason} of ${name} may have happened up to ${formatCount(worst.undated)} more times in the range. Its Event went on with a count that the archive has no earlier version of, which was spread evenly.${more}`,
  ];
}

/** Only a range with no end holds such occurrences. */
export function aboutFuture(findings: Finding[], now: number): string[] {
  const ahead = findings.filter(({ lastSeen }) => Date.parse(lastSeen) > now + MINUTE);
  if (ahead.length === 0) return [];
  return [
    `Occurrences of ${counted(ahead.length, 'finding')} are dated in the future, probably by a fast clock, and the range goes on to the last of them. Give the range an end to leave them out.`,
  ];
}
