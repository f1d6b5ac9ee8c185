export const METRIC_NAMESPACE = 'KubeLogbook';

/** Of the collector's metrics. */
export const CLUSTER_DIMENSION = 'Cluster';

/** Of the metrics of the archive's own jobs. Its value is the bucket's name. */
export const ARCHIVE_DIMENSION = 'Archive';

export const isLag = (metric: string): boolean => metric.endsWith('LagSeconds');

/** A log line in CloudWatch's embedded format, which makes metrics with no API call. An unknown value is left out. */
export function metricsLine<Name extends string>(
  time: number,
  dimensions: Record<string, string>,
  values: Partial<Record<Name, number>>,
): object {
  const declared = Object.keys(values).map((Name) => ({ Name, Unit: isLag(Name) ? 'Seconds' : 'Count' }));
  return {
    _aws: {
      Timestamp: time,
      CloudWatchMetrics: [{ Namespace: METRIC_NAMESPACE, Dimensions: [Object.keys(dimensions)], Metrics: declared }],
    },
    ...dimensions,
    ...values,
  };
}
