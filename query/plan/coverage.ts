import pMap from 'p-map';
import {
  type Checkpoint,
  describeUnreplayed,
  MAX_CLOCK_SKEW,
  nextPlace,
  provenTime,
  type Unreplayed,
} from '../../lambda/log/checkpoint.js';
import { describeGap, type Gap } from '../../lambda/log/gap.js';
import type { BatchPlace } from '../../lambda/log/keys.js';
import { listDays, nearestBatches, newestBatch, readableHeader, readGaps } from '../../lambda/log/listing.js';
import { type Missing, missingBetween } from '../../lambda/log/reader.js';
import { counted } from '../../lambda/text.js';
import { DAY, dayOf, formatDuration, MINUTE } from '../../lambda/time.js';
import { PARALLEL_LISTINGS } from './days.js';
import { daysOf, EARLIEST, LATEST, type Range } from './range.js';
import { batchesOf, type Snapshot } from './snapshot.js';
import { type Span, without } from './spans.js';

/** A collector that runs each minute is always this far behind. To say so would teach people to ignore warnings. */
export const USUAL_LAG = 2 * MINUTE;

/** Each hole costs two requests to place in time. */
const MAX_DESCRIBED = 10;

/** Clients write a series up to this late. */
const WRITE_DELAY = 30 * MINUTE;

const ADVICE = 'Unless retention is deleting that day, run "kube-logbook verify".';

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
  /** By cluster, if a run has read it: until when nothing is still to come. */
  provenUntil: Map<string, number>;
}

export async function coverageOf(snapshot: Snapshot, clusters: string[], range: Range): Promise<LogCoverage> {
  const all = await Promise.all(clusters.map((cluster) => coverageOfCluster(snapshot, cluster, range)));
  return {
    gaps: all.flatMap(({ gaps }) => gaps),
    warnings: all.flatMap(({ warnings }) => warnings),
    logged: new Map(all.flatMap(({ logged }) => [...logged])),
    provenUntil: new Map(all.flatMap(({ provenUntil }) => [...provenUntil])),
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
    startOfLog(snapshot, cluster, range, checkpoint),
    aboutHoles(snapshot, cluster, range, checkpoint),
  ]);
  if (newest?.gap && !recorded.some(({ batch }) => batch === newest.gap?.batch)) recorded.push(newest.gap);

  const { since = EARLIEST, until = LATEST } = range;
  const gaps = recorded.filter((gap) => Date.parse(gap.gap_end) >= since && Date.parse(gap.gap_start) <= until);
  const aboutGaps = gaps.map((gap) => `Events may be missing in a gap: ${describeGap(gap)}`);
  const scope =
    checkpoint?.namespace &&
    `its log has only the namespace ${checkpoint.namespace}, and no Event of another or of a Node.`;
  const unreplayed = aboutUnreplayed(checkpoint?.unreplayed, range, gaps);
  const warnings = [
    scope,
    ...aboutGaps,
    unreplayed,
    ...holes.warnings,
    start.warning,
    aboutEnd(checkpoint, range, Date.now()),
  ];
  const log = { start: start.time, end: checkpoint?.coveredUntil ? Date.parse(checkpoint.coveredUntil) : EARLIEST };
  const missing = gaps.map((gap) => ({ start: Date.parse(gap.gap_start), end: Date.parse(gap.gap_end) }));
  return {
    gaps,
    warnings: warnings.flatMap((warning) => (warning ? `${cluster}: ${warning}` : [])),
    logged: new Map([[cluster, without(log, [...missing, ...holes.spans])]]),
    provenUntil: new Map(checkpoint?.coveredUntil ? [[cluster, provenTime(checkpoint)]] : []),
  };
}

/** Within a gap, it would add nothing. */
function aboutUnreplayed(span: Unreplayed | undefined, range: Range, gaps: Gap[]): string | undefined {
  const { since = EARLIEST, until = LATEST } = range;
  if (!span || Date.parse(span.until) <= since || Date.parse(span.since) > until) return undefined;
  const isInGap = gaps.some((gap) => gap.gap_start <= span.since && span.until <= gap.gap_end);
  return isInGap ? undefined : describeUnreplayed(span);
}

