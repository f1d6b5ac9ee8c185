import * as z from 'zod';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import type { Trends } from '../../query/answers/types.js';
import type { Row } from '../../query/engines/engine.js';
import { printBlocks } from '../output/answer.js';
import { trendsMarkdown, trendsTable } from '../output/trends.js';
import { filtersOf, openReader, printHints, TRENDS_RANGE, trendsFlags } from '../reading.js';
import { note, print } from '../terminal.js';

const FORMATS = ['table', 'markdown', 'json', 'ndjson', 'csv'] as const;

const commandFlags = trendsFlags.extend({
  output: z.enum(FORMATS, 'must be table, markdown, json, ndjson or csv').default('table'),
});

export async function run(options: Record<string, unknown>): Promise<number> {
  const { by, per, output, ...flags } = parseSettings(commandFlags, options, asFlag);
  const { since = (flags.until ?? Date.now()) - TRENDS_RANGE } = flags;
  const { reader } = await openReader({ ...flags, since, prefetch: false }, options);
  const filters = filtersOf(flags);
  const trends = await reader.trends({ ...filters, by, per });
  for (const warning of trends.warnings) note(warning);

  if (output === 'markdown') print(trendsMarkdown(trends, by, [...reader.coverage.warnings, ...trends.warnings]));
  else if (output !== 'table') await printBlocks(['period', ...by, 'occurrences', 'covered'], rowsOf(trends), output);
  else if (trends.series.length > 0) print(trendsTable(trends, by));
  if (trends.series.length === 0) {
    note(`No archived ${filters.types ? 'Event' : 'warning'} matches.`);
    await printHints(reader.events(filters));
  }
  return 0;
}

async function* rowsOf({ periods, series }: Trends): AsyncGenerator<Row[]> {
  for (const { group, occurrences, covered } of series) {
    yield periods.map((period, at) => ({ period, ...group, occurrences: occurrences[at], covered: covered[at] }));
  }
}
