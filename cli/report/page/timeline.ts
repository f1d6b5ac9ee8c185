import { counted, formatCount } from '../../../lambda/text.js';
import { clock, formatDuration } from '../../../lambda/time.js';
import { type Axis, type Bar, place, ticksTrack, track } from './axis.js';
import { total } from './counting.js';
import { element, find, setText, withTitle } from './dom.js';
import { changeLines, gapShades, gapTracks, markTracks } from './marks.js';
import type { Selection } from './selection.js';

export function drawTimeline(bars: Bar[], axis: Axis, selection: Selection): void {
  const { versions, changes, gaps, clusters } = selection;
  const heights = bars.map(({ warnings, others }) => warnings + others);
  const top = roundUp(Math.max(...heights));
  const levels = [top, top / 2].map((level) => {
    const line = element('div', [element('span', formatCount(level))], 'level');
    line.style.bottom = `${(level / top) * 100}%`;
    return line;
  });
  // Bars of several clusters are not missing where one has a gap, which its own row then shows.
  const shades = clusters.length === 1 ? gapShades(gaps, axis) : [];
  const plotted = [
    ...shades,
    ...changeLines(changes, axis),
    ...drawBars(bars, axis, (count) => count / top),
    ...levels,
  ];
  find('#timeline').replaceChildren(
    ...markTracks(changes, axis),
    ...gapTracks(gaps, axis),
    track([], plotted, 'bars zoomable'),
    ticksTrack(axis),
  );

  const offAxis = total(versions) - heights.reduce((sum, height) => sum + height, 0);
  const aside = offAxis > 0 ? `, less ${counted(offAxis, 'occurrence')} far off in time` : '';
  setText('#step', `in bars of ${formatDuration(axis.step)}${aside}`);
}

/** `scale` gives the share of the plot's height that a bar of so many occurrences takes. */
export function drawBars(bars: Bar[], axis: Axis, scale: (occurrences: number) => number): HTMLElement[] {
  return bars.flatMap((bar, index) => {
    const occurrences = bar.warnings + bar.others;
    if (occurrences === 0) return [];
    const left = axis.start + index * axis.step;
    const drawn = place(element('div', [], 'bar'), axis, left, left + axis.step);
    drawn.style.height = `${scale(occurrences) * 100}%`;
    drawn.style.setProperty('--warnings', `${(bar.warnings / occurrences) * 100}%`);
    return withTitle(drawn, `${clock(bar.start)}: ${describeCounts(bar)}`);
  });
}

export function describeCounts({ warnings, others }: Pick<Bar, 'warnings' | 'others'>): string {
  return `${counted(warnings, 'warning')}, ${formatCount(others)} normal`;
}

/** To a round number whose half is whole. */
function roundUp(count: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, count)));
  const rounds = [1, 2, 3, 4, 6, 8, 10].map((factor) => factor * power);
  return rounds.find((round) => round >= count && round % 2 === 0) as number;
}
