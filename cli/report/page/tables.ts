import { formatCount } from '../../../lambda/text.js';
import type { Version } from '../data.js';
import { groupBy, isWarning } from './analysis.js';
import { clock, element, find, setText } from './dom.js';

const PAGE_SIZE = 100;
const TOP = 10;

/** Gives a name its cluster and namespace, as far as the report needs them. */
export type Qualify = (version: Version, name: string) => string;

export function showTopWarnings(versions: Version[], qualify: Qualify, onPick: (version: Version) => void): void {
  const groups = groupBy(versions.filter(isWarning), (it) => `${qualify(it, it.workload)} ${it.reason}`).slice(0, TOP);
  const rows = groups.map(([, { occurrences, versions }]) => {
    const latest = versions.at(-1) as Version;
    const button = element('button', latest.reason || '(none)');
    button.addEventListener('click', () => onPick(latest));
    return element('tr', [
      element('td', formatCount(occurrences), 'number'),
      element('td', [button]),
      element('td', qualify(latest, latest.workload), 'text'),
      element('td', clock(latest.time), 'time'),
      element('td', latest.message.trim().replace(/(?<=^.{300}).+/s, '…'), 'text'),
    ]);
  });
  fill('#top', rows, 'No warnings match.');
}

/** One page at a time, so that the page is as quick with 50,000 records as with 100. */
export function showEvents(versions: Version[], qualify: Qualify, start = 0): void {
  const end = Math.min(versions.length, start + PAGE_SIZE);
  const rows = versions
    .slice(start, end)
    .map((it) =>
      element('tr', [
        element('td', clock(it.time), 'time'),
        element('td', it.type, isWarning(it) ? 'warning' : ''),
        element('td', it.reason),
        element('td', `${it.kind} ${qualify(it, it.name)}`, 'text'),
        element('td', formatCount(it.count), 'number'),
        element('td', it.message.trim(), 'text'),
      ]),
    );
  fill('#events', rows, 'No Events match.');
  setText('#page', `${formatCount(Math.min(start + 1, end))}–${formatCount(end)} of ${formatCount(versions.length)}`);
  for (const [selector, target] of Object.entries({ '#previous': start - PAGE_SIZE, '#next': start + PAGE_SIZE })) {
    const exists = target >= 0 && target < versions.length;
    // Not `disabled`, which would take the keyboard's focus away at the last page.
    find(selector).ariaDisabled = String(!exists);
    find(selector).onclick = exists ? () => showEvents(versions, qualify, target) : null;
  }
}

function fill(table: string, rows: HTMLElement[], otherwise: string): void {
  const empty = element('tr', [Object.assign(element('td', otherwise, 'muted'), { colSpan: 6 })]);
  find(`${table} tbody`).replaceChildren(...(rows.length > 0 ? rows : [empty]));
}
