// What the charts show beside the occurrences: changes and gaps.

import { counted, formatCount } from '../../../lambda/text.js';
import { formatUtc } from '../../../lambda/time.js';
import type { ReportChange, ReportGap } from '../data.js';
import { type Axis, narrowScreen, place, track } from './axis.js';
import { button, element, excerpt, find, jumpTo, withTitle } from './dom.js';
import { hasManyClusters, objectName, wholeSecond } from './report.js';
import { go, NO_FILTERS } from './view.js';

const MAX_LISTED = 20;
const LABELS = { workload: 'Rollouts and scaling', node: 'Node trouble' } as const;
const TYPES = ['workload', 'node'] as const;

type Mark = [ReportChange, ...ReportChange[]];

/** Its mark stays open while the charts are drawn again. */
let opened: ReportChange | undefined;

/** Drops the filters, which could hide it, and starts the time there, so that it heads its mark's list. */
export function goToMark(change: ReportChange): void {
  go({ ...NO_FILTERS, from: wholeSecond(change.time), to: undefined });
  const mark = find(`.mark.${change.type}`);
  if (mark.ariaExpanded === 'false') mark.click();
  jumpTo('#timeline');
}

export function markTracks(changes: ReportChange[], axis: Axis): HTMLElement[] {
  find('#changes').replaceChildren();
  return TYPES.flatMap((type) => {
    const buttons = marksOf(changes, type, axis).map((mark) => markButton(mark, axis));
    return buttons.length > 0 ? track([element('span', LABELS[type], 'muted')], buttons, 'marks') : [];
  });
}

export function changeLines(changes: ReportChange[], axis: Axis): HTMLElement[] {
  return TYPES.flatMap((type) =>
    marksOf(changes, type, axis).map(([{ time }]) => place(element('div', [], `change ${type}`), axis, time)),
  );
}

/** Changes that are too close for a finger to tell apart share a mark. */
function marksOf(changes: ReportChange[], type: ReportChange['type'], { start, end }: Axis): Mark[] {
  const reach = (end - start) / (narrowScreen.matches ? 11 : 30);
  const marks: Mark[] = [];
  for (const change of changes) {
    if (change.type !== type || change.time < start || change.time >= end) continue;
    const last = marks.at(-1);
    if (last && change.time - last[0].time < reach) last.push(change);
    else marks.push([change]);
  }
  return marks;
}

function markButton(mark: Mark, axis: Axis): HTMLElement {
  const [first] = mark;
  const toggle = (): void => {
    const opens = result.ariaExpanded === 'false';
    opened = opens ? first : undefined;
    for (const other of document.querySelectorAll('.mark')) other.ariaExpanded = 'false';
    result.ariaExpanded = String(opens);
    find('#changes').replaceChildren(...(opens ? listChanges(mark) : []));
  };
  const result = button(mark.length > 99 ? '99+' : String(mark.length), toggle, `mark ${first.type}`);
  const more = mark.length > 1 ? `, and ${formatCount(mark.length - 1)} more` : '';
  withTitle(result, `${formatUtc(first.time)} ${first.reason ?? ''} ${objectName(first)}${more}`);
  result.ariaLabel = result.title;
  result.ariaExpanded = 'false';
  if (opened && mark.includes(opened)) toggle();
  return place(result, axis, first.time);
}

function listChanges(changes: ReportChange[]): HTMLElement[] {
  const items = changes
    .slice(0, MAX_LISTED)
    .map((it) =>
      element('li', [
        element('span', formatUtc(it.time), 'time'),
        ' ',
        element('b', objectName(it)),
        ` ${it.reason ?? ''}${it.count > 1 ? ` (${counted(it.count, 'time')} by then)` : ''}: ${excerpt(it.message)}`,
      ]),
    );
  const rest = changes.length - items.length;
  const more = `And ${counted(rest, 'more change')}. Zoom in or filter to see them.`;
  return rest > 0 ? [...items, element('li', more, 'muted')] : items;
}

export function gapTracks(gaps: ReportGap[], axis: Axis): HTMLElement[] {
  return [...new Set(gaps.map(({ cluster }) => cluster))].flatMap((cluster) => {
    const own = gaps.filter((gap) => gap.cluster === cluster);
    const shades = gapShades(own, axis);
    const label = element('span', hasManyClusters ? `Gap in ${cluster}` : 'Gap', 'muted');
    return shades.length > 0 ? track([label], shades, 'gaps') : [];
  });
}

export function gapShades(gaps: ReportGap[], axis: Axis): HTMLElement[] {
  return gaps
    .filter(({ start, end }) => start < axis.end && end >= axis.start)
    .map(({ cluster, reason, start, end }) => {
      const title = `Events of ${cluster} may be missing from ${formatUtc(start)} to ${formatUtc(end)}: ${reason}`;
      return withTitle(place(element('div', [], 'gap'), axis, start, end), title);
    });
}
