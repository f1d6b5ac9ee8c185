import { counted, formatCount } from '../../../lambda/text.js';
import { keyOfChange } from '../changes.js';
import { type Axis, barsOf, ticksTrack, track } from './axis.js';
import { type Group, rank, total } from './counting.js';
import { button, element, find, withTitle } from './dom.js';
import { changeLines, gapShades } from './marks.js';
import { pick } from './navigation.js';
import { nodeName, workloadName } from './report.js';
import type { Selection } from './selection.js';
import { describeCounts, drawBars } from './timeline.js';
import type { View } from './view.js';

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
  const lanes: Lane[] = [];
  const rest: Group[] = [];
  for (const [index, group] of rank(versions, `${by}Key`).entries()) {
    const { key, latest } = group;
    const hasNoNode = by === 'node' && latest.node === '';
    if (index >= MAX_LANES && !hasNoNode) {
      rest.push(group);
      continue;
    }
    const ownGaps = gaps.filter(({ cluster }) => cluster === latest.cluster);
    const ownChanges = changes.filter((change) => change.type === by && keyOfChange(change) === key);
    lanes.push({
      name: button(by === 'node' ? nodeName(latest) : workloadName(latest), () => pick({ [by]: key })),
      groups: [group],
      overlays: [...gapShades(ownGaps, axis), ...changeLines(ownChanges, axis)],
    });
  }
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
