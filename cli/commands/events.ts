import * as z from 'zod';
import { RECORD_COLUMNS } from '../../lambda/archive/columns.js';
import { DERIVED_COLUMNS } from '../../lambda/archive/views.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { filterFlags, OLDEST_FIRST, sqlFilters, sqlOnce } from '../../query/filters.js';
import { openReader } from '../../query/open.js';
import { printAnswer, type Row } from '../output/answer.js';
import { eventTable, TABLE_FIELDS } from '../output/event-table.js';
import { note } from '../terminal.js';

const TAIL_RULE = 'must be a whole number, 1 or more';

const eventsFlags = filterFlags.extend({
  tail: z
    .string()
    .regex(/^[1-9]\d{0,14}$/, TAIL_RULE)
    .optional(),
  output: z
    .enum(['table', 'wide', 'json', 'ndjson', 'csv'], 'must be table, wide, json, ndjson or csv')
    .default('table'),
});

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(eventsFlags, options, asFlag);
  const { database, clusters } = await openReader(flags);
  const format = flags.output === 'wide' ? 'table' : flags.output;

  const derived = DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(', ');
  const matches = `SELECT * FROM (SELECT *, ${derived} FROM events_raw) AS events
    WHERE ${sqlFilters(flags)} QUALIFY ${sqlOnce(flags.allVersions)}`;
  const tail = flags.tail ? `ORDER BY ${OLDEST_FIRST.map((it) => `${it} DESC`).join(', ')} LIMIT ${flags.tail}` : '';
  const fields = format === 'table' ? TABLE_FIELDS : RECORD_COLUMNS.map(({ name }) => name).join(', ');
  const answer = await database.ask(
    `SELECT ${fields} FROM (SELECT * FROM (${matches}) ${tail}) ORDER BY ${OLDEST_FIRST.join(', ')}`,
  );

  const show = { cluster: clusters.length > 1, namespace: !flags.namespace, wide: flags.output === 'wide' };
  const count = await (format === 'table'
    ? printAnswer(answer, format, eventTable(show))
    : printAnswer({ ...answer, blocks: asRecords(answer.blocks) }, format));
  if (count === 0) note('No archived Event matches.');
  return 0;
}

/** A record leaves out a field that has no value. */
async function* asRecords(blocks: AsyncIterable<Row[]>): AsyncGenerator<Row[]> {
  for await (const rows of blocks) {
    yield rows.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)));
  }
}
