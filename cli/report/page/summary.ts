// The summary is of the whole report. A status needs the baseline, which the page does not hold, so no filter moves it.

import { counted, formatCount } from '../../../lambda/text.js';
import { formatUtc } from '../../../lambda/time.js';
import {
  type ReportChange,
  type ReportFinding,
  type ReportIncident,
  type Version,
  type Workload,
  workloadKey,
} from '../data.js';
import { button, element, excerpt, find, setText, showNotices } from './dom.js';
import { goToMark } from './marks.js';
import { allVersions, countedSpan, EXTENT, report, workloadName } from './report.js';
import { occurrencesIn } from './selection.js';
import { goToEvents } from './view.js';

const MORE = 50;
const MAX_MESSAGES = 3;
const NOT_HERE = '(not in this report)';

type Change = ReportFinding['before'][number];

const keyOf = (workload: string, reason: string | null): string => `${workload} ${reason ?? ''}`;

/** The occurrences that the page holds, by workload and reason. */
const charted = new Map<string, number>();

const expanded = new Set<ReportIncident>();

export function showSummary(): void {
  const { headline, warnings } = report.summary;
  const span = countedSpan({});
  for (const version of allVersions) {
    const key = keyOf(version.workloadKey, version.reason);
    charted.set(key, (charted.get(key) ?? 0) + occurrencesIn(version, span));
  }
  setText('#verdict', headline);
  showNotices('#summary-warnings', [...warnings, ...aboutUncharted()]);
  showIncidents(0);
}

/** The report lacks the next version of an Event that went on past its end, and the summary has that version's share. */
function aboutUncharted(): string[] {
  const uncharted = report.summary.incidents
    .flatMap(({ findings }) => findings)
    .reduce((sum, it) => sum + Math.max(0, it.occurrences - (charted.get(keyOf(workloadKey(it), it.reason)) ?? 0)), 0);
  if (uncharted === 0) return [];
  return [`The charts and tables lack ${formatCount(uncharted)} of these, counted in versions after the report's end.`];
}

/** The leading ones, and the worst `count`. Gives the entry of each. */
function showIncidents(count: number): HTMLElement[] {
  const { incidents } = report.summary;
  const shown = incidents.filter(({ findings }, index) => index < count || findings[0]?.isLeading);
  const entries = shown.map(entryOf);
  find('#findings').replaceChildren(...entries);
  const more = find('#more-findings');
  more.hidden = shown.length === incidents.length;
  more.textContent = `Show more (${formatCount(incidents.length - shown.length)} left)`;
  more.onclick = () => {
    const firstHidden = incidents.findIndex((incident, index) => incident !== shown[index]);
    focusOn(showIncidents(firstHidden + MORE)[firstHidden]);
  };
  return entries;
}

const focusOn = (item: Element | undefined): void => item?.querySelector('button')?.focus();

function entryOf(incident: ReportIncident): HTMLElement {
  const { state, findings } = incident;
  const shown = findings.filter(({ isLeading }, index) => expanded.has(incident) || isLeading || index === 0);
  const told = new Set<string>();
  const [cause = [], ...others] = shown.map((finding) => linesOf(finding, state, told));
  const members = others.map((lines) => element('li', lines));
  if (shown.length < findings.length) {
    const expand = (): void => {
      expanded.add(incident);
      const whole = entryOf(incident);
      entry.replaceWith(whole);
      const firstHidden = findings.findIndex((finding, index) => finding !== shown[index]);
      focusOn(whole.querySelectorAll('li')[firstHidden - 1]);
    };
    members.push(element('li', [button(`Show ${counted(findings.length - shown.length, 'more finding')}`, expand)]));
  }
  const isUsual = findings.every(({ status }) => status === 'usual');
  const badge = element('span', state, isUsual ? 'state' : `state ${state}`);
  const entry = element('li', [badge, element('div', [...cause, element('ul', members, 'members')])]);
  return entry;
}

