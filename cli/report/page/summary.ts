// The summary is of the whole report. A status needs the baseline, which the page does not hold, so no filter moves it.

import { counted, formatCount } from '../../../lambda/text.js';
import { formatDuration } from '../../../lambda/time.js';
import { type Happening, type ReportFinding, workloadKey } from '../data.js';
import { button, element, excerpt, find, setText } from './dom.js';
import { pick } from './navigation.js';
import { report, workloadName } from './report.js';
import { clock } from './times.js';
import { NO_FILTERS, NO_ZOOM } from './view.js';

const STATUSES = ['new', 'worse', 'unknown', 'usual'] as const;
const [FEWEST, MOST, MORE] = [3, 5, 50];

export function showSummary(): void {
  const { findings, warnings } = report.summary;
  setText('#verdict', describeVerdict());
  find('#summary-warnings').append(...warnings.map((warning) => element('li', warning)));

  const list = find('#findings');
  const more = find('#more-findings');
  const add = (count: number): void => {
    const shown = list.childElementCount;
    list.append(...findings.slice(shown, shown + count).map(itemOf));
    const rest = findings.length - list.childElementCount;
    more.hidden = rest === 0;
    more.textContent = rest > MORE ? `Show ${MORE} more of ${formatCount(rest)}` : `Show ${rest} more`;
  };
  const unusual = findings.filter(({ status }) => status === 'new' || status === 'worse').length;
  add(Math.min(MOST, Math.max(FEWEST, unusual)));
  more.onclick = () => {
    const last = list.lastElementChild;
    add(MORE);
    last?.nextElementSibling?.querySelector('button')?.focus();
  };
}

function describeVerdict(): string {
  const { findings, baseline } = report.summary;
  if (findings.length === 0) return 'no warnings in this report';
  const tally = STATUSES.flatMap((status) => {
    const count = findings.filter((finding) => finding.status === status).length;
    return count > 0 ? `${formatCount(count)} ${status}` : [];
  });
  const isCompared = findings.some(({ status }) => status !== 'unknown');
  const against = isCompared ? `, against the ${formatDuration(baseline.until - baseline.since)} before` : '';
  return `of the whole report: ${tally.join(', ')}${against}`;
}

function itemOf(finding: ReportFinding): HTMLElement {
  const { status, reason, message, before } = finding;
  const choose = (): void => pick({ ...NO_FILTERS, ...NO_ZOOM, workload: workloadKey(finding), reason });
  const heading = [
    button(`${workloadName(finding)} ${reason}`.trim(), choose),
    ' ',
    element('span', describeFacts(finding), 'muted'),
  ];
  const lines = [element('p', heading), element('p', excerpt(message)), ...before.map(lineOf)];
  return element('li', [element('span', status, `status ${status}`), element('div', lines)]);
}

function describeFacts({ occurrences, usual, status, began, lastSeen, exit, team }: ReportFinding): string {
  const usually = usual === null || status === 'new' ? '' : `, usually ${describeUsual(usual)}`;
  const [first, last] = [clock(began), clock(lastSeen)];
  const isOneDay = first.slice(0, 10) === last.slice(0, 10);
  const when = first === last ? first : `${first} to ${isOneDay ? last.slice(11) : last}`;
  return [`${counted(occurrences, 'time')}${usually}`, when, exit, team && `team ${team}`].filter(Boolean).join(' · ');
}

function describeUsual(usual: number): string {
  return usual < 1 ? 'under 1' : formatCount(Math.round(usual));
}

function lineOf({ time, kind, name, reason, message }: Happening): HTMLElement {
  const text = ` ${clock(time)} ${kind} ${name}, ${reason}: ${excerpt(message)}`;
  return element('p', [element('b', 'Just before:'), text], 'before');
}
