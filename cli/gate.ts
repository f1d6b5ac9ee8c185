// `summary` as a gate for a pipeline. It passes only on evidence.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { provenTime } from '../lambda/log/checkpoint.js';
import { newestBatch } from '../lambda/log/listing.js';
import { openStorage, type Storage, selectClusters } from '../lambda/stores/open.js';
import { counted } from '../lambda/text.js';
import { formatTime, SECOND } from '../lambda/time.js';
import type { ArchiveReader, Filters, Summary } from '../query/index.js';
import { commaList, printHints } from './reading.js';
import { note, showProgress } from './terminal.js';

const [PASSED, FAILED, CANNOT_TELL] = [0, 3, 4];

const POLL = 2 * SECOND;

const RULE = 'must be one or more of new, worse, recent and usual, such as new,worse,recent';

export const failOnFlag = commaList(z.array(z.enum(['new', 'worse', 'recent', 'usual'], RULE), RULE).min(1, RULE));

/** Gives the exit code, and says why. */
export async function gate(
  reader: ArchiveReader,
  filters: Filters & { selector?: string },
  summary: Summary,
  failOn: string[],
): Promise<number> {
  const failing = summary.findings.filter(({ status }) => failOn.includes(status));
  if (failing.length > 0) {
    note(`Failed: ${counted(failing.length, 'finding')} with the status ${failOn.join(' or ')}.`);
    return FAILED;
  }
  const doubt = doubtAbout(summary) ?? (await aboutFilters(reader, filters));
  note(doubt ? `Cannot tell: ${doubt}` : `Passed: nothing is ${failOn.join(' or ')}.`);
  return doubt ? CANNOT_TELL : PASSED;
}

function doubtAbout({ isCovered, coveredUntil, until, findings }: Summary): string | undefined {
  if (coveredUntil !== null && coveredUntil < until && !isCovered) {
    return `the archive ends at ${coveredUntil}, before the range does. Give it time with --wait, and for a bucket pass --from or --table.`;
  }
  if (!isCovered) return 'the archive does not cover all of the range.';
  const unknown = findings.filter(({ status }) => status === 'unknown');
  return unknown.length > 0
    ? `the baseline is too short for the status of ${counted(unknown.length, 'finding')}.`
    : undefined;
}

/** A healthy range has no warning, so the types are left out of it. One wrong name in a list counts too. */
async function aboutFilters(
  reader: ArchiveReader,
  { types, selector, ...filters }: Filters & { selector?: string },
): Promise<string | undefined> {
  const named = reader.events({ ...filters, types });
  const hasWrongName = (await named.hints()).some(({ option }) => option !== 'grep');
  let hasMatch = false;
  for await (const _ of reader.events({ ...filters, tail: 1, columns: ['count'] })) hasMatch = true;
  const isFiltered = [selector, ...Object.values(filters)].some((it) => it !== undefined);
  if (!hasWrongName && (hasMatch || !isFiltered)) return undefined;
  await printHints(named);
  return 'a filter matches no Event of any type in the range. Check its spelling, and that the deploy changed something.';
}

interface Awaited {
  archive: string;
  table?: string;
  cluster?: string;
  until?: number;
}

/** It ends in silence when the time is up: the summary then tells how far the archive goes. */
export async function waitUntilCovered({ until = 0, cluster, ...where }: Awaited, wait: number): Promise<void> {
  const deadline = Date.now() + wait;
  const storage = await openStorage(where);
  try {
    const clusters = await selectClusters(storage, cluster);
    while (Date.now() < deadline) {
      const ends = await Promise.all(clusters.map((it) => endOf(storage, it)));
      if (ends.every((end) => end >= until)) return;
      showProgress(`waiting for the archive to cover ${formatTime(until)}`);
      await sleep(Math.min(POLL, Math.max(0, deadline - Date.now())));
    }
  } finally {
    storage.close();
  }
}

async function endOf({ archive, checkpoints }: Storage, cluster: string): Promise<number> {
  const checkpoint = (await checkpoints?.load(cluster)) ?? (await newestBatch(archive, cluster))?.header.checkpoint;
  return checkpoint ? provenTime(checkpoint) : 0;
}
