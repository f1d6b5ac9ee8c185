import type { RunSummary } from '../../lambda/collect/summary.js';
import { describeGap } from '../../lambda/log/gap.js';
import { formatCount, printable } from '../../lambda/text.js';

export function describeCounts(counts: Pick<RunSummary, 'archived' | 'alreadyArchived' | 'filtered'>): string {
  const [archived, had, filtered] = [counts.archived, counts.alreadyArchived, counts.filtered].map(formatCount);
  return `archived ${archived}, already had ${had}, filtered ${filtered}`;
}

export function describeRun(summary: RunSummary): string {
  const gaps = summary.gaps.map((gap) => `gap: ${describeGap(gap)}`);
  const notReplayed = summary.whyNotReplayed ? [`not replayed: ${printable(summary.whyNotReplayed)}`] : [];
  const backlog = summary.caughtUp ? [] : ['not caught up: the next run carries on'];
  const counts = `${summary.cluster}: ${describeCounts(summary)}`;
  return [counts, ...describeEnrichment(summary), ...gaps, ...backlog, ...notReplayed].join('; ');
}

function describeEnrichment({ enrichment }: RunSummary): string[] {
  if (!enrichment) return [];
  const { enriched, requests: _, ...others } = enrichment;
  const rest = Object.entries(others).flatMap(([outcome, count]) =>
    count > 0 ? `${outcome} ${formatCount(count)}` : [],
  );
  return [[`enriched ${formatCount(enriched)}`, ...rest].join(', ')];
}
