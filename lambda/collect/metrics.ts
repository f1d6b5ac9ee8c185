export const METRIC_NAMESPACE = 'KubeLogbook';
export const METRIC_DIMENSION = 'Cluster';

/** Each metric, with its CloudWatch unit. */
export const METRICS = {
  CheckpointLagSeconds: 'Seconds',
  EventsSeen: 'Count',
  EventsArchived: 'Count',
  Gaps: 'Count',
} as const;

export type MetricName = keyof typeof METRICS;
