import { describeGap, type Gap } from '../lambda/archive/gap.js';
import { findBatch, listBatches, listDays, readGaps } from '../lambda/archive/log.js';
import { knownCheckpoint } from '../lambda/archive/status.js';
import { dayOf, formatDuration } from '../lambda/time.js';
import type { Range } from './range.js';
import type { Storage } from './storage.js';

/** What the archive cannot tell about a range. An empty answer must never pass for a quiet cluster. */
export interface Coverage {
  /** Those that overlap the range. */
  gaps: Gap[];
  /** For people: the gaps, and the ends of the range that lie outside the archive. */
  warnings: string[];
}

export async function coverageOf(storage: Storage, clusters: string[], range: Range): Promise<Coverage> {
  const all = await Promise.all(clusters.map((cluster) => coverageOfCluster(storage, cluster, range)));
  return { gaps: all.flatMap(({ gaps }) => gaps), warnings: all.flatMap(({ warnings }) => warnings) };
}

async function coverageOfCluster(storage: Storage, cluster: string, range: Range): Promise<Coverage> {
  const { since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = range;
  const [all, ...edges] = await Promise.all([
    readGaps(storage.archive, cluster),
    aboutStart(storage, cluster, range),
    aboutEnd(storage, cluster, range),
  ]);
  const gaps = all.filter((gap) => Date.parse(gap.gap_end) >= since && Date.parse(gap.gap_start) <= until);
  const warnings = [...gaps.map((gap) => `Events may be missing in a gap: ${describeGap(gap)}`), ...edges];
  return { gaps, warnings: warnings.flatMap((warning) => (warning ? `${cluster}: ${warning}` : [])) };
}

async function aboutStart({ archive }: Storage, cluster: string, { since, until }: Range): Promise<string | undefined> {
  const start = since ?? until;
  if (start === undefined) return undefined;
  for (const day of await listDays(archive, cluster)) {
    const [place] = await listBatches(archive, cluster, day);
    if (!place) continue;
    if (day < dayOf(start)) return undefined;
    const begins = (await findBatch(archive, cluster, place))?.header.checkpoint.coveredUntil;
    if (begins !== undefined && Date.parse(begins) <= start) return undefined;
    return `the oldest batch is from ${begins ?? day}, so earlier Events may be missing.`;
  }
  return undefined;
}

async function aboutEnd(storage: Storage, cluster: string, range: Range): Promise<string | undefined> {
  const coveredUntil = (await knownCheckpoint(storage, cluster))?.coveredUntil;
  if (coveredUntil === undefined) return 'no run has read this cluster, so nothing says what time is covered.';
  if (Date.parse(coveredUntil) >= (range.until ?? Date.now())) return undefined;
  const ago = formatDuration(Math.max(0, Date.now() - Date.parse(coveredUntil)));
  return `covered until ${coveredUntil} (${ago} ago). The range runs past that, and later Events may be missing.`;
}
