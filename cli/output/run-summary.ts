import { describeGap } from '../../lambda/archive/gap.js';
import type { RunSummary } from '../../lambda/collect/summary.js';
import { formatCount } from '../../lambda/text.js';

export function describeCounts(counts: Pick<RunSummary, 'archived' | 'alreadyArchived' | 'filtered'>): string {
  const [archived, had, filtered] = [counts.archived, counts.alreadyArchived, counts.filtered].map(formatCount);
  return `archived ${archived}, already had ${had}, filtered ${filtered}`;
}

export function describeRun(summary: RunSummary): string {
  const gaps = summary.gaps.map((gap) => `gap: ${describeGap(gap)}`);
  const backlog = summary.caughtUp ? [] : ['not caught up: the next run carries on'];
  return [`${summary.cluster}: ${describeCounts(summary)}`, ...describeEnrichment(summary), ...gaps, ...backlog].join(
    '; ',
  );
}

function describeEnrichment({ enrichment }: RunSummary): string[] {
  if (!enrichment) return [];
  const { enriched, requests: _, ...others } = enrichment;
  const rest = Object.entries(others).flatMap(([outcome, count]) =>
    count > 0 ? `${outcome} ${formatCount(count)}` : [],
  );
  return [[`enriched ${formatCount(enriched)}`, ...rest].join(', ')];
}
