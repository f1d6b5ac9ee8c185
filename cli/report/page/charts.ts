// The timeline, and the lanes that split it by workload or node.

import { groupBy } from '../../../lambda/lists.js';
import { counted, formatCount } from '../../../lambda/text.js';
import { formatDuration, formatUtc } from '../../../lambda/time.js';
import { keyOfChange, nodeKey, workloadKey } from '../data.js';
import { type Axis, type Bar, barsOf, place, ticksTrack, track } from './axis.js';
import { button, element, find, setText, withTitle } from './dom.js';
import { changeLines, gapShades, gapTracks, markTracks } from './marks.js';
import { nodeName, workloadName } from './report.js';
import { type Group, rank, type Selection, total } from './selection.js';
import { pick, type View } from './view.js';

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
function drawBars(bars: Bar[], axis: Axis, scale: (occurrences: number) => number): HTMLElement[] {
  return bars.flatMap((bar, index) => {
    const occurrences = bar.warnings + bar.others;
    if (occurrences === 0) return [];
    const left = axis.start + index * axis.step;
    const drawn = place(element('div', [], 'bar'), axis, left, left + axis.step);
    drawn.style.height = `${scale(occurrences) * 100}%`;
    drawn.style.setProperty('--warnings', `${(bar.warnings / occurrences) * 100}%`);
    return withTitle(drawn, `${formatUtc(bar.start)}: ${describeCounts(bar)}`);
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

const MAX_LANES = 20;

interface Lane {
  name: HTMLElement;
  groups: Group[];
  overlays: HTMLElement[];
}

export function drawLanes(by: View['lanes'], axis: Axis, selection: Selection): void {
  const lanes = lanesOf(by, axis, selection).map((lane) => {
    const members = lane.groups.flatMap((group) => group.members);
    return { ...lane, bars: barsOf(members, axis) };
  });
  const tallest = Math.max(1, ...lanes.flatMap(({ bars }) => bars.map(({ warnings, others }) => warnings + others)));
  // One scale for all lanes, on which a single occurrence still shows beside a storm.
  const scale = (occurrences: number): number => Math.log1p(occurrences) / Math.log1p(tallest);
  const tracks = lanes.map(({ name, groups, overlays, bars }) =>
    track([name, countOf(groups)], [...overlays, ...drawBars(bars, axis, scale)], 'lane zoomable'),
  );
  const empty = element('p', 'No Events match.', 'muted');
  find('#lanes').replaceChildren(...(tracks.length > 0 ? [...tracks, ticksTrack(axis)] : [empty]));
}

/** Those beyond the busiest share a lane, so that the lanes add up to the timeline. */
function lanesOf(by: View['lanes'], axis: Axis, { versions, changes, gaps }: Selection): Lane[] {
  const changesOf = groupBy(changes, by === 'node' ? keyOfChange : workloadKey);
  const overlaysOf = (key: string, cluster: string): HTMLElement[] => {
    const ownGaps = gaps.filter((gap) => gap.cluster === cluster);
    return [...gapShades(ownGaps, axis), ...changeLines(changesOf.get(key) ?? [], axis)];
  };
  const lanes: Lane[] = [];
  const unplaced = new Map<string, Group>();
  for (const [index, group] of rank(versions, `${by}Key`).entries()) {
    const { key, latest } = group;
    const hasNoNode = by === 'node' && latest.node === '';
    if (index >= MAX_LANES && !hasNoNode) {
      unplaced.set(key, group);
      continue;
    }
    const name = button(by === 'node' ? nodeName(latest) : workloadName(latest), () => pick({ [by]: key }));
    lanes.push({ name, groups: [group], overlays: overlaysOf(key, latest.cluster) });
    changesOf.delete(key);
  }
  // A lost node may have no warning at all: its own NodeNotReady is Normal.
  const troubled = [...changesOf].flatMap(([key, [change]]) => (change?.type === 'node' ? { ...change, key } : []));
  for (const { key, cluster, name: node } of troubled.slice(0, MAX_LANES)) {
    const name = button(nodeName({ cluster, node }), () => pick({ node: nodeKey(cluster, node) }));
    lanes.push({ name, groups: [unplaced.get(key) ?? []].flat(), overlays: overlaysOf(key, cluster) });
    unplaced.delete(key);
  }
  const rest = [...unplaced.values()];
  if (rest.length === 0) return lanes;
  const restGaps = gaps.filter(({ cluster }) => rest.every(({ latest }) => latest.cluster === cluster));
  const name = element('span', counted(rest.length, `other ${by}`));
  return [...lanes, { name, groups: rest, overlays: gapShades(restGaps, axis) }];
}

function countOf(groups: Group[]): HTMLElement {
  const occurrences = total(groups);
  const warnings = groups.reduce((sum, group) => sum + group.warnings, 0);
  const title = describeCounts({ warnings, others: occurrences - warnings });
  return withTitle(element('span', formatCount(occurrences), 'muted number'), title);
}
