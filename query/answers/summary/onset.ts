// When within a range a group of warnings began, got worse, or came back.

import { SERIES_SILENCE } from '../../../lambda/model/fold.js';
import { shapeOf } from '../../../lambda/model/shapes.js';
import { countBefore, type EvenlySpread } from '../../../lambda/model/spread.js';
import { MINUTE } from '../../../lambda/time.js';
import type { Verdict } from './baseline.js';
import type { Symptom } from './groups.js';

/** Quiet for longer than this, and what follows is another incident. */
export const PAUSE = 30 * MINUTE;

/** A burst has so many more than `BURST_FACTOR` times the usual rate gives, or where there is no usual rate, so many. */
const BURST_SIZE = { aboveUsual: 10, alone: 2 };
const BURST_FACTOR = 3;

const earliest = (times: number[]): number => times.reduce((first, it) => Math.min(first, it), Infinity);

/** `first` is the group's first occurrence in the range. */
export function onsetsOf(symptoms: Symptom[], first: number, verdict: Verdict): { began?: number; bursts: number[] } {
  const { status, rate, range, baseline, newShapes } = verdict;
  const lastBefore = baseline.reduce((latest, { last }) => Math.max(latest, last), -Infinity);
  const wasGoingOn = first - lastBefore <= PAUSE;
  const firstBefore = earliest([first, ...baseline.map((it) => it.first)]);
  const ofNewShape = symptoms.filter(({ message }) => newShapes.includes(shapeOf(message)));
  const began = {
    new: () => (ofNewShape.length > 0 ? earliest(ofNewShape.map(({ first_ms }) => first_ms)) : first),
    worse: () => (range.length > 0 ? riseOf(range, baseline, rate) : first),
    recent: () => startOfRecent([...baseline, { first, last: first, count: 0 }]),
    unknown: () => {
      // If it ran on into the range: when its oldest Event began, or else the first of the Events before those.
      const ofVersions = Math.min(first, earliest(symptoms.map((it) => it.version_first_ms)));
      const ofEvents = earliest(symptoms.map((it) => it.event_first_ms ?? it.version_first_ms));
      return wasGoingOn ? Math.min(ofVersions, ofEvents > lastBefore ? firstBefore : ofEvents) : ofVersions;
    },
    usual: () => undefined,
  }[status]();
  const starts = burstsOf(range, rate || 1 / PAUSE, rate > 0 ? BURST_SIZE.aboveUsual : BURST_SIZE.alone);
  // What was going on as the range began did not start then.
  return { began, bursts: starts.filter((start) => start !== began && !(start === first && wasGoingOn)) };
}

/** What keeps coming back, as a nightly job's failure does, began with its first time. One earlier spell is another incident. */
function startOfRecent(series: EvenlySpread[]): number {
  const starts: number[] = [];
  let end = -Infinity;
  for (const { first, last } of series.toSorted((a, b) => a.first - b.first)) {
    if (first - end > SERIES_SILENCE) starts.push(first);
    end = Math.max(end, last);
  }
  return starts[starts.length === 2 ? 1 : 0] as number;
}

/** Where the rate rose above the usual one, which is in occurrences a millisecond. That can be before the range. */
function riseOf(inRange: EvenlySpread[], baseline: EvenlySpread[], usualRate: number): number {
  const { start, rate } = likeliestRise(inRange, usualRate);
  if (start !== inRange[0]?.first || rate <= usualRate) return start;
  // Above this rate, a stretch of time is more likely part of the rise than of the usual.
  return walkBack(baseline, start, (rate - usualRate) / Math.log(rate / usualRate));
}

/** The start of each stretch that has at least `size` more occurrences than `BURST_FACTOR` times the usual rate gives. */
function burstsOf(series: EvenlySpread[], usualRate: number, size: number): number[] {
  const stretches: { series: EvenlySpread[]; end: number; excess: number; peak: number }[] = [];
  const allowed = (length: number): number => BURST_FACTOR * usualRate * Math.max(0, length);
  for (const spaced of series) {
    let stretch = stretches.at(-1);
    const silence = spaced.first - (stretch?.end ?? spaced.first);
    if (!stretch || silence > PAUSE || stretch.excess < allowed(silence)) {
      stretch = { series: [], end: spaced.first, excess: 0, peak: 0 };
      stretches.push(stretch);
    }
    stretch.series.push(spaced);
    stretch.excess = Math.max(0, stretch.excess + spaced.count - allowed(spaced.last - stretch.end));
    stretch.end = Math.max(stretch.end, spaced.last);
    stretch.peak = Math.max(stretch.peak, stretch.excess);
  }
  return stretches.filter(({ peak }) => peak >= size).map((it) => likeliestRise(it.series, usualRate).start);
}

/** The start from which these occurrences are least likely at the usual rate, and their rate from then on. */
function likeliestRise(series: EvenlySpread[], usualRate: number): { start: number; rate: number } {
  const end = series.reduce((latest, { last }) => Math.max(latest, last), Number.NEGATIVE_INFINITY);
  const rises = [...new Set(series.map(({ first }) => first))].map((start) => {
    const count = countBetween(series, start, Number.POSITIVE_INFINITY);
    const length = end - start + MINUTE;
    const expected = usualRate * length;
    const surprise = count > expected ? count * Math.log(count / expected) - (count - expected) : 0;
    return { start, rate: count / length, surprise };
  });
  return rises.reduce((best, rise) => (rise.surprise > best.surprise ? rise : best));
}

function walkBack(series: EvenlySpread[], from: number, rate: number): number {
  let onset = from;
  for (const { first, last } of series.filter((it) => it.first < from).sort((a, b) => b.last - a.last)) {
    if (last < onset - PAUSE) break;
    if (first < onset && countBetween(series, first, onset) >= rate * (onset - first)) onset = first;
  }
  return onset;
}

function countBetween(series: EvenlySpread[], start: number, end: number): number {
  return series.reduce((sum, spaced) => sum + countBefore(spaced, end) - countBefore(spaced, start), 0);
}
