// A rewrite restarts an object's age in S3. So it is tagged with the days that it has left, and the bucket has a rule for each value.

export const DAYS_LEFT_TAG = 'kube-logbook-days-left';

export const MAX_RULES = 50;

/** The values that have a rule. An object takes the next one up, and so outlives its day by under 2% of the retention. */
export function daysLeftSteps(retentionDays: number): number[] {
  const step = Math.ceil(retentionDays / MAX_RULES);
  return Array.from({ length: Math.ceil(retentionDays / step) - 1 }, (_, index) => (index + 1) * step);
}
