// The address is the page's only state, so a reload, Back and a copied link cannot disagree with what is shown.

import { find } from './dom.js';
import type { Zoom } from './times.js';
import { fromAddress, NO_ZOOM, toAddress, type View } from './view.js';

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
