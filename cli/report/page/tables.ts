import { formatCount } from '../../../lambda/text.js';
import { formatUtc } from '../../../lambda/time.js';
import type { Version } from '../data.js';
import { button, type Content, element, excerpt, fillTable, find, jumpTo, setAction, setText } from './dom.js';
import { isWarning, nodeName, objectName, workloadName } from './report.js';
import { type Counted, type Group, lastSeen, rank, type Selection } from './selection.js';
import { go, pick, type View } from './view.js';

const PAGE_SIZE = 100;

/** A row stays open while the filters around it change. */
const opened = new Set<string>();

/** One page at a time, so that it is as quick with 200,000 records as with 100. */
export function showEvents(view: View, selection: Selection): void {
  const oldestFirst = view.versions === 'all' ? selection.versions : selection.events;
  const rows = view.order === 'newest' ? oldestFirst.toReversed() : oldestFirst;
  const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  const page = Math.min(view.page, pages);
  const start = (page - 1) * PAGE_SIZE;
  const end = Math.min(rows.length, start + PAGE_SIZE);
  fillTable('#events', rows.slice(start, end).flatMap(rowsOf), 'No Events match.');
  const shown = `${formatCount(Math.min(start + 1, end))}–${formatCount(end)} of ${formatCount(rows.length)}`;
  for (const nav of ['#pages-above', '#pages-below']) {
    const turnTo = (next: number): void => {
      go({ page: next });
      if (nav === '#pages-below') jumpTo('#events-title');
    };
    setText(`${nav} span`, shown);
    setAction(`${nav} .previous`, page > 1 ? () => turnTo(page - 1) : undefined);
    setAction(`${nav} .next`, page < pages ? () => turnTo(page + 1) : undefined);
  }
  find('#pages-below').hidden = pages === 1;
}

function rowsOf({ version, occurrences }: Counted): HTMLElement[] {
  const key = `${version.event} ${version.time} ${version.count}`;
  const toggle = element('button', formatUtc(version.time), 'link toggle');
  const ofAll = occurrences === version.count ? [] : [element('span', ` of ${formatCount(version.count)}`, 'muted')];
  const cells = [
    element('td', [toggle], 'time'),
    element('td', version.type, isWarning(version) ? 'type warning' : 'type'),
    element('td', version.reason, 'reason'),
    element('td', objectName(version), 'name'),
    element('td', [formatCount(occurrences), ...ofAll], 'number'),
    element('td', excerpt(version.message), 'message'),
  ];
  const row = element('tr', cells, 'event');
  toggle.ariaExpanded = String(opened.has(key));
  row.addEventListener('click', ({ target }) => {
    const isSelectingText = target !== toggle && getSelection()?.isCollapsed === false;
    if (isSelectingText) return;
    if (opened.has(key)) {
      opened.delete(key);
      row.nextElementSibling?.remove();
    } else {
      opened.add(key);
      row.after(detailsOf(version));
    }
    toggle.ariaExpanded = String(opened.has(key));
  });
  return opened.has(key) ? [row, detailsOf(version)] : [row];
}

function detailsOf(it: Version): HTMLElement {
  const lines = it.message.trimEnd().split(/\r?\n/);
  const fields: Record<string, Content> = {
    Object: objectName(it),
    Workload: [button(workloadName(it), () => pick({ workload: it.workloadKey }))],
    'First seen': it.firstSeen && formatUtc(it.firstSeen),
    'Last seen': formatUtc(it.time),
    Count: formatCount(it.count),
    Node: it.node && [button(nodeName(it), () => pick({ node: it.nodeKey }))],
    Container: it.container,
    Source: it.source,
    Owner: it.owner,
    Labels: it.labels,
    'Last exit': it.exit,
    Message: it.message && [element('pre', lines.flatMap(withBreak))],
  };
  const entries = Object.entries(fields).filter(([, content]) => content !== '');
  const list = element(
    'dl',
    entries.flatMap(([name, content]) => [element('dt', name), element('dd', content)]),
  );
  const colSpan = find('#events thead tr').childElementCount;
  return element('tr', [Object.assign(element('td', [list]), { colSpan })], 'details');
}

/** `element` would spell out a line break or a tab, as it does any control character. */
function withBreak(line: string): (string | HTMLElement)[] {
  return [line.replaceAll('\t', '    '), element('br')];
}

const MAX_WORKLOADS = 10;
const MAX_REASONS = 6;

export function showTopWarnings({ warnings }: Selection): void {
  const workloads = rank(warnings, 'workloadKey').filter(({ occurrences }) => occurrences > 0);
  const rows = workloads.slice(0, MAX_WORKLOADS).map(({ key, members, latest, occurrences }) => {
    const reasons = rank(members, 'reason');
    const { reason, message } = (reasons[0] as Group).latest;
    return element('tr', [
      element('td', formatCount(occurrences), 'number'),
      element('td', [button(workloadName(latest), () => pick({ workload: key }))], 'name'),
      element('td', listReasons(reasons), 'reasons'),
      element('td', formatUtc(lastSeen(members)), 'time'),
      element('td', [element('span', reasons.length > 1 ? `${reason}: ` : '', 'muted'), excerpt(message)], 'message'),
    ]);
  });
  fillTable('#top', rows, 'No warnings match.');
  setText(
    '#top-shown',
    workloads.length > rows.length ? `${rows.length} of ${formatCount(workloads.length)} workloads` : '',
  );
}

function listReasons(reasons: Group[]): HTMLElement[] {
  const items = reasons.slice(0, MAX_REASONS).map(({ key, latest, occurrences }) => {
    const choose = (): void => pick({ workload: latest.workloadKey, type: latest.type, reason: key });
    return element('div', [button(key || '(no reason)', choose, 'link warning'), ` ${formatCount(occurrences)} `]);
  });
  const rest = reasons.length - items.length;
  return rest > 0 ? [...items, element('div', `and ${formatCount(rest)} more`, 'muted')] : items;
}
