// The summary is of the whole report. A status needs the baseline, which the page does not hold, so no filter moves it.

import { counted, formatCount } from '../../../lambda/text.js';
import { formatUtc } from '../../../lambda/time.js';
import { type ReportChange, type ReportFinding, type Version, type Workload, workloadKey } from '../data.js';
import { button, element, excerpt, find, setText, showNotices } from './dom.js';
import { goToMark } from './marks.js';
import { allVersions, countedSpan, EXTENT, isWarning, report, workloadName } from './report.js';
import { occurrencesIn, total } from './selection.js';
import { goToEvents } from './view.js';

const MORE = 50;

type Change = ReportFinding['before'][number];

export function showSummary(): void {
  const { headline, warnings } = report.summary;
  setText('#verdict', headline);
  showNotices('#summary-warnings', [...warnings, ...aboutUncharted()]);
  showFindings(0);
}

/** The report lacks the next version of an Event that went on past its end, and the summary has that version's share. */
function aboutUncharted(): string[] {
  const { findings, isOfWarnings } = report.summary;
  const span = countedSpan({});
  const versions = isOfWarnings ? allVersions.filter(isWarning) : allVersions;
  const uncharted = total(findings) - versions.reduce((sum, version) => sum + occurrencesIn(version, span), 0);
  if (uncharted <= 0) return [];
  return [`The charts and tables lack ${formatCount(uncharted)} of these, counted in versions after the report's end.`];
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
  const { status, message, before, changeCount, bursts = [] } = finding;
  const reason = finding.reason ?? '';
  const choose = (): void => goToEvents({ workload: workloadKey(finding), reason });
  const heading = [
    button(`${workloadName(finding)} ${reason}`.trim(), choose, 'link subject'),
    ' ',
    element('span', describeFacts(finding), 'muted'),
  ];
  const lines = [element('p', heading), element('p', excerpt(message)), ...linesOf('Just before:', before, finding)];
  const unlisted = changeCount - before.length;
  if (unlisted > 0) lines.push(element('p', `And ${counted(unlisted, 'more change')}.`, 'muted'));
  for (const burst of bursts)
    lines.push(...linesOf(`Before a burst at ${formatUtc(burst.time)}:`, burst.before, finding));
  return element('li', [element('span', status, `status ${status}`), element('div', lines)]);
}

function describeFacts(finding: ReportFinding): string {
  const { occurrences, usual, status, began, firstSeen, lastSeen, exit, team } = finding;
  const usually = status === 'worse' || status === 'usual' ? `, usually ${usual}` : '';
  const first = formatUtc(firstSeen);
  const short = (time: string): string => formatUtc(time).replace(first.slice(0, 11), '');
  const facts = [
    `${counted(occurrences, 'time')}${usually}`,
    firstSeen === lastSeen ? first : `${first} to ${short(lastSeen)}`,
    began !== undefined && `${status === 'worse' ? 'worse since' : 'began'} ${short(began)}`,
    exit,
    team && `team ${team}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function linesOf(heading: string, changes: Change[], finding: Workload): HTMLElement[] {
  return changes.map((change) => {
    const { time, kind, name, reason, message } = change;
    const title = `${formatUtc(time)} ${kind} ${name}, ${reason ?? ''}`;
    const follow = wayTo(change, finding);
    const link = follow ? button(title, follow) : `${title} (not in this report)`;
    return element('p', [element('b', heading), ' ', link, `: ${excerpt(message)}`], 'before');
  });
}

/** The report's flags can leave out a change's Events, and its range even the mark. */
function wayTo({ time, kind, name, reason }: Change, { cluster, namespace }: Workload): (() => void) | undefined {
  const isOfIt = (it: Version | ReportChange): boolean =>
    it.name === name &&
    it.kind === kind &&
    it.reason === reason &&
    it.cluster === cluster &&
    (kind === 'Node' || it.namespace === namespace);
  const moment = Date.parse(time);
  const version = allVersions.find((it) => (it.time === moment || it.firstSeen === time) && isOfIt(it));
  if (version) return () => goToEvents({ workload: version.workloadKey, reason: version.reason });
  const marked = report.changes.find((it) => it.time === moment && isOfIt(it));
  return marked && moment >= EXTENT.from ? () => goToMark(marked) : undefined;
}
