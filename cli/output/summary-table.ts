// A summary for a terminal: one entry for each incident.

import stringWidth from 'string-width';
import { counted, formatCount, printable } from '../../lambda/text.js';
import { formatDuration } from '../../lambda/time.js';
import type { Finding, Summary } from '../../query/answers/summary/types.js';
import { hasColour, localTime, localZone } from '../terminal.js';
import { Columns } from './columns.js';
import * as wording from './summary-wording.js';

/** Past so many incidents, one that goes on still has its rows, and no details. */
const MAX_UNUSUAL = 8;
const MAX_USUAL = 4;
const MAX_CHANGES = 2;
const MAX_BURSTS = 1;
const MAX_GAPS = 3;

/** Where stdout is no terminal. */
const DEFAULT_WIDTH = 200;

const INDENT = '    ';
const COLOURS: Partial<Record<Finding['status'], string>> = {
  new: '\x1b[1;31m',
  worse: '\x1b[1;33m',
  recent: '\x1b[1;33m',
};

export function summaryTable(summary: Summary, view: wording.SummaryView): string {
  const { since, until, findings } = summary;
  const maxGaps = wording.limitIn(view, MAX_GAPS);
  const { shown, hidden } = wording.splitFor(view, findings, MAX_UNUSUAL, MAX_USUAL);

  const lines = [
    `Warnings of ${view.clusters.join(', ')} from ${localTime(since)} to ${localTime(until)} (${localZone()})`,
    wording.headline(summary),
    ...summary.gaps
      .slice(-maxGaps)
      .map((gap) => `Gap in ${gap.cluster}: ${localTime(gap.gap_start)} to ${localTime(gap.gap_end)} (${gap.reason})`)
      .map(printable),
  ];
  if (summary.gaps.length > maxGaps) lines.push(`And ${counted(summary.gaps.length - MAX_GAPS, 'earlier gap')}.`);
  if (shown.length > 0) lines.push('', ...rowsOf(wording.incidentsOf(shown), view));
  if (hidden.length > 0) lines.push('', `Not shown: ${wording.tally(hidden)}. Add --all to see them.`);
  return lines.join('\n');
}

function rowsOf(incidents: wording.Incident[], view: wording.SummaryView): string[] {
  const findings = incidents.flat();
  const leaders = new Set(incidents.map(([leader]) => leader));
  const hasTeams = findings.some(({ team }) => team !== undefined);
  const headings = [
    'STATE',
    'STATUS',
    'WORKLOAD',
    'REASON',
    'OBJECTS',
    'COUNT',
    'USUAL',
    'SINCE',
    ...(hasTeams ? ['TEAM'] : []),
  ];
  const cells = findings.map((finding) => [
    (leaders.has(finding) ? '' : '  + ') + finding.state,
    finding.status,
    wording.subjectOf(finding, view),
    finding.reason ?? '<none>',
    formatCount(finding.objects),
    formatCount(finding.occurrences),
    wording.usualOf(finding),
    finding.status === 'usual' ? '-' : localTime(wording.onsetOf(finding)),
    ...(hasTeams ? [finding.team ?? ''] : []),
  ]);
  const [heading = '', ...rows] = new Columns().format([headings, ...cells]);
  const lines = new Map(findings.map((finding, index) => [finding, painted(rows[index] as string, finding)]));
  return [
    heading,
    ...incidents.flatMap((incident, index) => {
      const [leader, ...others] = incident;
      const isPlain =
        index >= MAX_UNUSUAL ||
        (leader.status === 'usual' && incident.every((it) => it.status === 'usual' && !it.bursts));
      const details = isPlain && !view.showsAll ? [] : detailsOf(incident, view);
      const indented = details.map((line) => cutToWidth(INDENT + printable(line), view));
      return [lines.get(leader), ...indented, ...others.map((it) => lines.get(it))] as string[];
    }),
  ];
}

function painted(row: string, { status, state }: Finding): string {
  const colour = hasColour() && state === 'ongoing' && COLOURS[status];
  return colour ? `${colour}${row}\x1b[0m` : row;
}

/** Why, and what changed. */
function detailsOf(incident: wording.Incident, view: wording.SummaryView): string[] {
  const [leader] = incident;
  const ended = incident.find((it) => it.workload === leader.workload && (it.exitReason ?? it.exitCode) !== undefined);
  const exit = wording.shortExit(ended?.exitReason, ended?.exitCode);
  const message = [exit && `[last exit: ${exit}]`, leader.message?.trim()].filter(Boolean).join(' ');
  const bursts = incident.flatMap((it) => it.bursts ?? []);
  const shown = bursts.slice(0, wording.limitIn(view, MAX_BURSTS));
  const explained =
    incident.find(({ before, workload }) => before.length > 0 && workload === leader.workload) ?? leader;
  return [
    ...(message ? [message] : []),
    ...wording.otherMessages(incident).slice(0, wording.limitIn(view, 1)),
    ...changeLines({ time: wording.onsetOf(explained), before: explained.before }, 'before', view),
    ...shown.flatMap((burst) => changeLines(burst, `before a burst at ${localTime(burst.time)}`, view)),
    ...(bursts.length > shown.length ? [`and ${counted(bursts.length - shown.length, 'more burst')}`] : []),
  ];
}

function changeLines(
  onset: { time: string; before: Finding['before'] },
  when: string,
  view: wording.SummaryView,
): string[] {
  const lines = wording
    .keyChanges(onset, wording.limitIn(view, MAX_CHANGES))
    .map(({ time, kind, name, reason, message }) => {
      const lead = formatDuration(Math.max(0, Date.parse(onset.time) - Date.parse(time)));
      return `${lead} ${when}: ${kind}/${name}: ${message?.trim() || reason}`;
    });
  const more = onset.before.length - lines.length;
  return more > 0 ? [...lines, `and ${counted(more, 'more change')}`] : lines;
}

function cutToWidth(line: string, { showsAll }: wording.SummaryView): string {
  const width = process.stdout.columns || DEFAULT_WIDTH;
  if (showsAll || stringWidth(line) <= width) return line;
  const kept = [...line].slice(0, width - 1);
  while (stringWidth(kept.join('')) >= width) kept.pop();
  return `${kept.join('')}…`;
}
