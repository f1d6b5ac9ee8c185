import { formatCount } from '../../../lambda/text.js';
import { clock } from '../../../lambda/time.js';
import { type Group, lastOccurrence, rank } from './counting.js';
import { button, element, excerpt, fillTable, setText } from './dom.js';
import { pick } from './navigation.js';
import { workloadName } from './report.js';
import type { Selection } from './selection.js';

const MAX_WORKLOADS = 10;
const MAX_REASONS = 6;

export function showTopWarnings({ warnings, span }: Selection): void {
  const workloads = rank(warnings, 'workloadKey').filter(({ occurrences }) => occurrences > 0);
  const rows = workloads
    .slice(0, MAX_WORKLOADS)
    .map(({ key, members, latest, occurrences }) =>
      element('tr', [
        element('td', formatCount(occurrences), 'number'),
        element('td', [button(workloadName(latest), () => pick({ workload: key }))], 'name'),
        element('td', listReasons(rank(members, 'reason')), 'reasons'),
        element('td', clock(lastOccurrence(members, span)), 'time'),
        element('td', excerpt(latest.message), 'message'),
      ]),
    );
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
