// The summary is of the whole report. A status needs the baseline, which the page does not hold, so no filter moves it.

import { counted, formatCount } from '../../../lambda/text.js';
import { type Happening, type ReportFinding, workloadKey } from '../data.js';
import { button, element, excerpt, find, setText } from './dom.js';
import { pick } from './navigation.js';
import { report, workloadName } from './report.js';
import { clock } from './times.js';
import { NO_FILTERS, NO_ZOOM } from './view.js';

const MORE = 50;

export function showSummary(): void {
  const { headline, warnings } = report.summary;
  setText('#verdict', headline);
  find('#summary-warnings').append(...warnings.map((warning) => element('li', warning)));
  showFindings(0);
}

/** The leading ones, and the worst `count`. Gives the item of each. */
function showFindings(count: number): HTMLElement[] {
  const { findings } = report.summary;
  const shown = findings.filter(({ isLeading }, index) => isLeading || index < count);
  const items = shown.map(itemOf);
  find('#findings').replaceChildren(...items);
  const more = find('#more-findings');
  more.hidden = shown.length === findings.length;
  more.textContent = `Show more (${formatCount(findings.length - shown.length)} left)`;
  more.onclick = () => {
    const firstHidden = findings.findIndex((finding, index) => finding !== shown[index]);
    showFindings(firstHidden + MORE)
      [firstHidden]?.querySelector('button')
      ?.focus();
  };
  return items;
}

function itemOf(finding: ReportFinding): HTMLElement {
  const { status, reason, message, before, changeCount } = finding;
  const choose = (): void => pick({ ...NO_FILTERS, ...NO_ZOOM, workload: workloadKey(finding), reason });
  const heading = [
    button(`${workloadName(finding)} ${reason}`.trim(), choose),
    ' ',
    element('span', describeFacts(finding), 'muted'),
  ];
  const lines = [element('p', heading), element('p', excerpt(message)), ...before.map(lineOf)];
  const unlisted = changeCount - before.length;
  if (unlisted > 0) lines.push(element('p', `And ${counted(unlisted, 'more change')} between those.`, 'muted'));
  return element('li', [element('span', status, `status ${status}`), element('div', lines)]);
}

function describeFacts({ occurrences, usual, status, began, lastSeen, exit, team }: ReportFinding): string {
  const usually = status === 'worse' || status === 'usual' ? `, usually ${usual}` : '';
  const [first, last] = [clock(began), clock(lastSeen)];
  const isOneDay = first.slice(0, 10) === last.slice(0, 10);
  const when = first === last ? first : `${first} to ${isOneDay ? last.slice(11) : last}`;
  return [`${counted(occurrences, 'time')}${usually}`, when, exit, team && `team ${team}`].filter(Boolean).join(' · ');
}

function lineOf({ time, kind, name, reason, message }: Happening): HTMLElement {
  const text = ` ${clock(time)} ${kind} ${name}, ${reason}: ${excerpt(message)}`;
  return element('p', [element('b', 'Just before:'), text], 'before');
}
