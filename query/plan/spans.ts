/** In milliseconds. The start is included, and the end is not. */
export interface Span {
  start: number;
  end: number;
}

export function lengthOf(spans: readonly Span[]): number {
  return spans.reduce((sum, { start, end }) => sum + end - start, 0);
}

/** The parts of `spans` that lie in `bounds`. */
export function within(spans: readonly Span[], bounds: Span): Span[] {
  return spans
    .map(({ start, end }) => ({ start: Math.max(start, bounds.start), end: Math.min(end, bounds.end) }))
    .filter(({ start, end }) => start < end);
}

/** The same time, in order and with no overlap. */
export function merged(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && span.start <= last.end) last.end = Math.max(last.end, span.end);
    else result.push({ ...span });
  }
  return result;
}

/** What is left of `whole` without `holes`. */
export function without(whole: Span, holes: readonly Span[]): Span[] {
  const inside = merged(within(holes, whole));
  const starts = [whole.start, ...inside.map(({ end }) => end)];
  const rest = starts.map((start, index) => ({ start, end: inside[index]?.start ?? whole.end }));
  return within(rest, whole);
}
