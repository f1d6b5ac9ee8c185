import * as z from 'zod';
import { asFlag, duration, parseSettings } from '../../lambda/settings.js';
import { baselineSetting } from '../../query/answers/summary/summary.js';
import { archiveFlags } from '../flags.js';
import { failOnFlag, gate, waitUntilCovered } from '../gate.js';
import { summaryMarkdown } from '../output/summary-markdown.js';
import { summaryTable } from '../output/summary-table.js';
import { filterFlags, filtersOf, openReader, printHints, printNotes } from '../reading.js';
import { note, print, printJson } from '../terminal.js';

const summaryFlags = filterFlags
  .extend({
    table: archiveFlags.shape.table,
    baseline: baselineSetting,
    output: z.enum(['table', 'markdown', 'json'], 'must be table, markdown or json').default('table'),
    all: z.boolean().default(false),
    failOn: failOnFlag.optional(),
    wait: duration.optional(),
  })
  .refine(({ failOn, since }) => !failOn || since !== undefined, {
    path: ['failOn'],
    error: 'needs --since, such as --since 10m',
  });

export async function run(options: Record<string, unknown>): Promise<number> {
  const { table, failOn, wait, ...given } = parseSettings(summaryFlags, options, asFlag);
  const needsEnd = failOn !== undefined || wait !== undefined;
  // The table takes a right of its own, and matters only where the last minute does.
  const flags = needsEnd ? { ...given, table, until: given.until ?? Date.now() } : given;
  if (wait !== undefined) await waitUntilCovered(flags, wait);
  const { reader, range } = await openReader(flags, options);
  const filters = filtersOf(flags);
  const matching = reader.events({ ...filters, types: filters.types ?? ['Warning'] });
  const notes = await printNotes(matching);
  const summary = await reader.summary({ ...filters, baseline: flags.baseline });
  for (const warning of summary.warnings) note(warning);
  if (range.since === undefined) note('Pass --since, such as --since 2h, to see what is new.');

  const { since, until, coveredUntil, gaps, findings } = summary;
  const view = { clusters: reader.clusters, showsAll: flags.all };
  const warnings = [...reader.coverage.warnings, ...notes, ...summary.warnings];
  if (flags.output === 'json') printJson({ since, until, coveredUntil, gaps, warnings, findings });
  else print(flags.output === 'table' ? summaryTable(summary, view) : summaryMarkdown(summary, view, warnings));
  if (failOn) return gate(reader, { ...filters, selector: flags.selector }, summary, failOn);
  if (findings.length === 0) await printHints(matching);
  return 0;
}
