import { ARCHIVE_DIMENSION, metricsLine } from '../metrics.js';
import type { ForwardSummary } from './summary.js';

export const FORWARD_METRICS = { ForwardLagSeconds: 'Seconds', ForwardSkipped: 'Count' } as const;

export type ForwardMetricName = keyof typeof FORWARD_METRICS;

/** A lag that is not known is left out, which the alarm takes as breaching. */
export function metricsOf({ deliveries, errors }: ForwardSummary, bucket: string, now: number): object {
  const lags = deliveries.map(({ lagSeconds }) => lagSeconds);
  const isKnown = errors.length === 0 && lags.every((it) => it !== null);
  return metricsLine(now, { [ARCHIVE_DIMENSION]: bucket }, FORWARD_METRICS, {
    ...(isKnown && { ForwardLagSeconds: Math.max(0, ...lags) }),
    ForwardSkipped: deliveries.reduce((sum, { skipped, lostBatches }) => sum + skipped + lostBatches, 0),
  });
}
