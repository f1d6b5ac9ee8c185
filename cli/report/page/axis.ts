// The time axis that all the charts share. Everything on it is placed in percent, so CSS alone fits it to the screen.

import { DAY, formatUtc, MINUTE, parseDuration, SECOND } from '../../../lambda/time.js';
import type { Span } from '../../../query/plan/spans.js';
import { element } from './dom.js';
import { countedSpan, EXTENT, isWarning, type Zoom } from './report.js';
import { type Counted, occurrencesIn } from './selection.js';

const STEPS = '1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d 7d 14d 28d'
  .split(' ')
  .map((it) => parseDuration(it) as number);

/** The style sheets change their layout at the same width. */
export const narrowScreen: MediaQueryList = matchMedia('(max-width: 800px)');

/** It starts and ends on whole steps, and so can be a little wider than the time that counts. */
export interface Axis extends Span {
  step: number;
  counted: Span;
}

export interface Bar extends Span {
  warnings: number;
  others: number;
}

export function axisFor(zoom: Zoom): Axis {
  const { from = EXTENT.from, to = EXTENT.to } = zoom;
  const step = stepFor(to + SECOND - from, narrowScreen.matches ? 60 : 150);
  const [start, end] = [Math.floor(from / step) * step, (Math.floor(to / step) + 1) * step];
  return { start, end, step, counted: countedSpan(zoom) };
}

/** The shortest round step that cuts `length` into `parts` at most. */
function stepFor(length: number, parts: number): number {
  return STEPS.find((step) => length / step <= parts) ?? Math.ceil(length / parts / DAY) * DAY;
}

export function barsOf(versions: Counted[], { start, end, step, counted }: Axis): Bar[] {
  const bars = Array.from({ length: (end - start) / step }, (_, index) => ({
    start: Math.max(counted.start, start + index * step),
    end: Math.min(counted.end, start + (index + 1) * step),
    warnings: 0,
    others: 0,
  }));
  const indexOf = (time: number): number => Math.floor((time - start) / step);
  for (const { version } of versions) {
    const series = isWarning(version) ? 'warnings' : 'others';
    const first = Math.max(0, indexOf(version.time - version.span));
    const last = Math.max(-1, indexOf(version.time));
    for (const bar of bars.slice(first, last + 1)) bar[series] += occurrencesIn(version, bar);
  }
  return bars;
}

export function percentAt(time: number, { start, end }: Span): number {
  return Math.min(100, Math.max(0, ((time - start) / (end - start)) * 100));
}

export function place<T extends HTMLElement>(target: T, axis: Axis, start: number, end?: number): T {
  target.style.left = `${percentAt(start, axis)}%`;
  if (end !== undefined) target.style.width = `${percentAt(end, axis) - percentAt(start, axis)}%`;
  return target;
}

/** A row of a chart: a label, and beside or below it a plot. */
export function track(label: HTMLElement[], plotted: HTMLElement[], className: string): HTMLElement {
  return element('div', [element('div', label, 'label'), element('div', plotted, 'plot')], `track ${className}`);
}

export function ticksTrack(axis: Axis): HTMLElement {
  const { start, end } = axis;
  const step = stepFor(end - start, narrowScreen.matches ? 4 : 8);
  const [from, to] = step >= DAY ? [0, 10] : [end - start > DAY / 2 ? 5 : 11, step < MINUTE ? 19 : 16];
  const ticks: HTMLElement[] = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) {
    const tick = place(element('span', formatUtc(time).slice(from, to), 'tick'), axis, time);
    // The label starts at its tick, and would run over the edge.
    if (percentAt(time, axis) < (narrowScreen.matches ? 80 : 92)) ticks.push(tick);
  }
  return track([], ticks, 'ticks');
}
