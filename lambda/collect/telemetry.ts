import { type Checkpoint, lagSeconds } from '../archive/checkpoint.js';
import type { Clock } from '../archive/ports.js';
import type { RunObserver } from './context.js';
import type { RunSummary } from './summary.js';
import { RunFailure } from './summary.js';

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

/** One run's log line, and its metrics in CloudWatch's embedded format, which takes no API call. */
export class Telemetry implements RunObserver {
  readonly #cluster: string;
  readonly #clock: Clock;
  readonly #log: (line: object) => void;
  #loaded: Checkpoint | undefined;

  constructor(cluster: string, clock: Clock, log: (line: object) => void) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#log = log;
  }

  /** The lag goes out at once, so that a run that is killed later has still reported it. */
  onLoad(checkpoint: Checkpoint): void {
    this.#loaded = checkpoint;
    this.#emit({ CheckpointLagSeconds: lagSeconds(checkpoint, this.#clock()) });
  }

  /** A run that never loaded the checkpoint reports no lag. The alarm takes that silence as breaching. */
  onEnd(outcome: RunSummary | RunFailure): void {
    const { seen, archived, gaps, coveredUntil } = outcome instanceof RunFailure ? outcome.summary : outcome;
    const checkpoint = this.#loaded && { ...this.#loaded, coveredUntil: coveredUntil ?? this.#loaded.coveredUntil };
    this.#emit({
      ...(checkpoint && { CheckpointLagSeconds: lagSeconds(checkpoint, this.#clock()) }),
      EventsSeen: seen,
      EventsArchived: archived,
      Gaps: gaps.length,
    });
    this.#log(outcome);
  }

  #emit(values: { [Name in MetricName]?: number }): void {
    const metrics = (Object.keys(values) as MetricName[]).map((name) => ({ Name: name, Unit: METRICS[name] }));
    this.#log({
      _aws: {
        Timestamp: this.#clock(),
        CloudWatchMetrics: [{ Namespace: METRIC_NAMESPACE, Dimensions: [[METRIC_DIMENSION]], Metrics: metrics }],
      },
      [METRIC_DIMENSION]: this.#cluster,
      ...values,
    });
  }
}
