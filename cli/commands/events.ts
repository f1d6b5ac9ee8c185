import * as z from 'zod';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { printAnswer } from '../output/answer.js';
import { eventTable, TABLE_COLUMNS } from '../output/event-table.js';
import { filterFlags, filtersOf, openReader } from '../reading.js';
import { note } from '../terminal.js';

const TAIL_RULE = 'must be a whole number, 1 or more';

const eventsFlags = filterFlags.extend({
  tail: z
    .string()
    .regex(/^[1-9]\d{0,14}$/, TAIL_RULE)
    .transform(Number)
    .optional(),
  output: z
    .enum(['table', 'wide', 'json', 'ndjson', 'csv'], 'must be table, wide, json, ndjson or csv')
    .default('table'),
});

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(eventsFlags, options, asFlag);
  const { reader } = await openReader(flags);
  const selection = { ...filtersOf(flags), allVersions: flags.allVersions, tail: flags.tail };

  let count: number;
  if (flags.output === 'table' || flags.output === 'wide') {
    const show = { cluster: reader.clusters.length > 1, namespace: !flags.namespace, wide: flags.output === 'wide' };
    count = await printAnswer(reader.events({ ...selection, columns: TABLE_COLUMNS }), 'table', eventTable(show));
  } else {
    count = await printAnswer(reader.events(selection), flags.output);
  }
  if (count === 0) note('No archived Event matches.');
  return 0;
}
