// Whether a group has had enough occurrences within its route's window.

import { countBefore, timeOfOccurrence } from '../../model/spread.js';

/** So many occurrences, evenly spaced from `from` to `to`. */
export type Hit = [from: number, to: number, count: number];

export interface Fired {
  /** When it had enough. */
  at: number;
  firstSeen: number;
  occurrences: number;
}

export function total(hits: readonly Hit[]): number {
  return hits.reduce((sum, [, , count]) => sum + count, 0);
}

/** Slides the window over the hits, up to the first place where it holds enough. Else it gives its last content. */
export function slide(all: readonly Hit[], { atLeast, within }: { atLeast: number; within: number }): Fired | Hit[] {
  const sorted = all.toSorted(([, a], [, b]) => a - b);
  const hits = sorted.flatMap((hit) => partSince(hit, hit[1] - within));
  let [start, atMost] = [0, 0];
  const windowUpTo = (end: number): Hit[] =>
    hits.slice(start, end + 1).flatMap((hit) => partSince(hit, (hits[end] as Hit)[1] - within));

  for (const [end, [, at, count]] of hits.entries()) {
    atMost += count;
    for (; (hits[start] as Hit)[1] < at - within; start++) atMost -= (hits[start] as Hit)[2];
    if (atMost < atLeast) continue;
    const window = windowUpTo(end);
    if (total(window) < atLeast) continue;
    const firstSeen = window.reduce((first, [from]) => Math.min(first, from), at);
    return { at, firstSeen, occurrences: total(window) + total(sorted.slice(end + 1)) };
  }
  return windowUpTo(hits.length - 1);
}

/** The part of a hit from `start` on, as a list of one or none. */
function partSince([first, last, count]: Hit, start: number): Hit[] {
  const earlier = countBefore({ first, last, count }, start);
  return earlier < count ? [[timeOfOccurrence({ first, last, count }, earlier), last, count - earlier]] : [];
}
