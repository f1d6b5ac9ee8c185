// Holds a group's occurrences in a range against those of the time before it. Times are in milliseconds.

import { DAY, HOUR, MINUTE } from '../time.js';
import { countBefore, type EvenlySpread } from './spread.js';

export const STATUSES = ['new', 'worse', 'recent', 'unknown', 'usual'] as const;
export type Status = (typeof STATUSES)[number];

/** A baseline that nobody chose goes back so far, and must show a night and a day. */
export const BASELINE = 28 * DAY;
export const MIN_BASELINE = DAY;

export interface Counted {
  start: number;
  end: number;
  series: EvenlySpread[];
  /** Occurrences by the shape of their message. */
  shapes: Map<string, number>;
}

/** A peak is worse from so many more than twice the baseline's. */
const WORSE_MARGIN = 10;

const RECENT = 7 * DAY;
const STEP = 5 * MINUTE;

/** In a shorter baseline, the busiest day may be all that shows what happens each night. */
const SPARES_A_DAY = 3 * DAY;

/** How much of a group the new shapes must make up. */
const MUCH = 1 / 3;

/** With so many shapes, most of which came only once, one more is no news. */
const VARIED = 10;

const sum = (counts: Iterable<number>): number => [...counts].reduce((total, count) => total + count, 0);

/** The baseline runs from the first time that the archive covers. `isDown`: a workload still cannot run. */
export function statusOf(range: Counted, baseline: Counted, isDown: boolean): Status {
  if (baseline.shapes.size === 0 || newShapesOf(range, baseline).length > 0) return 'new';
  if (isWorse(range, baseline)) return 'worse';
  const first = baseline.series.reduce((earliest, it) => Math.min(earliest, it.first), range.start);
  const age = range.start - first;
  if (age <= RECENT && first - baseline.start >= age) return 'recent';
  // One Pod that cannot run says too little to have a peak.
  const cameOnce = baseline.series.every(({ last }) => last - first <= DAY);
  return isDown && cameOnce && baseline.end - baseline.start >= SPARES_A_DAY ? 'worse' : 'usual';
}

/** Those that the baseline lacks, if they make up much of the range. */
export function newShapesOf({ shapes }: Counted, { shapes: known }: Counted): string[] {
  if (known.size >= VARIED && known.size > sum(known.values()) / 2) return [];
  const unseen = [...shapes].filter(([shape, count]) => count > 0 && !known.has(shape));
  return sum(unseen.map(([, count]) => count)) >= MUCH * sum(shapes.values()) ? unseen.map(([shape]) => shape) : [];
}

function isWorse(range: Counted, baseline: Counted): boolean {
  const total = sum(range.shapes.values());
  if (total < WORSE_MARGIN) return false;
  const [now, before] = [stepsOf(range), stepsOf(baseline)];
  if (baseline.end - baseline.start >= SPARES_A_DAY) {
    const { start } = peakOf(before, DAY / STEP);
    before.fill(0, start, start + DAY / STEP);
  }
  return [HOUR / STEP, (6 * HOUR) / STEP, now.length].some((width) => {
    const peak = width === now.length ? total : peakOf(now, width).count;
    const usual = peakOf(before, width).count * Math.max(1, width / before.length);
    return width <= now.length && peak >= 2 * usual + WORSE_MARGIN;
  });
}

/** The occurrences in each `STEP`. */
function stepsOf({ start, end, series }: Counted): Float64Array {
  const steps = new Float64Array(Math.max(1, Math.ceil((end - start) / STEP)));
  for (const spread of series) {
    for (let step = Math.max(0, Math.floor((spread.first - start) / STEP)); step < steps.length; step++) {
      const from = start + step * STEP;
      if (from > spread.last) break;
      steps[step] = (steps[step] as number) + countBefore(spread, from + STEP) - countBefore(spread, from);
    }
  }
  return steps;
}

/** The busiest run of so many steps. */
function peakOf(steps: Float64Array, width: number): { start: number; count: number } {
  let [count, most, start] = [0, 0, 0];
  for (let step = 0; step < steps.length; step++) {
    count += (steps[step] as number) - (step >= width ? (steps[step - width] as number) : 0);
    if (count > most) [most, start] = [count, Math.max(0, step - width + 1)];
  }
  return { start, count: most };
}
