import { type Checkpoint, MAX_CLOCK_SKEW } from '../../lambda/log/checkpoint.js';
import { describeGap, type Gap } from '../../lambda/log/gap.js';
import { listDays, nearestBatches, newestBatch, readableHeader, readGaps } from '../../lambda/log/listing.js';
import type { Archive } from '../../lambda/log/ports.js';
import { DAY, dayOf, formatDuration, MINUTE } from '../../lambda/time.js';
import { aboutHoles } from './holes.js';
import { EARLIEST, LATEST, type Range } from './range.js';
import type { Snapshot } from './snapshot.js';
import { type Span, without } from './spans.js';

/** A collector that runs each minute is always this far behind. To say so would teach people to ignore warnings. */
export const USUAL_LAG = 2 * MINUTE;

/** What the archive cannot tell about a range. An empty answer must never pass for a quiet cluster. */
export interface Coverage {
  /** Those that overlap the range. */
  gaps: Gap[];
  /** For people: the gaps, any missing batches, the ends of the range that lie outside the archive, and damage. */
  warnings: string[];
}

export interface LogCoverage extends Coverage {
  /** By cluster, the time that its log is known to hold. Only what lies in the range is looked into. */
  logged: Map<string, Span[]>;
}

export async function coverageOf(snapshot: Snapshot, clusters: string[], range: Range): Promise<LogCoverage> {
  const all = await Promise.all(clusters.map((cluster) => coverageOfCluster(snapshot, cluster, range)));
  return {
    gaps: all.flatMap(({ gaps }) => gaps),
    warnings: all.flatMap(({ warnings }) => warnings),
    logged: new Map(all.flatMap(({ logged }) => [...logged])),
  };
}

async function coverageOfCluster(snapshot: Snapshot, cluster: string, range: Range): Promise<LogCoverage> {
  const { archive, checkpoints } = snapshot;
  const stored = checkpoints.get(cluster);
  // The newest header knows nothing of later heartbeats, and its run may not have put its gap record yet.
  const newest = stored ? undefined : (await newestBatch(archive, cluster))?.header;
  const checkpoint = stored ?? newest?.checkpoint;
  const [recorded, start, holes] = await Promise.all([
    readGaps(archive, cluster),
    startOfLog(archive, cluster, range, checkpoint),
    aboutHoles(snapshot, cluster, range, checkpoint),
  ]);
  if (newest?.gap && !recorded.some(({ batch }) => batch === newest.gap?.batch)) recorded.push(newest.gap);

  const { since = EARLIEST, until = LATEST } = range;
  const gaps = recorded.filter((gap) => Date.parse(gap.gap_end) >= since && Date.parse(gap.gap_start) <= until);
  const aboutGaps = gaps.map((gap) => `Events may be missing in a gap: ${describeGap(gap)}`);
  const warnings = [...aboutGaps, ...holes.warnings, start.warning, aboutEnd(checkpoint, range, Date.now())];
  const log = { start: start.time, end: checkpoint?.coveredUntil ? Date.parse(checkpoint.coveredUntil) : EARLIEST };
  const missing = gaps.map((gap) => ({ start: Date.parse(gap.gap_start), end: Date.parse(gap.gap_end) }));
  return {
    gaps,
    warnings: warnings.flatMap((warning) => (warning ? `${cluster}: ${warning}` : [])),
    logged: new Map([[cluster, without(log, [...missing, ...holes.spans])]]),
  };
}

/** Where the log begins, if that is within the range. */
async function startOfLog(
  archive: Archive,
  cluster: string,
  { since, until }: Range,
  checkpoint: Checkpoint | undefined,
): Promise<{ time: number; warning?: string }> {
  const [oldest] = await nearestBatches(archive, cluster, await listDays(archive, cluster));
  if (!oldest) {
    const hadBatches = (checkpoint?.nextBatch ?? 1) > 1;
    return { time: LATEST, warning: hadBatches ? 'Events may be missing: every batch of its log is gone.' : undefined };
  }
  const isWhole = oldest.batch === 1;
  // With no start, the range is all that was ever collected.
  const start = since ?? (isWhole ? until : EARLIEST);
  if (start === undefined || oldest.day < dayOf(start)) return { time: EARLIEST };

  const { coveredUntil, pass } = (await readableHeader(archive, cluster, oldest))?.checkpoint ?? {};
  const begins = coveredUntil ?? pass?.startedAt;
  const time = begins === undefined ? Date.parse(oldest.day) + DAY : Date.parse(begins);
  if (time <= start) return { time };
  const gone = isWhole ? '' : ` It is batch ${oldest.batch}: those before it have expired, or were deleted.`;
  return {
    time,
    warning: `the oldest batch is from ${begins ?? oldest.day}, so earlier Events may be missing.${gone}`,
  };
}

function aboutEnd(checkpoint: Checkpoint | undefined, { until = LATEST }: Range, now: number): string | undefined {
  if (checkpoint?.coveredUntil === undefined) {
    if (checkpoint?.pass) return 'the first read of this cluster is not finished, so any Event may be missing.';
    return 'no run has read this cluster, so nothing says what time is covered.';
  }
  const { coveredUntil, pass, unconfirmed } = checkpoint;
  const lag = now - Date.parse(coveredUntil);
  if (lag < -MAX_CLOCK_SKEW)
    return `it claims to cover until ${coveredUntil}, so a clock is wrong. Run "kube-logbook doctor".`;
  if (lag <= USUAL_LAG && !pass) return undefined;
  if (Date.parse(coveredUntil) >= until) {
    const proven = unconfirmed?.provenUntil ?? coveredUntil;
    if (Date.parse(proven) >= until) return undefined;
    return `after ${proven}, no run has yet confirmed that the watch had sent everything, so Events may be missing.`;
  }
  const ago = formatDuration(Math.max(0, lag));
  return `covered until ${coveredUntil} (${ago} ago). The range runs past that, and later Events may be missing.`;
}