/** Where the log begins, if that is within the range. */
async function startOfLog(
  snapshot: Snapshot,
  cluster: string,
  { since, until }: Range,
  checkpoint: Checkpoint | undefined,
): Promise<{ time: number; warning?: string }> {
  const { archive } = snapshot;
  const days = await listDays(archive, cluster);
  const [oldest] = await nearestBatches(archive, cluster, days, (day) => batchesOf(snapshot, cluster, day));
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
  // Not "ago": a report keeps these words for weeks.
  const behind = `${formatDuration(Math.max(0, lag))} before it was read`;
  return `covered until ${coveredUntil} (${behind}). The range runs past that, and later Events may be missing.`;
}

/** Missing batches, which the log's numbers give away. The day of its `place` is that of the batch before it. */
type Hole = Missing & { endsLog: boolean };

/** Each run of missing batches that may have held Events of the range: a warning, and the time that it took. */
async function aboutHoles(
  snapshot: Snapshot,
  cluster: string,
  range: Range,
  checkpoint: Checkpoint | undefined,
): Promise<{ warnings: string[]; spans: Span[] }> {
  const holes = await findHoles(snapshot, cluster, range, checkpoint);
  if (holes.length > MAX_DESCRIBED) {
    const count = holes.reduce((sum, { batches }) => sum + batches, 0);
    const days = `${holes[0]?.place.day} to ${holes.at(-1)?.place.day}`;
    const warning = `Events may be missing: ${counted(count, 'batch')} of ${days} are gone. ${ADVICE}`;
    return { warnings: [warning], spans: holes.map(daysAround) };
  }
  const timeOf = async (place: BatchPlace): Promise<string | undefined> =>
    (await readableHeader(snapshot.archive, cluster, place))?.checkpoint.coveredUntil;

  const warnings: string[] = [];
  const spans: Span[] = [];
  for (const hole of holes) {
    const { place, batches, next } = hole;
    const start = await timeOf({ ...place, batch: place.batch - 1 });
    const end = hole.endsLog ? checkpoint?.coveredUntil : await timeOf(next);
    // An Event can be written well after its own time, so a hole that follows the range counts too.
    if (end !== undefined && Date.parse(end) < (range.since ?? EARLIEST)) continue;
    if (start !== undefined && Date.parse(start) - WRITE_DELAY > (range.until ?? LATEST)) continue;
    const which = batches === 1 ? `batch ${place.batch} is` : `batches ${place.batch} to ${next.batch - 1} are`;
    const until = end ?? (hole.endsLog ? 'the end of the log' : next.day);
    warnings.push(`Events may be missing from ${start ?? place.day} to ${until}: ${which} gone. ${ADVICE}`);
    const days = daysAround(hole);
    spans.push({ start: start ? Date.parse(start) : days.start, end: end ? Date.parse(end) : days.end });
  }
  return { warnings, spans };
}

function daysAround({ place, next, endsLog }: Hole): Span {
  return { start: Date.parse(place.day), end: endsLog ? LATEST : Date.parse(next.day) + DAY };
}

async function findHoles(snapshot: Snapshot, cluster: string, range: Range, checkpoint?: Checkpoint): Promise<Hole[]> {
  const { archive } = snapshot;
  const { firstDay, lastDay } = daysOf(range);
  const days = await listDays(archive, cluster);
  const list = (day: string): Promise<BatchPlace[]> => batchesOf(snapshot, cluster, day);
  const nearest = (candidates: string[]): Promise<BatchPlace[]> => nearestBatches(archive, cluster, candidates, list);

  const within = days.filter((day) => day >= firstDay && day <= lastDay);
  const places = (await pMap(within, list, { concurrency: PARALLEL_LISTINGS })).flat();
  // A hole can swallow whole days, and then only a day beyond them shows it.
  const earlier = places[0]?.day === firstDay ? [] : await nearest(days.filter((day) => day < firstDay).reverse());
  const later = await nearest(days.filter((day) => day > lastDay));
  const chain = [...earlier.slice(-1), ...places, ...later.slice(0, 1)];

  const end = checkpoint && later.length === 0 ? nextPlace(checkpoint) : undefined;
  return chain.flatMap(({ day, batch }, index) => {
    const next = chain[index + 1] ?? end;
    return next ? missingBetween({ day, batch: batch + 1 }, next).map((it) => ({ ...it, endsLog: next === end })) : [];
  });
}
