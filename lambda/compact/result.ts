import { ARCHIVE_DIMENSION, metricsLine } from '../metrics.js';

export interface ClusterDay {
  cluster: string;
  day: string;
}

/** With no `day`, it is about the whole cluster, and with no `cluster`, about the catalog. */
export interface Fault extends Partial<ClusterDay> {
  message: string;
}

/** What a run did: its log line, and the output of `compact --json`. */
export interface CompactResult {
  compacted: (ClusterDay & { records: number; bytes: number })[];
  /** Days that are gone from the log, and now from `days/`. */
  removed: ClusterDay[];
  /** What was wrong under `days/`, and is made again. */
  repaired: Fault[];
  /** What needs a person. Each holds up only what it is about. */
  problems: Fault[];
  /** How many closed days have no file yet. */
  waiting: number;
  /** How long ago the oldest of them ended, or 0. Null where a failure leaves it unknown. */
  lagSeconds: number | null;
}

/** A fault as one line for people. */
export function describeFault({ cluster, day, message }: Fault): string {
  const place = [cluster, day].filter(Boolean).join(' ');
  return place === '' ? message : `${place}: ${message}`;
}

export type CompactMetricName = 'CompactionLagSeconds';

/** A run that cannot tell the lag reports none. The alarm takes that silence as breaching. */
export function metricsOf({ lagSeconds }: CompactResult, bucket: string, now: number): object | undefined {
  if (lagSeconds === null) return undefined;
  return metricsLine<CompactMetricName>(now, { [ARCHIVE_DIMENSION]: bucket }, { CompactionLagSeconds: lagSeconds });
}
