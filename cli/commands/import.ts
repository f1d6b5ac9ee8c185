import * as z from 'zod';
import { expandHome, fileFlag } from '../../lambda/adapters/folder/paths.js';
import { DEFAULT_FIRST_DAY } from '../../lambda/archive/keys.js';
import { clusterName } from '../../lambda/archive/location.js';
import { newestBatch } from '../../lambda/archive/log.js';
import type { Archive } from '../../lambda/archive/ports.js';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import { applyRules, type Rules } from '../../lambda/rules/apply.js';
import { loadRules } from '../../lambda/rules/file.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { counted, printable } from '../../lambda/text.js';
import { DAY, dayOf, formatTime } from '../../lambda/time.js';
import { isBucket, openStorage } from '../../query/storage.js';
import { describeUnread, EventsFile, type Unread } from '../import/events-file.js';
import { ImportDraft } from '../import/import-draft.js';
import { describeCounts } from '../output/run-summary.js';
import { storageFlags } from '../storage-flags.js';
import { note, print, printJson, showProgress } from '../terminal.js';

/** As JSON. etcd takes 1.5 MB, and readers refuse a line of 16 MiB. */
const MAX_EVENT_BYTES = 7 * 1024 * 1024;

const importFlags = z.object({
  archive: storageFlags.shape.archive,
  cluster: clusterName,
  rules: fileFlag.optional(),
  json: z.boolean().default(false),
});

interface Imported {
  seen: number;
  archived: number;
  alreadyArchived: number;
  filtered: number;
  skippedLines: number;
  /** The keys that were put. */
  objects: string[];
}

export async function run(options: Record<string, unknown>, paths: string[]): Promise<number> {
  const flags = parseSettings(importFlags, options, asFlag);
  const { cluster } = flags;
  const rules = await loadRules(flags.rules);
  const { archive } = await openStorage({ archive: flags.archive });

  const total: Imported = { seen: 0, archived: 0, alreadyArchived: 0, filtered: 0, skippedLines: 0, objects: [] };
  const failed: { file: string; error: string }[] = [];
  const unread: ({ file: string } & Unread)[] = [];
  for (const path of paths) {
    const file = new EventsFile(expandHome(path));
    try {
      const { objects, ...counts } = await importFile(file, archive, cluster, rules);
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
    note(`${cluster} has no batch in this bucket. Unless it has a collector, add it to extraClusters for Athena.`);
  }
  return failed.length === 0 ? 0 : 1;
}

/** Nothing is written until the whole file has been read. */
async function importFile(file: EventsFile, archive: Archive, cluster: string, rules?: Rules): Promise<Imported> {
  const provenance = { cluster, origin: 'import', collectedAt: formatTime(Date.now()) } as const;
  const draft = new ImportDraft(archive, cluster);
  let seen = 0;
  let filtered = 0;
  for await (const block of file.read()) {
    for (const { line, event } of block) {
      const record = applyRules(event, provenance, rules);
      seen += 1;
      if (record && Buffer.byteLength(record.raw) > MAX_EVENT_BYTES) {
        throw new LogbookError(
          `${file.name}, line ${line}: an Event is over 7 MiB, more than a cluster takes. Remove it.`,
        );
      }
      if (record) await draft.add(record);
      else filtered += 1;
    }
    showProgress(`${file.name}: read ${counted(seen, 'Event')}`);
  }
  const { objects, archived } = await draft.commit();
  if (file.unread) note(`${file.name}: skipped ${describeUnread(file.unread)}`);
  warnOfEncoding(file);
  warnOfMisfiled(file.name, [...draft.misfiledIn]);
  warnOfUnprojected(file.name, draft.days);
  return {
    seen,
    archived,
    alreadyArchived: seen - archived - filtered,
    filtered,
    skippedLines: file.skippedLines,
    objects,
  };
}

function warnOfEncoding({ name, windows1252 }: EventsFile): void {
  if (!windows1252) return;
  const { firstLine, lines } = windows1252;
  const others = lines > 1 ? ` and ${counted(lines - 1, 'later line')}` : '';
  note(
    `${name}, line ${firstLine}${others}: not UTF-8, so read as Windows-1252. Check any letters that are not ASCII.`,
  );
}

function warnOfMisfiled(name: string, keys: string[]): void {
  if (keys.length === 0) return;
  note(
    `${name} has Events that an earlier import stored without their time, so they were not added again. To correct them, delete ${keys.join(' and ')} from the archive, and import the same files again.`,
  );
}

function warnOfUnprojected(name: string, days: string[]): void {
  const first = days[0] ?? DEFAULT_FIRST_DAY;
  const last = days.at(-1) ?? '';
  if (first < DEFAULT_FIRST_DAY) {
    note(
      `${name} has Events of ${first}. Athena's projection starts at firstDay, by default ${DEFAULT_FIRST_DAY}: deploy with -c firstDay=${first} to reach them.`,
    );
  }
  if (last > dayOf(Date.now() + DAY)) {
    note(`${name} has Events of ${last}. Athena's projection ends tomorrow, and will not reach them before that day.`);
  }
}
