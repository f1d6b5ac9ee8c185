import type { RunResult } from '../../lambda/collect/result.js';
import { describeGap } from '../../lambda/log/gap.js';
import { formatCount, printable } from '../../lambda/text.js';

export function describeCounts(counts: Pick<RunResult, 'archived' | 'alreadyArchived' | 'filtered'>): string {
  const [archived, had, filtered] = [counts.archived, counts.alreadyArchived, counts.filtered].map(formatCount);
  return `archived ${archived}, already had ${had}, filtered ${filtered}`;
}

export function describeRun(result: RunResult): string {
  const gaps = result.gaps.map((gap) => `gap: ${describeGap(gap)}`);
  const notReplayed = result.whyNotReplayed ? [`not replayed: ${printable(result.whyNotReplayed)}`] : [];
  const backlog = result.caughtUp ? [] : ['not caught up: the next run carries on'];
  const counts = `${result.cluster}: ${describeCounts(result)}`;
  return [counts, ...describeEnrichment(result), ...gaps, ...backlog, ...notReplayed].join('; ');
}

function describeEnrichment({ enrichment }: RunResult): string[] {
  if (!enrichment) return [];
  const { enriched, requests: _, ...others } = enrichment;
  const rest = Object.entries(others).flatMap(([outcome, count]) =>
    count > 0 ? `${outcome} ${formatCount(count)}` : [],
  );
  return [[`enriched ${formatCount(enriched)}`, ...rest].join(', ')];
}
