// Holds each group against the time before the range.

import { groupBy } from '../../../lambda/lists.js';
import { HARM } from '../../../lambda/model/known-events.js';
import { SHAPE, shapeOf } from '../../../lambda/model/shapes.js';
import type { EvenlySpread } from '../../../lambda/model/spread.js';
import { sqlList } from '../../../lambda/model/sql.js';
import { type Counted, newShapesOf, statusOf } from '../../../lambda/model/status.js';
import { harmOf } from '../../../lambda/model/trouble.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import type { Span } from '../../plan/spans.js';
import { askOfShares, type Counting, GROUP, type Group, keyOf, type Part, sqlShares } from './counts.js';
import type { Covered } from './covered.js';
import { rowOf, type Symptom } from './groups.js';
import type { Status } from './types.js';

const MAX_BINS_IN_RANGE = 500;

/** It keeps a statement well within the length that Athena takes. */
const MAX_LISTED = 500;

/** A group's occurrences in one part, with one shape of message. */
interface Tally extends Group {
  kind?: string;
  part: Part['name'];
  message?: string;
  total: number;
  /** The first time, the last and the count of each bin, all in one text, since there can be thousands. */
  bins: string;
}

export interface Verdict {
  status: Status;
  usual: number | null;
  /** The baseline's, in occurrences a millisecond. */
  rate: number;
  /** The group's own, in order. */
  range: EvenlySpread[];
  baseline: EvenlySpread[];
  /** Where they are what makes it new. */
  newShapes: string[];
}

/** Nodes come and go, so each is held against all. */
const peersOf = (it: Group & { kind?: string }): string => keyOf(it.kind === 'Node' ? { ...it, workload: null } : it);

const totalOf = (tallies: Tally[]): number => tallies.reduce((sum, { total }) => sum + total, 0);

function seriesOf(tallies: Tally[]): EvenlySpread[] {
  const series = tallies
    .flatMap(({ bins }) => bins.split(','))
    .map((bin) => {
      const [first = 0, last = 0, count = 0] = bin.split(' ').map(Number);
      return { first, last, count };
    });
  return series.sort((a, b) => a.first - b.first || a.last - b.last || a.count - b.count);
}

export async function judge(
  ask: AskAll,
  counting: Counting,
  groups: Symptom[][],
  { parts, range, covered }: { parts: Part[]; range: Span; covered: Map<string, Covered> },
): Promise<Verdict[]> {
  if (groups.length === 0) return [];
  const tallies = (await askOfShares(ask, counting, sqlTallies(groups, parts, range))) as unknown as Tally[];
  const byPeers = groupBy(tallies, peersOf);
  return groups.map((symptoms) => {
    const group = symptoms[0] as Symptom;
    return verdictOf(symptoms, byPeers.get(peersOf(group)) ?? [], covered.get(group.cluster) as Covered);
  });
}

function verdictOf(symptoms: Symptom[], tallies: Tally[], { baseline, range }: Covered): Verdict {
  const group = symptoms[0] as Symptom;
  const of = (part: Part['name']): Tally[] => tallies.filter((it) => it.part === part);
  const own = (part: Part['name']): EvenlySpread[] => seriesOf(of(part).filter((it) => it.workload === group.workload));
  const unknown = { status: 'unknown', usual: null, rate: 0, range: own('range'), baseline: own('baseline') } as const;
  if (!baseline.isEnough) return { ...unknown, newShapes: [] };

  const length = Math.max(SECOND, range.length, Math.min(group.last_ms, range.latestEnd) - range.start);
  const now = countedIn({ start: range.start, end: range.start + length }, of('range'));
  const before = countedIn({ start: baseline.spans[0]?.start ?? range.start, end: range.start }, of('baseline'));
  const status = statusOf(now, before, symptoms.some(isDown));
  if (status === 'usual' && !range.isEnough) return { ...unknown, newShapes: [] };

  // What is known only from a stretch that is not covered still shows that it is not new.
  const rate = totalOf(of('covered')) / baseline.covered || totalOf(of('baseline')) / baseline.length;
  const usual = Number(rate * length < 1 ? (rate * length).toPrecision(2) : (rate * length).toFixed(2));
  return { ...unknown, status, usual, rate, newShapes: newShapesOf(now, before) };
}

const isDown = (symptom: Symptom): boolean =>
  symptom.ongoing > 0 && symptom.kind !== 'Node' && harmOf(rowOf(symptom)) >= HARM.cannotRun;

function countedIn(span: Span, tallies: Tally[]): Counted {
  const shapes = [...groupBy(tallies, ({ message }) => shapeOf(message))];
  return { ...span, series: seriesOf(tallies), shapes: new Map(shapes.map(([shape, own]) => [shape, totalOf(own)])) };
}

/** Up to a day before the range, a bin is an hour, as in a rollup. */
function sqlTallies(groups: Symptom[][], parts: Part[], range: Span): string {
  const width = Math.max(MINUTE, Math.ceil((range.end - range.start) / MAX_BINS_IN_RANGE));
  const bin = (time: string): string => `CASE WHEN part <> 'covered' THEN
    CASE WHEN ${time} < ${range.start - DAY} THEN -floor(${time} / ${HOUR}) ELSE floor(${time} / ${width}) END END`;
  const text = (value: string): string => `CAST(CAST(${value} AS bigint) AS varchar)`;
  return `SELECT ${GROUP}, kind, part, min(message) AS message, sum(total) AS total, array_join(array_agg(bin), ',') AS bins
    FROM (
      SELECT ${GROUP}, node_kind AS kind, part, shape, min(message) AS message, sum(share) AS total,
        concat_ws(' ', ${['min(share_first_ms)', 'max(share_last_ms)', 'sum(share)'].map(text)}) AS bin
      FROM (
        SELECT *, CASE WHEN kind = 'Node' THEN kind END AS node_kind, CASE WHEN part <> 'covered' THEN ${SHAPE} END AS shape
        FROM (${sqlShares(parts, sqlAmong(groups))}) AS shares WHERE share > 0
      ) AS shaped
      GROUP BY ${GROUP}, node_kind, part, shape, ${bin('share_first_ms')}, ${bin('share_last_ms')}
    ) AS binned
    GROUP BY ${GROUP}, kind, part, shape`;
}

/** A condition that these groups meet, and every Node. */
function sqlAmong(groups: Symptom[][]): string {
  const among = (column: 'workload' | 'reason'): string => {
    const values = [...new Set(groups.map(([it]) => it?.[column] ?? ''))];
    if (values.length > MAX_LISTED) return 'true';
    return values.length > 0 ? `coalesce(${column}, '') IN ${sqlList(values)}` : 'false';
  };
  return `(kind = 'Node' OR ${among('reason')} AND ${among('workload')})`;
}
