// What `events`, `summary`, `query` and `report` have in common.

import * as z from 'zod';
import { messageOf } from '../lambda/errors.js';
import { clusterName } from '../lambda/log/location.js';
import { asFlag } from '../lambda/settings.js';
import { athenaSetting, isBucket } from '../lambda/stores/open.js';
import { counted, formatCount } from '../lambda/text.js';
import { DAY } from '../lambda/time.js';
import { type Filters, filtersSchema } from '../query/answers/filters.js';
import type { ArchiveReader, Rows } from '../query/answers/types.js';
import { selectorText } from '../query/engines/selector.js';
import { openArchive } from '../query/open.js';
import { checkRange, EARLIEST, type Range } from '../query/plan/range.js';
import { AthenaMeter, archiveForAthena, warnIfLarge } from './athena.js';
import { beforeExit } from './exit.js';
import { storageFlags } from './storage-flags.js';
import { note, showProgress } from './terminal.js';
import { rangeFlags } from './time-flags.js';

export const readerFlags = rangeFlags.extend({
  archive: storageFlags.shape.archive,
  athena: athenaSetting.default(false),
  cluster: clusterName.optional(),
  selector: selectorText.optional(),
});

function commaList<T>(list: z.ZodType<T>): z.ZodType<T> {
  const split = (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []);
  return z.preprocess((it) => (typeof it === 'string' ? split(it) : it), list);
}

const { namespace, types, reasons, ...plainFilters } = filtersSchema.shape;

/** Of `events`, `summary` and `report`. */
export const filterFlags = readerFlags.extend({
  ...plainFilters,
  namespace: commaList(namespace.unwrap()).optional(),
  types: commaList(types.unwrap()).optional(),
  reason: commaList(reasons.unwrap()).optional(),
  allVersions: z.boolean().default(false),
});

export function filtersOf(flags: z.output<typeof filterFlags>): Filters {
  return { namespace: flags.namespace, for: flags.for, types: flags.types, reasons: flags.reason, grep: flags.grep };
}

/** Says on stderr what the archive may lack before any answer, since a pipe that closes ends the process. */
export async function openReader(
  flags: z.output<typeof readerFlags>,
  options: Record<string, unknown>,
): Promise<{ reader: ArchiveReader; range: Range }> {
  checkRange(flags, asFlag);
  const { athena } = flags;
  const archive = athena ? await archiveForAthena(athena, flags.archive, options.archive !== undefined) : flags.archive;
  const range = rangeOf({ ...flags, archive });
  const meter = new AthenaMeter();
  const stop = new AbortController();
  const opening = openArchive({
    archive,
    athena,
    cluster: flags.cluster,
    since: asDate(range.since),
    until: asDate(range.until),
    selector: flags.selector,
    signal: stop.signal,
    onProgress({ objectsRead, objectsTotal }) {
      showProgress(`reading ${archive}: ${formatCount(objectsRead)} of ${counted(objectsTotal, 'object')}`);
    },
    onFetch: (size) => warnIfLarge(archive, size),
    onAthena: meter.onAthena,
  });
  let printed = 0;
  const printWarnings = ({ coverage }: ArchiveReader): void => {
    for (const warning of coverage.warnings.slice(printed)) note(warning);
    printed = coverage.warnings.length;
  };
  // The reader's work folder holds Event text, and Athena bills a query that is left running.
  beforeExit(async () => {
    stop.abort();
    const opened = await opening.catch(() => undefined);
    await opened?.close().catch((error: unknown) => note(messageOf(error)));
    // A question that fetches more days can meet more to warn of.
    if (opened) printWarnings(opened);
    meter.printTotal();
  });
  const reader = await opening;
  printWarnings(reader);
  return { reader, range };
}

/** Says what an answer may lack, and gives the same lines. As with coverage, that comes before the answer. */
export async function printNotes(answer: Rows<unknown>): Promise<string[]> {
  const messages = (await answer.notes()).map(({ message }) => message);
  for (const message of messages) note(message);
  return messages;
}

/** For an answer that was empty. */
export async function printHints(answer: Rows<unknown>): Promise<void> {
  for (const { option, message } of await answer.hints()) {
    note(`${asFlag(option === 'reasons' ? 'reason' : option)}: ${message}`);
  }
}

/** A bucket can hold years, and each object costs a request. */
function rangeOf({ archive, since, until }: z.output<typeof readerFlags>): Range {
  if (since !== undefined || !isBucket(archive)) return { since, until };
  note(`Reading the ${until ? '24 hours before --until' : 'last 24 hours'} of the bucket. Pass --since for more.`);
  return { since: Math.max(EARLIEST, (until ?? Date.now()) - DAY), until };
}

function asDate(ms: number | undefined): Date | undefined {
  return ms === undefined ? undefined : new Date(ms);
}
