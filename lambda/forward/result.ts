import { ARCHIVE_DIMENSION, metricsLine } from '../metrics.js';
import type { StateKey } from './state/progress.js';

/** What a run did: its log line, and the output of `forward --json`. */
export interface ForwardResult {
  runId: string;
  deliveries: DeliveryResult[];
  /** Faults that belong to no one cluster. */
  errors: string[];
}

/** What one run did for one destination and one cluster. */
export interface DeliveryResult extends StateKey {
  /** How many it took. */
  records: number;
  alerts: number;
  messages: number;
  /** Messages that it refused, in whole or in part, and why it refused the last. */
  skipped: number;
  skipReason?: string;
  lostBatches: number;
  /** Whether this run made its cursor. */
  isNew: boolean;
  /** `busy`: another run is sending. `behind`: this one ran out of time. */
  state: 'caught-up' | 'behind' | 'busy' | 'failed';
  /** Null where the state could not be read. */
  lagSeconds: number | null;
  error?: string;
}

/** Whether a destination was not reached. */
export function hasFailed({ deliveries, errors }: ForwardResult): boolean {
  return errors.length > 0 || deliveries.some(({ state }) => state === 'failed');
}

/** A log line holds 256 KB. */
const MAX_LOGGED = 500;

/** With many clusters and destinations, it keeps the deliveries that failed, and then those that sent something. */
export function abridged(result: ForwardResult): ForwardResult {
  const rank = ({ state, messages }: DeliveryResult): number => (state === 'failed' ? 0 : messages > 0 ? 1 : 2);
  if (result.deliveries.length <= MAX_LOGGED) return result;
  return { ...result, deliveries: result.deliveries.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_LOGGED) };
}

export type ForwardMetricName = 'ForwardLagSeconds' | 'ForwardSkipped';

/** A lag that is not known is left out, which the alarm takes as breaching. */
export function metricsOf({ deliveries, errors }: ForwardResult, bucket: string, now: number): object {
  const lags = deliveries.map(({ lagSeconds }) => lagSeconds);
  const isKnown = errors.length === 0 && lags.every((it) => it !== null);
  return metricsLine<ForwardMetricName>(
    now,
    { [ARCHIVE_DIMENSION]: bucket },
    {
      ...(isKnown && { ForwardLagSeconds: lags.reduce((most, it) => Math.max(most, it), 0) }),
      ForwardSkipped: deliveries.reduce((sum, { skipped, lostBatches }) => sum + skipped + lostBatches, 0),
    },
  );
}
