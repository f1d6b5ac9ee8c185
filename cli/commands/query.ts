import * as z from 'zod';
import { SAVED_QUERIES } from '../../lambda/catalog/saved-queries.js';
import { LogbookError, UsageError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { savedQuery } from '../../query/answers/statements.js';
import type { ArchiveReader, Rows } from '../../query/answers/types.js';
import { QueryError, type Row } from '../../query/engines/engine.js';
import { inBlocks, printBlocks } from '../output/answer.js';
import { openReader, printHints, printNotes, readerFlags } from '../reading.js';
import { note } from '../terminal.js';

const SAVED_NAMES = SAVED_QUERIES.map(({ name }) => name);

const queryFlags = readerFlags.extend({
  name: z.string().optional(),
  like: z.string().optional(),
  output: z.enum(['table', 'json', 'ndjson', 'csv'], 'must be table, json, ndjson or csv').default('table'),
});

export async function run(options: Record<string, unknown>, [operand]: string[]): Promise<number> {
  // In `--athena "<sql>"`, the flag takes the SQL for its workgroup.
  const isMistaken = operand === undefined && typeof options.athena === 'string' && /\s/.test(options.athena);
  const flags = parseSettings(queryFlags, isMistaken ? { ...options, athena: true } : options, asFlag);
  const ask = chooseQuery(isMistaken ? String(options.athena) : operand, flags);
  const { reader } = await openReader(flags, options);
  const answer = ask(reader);
  try {
    await printNotes(answer);
    const count = await printBlocks(await answer.columns(), inBlocks(answer, flags.output), flags.output);
    if (count > 0) return 0;
  } catch (error) {
    explainFailure(error, flags);
  }
  note('No rows.');
  await printHints(answer);
  return 0;
}

/** Wrong usage is refused before anything is fetched. */
export function chooseQuery(
  given: string | undefined,
  { name, like }: { name?: string; like?: string },
): (reader: ArchiveReader) => Rows<Row> {
  if (name === undefined && given?.trim()) {
    if (like !== undefined) throw new UsageError('--like is for a saved query. Put the condition in your SQL.');
    return (reader) => reader.query(given);
  }
  if (name === undefined || given !== undefined) {
    throw new UsageError(`give either SQL in quotes, or --name with one of: ${SAVED_NAMES.join(', ')}.`);
  }
  const saved = savedQuery(name);
  return (reader) => reader.savedQuery(saved.name, { like });
}

function explainFailure(error: unknown, { athena }: z.output<typeof queryFlags>): never {
  if (!(error instanceof QueryError)) throw error;
  // The engine points at the place on the lines after its first.
  for (const line of error.message.split('\n')) if (line !== '') note(line);
  const columns = athena ? 'docs/querying.md' : '"DESCRIBE events"';
  throw new LogbookError(
    `the query failed. The tables are events, occurrences, events_raw and gaps; ${columns} lists the columns.`,
  );
}
