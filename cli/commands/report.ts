import { writeFile } from 'node:fs/promises';
import { explainFileError } from '../../lambda/adapters/folder/files.js';
import { fileFlag } from '../../lambda/adapters/folder/paths.js';
import { LogbookError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { counted, formatCount } from '../../lambda/text.js';
import { EVENT_IDENTITY, type Filters, filterFlags, OLDEST_FIRST, sqlFilters, sqlOnce } from '../../query/filters.js';
import { openReader, type Reader } from '../../query/open.js';
import { RECORD_TIME } from '../../query/range.js';
import { encodeVersions, TEXT_FIELDS, type Version } from '../report/data.js';
import { renderReport } from '../report/html.js';
import { note } from '../terminal.js';

/** Past this, the file is too large to attach and the page too slow to use. */
const MAX_RECORDS = 250_000;

const reportFlags = filterFlags.extend({ out: fileFlag });

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(reportFlags, options, asFlag);
  const reader = await openReader(flags);
  const versions = await readVersions(reader, flags);
  const html = await renderReport({
    title: `Events of ${options.for ? `${options.for} in ` : ''}${reader.clusters.join(', ')}`,
    filters: ['namespace', 'for', 'types', 'reason', 'grep'].flatMap((key) =>
      options[key] ? `${asFlag(key)} ${options[key]}` : [],
    ),
    warnings: reader.warnings,
    createdAt: Date.now(),
    ...reader.range,
    allVersions: flags.allVersions,
    gaps: reader.gaps.map((gap) => ({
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

async function readVersions({ database }: Reader, filters: Filters): Promise<Version[]> {
  // Of a version that is there twice, the copy that carries its occurrences is the one to keep.
  const { blocks } = await database.ask(`
    SELECT epoch_ms(${RECORD_TIME}) AS time, count, occurrences, dense_rank() OVER (ORDER BY ${EVENT_IDENTITY}) AS event,
      ${TEXT_FIELDS.map((name) => `coalesce(${name}, '') AS ${name}`).join(', ')}
    FROM (SELECT * FROM occurrences WHERE ${sqlFilters(filters)} QUALIFY ${sqlOnce(true, 'occurrences DESC')})
    ORDER BY ${OLDEST_FIRST.join(', ')} LIMIT ${MAX_RECORDS + 1}`);
  const versions: Version[] = [];
  for await (const rows of blocks) versions.push(...(rows as Version[]));
  if (versions.length <= MAX_RECORDS) return versions;
  throw new LogbookError(
    `over ${formatCount(MAX_RECORDS)} records match, the limit for a report. Narrow them with --since, -n, --for or --types.`,
  );
}
