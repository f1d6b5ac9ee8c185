import { messageOf, TransientError } from '../errors.js';
import { clusterOfPrefix, compactedDayPrefix, DAYS_PREFIX } from '../log/keys.js';
import { listClusters } from '../log/listing.js';
import { type Clock, DAY, SECOND } from '../time.js';
import { updateCatalog } from './catalog.js';
import type { CompactPorts, CompactRequest, Run } from './context.js';
import { compactDay } from './day.js';
import { compactOpenDay } from './open-day.js';
import type { ClusterDay, CompactResult, Fault } from './result.js';
import { type Review, review } from './review.js';

/** One run of compaction. A failure of one day, one cluster or the catalog is in its result, and stops nothing else. */
export async function compact(request: CompactRequest, ports: CompactPorts, clock: Clock): Promise<CompactResult> {
  const result: CompactResult = { compacted: [], removed: [], repaired: [], problems: [], waiting: 0, lagSeconds: 0 };
  const timeLeft = request.timeLeft ?? ((): number => Number.POSITIVE_INFINITY);
  const run: Run = { ...request, ...ports, timeLeft, clock, result };
  const logged = request.cluster === undefined ? await listClusters(run.archive) : [request.cluster];

  const { waiting, open, withdrawn, isWhole } = await reviewAll(run, logged);
  // Athena goes back to the lines of a day before its file is touched.
  const isAthenaCurrent = await updateAthena(run, logged);
  if (isAthenaCurrent) for (const { key } of withdrawn) await attempt(run, {}, () => run.days.remove(key));

  const left = await compactOldestFirst(run, waiting);
  if (left.length < waiting.length) await updateAthena(run, logged);
  for (const place of open)
    if (timeLeft() > 0) await attempt(run, place, () => againIfChanged(run, place, compactOpenDay));

  const lag = left[0] ? Math.max(0, clock() - Date.parse(left[0].day) - DAY) : 0;
  return { ...result, waiting: left.length, lagSeconds: isWhole ? Math.round(lag / SECOND) : null };
}

/** Also of the clusters that are gone from the log. The checks that can wait get half of the run's time. */
async function reviewAll(run: Run, logged: string[]): Promise<Review & { isWhole: boolean }> {
  const derived = run.cluster === undefined ? (await run.archive.list(DAYS_PREFIX)).prefixes : [];
  const clusters = new Set([...logged, ...derived.flatMap((prefix) => clusterOfPrefix(prefix) ?? [])]);
  const halfTime = run.timeLeft() / 2;
  const all: Review & { isWhole: boolean } = { waiting: [], open: [], withdrawn: [], isWhole: true };
  for (const cluster of clusters) {
    const reviewed = await attempt(run, { cluster }, () => review(run, cluster, () => run.timeLeft() >= halfTime));
    all.waiting.push(...(reviewed?.waiting ?? []));
    all.open.push(...(reviewed?.open ?? []));
    all.withdrawn.push(...(reviewed?.withdrawn ?? []));
    if (!reviewed) all.isWhole = false;
  }
  return all;
}

/** Says whether it is sure that no view reads a day that is not ready. Nothing but a bucket can have a view. */
async function updateAthena(run: Run, clusters: string[]): Promise<boolean> {
  const { catalog, archive } = run;
  if (!catalog) return !archive.url.startsWith('s3://');
  const isUpdated = await attempt(run, {}, () => updateCatalog(run, catalog, clusters).then(() => true));
  return isUpdated ?? false;
}

/** Gives the days that are left, oldest first. */
async function compactOldestFirst(run: Run, waiting: Review['waiting']): Promise<ClusterDay[]> {
  const left: ClusterDay[] = [];
  const unreachable = new Set<string>();
  for (const { isStopped, ...place } of waiting.toSorted((a, b) => Date.parse(a.day) - Date.parse(b.day))) {
    const mayTry = !isStopped && !unreachable.has(place.cluster) && run.timeLeft() > 0;
    try {
      const isDone = mayTry && (await againIfChanged(run, place, compactDay));
      if (!isDone) left.push(place);
    } catch (error) {
      report(run, { ...place, message: messageOf(error) });
      left.push(place);
      if (error instanceof TransientError) unreachable.add(place.cluster);
    }
  }
  return left;
}

/** What `redact` has taken out of a day meanwhile must not stay in the file that was made from it. */
async function againIfChanged<T>(
  run: Run,
  place: ClusterDay,
  make: (run: Run, place: ClusterDay) => Promise<T>,
): Promise<T> {
  const made = await make(run, place);
  const marks = await run.archive.list(compactedDayPrefix(place.cluster, place.day), '_changed-');
  return marks.objects.length > 0 && run.timeLeft() > 0 ? make(run, place) : made;
}

async function attempt<T>(run: Run, about: Partial<ClusterDay>, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    report(run, { ...about, message: messageOf(error) });
    return undefined;
  }
}

function report({ result }: Run, problem: Fault): void {
  if (!result.problems.some(({ message }) => message === problem.message)) result.problems.push(problem);
}
