// What `events`, `summary`, `trends`, `query` and `report` have in common.

import * as z from 'zod';
import { ATHENA_NAME_START } from '../lambda/catalog/projection.js';
import { messageOf, UsageError } from '../lambda/errors.js';
import { asFlag } from '../lambda/settings.js';
import { athenaSetting, isBucket } from '../lambda/stores/open.js';
import { counted, formatBytes, formatCount } from '../lambda/text.js';
import { DAY } from '../lambda/time.js';
import { type Filters, filtersSchema } from '../query/answers/filters.js';
import { trendsOptions } from '../query/answers/trends.js';
import type { ArchiveReader, OpenOptions, Rows } from '../query/answers/types.js';
import type { AthenaProgress, FetchSize } from '../query/engines/engine.js';
import { selectorText } from '../query/engines/selector.js';
import { openArchive } from '../query/open.js';
import { checkRange, EARLIEST, type Range } from '../query/plan/range.js';
import { columnList } from '../query/reader.js';
import { beforeExit } from './exit.js';
import { archiveFlags, rangeFlags } from './flags.js';
import { note, showProgress } from './terminal.js';

/** Past either, fetching takes minutes, and an answer may need gigabytes of memory. */
const LARGE: FetchSize = { objects: 20_000, bytes: 500e6 };

export const readerFlags = rangeFlags.extend({
  archive: archiveFlags.shape.archive,
  athena: athenaSetting.default(false),
  cluster: archiveFlags.shape.cluster,
  selector: selectorText.optional(),
});

export function commaList<T>(list: z.ZodType<T>): z.ZodType<T> {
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

export const columnsFlag = commaList(columnList).optional();

export const trendsFlags = filterFlags.extend({
  ...trendsOptions.pick({ per: true }).shape,
  by: commaList(trendsOptions.shape.by),
});

export const TRENDS_RANGE = 28 * DAY;

export function filtersOf(flags: z.output<typeof filterFlags>): Filters {
  return { namespace: flags.namespace, for: flags.for, types: flags.types, reasons: flags.reason, grep: flags.grep };
}

/** Says on stderr what the archive may lack before any answer, since a pipe that closes ends the process. */
export async function openReader(
  flags: z.output<typeof readerFlags> & Pick<OpenOptions, 'table' | 'prefetch'>,
  options: Record<string, unknown>,
): Promise<{ reader: ArchiveReader; range: Range }> {
  checkRange(flags, asFlag);
  const { athena } = flags;
  const archive = athena ? await archiveForAthena(athena, flags.archive, options.archive !== undefined) : flags.archive;
  const range = rangeOf({ ...flags, archive });
  const meter = athenaMeter();
  const stop = new AbortController();
  const opening = openArchive({
    archive,
    table: flags.table,
    prefetch: flags.prefetch,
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

export function asDate(ms: number | undefined): Date | undefined {
  return ms === undefined ? undefined : new Date(ms);
}

/** A stack's workgroup knows its bucket, so it needs no `--archive`. */
async function archiveForAthena(athena: true | string, archive: string, isGiven: boolean): Promise<string> {
  const namesStack = athena !== true && athena.startsWith(ATHENA_NAME_START);
  if (isGiven || !namesStack) {
    if (isBucket(archive)) return archive;
    throw new UsageError(
      `Athena cannot read the folder ${archive}. Pass --archive s3://<bucket>, or only the stack's workgroup, as in --athena kube-logbook-prod.`,
    );
  }
  const { findTables } = await import('../query/engines/athena/find-tables.js');
  return (await findTables({ workgroup: athena }, new AbortController().signal)).archive;
}

/** Shows what a command's queries have scanned, which is what Athena bills. */
function athenaMeter(): { onAthena(progress: AthenaProgress): void; printTotal(): void } {
  const scanned = new Map<string, number>();
  const began = Date.now();
  const total = (): string => formatBytes([...scanned.values()].reduce((sum, bytes) => sum + bytes, 0));
  return {
    onAthena({ queryId, state, bytesScanned }) {
      scanned.set(queryId, bytesScanned);
      const seconds = Math.round((Date.now() - began) / 1000);
      showProgress(`Athena: ${state.toLowerCase()}, ${total()} scanned, ${seconds} s. Ctrl-C stops it`);
    },
    printTotal() {
      if (scanned.size > 0) note(`Athena scanned ${total()} for ${counted(scanned.size, 'statement')}.`);
    },
  };
}

/** Says so before the wait, and goes on. */
export function warnIfLarge(archive: string, { objects, bytes }: FetchSize): void {
  if (objects <= LARGE.objects && bytes <= LARGE.bytes) return;
  const fix = isBucket(archive) ? 'add --athena to run it in AWS' : 'run "kube-logbook compact" first';
  note(
    `This is a lot for one machine: ${counted(objects, 'object')} and ${formatBytes(bytes)} to read. Wait, or stop it with Ctrl-C and narrow the range, or ${fix}.`,
  );
}
