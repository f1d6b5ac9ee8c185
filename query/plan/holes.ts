// Batches that are missing from a log, which its numbers give away.

import pMap from 'p-map';
import { type Checkpoint, nextPlace } from '../../lambda/log/checkpoint.js';
import type { BatchPlace } from '../../lambda/log/keys.js';
import { listDays, nearestBatches, readableHeader } from '../../lambda/log/listing.js';
import { type Missing, missingBetween } from '../../lambda/log/reader.js';
import { counted } from '../../lambda/text.js';
import { DAY, MINUTE } from '../../lambda/time.js';
import { PARALLEL_LISTINGS } from './days.js';
import { daysOf, EARLIEST, LATEST, type Range } from './range.js';
import { batchesOf, type Snapshot } from './snapshot.js';
import type { Span } from './spans.js';

/** Each costs two requests to place in time. */
const MAX_DESCRIBED = 10;

/** Clients write a series up to this late. */
const WRITE_DELAY = 30 * MINUTE;

const ADVICE = 'Unless retention is deleting that day, run "kube-logbook verify".';

/** The day of its `place` is that of the batch before it. */
type Hole = Missing & { endsLog: boolean };

/** Each run of missing batches that may have held Events of the range: a warning, and the time that it took. */
export async function aboutHoles(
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
    warnings.push(`Events may be missing from ${start ?? place.day} to ${end ?? 'now'}: ${which} gone. ${ADVICE}`);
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
  const nearest = (candidates: string[]): Promise<BatchPlace[]> => nearestBatches(archive, cluster, candidates);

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
