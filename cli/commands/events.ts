import * as z from 'zod';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { formatDuration } from '../../lambda/time.js';
import type { Rows } from '../../query/answers/types.js';
import type { Row } from '../../query/engines/engine.js';
import { asText, inBlocks, type Layout, printBlocks } from '../output/answer.js';
import { shortExit } from '../output/summary-wording.js';
import { columnsFlag, filterFlags, filtersOf, openReader, printHints, printNotes } from '../reading.js';
import { hasColour, localTime, localZone, note } from '../terminal.js';

/** The columns that the table needs. */
const TABLE_COLUMNS = [
  'cluster',
  'namespace',
  'last_seen',
  'first_seen',
  'count',
  'type',
  'reason',
  'kind',
  'name',
  'message',
  'exit_reason',
  'exit_code',
] as const;

/** Apart, since finding each Event's node takes time. */
const WIDE_COLUMNS = [...TABLE_COLUMNS, 'container', 'node', 'component'] as const;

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
    columns: columnsFlag,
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
  const layout = format === 'table' && !flags.columns ? eventTable(show) : undefined;
  const columns = flags.columns ?? (layout && (show.wide ? WIDE_COLUMNS : TABLE_COLUMNS));
  const chosen = { ...selection, ...(columns && { columns }) };
  // With --tail 0, one row is still asked for: an empty answer is what brings the hints about a mistyped filter.
  const answer: Rows<Row> = reader.events({ ...chosen, tail: flags.tail === 0 ? 1 : flags.tail });
  await printNotes(answer);

  async function* blocks(): AsyncGenerator<Row[]> {
    let isEmpty = true;
    for await (const rows of inBlocks(answer, format)) {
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

/** The columns of `kubectl events`. Times are by the clock, since "5h ago" is of no use in a postmortem. */
function eventTable(show: { cluster: boolean; namespace: boolean; wide: boolean }): Layout {
  const field = (name: string) => (row: Row) => asText(row[name]);
  const columns: [boolean, string, (row: Row) => string][] = [
    [show.cluster, 'CLUSTER', field('cluster')],
    [show.namespace, 'NAMESPACE', field('namespace')],
    [true, `LAST SEEN (${localZone()})`, lastSeen],
    [true, 'TYPE', field('type')],
    [true, 'REASON', field('reason')],
    [true, 'OBJECT', (row) => `${asText(row.kind)}/${asText(row.name)}`],
    [show.wide, 'CONTAINER', field('container')],
    [show.wide, 'NODE', field('node')],
    [show.wide, 'SOURCE', field('component')],
    [true, 'MESSAGE', message],
  ];
  const shown = columns.filter(([isShown]) => isShown);
  return {
    headings: shown.map(([, heading]) => heading),
    cells: (row) => shown.map(([, , cell]) => cell(row)),
    paint: (line, row) => (hasColour() && /^warning$/i.test(asText(row.type)) ? `\x1b[33m${line}\x1b[0m` : line),
  };
}

function message({ message, exit_reason, exit_code }: Row): string {
  const exit = shortExit(exit_reason, exit_code);
  return asText(message).trim() + (exit && ` [last exit: ${exit}]`);
}

function lastSeen({ last_seen, first_seen, count }: Row): string {
  if (last_seen === undefined) return '<unknown>';
  const shown = localTime(last_seen as string);
  if (count === 1) return shown;
  const span = Date.parse(last_seen as string) - Date.parse(first_seen as string);
  return `${shown} (x${count}${span >= 0 ? ` over ${formatDuration(span)}` : ''})`;
}
