import { writeFile } from 'node:fs/promises';
import { explainFileError } from '../../lambda/adapters/folder/files.js';
import { fileFlag } from '../../lambda/adapters/folder/paths.js';
import { LogbookError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { counted, formatCount } from '../../lambda/text.js';
import type { Filters } from '../../query/filters.js';
import type { ArchiveReader } from '../../query/types.js';
import { filterFlags, filtersOf, openReader } from '../reading.js';
import { encodeVersions, TEXT_FIELDS, type Version } from '../report/data.js';
import { renderReport } from '../report/html.js';
import { note } from '../terminal.js';

/** Past this, the file is too large to attach and the page too slow to use. */
const MAX_RECORDS = 250_000;

const reportFlags = filterFlags.extend({ out: fileFlag });

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(reportFlags, options, asFlag);
  const { reader, range } = await openReader(flags);
  const versions = await readVersions(reader, filtersOf(flags));
  const html = await renderReport({
    title: `Events of ${options.for ? `${options.for} in ` : ''}${reader.clusters.join(', ')}`,
    filters: ['namespace', 'for', 'types', 'reason', 'grep'].flatMap((key) =>
      options[key] ? `${asFlag(key)} ${options[key]}` : [],
    ),
    warnings: reader.coverage.warnings,
    createdAt: Date.now(),
    ...range,
    allVersions: flags.allVersions,
    gaps: reader.coverage.gaps.map((gap) => ({
      start: Date.parse(gap.gap_start),
      end: Date.parse(gap.gap_end),
      reason: gap.reason,
    })),
    ...encodeVersions(versions),
  });
  await writeFile(flags.out, html).catch((error: unknown) => {
    throw explainFileError(error, 'write', flags.out);
  });
  note(`Wrote ${flags.out}, with ${counted(versions.length, 'record')}.`);
  return 0;
}

async function readVersions(reader: ArchiveReader, filters: Filters): Promise<Version[]> {
  const versions: Version[] = [];
  for await (const row of reader.occurrences({ ...filters, limit: MAX_RECORDS + 1 })) {
    const texts = Object.fromEntries(TEXT_FIELDS.map((name) => [name, row[name] ?? '']));
    versions.push({ ...row, ...texts, time: Date.parse(row.time) } as Version);
  }
  if (versions.length <= MAX_RECORDS) return versions;
  throw new LogbookError(
    `over ${formatCount(MAX_RECORDS)} records match, the limit for a report. Narrow them with --since, -n, --for or --types.`,
  );
}
