// How much of the baseline and of the range the archive can speak for.

import { RECORD_TIME, sqlEpochMs } from '../../../lambda/model/sql.js';
import { MIN_BASELINE } from '../../../lambda/model/status.js';
import { DAY, formatDuration, formatTime, HOUR, MINUTE } from '../../../lambda/time.js';
import type { AskAll } from '../../engines/engine.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import { type LogCoverage, USUAL_LAG } from '../../plan/coverage.js';
import { EARLIEST } from '../../plan/range.js';
import { lengthOf, merged, type Span, within, without } from '../../plan/spans.js';

/** A quiet cluster is silent for a while now and then, but hardly for this many times its average. */
const ODD_SILENCE = 10;

/** With less of a time than this, what seems new or usual may only have been missed. */
const MIN_COVERED = 0.5;

/** Above this, what is missing is not worth a word. */
const NEARLY_ALL = 0.99;

/** Lengths are in milliseconds. */
interface Share {
  length: number;
  covered: number;
  isEnough: boolean;
}

export interface Covered {
  /** `inferred` is the part of `covered` that rests only on the times of records. */
  baseline: Share & { start: number; spans: Span[]; inferred: number; isChosen: boolean };
  /** From `start` to where the archive ends, which may be before the `latestEnd` that was asked for. */
  range: Share & { start: number; latestEnd: number; isWhole: boolean };
  /** Where the log ends, or with imports alone, their newest record. */
  until?: number;
}

/** Of one cluster. `spans` are what the log has `proven`, and what is inferred. */
interface TimeCovered {
  spans: Span[];
  proven: Span[];
  lost: Span[];
  /** The time of its newest record, where the records were asked. */
  newest?: number;
}

/**
 * The log says what it covers. An import does not, nor a first run of the time before it, so their records' times are
 * the evidence: they cover what lies between them, less each silence that is too long to be chance. What is usual for
 * a silence is taken from before `usualUntil`.
 */
export async function timeCovered(
  ask: AskAll,
  whole: Span,
  usualUntil: number,
  { logged, gaps }: LogCoverage,
): Promise<Map<string, TimeCovered>> {
  const isPartial = (spans: Span[]): boolean => lengthOf(without(whole, spans)) > USUAL_LAG;
  const needsEvidence = [...logged.values()].some(isPartial);
  const rows = needsEvidence
    ? ((await ask({ sql: sqlSilences(whole, usualUntil), wider: true })) as unknown as Silence[])
    : [];
  const entries = [...logged].map(([cluster, proven]): [string, TimeCovered] => {
    const silences = rows.filter((row) => row.cluster === cluster);
    const lost = gaps
      .filter((gap) => gap.cluster === cluster)
      .map((gap) => ({ start: Date.parse(gap.gap_start), end: Date.parse(gap.gap_end) }));
    const spans = merged([...within(proven, whole), ...inferredFrom(silences, whole, lost)]);
    return [cluster, { spans, proven, lost, newest: silences[0]?.newest_ms }];
  });
  return new Map(entries);
}

export async function coveredIn(
  ask: AskAll,
  { baseline, elapsed, isChosen }: { baseline: Span; elapsed: Span; isChosen: boolean },
  coverage: LogCoverage,
): Promise<Map<string, Covered>> {
  const clusters = await timeCovered(ask, { start: baseline.start, end: elapsed.end }, baseline.end, coverage);
  const entries = [...clusters].map(([cluster, { spans, proven, lost, newest }]): [string, Covered] => {
    const known = within(spans, baseline);
    const inferred = lengthOf(known) - lengthOf(within(proven, baseline));
    // The archive goes on to the end of its last gap, though it does not cover that.
    const ends = [...spans, ...proven, ...lost].map(({ end }) => end);
    const reached = { start: elapsed.start, end: Math.min(elapsed.end, Math.max(elapsed.start, ...ends)) };
    const until = coverage.provenUntil.get(cluster) ?? newest;
    const isWhole = lengthOf(without(elapsed, spans)) === 0 && until !== undefined && until >= elapsed.end;
    const range = { ...shareOf(reached, spans), start: elapsed.start, latestEnd: elapsed.end, isWhole };
    // A baseline that nobody chose is what the archive covers of it.
    const start = isChosen ? baseline.start : (known[0]?.start ?? baseline.end);
    const share = shareOf({ start, end: baseline.end }, spans);
    const isEnough = isChosen ? share.isEnough : share.covered >= MIN_BASELINE;
    return [cluster, { baseline: { ...share, isEnough, isChosen, start, spans: known, inferred }, range, until }];
  });
  return new Map(entries);
}

