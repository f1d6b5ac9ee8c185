// Kubernetes keeps only a running count, so the occurrences of one rise are taken to be evenly spaced in time.

export interface EvenlySpread {
  first: number;
  last: number;
  count: number;
}

/** A whole number, so that the parts of any span of time add up to `count`. */
export function countBefore({ first, last, count }: EvenlySpread, time: number): number {
  if (time <= first) return 0;
  return time > last ? count : Math.ceil(((time - first) * (count - 1)) / (last - first));
}

/** When the occurrence with so many before it happened. */
export function timeOfOccurrence({ first, last, count }: EvenlySpread, index: number): number {
  return Math.round(first + ((last - first) * index) / Math.max(count - 1, 1));
}

/** `countBefore` in SQL, for a row with `first_ms`, `last_ms` and `n`. */
export function sqlCountBefore(time: string): string {
  return `CASE WHEN ${time} <= first_ms THEN 0 WHEN ${time} > last_ms THEN n
    ELSE ceil((${time} - first_ms) * (n - 1) / (last_ms - first_ms)) END`;
}

/** Likewise `timeOfOccurrence`. */
export function sqlTimeOfOccurrence(index: string): string {
  return `round(first_ms + (last_ms - first_ms) * (${index}) / greatest(n - 1, 1))`;
}
