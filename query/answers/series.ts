// Makes each group's series of its sums, and holds its latest days against the earlier ones.

import { groupBy } from '../../lambda/lists.js';
import { DAY } from '../../lambda/time.js';
import type { Series } from './types.js';

/** A group's occurrences in one cluster and one period. */
export interface Sum {
  group: Series['group'];
  cluster: string;
  period: number;
  isLatest: boolean;
  total: number;
  /** Those of the total that built up over so long a time that nobody knows their day. */
  undated: number;
}

/** What the archive has of one cluster: a share of each period, and the milliseconds of the two times that are compared. */
export interface Known {
  shares: number[];
  latest: number;
  earlier: number;
}

const MIN_EARLIER = DAY / 2;

export const sumOf = (numbers: number[]): number => numbers.reduce((sum, it) => sum + it, 0);

const totalOf = (sums: Sum[]): number => sumOf(sums.map(({ total }) => total));
const datedOf = (sums: Sum[]): number => sumOf(sums.map(({ total, undated }) => total - undated));

export function seriesOf(sums: Sum[], known: Map<string, Known>): Series[] {
  const groups = [...groupBy(sums, ({ group }) => JSON.stringify(group))].sort(([a], [b]) => (a < b ? -1 : 1));
  const series = groups.map(([key, own]): Series => {
    const clusters = [...groupBy(own, ({ cluster }) => cluster)].map(([name, sums]) => ({
      ...(known.get(name) as Known),
      sums,
    }));
    // A cluster counts for as much as the group happens there, so a quiet newcomer hides no history.
    const covered = meanShares(
      clusters.map((it) => ({ ...it, weight: totalOf(it.sums) / Math.max(1, sumOf(it.shares)) })),
    );
    const occurrences = covered.map((share): number | null => (share > 0 ? 0 : null));
    for (const { period, total } of own) occurrences[period] = (occurrences[period] ?? 0) + total;
    return { group: JSON.parse(key), total: totalOf(own), ...compare(clusters), occurrences, covered };
  });
  const riseOf = ({ latest, usual }: Series): number => (usual === null ? 0 : (latest ?? 0) - usual);
  return series.sort((a, b) => riseOf(b) - riseOf(a) || b.total - a.total);
}

function meanShares(clusters: { shares: number[]; weight: number }[]): number[] {
  const weighted = (at: number): number => sumOf(clusters.map(({ shares, weight }) => weight * (shares[at] ?? 0)));
  const all = sumOf(clusters.map(({ weight }) => weight));
  return (clusters[0]?.shares ?? []).map((_, at) => Math.round((weighted(at) / all) * 1000) / 1000);
}

/** A cluster that has too little of either time changes nothing. */
function compare(clusters: (Known & { sums: Sum[] })[]): Pick<Series, 'latest' | 'usual'> {
  const counts = clusters.map(({ sums, latest, earlier }) => ({
    latest: datedOf(sums.filter((it) => it.isLatest)),
    usual:
      latest > 0 && earlier >= MIN_EARLIER
        ? (datedOf(sums.filter((it) => !it.isLatest)) * latest) / earlier
        : undefined,
  }));
  const usual = sumOf(counts.map((it) => it.usual ?? it.latest));
  const latest = sumOf(counts.map((it) => it.latest));
  return {
    latest: latest > 0 || clusters.some((it) => it.latest > 0) ? latest : null,
    usual: counts.some((it) => it.usual !== undefined) ? Number(usual.toFixed(2)) : null,
  };
}
