import { ARCHIVE_DIMENSION, metricsLine } from '../metrics.js';
import type { CompactSummary } from './summary.js';

export const COMPACT_METRICS = { CompactionLagSeconds: 'Seconds' } as const;

export type CompactMetricName = keyof typeof COMPACT_METRICS;

/** A run that cannot tell the lag reports none. The alarm takes that silence as breaching. */
export function metricsOf({ lagSeconds }: CompactSummary, bucket: string, now: number): object | undefined {
  if (lagSeconds === null) return undefined;
  return metricsLine(now, { [ARCHIVE_DIMENSION]: bucket }, COMPACT_METRICS, { CompactionLagSeconds: lagSeconds });
}
