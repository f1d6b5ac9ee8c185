import { isDeepStrictEqual } from 'node:util';
import { LogbookError } from '../errors.js';
import { type Checkpoint, newCheckpoint, nextPlace } from '../log/checkpoint.js';
import { encodeGap, type Gap } from '../log/gap.js';
import { encodeBatch, type Header } from '../log/header.js';
import { batchKey, gapKey } from '../log/keys.js';
import { type Lines, LineWriter } from '../log/line-writer.js';
import { type Batch, findBatch, newestBatch } from '../log/listing.js';
import type { Expected } from '../log/ports.js';
import { dayOf } from '../time.js';
import type { Run } from './context.js';
import { assertNoSilentLoss, provenUntil } from './coverage.js';
import type { Reading } from './read.js';

type Put = Batch & { kind: 'committed' | 'taken' };

/** Another run has moved the checkpoint since this one loaded it, so this one has nothing to add. */
type Superseded = { kind: 'superseded' };

/** Step 1. Returns a checkpoint whose key was free when it looked. */
export async function load(run: Run): Promise<Checkpoint> {
  const { archive, checkpoints, cluster } = run;
  for (;;) {
    const checkpoint = await checkpoints.load(cluster);
    if (checkpoint === undefined) {
      const newest = await newestBatch(archive, cluster);
      if (newest) await settle(run, newest, 'absent');
      else await checkpoints.write(cluster, newCheckpoint(run.clock()), 'absent');
      continue;
    }
    notePosition(run, checkpoint);
    // No header says under which day batch 1 goes, so a checkpoint that was made again may have chosen another.
    const unsettled = await (checkpoint.nextBatch === 1
      ? newestBatch(archive, cluster)
      : findBatch(archive, cluster, nextPlace(checkpoint)));
    if (!unsettled) return checkpoint;
    await settle(run, unsettled, { nextBatch: checkpoint.nextBatch });
  }
}

/** Step 2. The day changes only through a batch, so that a batch number has one key, whatever the runs' clocks say. */
export async function rollOverDay(
  run: Run,
  loaded: Checkpoint,
): Promise<{ kind: 'ready'; checkpoint: Checkpoint } | Superseded> {
  let checkpoint = loaded;
  for (let day = dayOf(run.clock()); day > checkpoint.day; day = dayOf(run.clock())) {
    if (await hasMoved(run, checkpoint)) return { kind: 'superseded' };
    // A checkpoint from an old backup can point at a key that retention has freed, in the middle of the log.
    const newest = await newestBatch(run.archive, run.cluster);
    const batch =
      newest && newest.place.batch >= checkpoint.nextBatch
        ? newest
        : await put(run, checkpoint, { ...checkpoint, day }, await new LineWriter().finish());
    await settle(run, batch, { nextBatch: checkpoint.nextBatch });
    checkpoint = await load(run);
  }
  return { kind: 'ready', checkpoint };
}

/** Step 5. */
export async function commit(
  run: Run,
  checkpoint: Checkpoint,
  reading: Reading,
): Promise<Put | { kind: 'heartbeat' } | Superseded> {
  const { lines, gap, seen, filtered, next } = reading;
  const { nextBatch, coveredUntil } = checkpoint;
  const isFirstRead = checkpoint.resourceVersion === undefined;
  if (reading.enrichment) run.result.enrichment = reading.enrichment;
  assertNoSilentLoss(run.eventTtl, checkpoint, next, reading);
  const count = (archived: number): void => {
    Object.assign(run.result, { seen, archived, alreadyArchived: seen - archived - filtered, filtered });
  };

  if (lines.count === 0 && !gap && !isFirstRead) {
    const result = await run.checkpoints.write(run.cluster, next, { nextBatch, coveredUntil });
    if (result === 'written') notePosition(run, next);
    count(0);
    return { kind: 'heartbeat' };
  }
  // A run that was paused would record a gap that others have covered, or begin a log that others have begun.
  if ((gap || isFirstRead) && (await hasMoved(run, checkpoint))) {
    count(0);
    return { kind: 'superseded' };
  }
  const outcome = await put(run, checkpoint, next, lines, gap);
  count(outcome.kind === 'committed' ? lines.count : 0);
  run.result.initialSync = isFirstRead && outcome.kind === 'committed';
  return outcome;
}

/** Step 6. The gap goes first: once the checkpoint has passed a batch, no run looks at its header again. */
export async function settle(run: Run, { place, header }: Batch, expected: Expected): Promise<void> {
  const { gap, checkpoint } = header;
  if (gap) {
    const result = await run.archive.putIfAbsent(gapKey(run.cluster, place), encodeGap(gap));
    if (result === 'created') run.result.gaps.push(gap);
  }
  await run.checkpoints.write(run.cluster, checkpoint, expected);
  notePosition(run, checkpoint);
}

/** The conditional put is the commit. Whoever wins, the batch under the key is the one that counts. */
async function put(run: Run, from: Checkpoint, to: Checkpoint, lines: Lines, gap?: Gap): Promise<Put> {
  const { archive, cluster, runId, trigger } = run;
  const place = nextPlace(from);
  const key = batchKey(cluster, place);
  const checkpoint = { ...to, nextBatch: place.batch + 1 };
  const ours: Header = {
    format: checkpoint.format,
    checkpoint,
    count: lines.count,
    sha256: lines.sha256,
    runId,
    trigger,
    gap,
    quietUntil: provenUntil(from),
  };

  const result = await archive.putIfAbsent(key, encodeBatch(ours, lines.gzip));
  const header = result === 'created' ? ours : (await findBatch(archive, cluster, place))?.header;
  if (!header) {
    throw new LogbookError(`${archive.url}/${key} was taken, and then was gone. Stop whatever deletes new batches.`);
  }
  if (header.runId !== runId) return { kind: 'taken', place, header };
  run.result.batches.push(key);
  return { kind: 'committed', place, header };
}

async function hasMoved(run: Run, checkpoint: Checkpoint): Promise<boolean> {
  const current = await run.checkpoints.load(run.cluster);
  if (current) notePosition(run, current);
  return !isDeepStrictEqual(current, checkpoint);
}

function notePosition({ result, observer }: Run, checkpoint: Checkpoint): void {
  result.resourceVersion = checkpoint.resourceVersion ?? null;
  result.coveredUntil = checkpoint.coveredUntil ?? null;
  result.caughtUp = checkpoint.pass === undefined;
  observer.onCheckpoint?.(checkpoint);
}
