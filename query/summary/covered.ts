// How much of the baseline the archive can speak for.

import { RECORD_TIME } from '../../lambda/archive/sql.js';
import { DAY, HOUR, MINUTE } from '../../lambda/time.js';
import { USUAL_LAG } from '../coverage.js';
import type { AskAll } from '../engine.js';
import { sqlEpochMs } from '../range.js';
import { lengthOf, merged, type Span, within, without } from '../spans.js';
import { WIDER_EVENTS } from '../tables.js';

/** A quiet cluster is silent for a while now and then, but hardly for this many times its average. */
const ODD_SILENCE = 10;

export interface Covered {
  /** In the baseline and the range, in order. */
  spans: Span[];
  /** How much of the baseline is only inferred from the times of records, in milliseconds. */
  inferred: number;
}

/**
 * The log says what it covers. An import does not, nor a first run of the time before it, so their records' times are
 * the evidence: they cover what lies between them, less each silence that is too long to be chance.
 */
export async function coveredIn(
  ask: AskAll,
  { baseline, elapsed }: { baseline: Span; elapsed: Span },
  logged: Map<string, Span[]>,
): Promise<Map<string, Covered>> {
  const whole = { start: baseline.start, end: elapsed.end };
  const isPartial = (spans: Span[]): boolean => lengthOf(without(whole, spans)) > USUAL_LAG;
  const needsEvidence = lengthOf([baseline]) > 0 && [...logged.values()].some(isPartial);
  const rows = needsEvidence ? ((await ask(sqlSilences(whole, baseline.end))) as unknown as Silence[]) : [];
  const entries = [...logged].map(([cluster, proven]): [string, Covered] => {
    const silences = rows.filter((row) => row.cluster === cluster);
    const spans = merged([...within(proven, whole), ...inferredFrom(silences, whole)]);
    return [cluster, { spans, inferred: lengthOf(within(spans, baseline)) - lengthOf(within(proven, baseline)) }];
  });
  return new Map(entries);
}

/** A minute that has a record, and is the cluster's first or follows a silence. The rest is about all such minutes. */
interface Silence {
  cluster: string;
  minute_ms: number;
  previous_ms?: number;
  last_ms: number;
  /** From one to the next. */
  average_ms?: number;
}

function inferredFrom(silences: Silence[], whole: Span): Span[] {
  const [any] = silences;
  if (!any) return [];
  const longest = Math.min(DAY, Math.max(HOUR, ODD_SILENCE * (any.average_ms ?? 0)));
  const quiet = [
    ...silences.map(({ previous_ms, minute_ms }) => ({
      start: previous_ms === undefined ? whole.start : previous_ms + MINUTE,
      end: minute_ms,
    })),
    { start: any.last_ms + MINUTE, end: whole.end },
  ];
  const holes = quiet.filter(({ start, end }) => end - start > longest);
  return without(whole, holes);
}

function sqlSilences({ start, end }: Span, baselineEnd: number): string {
  const time = sqlEpochMs(RECORD_TIME);
  // An incident is no measure of the usual silence.
  const inBaseline = `CASE WHEN minute_ms < ${baselineEnd} THEN minute_ms END`;
  return `SELECT * FROM (
      SELECT cluster, minute_ms, lag(minute_ms) OVER (PARTITION BY cluster ORDER BY minute_ms) AS previous_ms,
        max(minute_ms) OVER (PARTITION BY cluster) AS last_ms,
        (max(${inBaseline}) OVER (PARTITION BY cluster) - min(${inBaseline}) OVER (PARTITION BY cluster))
          / greatest(count(${inBaseline}) OVER (PARTITION BY cluster), 1) AS average_ms
      FROM (
        SELECT DISTINCT cluster, floor(${time} / ${MINUTE}) * ${MINUTE} AS minute_ms FROM ${WIDER_EVENTS}
        WHERE origin IN ('import', 'initial') AND ${time} >= ${start} AND ${time} < ${end}
      ) AS active
    ) AS neighbours
    WHERE previous_ms IS NULL OR minute_ms - previous_ms > ${HOUR}`;
}
