// The form. It only ever shows the view, and asks for another.

import { formatUtc } from '../../../lambda/time.js';
import type { Version } from '../data.js';
import { button, element, find, setAction, setText, withTitle } from './dom.js';
import { afterClick } from './press.js';
import {
  allVersions,
  EXTENT,
  faultOf,
  hasManyClusters,
  nodeName,
  parseTyped,
  report,
  workloadName,
  type Zoom,
} from './report.js';
import { currentView, FIRST_VIEW, go, isZoomed, type View, zoomOut, zoomTo } from './view.js';

const SELECTS = ['cluster', 'namespace', 'type', 'reason'] as const;
const SIDES = ['from', 'to'] as const;
const PICKS = [
  { filter: 'workload', label: 'Workload', nameOf: workloadName },
  { filter: 'node', label: 'Node', nameOf: nodeName },
] as const satisfies { filter: keyof View; label: string; nameOf(version: Version): string }[];

const control = (name: keyof View): HTMLInputElement => find(`[name=${name}]`);
const option = (value: string): HTMLOptionElement => Object.assign(element('option', value || 'All'), { value });

export function setUpControls(): void {
  for (const name of SELECTS) {
    const values = name === 'cluster' ? report.clusters : allVersions.map((it) => it[name]);
    for (const value of [...new Set(values).add('')].sort()) control(name).append(option(value));
  }
  for (const name of [...SELECTS, 'lanes'] as const) control(name).onchange = () => go({ [name]: control(name).value });
  for (const side of SIDES) control(side).onchange = applyTimes;
  control('search').oninput = () => go({ search: control('search').value }, { isTyped: true });
  control('versions').onchange = () => go({ versions: control('versions').checked ? 'all' : 'latest' });
  control('order').onchange = () => go({ order: control('order').checked ? 'newest' : 'oldest' });
  find('#reset').onclick = () => go(FIRST_VIEW, { zooms: [] });
  addEventListener('keydown', (event) => {
    const isTyping = (event.target as Element).matches('[type=text], [type=search]');
    if (event.key !== '/' || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    control('search').focus();
  });
}

export function showControls(view: View): void {
  for (const name of SELECTS) {
    // An address can ask for a value that no Event has. It applies, so it must show.
    control(name).querySelector('.unknown')?.remove();
    control(name).value = view[name];
    if (control(name).value === view[name]) continue;
    control(name).append(Object.assign(option(view[name]), { className: 'unknown', selected: true }));
  }
  (control('cluster').parentElement as HTMLElement).hidden = !hasManyClusters && !view.cluster;
  // To set it while someone types would end an input method's composition.
  if (control('search').value !== view.search) control('search').value = view.search;
  for (const side of SIDES) control(side).value = formatUtc(view[side] ?? EXTENT[side]);
  showTimeFault(undefined);
  control('lanes').value = view.lanes;
  control('versions').checked = view.versions === 'all';
  control('order').checked = view.order === 'newest';
  setAction('#zoom-out', isZoomed(view) ? zoomOut : undefined);
  const picks = picksOf(view);
  const chips = element('div', picks.map(chipOf));
  // Tab may be on its way from a time to one of them.
  if (chips.textContent !== find('#picked').textContent) find('#picked').replaceChildren(...chips.children);
  setText('#events-of', [...picks.map(({ name }) => name), view.reason].filter(Boolean).join(' · '));
}

type Picked = (typeof PICKS)[number] & { name: string };

function picksOf(view: View): Picked[] {
  return PICKS.filter(({ filter }) => view[filter]).map((pick) => {
    const key = view[pick.filter];
    const example = allVersions.find((it) => it[`${pick.filter}Key`] === key);
    return { ...pick, name: example ? pick.nameOf(example) : key };
  });
}

function chipOf({ filter, label, name }: Picked): HTMLElement {
  const remove = (): void => {
    go({ [filter]: '' });
    find('#totals').focus();
  };
  return withTitle(button(`${label} ${name}`, remove, 'chip'), 'Remove this filter');
}

/** An input that is emptied goes back to the report's own end. */
function applyTimes(): void {
  const view = currentView();
  const zoom: Zoom = {};
  for (const side of SIDES) {
    const text = control(side).value.trim();
    const shown = formatUtc(view[side] ?? EXTENT[side]);
    const time = text === '' ? EXTENT[side] : parseTyped(text, side, { ...view, ...zoom });
    if (time === undefined) {
      const message = `"${text}" is not a time. Write it in 24 hours, like ${shown}.`;
      afterClick(() => showTimeFault({ side, message }));
      return;
    }
    zoom[side] = time === EXTENT[side] ? undefined : time;
  }
  const fault = faultOf(zoom);
  if (fault) afterClick(() => showTimeFault(fault));
  else zoomTo(zoom);
}

function showTimeFault(fault: ReturnType<typeof faultOf>): void {
  for (const side of SIDES) control(side).ariaInvalid = String(side === fault?.side);
  setText('#time-fault', fault ? `${fault.message} The time shown has not changed.` : '');
}
