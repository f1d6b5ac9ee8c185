import * as z from 'zod';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import type { Rows } from '../../query/answers/types.js';
import type { Row } from '../../query/engines/engine.js';
import { inBlocks, printBlocks } from '../output/answer.js';
import { eventTable, TABLE_COLUMNS, WIDE_COLUMNS } from '../output/event-table.js';
import { filterFlags, filtersOf, openReader, printHints, printNotes } from '../reading.js';
import { note } from '../terminal.js';

const TAIL_RULE = 'must be a whole number, 1 or more. With --watch it may be 0';

const eventsFlags = filterFlags
  .extend({
    tail: z
      .string()
      .regex(/^(0|[1-9]\d{0,14})$/, TAIL_RULE)
      .transform(Number)
      .optional(),
    output: z
      .enum(['table', 'wide', 'json', 'ndjson', 'csv'], 'must be table, wide, json, ndjson or csv')
      .default('table'),
    watch: z.boolean().default(false),
  })
  .refine(({ tail, watch }) => tail !== 0 || watch, { path: ['tail'], error: TAIL_RULE });

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(eventsFlags, options, asFlag);
  const { reader } = await openReader(flags, options);
  const selection = { ...filtersOf(flags), allVersions: flags.allVersions };

  const format = flags.output === 'wide' ? 'table' : flags.output;
  const hasOneNamespace = [flags.namespace ?? []].flat().length === 1;
  // A watch also takes up a cluster that appears later.
  const hasClusters = reader.clusters.length > 1 || (flags.watch && flags.cluster === undefined);
  const show = { cluster: hasClusters, namespace: !hasOneNamespace, wide: flags.output === 'wide' };
  const layout = format === 'table' ? eventTable(show) : undefined;
  const columns = layout && (show.wide ? WIDE_COLUMNS : TABLE_COLUMNS);
  const chosen = { ...selection, ...(columns && { columns }) };
  // With --tail 0, one row is still asked for: an empty answer is what brings the hints about a mistyped filter.
  const answer: Rows<Row> = reader.events({ ...chosen, tail: flags.tail === 0 ? 1 : flags.tail });
  await printNotes(answer);

  async function* blocks(): AsyncGenerator<Row[]> {
    let isEmpty = true;
    for await (const rows of inBlocks(answer)) {
      isEmpty = false;
      if (flags.tail !== 0) yield rows;
    }
    if (isEmpty) {
      note(`No archived Event matches${flags.watch ? ' yet' : ''}.`);
      await printHints(answer);
    }
    if (flags.watch) yield* reader.watch({ ...chosen, onWarning: note });
  }
  // A list would never end. As kubectl does, a watch prints one object after another.
  await printBlocks(await answer.columns(), blocks(), flags.watch && format === 'json' ? 'ndjson' : format, layout);
  return 0;
}
