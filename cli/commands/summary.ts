import * as z from 'zod';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { baselineSetting, DEFAULT_TYPES } from '../../query/answers/summary/summary.js';
import { summaryMarkdown } from '../output/summary-markdown.js';
import { summaryTable } from '../output/summary-table.js';
import { filterFlags, filtersOf, openReader, printHints, printNotes } from '../reading.js';
import { note, print, printJson } from '../terminal.js';

const summaryFlags = filterFlags.extend({
  baseline: baselineSetting,
  output: z.enum(['table', 'markdown', 'json'], 'must be table, markdown or json').default('table'),
  all: z.boolean().default(false),
});

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(summaryFlags, options, asFlag);
  const { reader, range } = await openReader(flags, options);
  const filters = filtersOf(flags);
  const matching = reader.events({ ...filters, types: filters.types ?? DEFAULT_TYPES });
  const notes = await printNotes(matching);
  const summary = await reader.summary({ ...filters, baseline: flags.baseline });
  for (const warning of summary.warnings) note(warning);
  if (range.since === undefined) note('Pass --since, such as --since 2h, to see what is new.');

  const { since, until, gaps, findings } = summary;
  const view = { clusters: reader.clusters, showsAll: flags.all };
  const caveats = [...reader.coverage.warnings, ...notes, ...summary.warnings];
  if (flags.output === 'json') printJson({ since, until, gaps, findings });
  else print(flags.output === 'table' ? summaryTable(summary, view) : summaryMarkdown(summary, view, caveats));
  if (findings.length === 0) await printHints(matching);
  return 0;
}
