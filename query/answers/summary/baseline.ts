// Holds each group against the time before the range.

import { groupBy } from '../../../lambda/lists.js';
import { SHAPE, shapeOf } from '../../../lambda/model/shapes.js';
import type { EvenlySpread } from '../../../lambda/model/spread.js';
import { sqlList } from '../../../lambda/model/sql.js';
import { type Counted, newShapesOf, statusOf, WORSE_MARGIN } from '../../../lambda/model/status.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import type { Span } from '../../plan/spans.js';
import { askOfShares, type Counting, GROUP, type Group, keyOf, type Part, sqlShares } from './counts.js';
import type { Covered } from './covered.js';
import type { Symptom } from './groups.js';
import type { Status } from './types.js';

const MAX_BINS_IN_RANGE = 500;

/** It keeps a statement well within the length that Athena takes. */
const MAX_LISTED = 500;

/** Some of a group's occurrences in one part, with one shape of message. */
interface Bin extends Group, EvenlySpread {
  kind?: string;
  part: Part['name'];
  message?: string;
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

const totalOf = (bins: Bin[]): number => bins.reduce((sum, { count }) => sum + count, 0);

export async function judge(
  ask: AskAll,
  counting: Counting,
  groups: Symptom[][],
  { parts, range, covered }: { parts: Part[]; range: Span; covered: Map<string, Covered> },
): Promise<Verdict[]> {
  if (groups.length === 0) return [];
  const bins = (await askOfShares(ask, counting, sqlBins(counting, groups, parts, range))) as unknown as Bin[];
  const byPeers = groupBy(bins, peersOf);
  return groups.map((symptoms) => {
    const group = symptoms[0] as Symptom;
    return verdictOf(group, byPeers.get(peersOf(group)) ?? [], covered.get(group.cluster) as Covered);
  });
}

function verdictOf(group: Symptom, bins: Bin[], { baseline, range }: Covered): Verdict {
  const of = (part: Part['name']): Bin[] => bins.filter((it) => it.part === part);
  const own = (part: Part['name']): Bin[] => of(part).filter((it) => it.workload === group.workload);
  const unknown = { status: 'unknown', usual: null, rate: 0, range: own('range'), baseline: own('baseline') } as const;
  if (!baseline.isEnough) return { ...unknown, newShapes: [] };

  const length = Math.max(SECOND, range.length, Math.min(group.last_ms, range.latestEnd) - range.start);
  const now = countedIn({ start: range.start, end: range.start + length }, of('range'));
  const before = countedIn({ start: baseline.spans[0]?.start ?? range.start, end: range.start }, of('baseline'));
  const status = statusOf(now, before);
  if (status === 'usual' && !range.isEnough) return { ...unknown, newShapes: [] };

  // What is known only from a stretch that is not covered still shows that it is not new.
  const rate = totalOf(of('covered')) / baseline.covered || totalOf(of('baseline')) / baseline.length;
  const usual = Number(rate * length < 1 ? (rate * length).toPrecision(2) : (rate * length).toFixed(2));
  return { ...unknown, status, usual, rate, newShapes: newShapesOf(now, before) };
}

function countedIn(span: Span, series: Bin[]): Counted {
  const shapes = new Map<string, number>();
  for (const [message, bins] of groupBy(series, (it) => it.message ?? '')) {
    const shape = shapeOf(message);
    shapes.set(shape, (shapes.get(shape) ?? 0) + totalOf(bins));
  }
  return { ...span, series, shapes };
}

/** A baseline comes hour by hour only for the groups that have enough in the range to be worse. */
function sqlBins(counting: Counting, groups: Symptom[][], parts: Part[], range: Span): string {
  const width = Math.max(MINUTE, Math.ceil((range.end - range.start) / MAX_BINS_IN_RANGE));
  const large = groups.filter((it) => it.reduce((sum, { in_range }) => sum + in_range, 0) >= WORSE_MARGIN);
  const bin = (time: string): string => `CASE WHEN part = 'range' OR part = 'baseline' AND ${sqlAmong(large)} THEN
    CASE WHEN ${time} < ${range.start - DAY} THEN -floor(${time} / ${HOUR}) ELSE floor(${time} / ${width}) END END`;
  const key = `${GROUP}, CASE WHEN kind = 'Node' THEN kind END, part`;
  return `SELECT ${GROUP}, CASE WHEN kind = 'Node' THEN kind END AS kind, part, min(message) AS message,
      min(share_first_ms) AS "first", max(share_last_ms) AS "last", sum(share) AS "count"
    FROM (${sqlShares(counting, parts, sqlAmong(groups))}) AS shares WHERE share > 0
    GROUP BY ${key}, CASE WHEN part <> 'covered' THEN ${SHAPE} END, ${bin('share_first_ms')}, ${bin('share_last_ms')}
    ORDER BY 8, 9, 10`;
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
