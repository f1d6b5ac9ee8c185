// Occurrences that are evenly spaced in time. The summary and the report's page must cut them alike, so it is said here.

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

/** The same in SQL, for a row with `first_ms`, `last_ms` and `n`. */
export function sqlCountBefore(time: string): string {
  return `CASE WHEN ${time} <= first_ms THEN 0 WHEN ${time} > last_ms THEN n
    ELSE ceil((${time} - first_ms) * (n - 1) / (last_ms - first_ms)) END`;
}
