// A name in `to` such as `chat-{labels.team}`, by which a record picks among the declared destinations.

import { compileGlob } from '../../rules/globs.js';

export const PLACEHOLDER = /\{([^{}]*)\}/g;

export function fieldsIn(to: string): string[] {
  return [...to.matchAll(PLACEHOLDER)].map(([, field = '']) => field);
}

/** Those of the `names` that it can stand for. */
export function pickable(to: string, names: readonly string[]): string[] {
  return names.filter(compileGlob(to.replace(PLACEHOLDER, '?*')));
}

/** Undefined where a field has no value. */
export function filledIn(to: string, read: (field: string) => string | undefined): string | undefined {
  return fieldsIn(to).every(read) ? to.replace(PLACEHOLDER, (_, field) => read(field) ?? '') : undefined;
}
