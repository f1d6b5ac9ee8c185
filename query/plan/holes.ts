// Batches that are missing from a log, which its numbers give away.

import pMap from 'p-map';
import type { Checkpoint } from '../../lambda/log/checkpoint.js';
import type { BatchPlace } from '../../lambda/log/keys.js';
import { listDays, nearestBatches, readableHeader } from '../../lambda/log/listing.js';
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

/** The batches between two that are there. With no `after`, they are missing from the end of the log. */
interface Hole {
  before: BatchPlace;
  after?: BatchPlace;
  last: number;
}

/** Each run of missing batches that may have held Events of the range: a warning, and the time that it took. */
export async function aboutHoles(
  snapshot: Snapshot,
  cluster: string,
  range: Range,
  checkpoint: Checkpoint | undefined,
): Promise<{ warnings: string[]; spans: Span[] }> {
  const holes = await findHoles(snapshot, cluster, range, checkpoint);
  if (holes.length > MAX_DESCRIBED) {
    const count = holes.reduce((sum, { before, last }) => sum + last - before.batch, 0);
    const days = `${holes[0]?.before.day} to ${holes.at(-1)?.before.day}`;
    const warning = `Events may be missing: ${counted(count, 'batch')} of ${days} are gone. ${ADVICE}`;
    return { warnings: [warning], spans: holes.map(daysAround) };
  }
  const timeOf = async (place: BatchPlace): Promise<string | undefined> =>
    (await readableHeader(snapshot.archive, cluster, place))?.checkpoint.coveredUntil;

  const warnings: string[] = [];
  const spans: Span[] = [];
  for (const hole of holes) {
    const { before, after, last } = hole;
    const start = await timeOf(before);
    const end = after ? await timeOf(after) : checkpoint?.coveredUntil;
    // An Event can be written well after its own time, so a hole that follows the range counts too.
    if (end !== undefined && Date.parse(end) < (range.since ?? EARLIEST)) continue;
    if (start !== undefined && Date.parse(start) - WRITE_DELAY > (range.until ?? LATEST)) continue;
    const first = before.batch + 1;
    const which = first === last ? `batch ${first} is` : `batches ${first} to ${last} are`;
    warnings.push(`Events may be missing from ${start ?? before.day} to ${end ?? 'now'}: ${which} gone. ${ADVICE}`);
    const days = daysAround(hole);
    spans.push({ start: start ? Date.parse(start) : days.start, end: end ? Date.parse(end) : days.end });
  }
  return { warnings, spans };
}

function daysAround({ before, after }: Hole): Span {
  return { start: Date.parse(before.day), end: after ? Date.parse(after.day) + DAY : LATEST };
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

  return chain.flatMap((before, index) => {
    const after = chain[index + 1];
    const isEndOfLog = after === undefined && later.length === 0;
    const next = isEndOfLog ? checkpoint?.nextBatch : after?.batch;
    return next !== undefined && next > before.batch + 1 ? { before, after, last: next - 1 } : [];
  });
}
