// All that the reader has chosen. The address is the page's only state, so a reload, Back and a copied link cannot
// disagree with what is shown.

import { formatUtc } from '../../../lambda/time.js';
import { find, jumpTo } from './dom.js';
import { faultOf, parseClock, report, type Zoom } from './report.js';

const FILTERS = ['search', 'cluster', 'namespace', 'workload', 'node', 'type', 'reason'] as const;

const CHOICES = {
  lanes: ['workload', 'node'],
  versions: ['latest', 'all'],
  order: ['oldest', 'newest'],
} as const;

/** An empty one matches everything. `workload` and `node` are keys. */
export type Filters = Record<(typeof FILTERS)[number], string>;

type Choices = { [Name in keyof typeof CHOICES]: (typeof CHOICES)[Name][number] };

export interface View extends Filters, Choices, Zoom {
  page: number;
}

export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, ''])) as Filters;
const NO_ZOOM: Zoom = { from: undefined, to: undefined };

export const FIRST_VIEW: View = {
  ...NO_FILTERS,
  ...NO_ZOOM,
  lanes: 'workload',
  versions: report.allVersions ? 'all' : 'latest',
  order: 'oldest',
  page: 1,
};

export const isZoomed = ({ from, to }: Zoom): boolean => from !== undefined || to !== undefined;

export function toAddress(view: View): string {
  const parameters = new URLSearchParams();
  for (const name of Object.keys(FIRST_VIEW) as (keyof View)[]) {
    const value = view[name];
    if (value === FIRST_VIEW[name]) continue;
    const isTime = name === 'from' || name === 'to';
    parameters.set(name, isTime ? `${formatUtc(value as number).replace(' ', 'T')}Z` : String(value));
  }
  // Neither has a meaning in a fragment, and people read these links.
  return `#${parameters}`.replaceAll('%2F', '/').replaceAll('%3A', ':');
}

/** `ignored` has the parts that make no sense, so that the page can say that they are not applied. */
export function fromAddress(hash: string): { view: View; ignored: string[] } {
  const parameters = new URLSearchParams(hash.slice(1));
  const view = { ...FIRST_VIEW };
  const ignored: string[] = [];
  const seen = new Set<string>();
  for (const [name, text] of parameters) {
    const value = seen.has(name) ? undefined : parseValue(name, text);
    seen.add(name);
    if (value === undefined) ignored.push(text ? `${name}=${text}` : name);
    else Object.assign(view, { [name]: value });
  }
  for (let fault = faultOf(view); fault && isZoomed(view); fault = faultOf(view)) {
    ignored.push(`${fault.side}=${parameters.get(fault.side)}`);
    view[fault.side] = undefined;
  }
  return { view, ignored };
}

function parseValue(name: string, text: string): string | number | undefined {
  // An address reads the plus of a zone as a space.
  if (name === 'from' || name === 'to') return parseClock(text.replace(/(:[\d.]+) (?=\d\d:\d\d$)/, '$1+'), name);
  if (name === 'page') return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
  if (Object.hasOwn(CHOICES, name)) return CHOICES[name as keyof Choices].find((choice) => choice === text);
  return FILTERS.some((filter) => filter === name) ? text : undefined;
}

interface Step {
  /** The zooms that led to this one, widest first. */
  zooms: Zoom[];
  /** The keys of one search make one step of the history. */
  isTyped: boolean;
}

let listener: (isTyped: boolean) => void;

export const currentView = (): View => fromAddress(location.hash).view;

const currentStep = (): Step => history.state ?? { zooms: [], isTyped: false };

export function onNavigate(show: (isTyped: boolean) => void): void {
  listener = show;
  addEventListener('popstate', () => show(false));
}

/** Any change but of the page starts again at the first page. */
export function go(changes: Partial<View>, how: Partial<Step> = {}): void {
  const { zooms = currentStep().zooms, isTyped = false } = how;
  const address = toAddress({ ...currentView(), page: 1, ...changes });
  const isSameStep = address === (location.hash || '#') || (isTyped && currentStep().isTyped);
  history[isSameStep ? 'replaceState' : 'pushState']({ zooms, isTyped } satisfies Step, '', address);
  listener(isTyped);
}

/** For a click on a name, which the drawing then replaces: the focus goes to where the choice can be undone. */
export function pick(changes: Partial<View>): void {
  go(changes);
  find('#picked button:last-child').focus();
}

/** Drops every other filter and the zoom, which could hide them. */
export function goToEvents(filters: Partial<Filters>): void {
  go({ ...NO_FILTERS, ...NO_ZOOM, ...filters });
  jumpTo('#events-title');
}

export function zoomTo(zoom: Zoom): void {
  const { from, to } = currentView();
  const isSame = zoom.from === from && zoom.to === to;
  go(zoom, isSame ? {} : { zooms: [...currentStep().zooms, { from, to }] });
}

/** A copied link has no earlier zoom, and goes out to the whole report. */
export function zoomOut(): void {
  const { zooms } = currentStep();
  go(zooms.at(-1) ?? NO_ZOOM, { zooms: zooms.slice(0, -1) });
}