function shareOf(time: Span, spans: Span[]): Share {
  const [length, covered] = [lengthOf([time]), lengthOf(within(spans, time))];
  return { length, covered, isEnough: covered > 0 && covered >= MIN_COVERED * length };
}

export function aboutCovered(clusters: Map<string, Covered>): string[] {
  if ([...clusters.values()].some(({ range }) => range.start === EARLIEST)) {
    return ['The range has no start, so there is no earlier time to compare it with.'];
  }
  return [...clusters].flatMap(([cluster, covered]) => remarksOn(covered).map((remark) => `${cluster}: ${remark}`));
}

function remarksOn({ baseline, range }: Covered): string[] {
  const share = ({ covered, length }: Share): string =>
    `the archive covers ${covered > 0 ? formatDuration(covered) : 'none'} of the ${formatDuration(length)}`;
  if (!baseline.isEnough && !baseline.isChosen) {
    const advice = baseline.covered > 0 ? ' To compare with that all the same, choose a baseline as short.' : '';
    return [`the archive covers less than a day before the range, too little to tell what is new.${advice}`];
  }
  if (!baseline.isEnough) {
    const advice = baseline.covered > 0 ? ' A shorter baseline may do.' : '';
    return [`${share(baseline)} before the range, too little to tell what is new.${advice}`];
  }
  const end = range.length > 0 ? range.start + range.length : (baseline.spans.at(-1) as Span).end;
  const remarks = [
    baseline.covered < NEARLY_ALL * baseline.length &&
      `${share(baseline)} before the range. What is called new may have happened in the rest.`,
    baseline.inferred > (1 - NEARLY_ALL) * baseline.length &&
      `${formatDuration(baseline.inferred)} of the baseline is from before the collector ran, or from imports, so Events may be missing there. The comparison uses it wherever it has no long silence.`,
    range.latestEnd - end > USUAL_LAG && `the archive ends at about ${formatTime(end)}, and the comparison with it.`,
    range.length > 0 && !range.isEnough && `${share(range)} of the range, too little to call anything usual.`,
  ];
  return remarks.filter((remark) => remark !== false);
}

/** A minute that has a record, and is the cluster's first or follows a silence. The rest is about all such minutes. */
interface Silence {
  cluster: string;
  minute_ms: number;
  previous_ms?: number;
  last_ms: number;
  /** Of any record, in the range or after it. */
  newest_ms: number;
  /** From one to the next. */
  average_ms?: number;
}

function inferredFrom(silences: Silence[], whole: Span, gaps: Span[]): Span[] {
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
  const holes = quiet.filter((it) => it.end - it.start > longest || lengthOf(within(gaps, it)) > HOUR);
  return without(whole, holes);
}

function sqlSilences({ start, end }: Span, baselineEnd: number): string {
  const time = sqlEpochMs(RECORD_TIME);
  // An incident is no measure of the usual silence.
  const inBaseline = `CASE WHEN minute_ms < ${baselineEnd} THEN minute_ms END`;
  return `SELECT * FROM (
      SELECT cluster, minute_ms, newest_ms, lag(minute_ms) OVER (PARTITION BY cluster ORDER BY minute_ms) AS previous_ms,
        max(minute_ms) OVER (PARTITION BY cluster) AS last_ms,
        (max(${inBaseline}) OVER (PARTITION BY cluster) - min(${inBaseline}) OVER (PARTITION BY cluster))
          / greatest(count(${inBaseline}) OVER (PARTITION BY cluster), 1) AS average_ms
      FROM (
        SELECT cluster, floor(${time} / ${MINUTE}) * ${MINUTE} AS minute_ms,
          max(max(${time})) OVER (PARTITION BY cluster) AS newest_ms
        FROM ${WIDER_EVENTS} WHERE origin IN ('import', 'initial') AND ${time} >= ${start} GROUP BY 1, 2
      ) AS active WHERE minute_ms < ${end}
    ) AS neighbours
    WHERE previous_ms IS NULL OR minute_ms - previous_ms > ${HOUR}`;
}
