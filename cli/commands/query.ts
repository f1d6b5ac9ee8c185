import * as z from 'zod';
import { SAVED_QUERIES } from '../../lambda/archive/saved-queries.js';
import { sqlText } from '../../lambda/archive/views.js';
import { LogbookError, messageOf, UsageError } from '../../lambda/errors.js';
import { asFlag, didYouMean, parseSettings } from '../../lambda/settings.js';
import { openReader, readerFlags } from '../../query/open.js';
import { daysOf, type Range } from '../../query/range.js';
import { printAnswer } from '../output/answer.js';
import { note } from '../terminal.js';

const SAVED_NAMES = SAVED_QUERIES.map(({ name }) => name);

const queryFlags = readerFlags.extend({
  name: z.string().optional(),
  like: z.string().optional(),
  output: z.enum(['table', 'json', 'ndjson', 'csv'], 'must be table, json, ndjson or csv').default('table'),
});

export async function run(options: Record<string, unknown>, [given]: string[]): Promise<number> {
  const flags = parseSettings(queryFlags, options, asFlag);
  const sqlFor = chooseSql(given, flags);
  const { database, range } = await openReader(flags);
  const answer = await database.ask(sqlFor(range)).catch((error: unknown) => {
    // DuckDB points at the place on the lines after its first.
    for (const line of messageOf(error).split('\n')) if (line !== '') note(line);
    throw new LogbookError(
      'the query failed. The tables are events, occurrences, events_raw and gaps; "DESCRIBE events" lists the columns.',
    );
  });
  if ((await printAnswer(answer, flags.output)) === 0) note('No rows.');
  return 0;
}

function chooseSql(given: string | undefined, { name, like }: z.output<typeof queryFlags>): (range: Range) => string {
  if (name === undefined && given?.trim()) {
    if (like !== undefined) throw new UsageError('--like is for a saved query. Put the condition in your SQL.');
    return () => given;
  }
  if (name === undefined || given !== undefined) {
    throw new UsageError(`give either SQL in quotes, or --name with one of: ${SAVED_NAMES.join(', ')}.`);
  }
  const saved = SAVED_QUERIES.find((query) => query.name === name);
  if (!saved) throw new UsageError(`there is no saved query "${name}". ${didYouMean(name, SAVED_NAMES)}`);
  return (range) => {
    const { firstDay, lastDay } = daysOf(range);
    return saved.sql({ firstDay: sqlText(firstDay), lastDay: sqlText(lastDay), like: like ?? '%' });
  };
}
