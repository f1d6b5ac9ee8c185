import { type Checkpoint, MAX_LEAD, type Unreplayed } from '../log/checkpoint.js';
import type { Gap } from '../log/gap.js';
import { FORMAT, PASS_FORMAT } from '../stored.js';
import { DAY, formatTime, HOUR } from '../time.js';
import { readNew } from './changes.js';
import type { Reader, Run } from './context.js';
import { gapOf, heardUntil } from './coverage.js';
import type { Found, Tally } from './draft.js';
import { firstRead, resume, resync } from './list.js';

/** How long `status` and `doctor` tell of a span that was not replayed: until its postmortem is written. */
const TOLD_FOR = 7 * DAY;

export interface Identity {
  clusterUid: string | undefined;
  replaced: boolean;
}

export interface Reading extends Tally, Pick<Found, 'caughtUp' | 'replayedUntil' | 'whyNotReplayed'> {
  /** Where the read leaves the checkpoint, before any batch is counted. */
  next: Checkpoint;
  gap?: Gap;
}

/** Step 4. */
export async function read(run: Run, checkpoint: Checkpoint, { clusterUid, replaced }: Identity): Promise<Reading> {
  const reader = { ...run, checkpoint, at: formatTime(run.clock()) };
  const { draft, position, reason, ...progress } = await find(reader, replaced);

  const { nextBatch, day, createdAt } = checkpoint;
  const format = position.pass ? PASS_FORMAT : FORMAT;
  const unreportedGaps = reason ? (checkpoint.unreportedGaps ?? 0) + 1 : checkpoint.unreportedGaps;
  const aheadUntil = aheadUntilOf(reader, draft.latestSeen);
  const unreplayed = unreplayedOf(reader, progress.whyNotReplayed);
  const notes = { unreportedGaps, aheadUntil, unreplayed };
  const next: Checkpoint = {
    format,
    nextBatch,
    day,
    createdAt,
    namespace: run.source.namespace,
    clusterUid,
    ...position,
    ...notes,
  };
  return { ...(await draft.finish()), ...progress, next, gap: reason && gapOf(reader, reason) };
}

function find(reader: Reader, isReplaced: boolean): Promise<Found> {
  const { resourceVersion: from, pass } = reader.checkpoint;
  if (isReplaced) return resync(reader, 'cluster-replaced');
  if (pass) return resume(reader, pass);
  if (from === undefined) return firstRead(reader);
  return readNew(reader, from);
}

/** Spans that are within an hour of each other make one, and the first of a list's runs knows why. */
function unreplayedOf({ checkpoint, at }: Reader, why: string | undefined): Unreplayed | undefined {
  const { unreplayed, pass } = checkpoint;
  if (why === undefined)
    return unreplayed && Date.parse(at) - Date.parse(unreplayed.until) < TOLD_FOR ? unreplayed : undefined;
  const since = heardUntil(checkpoint) ?? at;
  if (!unreplayed || Date.parse(since) - Date.parse(unreplayed.until) > HOUR) return { since, until: at, why };
  const times = [since, at, unreplayed.since, unreplayed.until].map(Date.parse);
  const span = { since: formatTime(Math.min(...times)), until: formatTime(Math.max(...times)) };
  return { ...span, why: pass ? unreplayed.why : why };
}

/** No reader looks at a day over two days before its range, so an Event of the next century counts only that far. */
function aheadUntilOf({ checkpoint, at }: Reader, latestSeen: string): string | undefined {
  const now = Date.parse(at);
  const latest = Math.max(
    Date.parse(checkpoint.aheadUntil ?? at),
    Math.min(Date.parse(latestSeen || at), now + 2 * DAY),
  );
  return latest > now + MAX_LEAD ? formatTime(latest) : undefined;
}
