import { type Checkpoint, lagSeconds } from '../log/checkpoint.js';
import type { CheckpointStore } from '../log/ports.js';
import { CLUSTER_DIMENSION, metricsLine } from '../metrics.js';
import type { Clock } from '../time.js';
import type { RunObserver } from './context.js';
import { RunFailure, type RunResult } from './result.js';

export type CollectMetricName = 'CheckpointLagSeconds' | 'EventsSeen' | 'EventsArchived' | 'Gaps';

/** Until then the lag is only the checkpoint's age, which would turn the alarm OK while the first runs still fail. */
const hasRead = ({ coveredUntil }: Checkpoint): boolean => coveredUntil !== undefined;

/** One run's log line, and its metrics. */
export class Telemetry implements RunObserver {
  readonly #cluster: string;
  readonly #clock: Clock;
  readonly #log: (line: object) => void;
  #checkpoint: Checkpoint | undefined;

  constructor(cluster: string, clock: Clock, log: (line: object) => void) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#log = log;
  }

  /** The lag goes out at once, so that a run that is killed later has still reported it. */
  onLoad(checkpoint: Checkpoint): void {
    this.#checkpoint = checkpoint;
    if (hasRead(checkpoint)) this.#emit({ CheckpointLagSeconds: lagSeconds(checkpoint, this.#clock()) });
  }

  onCheckpoint(checkpoint: Checkpoint): void {
    this.#checkpoint = checkpoint;
  }

  /** A run that never loaded the checkpoint reports no lag. The alarm takes that silence as breaching. */
  onEnd(outcome: RunResult | RunFailure): void {
    const { seen, archived, gaps } = outcome instanceof RunFailure ? outcome.summary : outcome;
    const checkpoint = this.#checkpoint;
    const hasLag = checkpoint && (hasRead(checkpoint) || !(outcome instanceof RunFailure));
    this.#emit({
      ...(hasLag && { CheckpointLagSeconds: lagSeconds(checkpoint, this.#clock()) }),
      EventsSeen: seen,
      EventsArchived: archived,
      Gaps: Math.max(gaps.length, checkpoint?.unreportedGaps ?? 0),
    });
    this.#log(outcome);
  }

  /**
   * Call it after `onEnd`. Until this write lands, each run reports the gaps again, so one reaches the alarm even if
   * the run that recorded it was killed, or was the CLI's.
   */
  async markGapsReported(checkpoints: CheckpointStore): Promise<void> {
    if (!this.#checkpoint?.unreportedGaps) return;
    const { unreportedGaps: _, ...reported } = this.#checkpoint;
    const { nextBatch, coveredUntil } = reported;
    await checkpoints.write(this.#cluster, reported, { nextBatch, coveredUntil }).catch(() => {});
  }

  #emit(values: Partial<Record<CollectMetricName, number>>): void {
    this.#log(metricsLine(this.#clock(), { [CLUSTER_DIMENSION]: this.#cluster }, values));
  }
}
