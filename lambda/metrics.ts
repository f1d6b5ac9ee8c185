export const METRIC_NAMESPACE = 'KubeLogbook';

/** Of the collector's metrics. */
export const CLUSTER_DIMENSION = 'Cluster';

/** Of the metrics of the archive's own jobs. Its value is the bucket's name. */
export const ARCHIVE_DIMENSION = 'Archive';

/** A job's metrics, each with its CloudWatch unit. */
type Units = Record<string, 'Seconds' | 'Count'>;

/** A metric whose value is not known is left out. */
export type MetricValues<Metrics extends Units> = { [Name in keyof Metrics]?: number };

/** A log line in CloudWatch's embedded format, which makes metrics with no API call. */
export function metricsLine<Metrics extends Units>(
  time: number,
  dimensions: Record<string, string>,
  units: Metrics,
  values: MetricValues<Metrics>,
): object {
  const declared = Object.keys(values).map((name) => ({ Name: name, Unit: units[name] }));
  return {
    _aws: {
      Timestamp: time,
      CloudWatchMetrics: [{ Namespace: METRIC_NAMESPACE, Dimensions: [Object.keys(dimensions)], Metrics: declared }],
    },
    ...dimensions,
    ...values,
  };
}
