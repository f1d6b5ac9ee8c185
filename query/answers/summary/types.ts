import type { Gap } from '../../../lambda/log/gap.js';
import type { Filters } from '../filters.js';
import type { Finding } from './finding.js';

export type * from './finding.js';

export interface SummaryOptions extends Filters {
  /** How much time before the range to compare with: a duration such as `2d`, or milliseconds. @default - what the archive covers of 28 days */
  baseline?: string | number;
}

/** A range's warnings, held against the time just before it. */
export interface Summary {
  since: string;
  until: string;
  /** Those that overlap the range or the baseline. */
  gaps: Gap[];
  /** Worst first. */
  findings: Finding[];
  /** Both ends are `since` for a range that has no start. */
  baseline: { since: string; until: string };
  /** How far the archive reaches, in the cluster that is furthest behind. Null if one has nothing. */
  coveredUntil: string | null;
  /** Whether it covers all of the range, in every cluster. */
  isCovered: boolean;
  /** For people: what the comparison may lack, beyond what `coverage` says of the range. */
  warnings: string[];
}
