import { formatDuration } from '../../lambda/time.js';
import type { Row } from '../../query/engines/engine.js';
import { hasColour } from '../terminal.js';
import { asText, type Layout } from './answer.js';
import { localTime, localZone } from './local-time.js';
import { shortExit } from './summary-wording.js';

/** The columns that the table needs. */
export const TABLE_COLUMNS = [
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
export const WIDE_COLUMNS = [...TABLE_COLUMNS, 'container', 'node', 'component'] as const;

/** The columns of `kubectl events`. Times are by the clock, since "5h ago" is of no use in a postmortem. */
export function eventTable(show: { cluster: boolean; namespace: boolean; wide: boolean }): Layout {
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
