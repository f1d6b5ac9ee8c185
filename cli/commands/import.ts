import type * as z from 'zod';
import type { RunResult } from '../../lambda/collect/result.js';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import { DEFAULT_FIRST_DAY, EARLIEST_PROJECTED_DAY } from '../../lambda/log/keys.js';
import { newestBatch } from '../../lambda/log/listing.js';
import { clusterName } from '../../lambda/log/location.js';
import type { Archive } from '../../lambda/log/ports.js';
import { applyRules, type Rules } from '../../lambda/rules/apply.js';
import { loadRules } from '../../lambda/rules/file.js';
import { labelKeys } from '../../lambda/rules/labels.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { MIB } from '../../lambda/sizes.js';
import { expandHome, fileFlag } from '../../lambda/stores/folder/paths.js';
import { isBucket, openStorage } from '../../lambda/stores/open.js';
import { counted, printable } from '../../lambda/text.js';
import { DAY, dayOf, formatTime } from '../../lambda/time.js';
import { archiveFlags } from '../flags.js';
import { describeUnread, EventsFile, type Unread } from '../import/events-file.js';
import { exporterColumns } from '../import/exporter-columns.js';
import { ImportDraft } from '../import/import-draft.js';
import { describeCounts } from '../output/run-result.js';
import { note, print, printJson, showProgress } from '../terminal.js';

/** As JSON. etcd takes 1.5 MB, and readers refuse a line of 16 MiB. */
const MAX_EVENT_BYTES = 7 * MIB;

const importFlags = archiveFlags.omit({ table: true }).extend({
  cluster: clusterName,
  rules: fileFlag.optional(),
  labels: labelKeys.optional(),
});

type ImportFlags = z.output<typeof importFlags>;

interface Imported extends Pick<RunResult, 'seen' | 'archived' | 'alreadyArchived' | 'filtered'> {
  skippedLines: number;
  /** The keys that were put. */
  objects: string[];
}

export async function run(options: Record<string, unknown>, paths: string[]): Promise<number> {
  const flags = parseSettings(importFlags, options, asFlag);
  const { cluster } = flags;
  const rules = await loadRules(flags.rules);
  const { archive } = await openStorage(flags);

  const total: Imported = { seen: 0, archived: 0, alreadyArchived: 0, filtered: 0, skippedLines: 0, objects: [] };
  const failed: { file: string; error: string }[] = [];
  const unread: ({ file: string } & Unread)[] = [];
  for (const path of paths) {
    const file = new EventsFile(expandHome(path));
    try {
      const { objects, ...counts } = await importFile(file, archive, flags, rules);
      total.objects.push(...objects);
      for (const name of Object.keys(counts) as (keyof typeof counts)[]) total[name] += counts[name];
      if (file.unread) unread.push({ file: file.name, ...file.unread });
      const skipped = counts.skippedLines > 0 ? `, skipped ${counted(counts.skippedLines, 'other line')}` : '';
      if (!flags.json) print(printable(`${file.name}: ${describeCounts(counts)}${skipped}`));
    } catch (error) {
      failed.push({ file: file.name, error: messageOf(error) });
      note(`kube-logbook: ${error instanceof LogbookError ? '' : `${file.name}: `}${messageOf(error)}`);
    }
  }
  if (flags.json) printJson({ cluster, ...total, failed, unread: unread.length > 0 ? unread : undefined });
  if (isBucket(archive.url) && total.archived > 0 && !(await newestBatch(archive, cluster))) {
    note(
      `${cluster} has no batch in this bucket. If it is new, Athena shows it after the next compaction, or with compact=false once it is in extraClusters.`,
    );
  }
  return failed.length === 0 ? 0 : 1;
}

/** Nothing is written until the whole file has been read. */
async function importFile(file: EventsFile, archive: Archive, flags: ImportFlags, rules?: Rules): Promise<Imported> {
  const { cluster, labels } = flags;
  const columnsOf = labels && exporterColumns(labels, rules);
  const provenance = { cluster, origin: 'import', collectedAt: formatTime(Date.now()) } as const;
  const draft = new ImportDraft(archive, cluster);
  let seen = 0;
  let filtered = 0;
  let labelled = 0;
  for await (const block of file.read()) {
    for (const { line, event } of block) {
      const record = applyRules(event, provenance, rules);
      seen += 1;
      if (record && Buffer.byteLength(record.raw) > MAX_EVENT_BYTES) {
        throw new LogbookError(
          `${file.name}, line ${line}: an Event is over 7 MiB, more than a cluster takes. Remove it.`,
        );
      }
      const columns = record && columnsOf?.(event);
      if (columns?.labels !== undefined) labelled += 1;
      if (record) await draft.add(columns ? { ...record, ...columns } : record);
      else filtered += 1;
    }
    showProgress(`${file.name}: read ${counted(seen, 'Event')}`);
  }
  const { objects, archived, marks } = await draft.commit();
  if (isBucket(archive.url)) await tellCompaction(archive, marks);
  if (file.unread) note(`${file.name}: skipped ${describeUnread(file.unread)}`);
  if (labels) warnOfLabels(file.name, labelled, draft.importedBefore);
  warnOfTimeless(file.name, draft.timeless);
  warnOfUnprojected(file.name, draft.days);
  const alreadyArchived = seen - archived - filtered;
  return { seen, archived, alreadyArchived, filtered, skippedLines: file.skippedLines, objects };
}

/** The function lists a closed day only once a day, unless it finds a mark. `compact` lists every one, so a folder needs none. */
async function tellCompaction(archive: Archive, marks: string[]): Promise<void> {
  try {
    for (const key of marks) await archive.putIfAbsent(key, Buffer.alloc(0));
  } catch (error) {
    note(`The import is stored, but Athena may take a day to show it: ${messageOf(error)}`);
  }
}

function warnOfUnprojected(name: string, days: string[]): void {
  const first = days[0] ?? EARLIEST_PROJECTED_DAY;
  const last = days.at(-1) ?? '';
  if (first < EARLIEST_PROJECTED_DAY) {
    note(
      `${name} has Events of ${first}. Compaction takes Athena back only to ${EARLIEST_PROJECTED_DAY}: deploy with -c firstDay=${first} to reach them.`,
    );
  } else if (first < DEFAULT_FIRST_DAY) {
    note(
      `${name} has Events of ${first}. Athena reaches them after the next compaction, or with compact=false, after a deploy with -c firstDay=${first}.`,
    );
  }
  if (last > dayOf(Date.now() + DAY)) {
    note(`${name} has Events of ${last}. Athena's projection ends tomorrow, and will not reach them before that day.`);
  }
}

function warnOfLabels(name: string, labelled: number, importedBefore: number): void {
  if (labelled === 0) {
    note(`${name}: no Event has any of these labels in involvedObject.labels, where an exporter would put them.`);
  } else if (importedBefore > 0) {
    note(
      `${name}: ${counted(importedBefore, 'version')} had been imported before, and got no labels now. If they have none, delete those imports from the archive, and import again.`,
    );
  }
}

function warnOfTimeless(name: string, count: number): void {
  if (count === 0) return;
  note(
    `${name}: no time was found in ${counted(count, 'Event')}, so no question with --since will find them. Times are read from lastTimestamp, firstTimestamp, eventTime, series and creationTimestamp.`,
  );
}