/** An incident's findings mostly follow the same changes, so one that is in `told` is not told again. */
function linesOf(finding: ReportFinding, stateOfIncident: ReportIncident['state'], told: Set<string>): HTMLElement[] {
  const { status, state, before, changeCount, bursts = [] } = finding;
  const filters = { workload: workloadKey(finding), reason: finding.reason ?? '' };
  const title = `${workloadName(finding)} ${filters.reason}`.trim();
  const subject = charted.has(keyOf(filters.workload, filters.reason))
    ? button(title, () => goToEvents(filters), 'link subject')
    : element('span', [title, element('span', ` ${NOT_HERE}`, 'muted')], 'subject');
  const verdict = element('span', state === stateOfIncident ? status : `${status}, ${state}`, `status ${status}`);
  const heading = element('p', [subject, ' ', verdict, element('span', ` · ${describeFacts(finding)}`, 'muted')]);

  const tell = (when: string, changes: Change[]): HTMLElement[] => {
    const untold = changes.filter((change) => !told.has(JSON.stringify(change)));
    for (const change of untold) told.add(JSON.stringify(change));
    return untold.map((change) => changeLine(when, change, finding));
  };
  const changes = tell('Just before:', before);
  const unlisted = changes.length > 0 ? changeCount - before.length : 0;
  const ofBursts = bursts.flatMap((burst) => tell(`Before a burst at ${formatUtc(burst.time)}:`, burst.before));
  return [heading, ...messageLines(finding), ...changes, ...andMore(unlisted, 'change'), ...ofBursts];
}

const andMore = (count: number, noun: string): HTMLElement[] =>
  count > 0 ? [element('p', `And ${counted(count, `more ${noun}`)}.`, 'muted')] : [];

function messageLines({ messages }: ReportFinding): HTMLElement[] {
  const lines = messages.slice(0, MAX_MESSAGES).map(({ message, occurrences }) => {
    const count = messages.length > 1 ? `${formatCount(occurrences)} × ` : '';
    return element('p', [element('span', count, 'muted'), excerpt(message)]);
  });
  return [...lines, ...andMore(messages.length - lines.length, 'message')];
}

function describeFacts(finding: ReportFinding): string {
  const { occurrences, objects, usual, status, began, firstSeen, lastSeen, exit, team } = finding;
  const usually = status === 'worse' || status === 'usual' ? `, usually ${usual}` : '';
  const first = formatUtc(firstSeen);
  const short = (time: string): string => formatUtc(time).replace(first.slice(0, 11), '');
  const facts = [
    `${counted(occurrences, 'time')}${usually}`,
    objects > 1 && counted(objects, 'object'),
    firstSeen === lastSeen ? first : `${first} to ${short(lastSeen)}`,
    began !== undefined && `${status === 'worse' ? 'worse since' : 'began'} ${short(began)}`,
    exit,
    team && `team ${team}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

function changeLine(when: string, change: Change, finding: Workload): HTMLElement {
  const { time, kind, name, reason, message } = change;
  const title = `${formatUtc(time)} ${kind} ${name}, ${reason ?? ''}:`;
  const follow = wayTo(change, finding);
  const content = follow
    ? [button(title, follow), ` ${excerpt(message)}`]
    : [`${title} ${excerpt(message)} ${NOT_HERE}`];
  return element('p', [element('b', when), ' ', ...content], 'before');
}

/** The report's flags can leave out a change's Events, and its range even the mark. */
function wayTo({ time, kind, name, reason }: Change, { cluster, namespace }: Workload): (() => void) | undefined {
  const moment = Date.parse(time);
  function among<T extends (Version | ReportChange) & { firstSeen?: string }>(list: T[]): T | undefined {
    const alike = list
      .filter((it) => it.time === moment || it.firstSeen === time)
      .filter((it) => it.cluster === cluster && it.kind === kind && it.name === name && it.reason === reason);
    // A node or a deployer is not in the namespace of what it broke.
    return alike.find((it) => it.namespace === namespace) ?? alike[0];
  }
  const version = among(allVersions);
  if (version) return () => goToEvents({ workload: version.workloadKey, reason: version.reason });
  const marked = among(report.changes);
  return marked && moment >= EXTENT.from ? () => goToMark(marked) : undefined;
}
