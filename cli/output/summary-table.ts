// A summary for one screen of a terminal.

import stringWidth from 'string-width';
import { counted, formatCount, printable } from '../../lambda/text.js';
import { formatDuration } from '../../lambda/time.js';
import type { Finding, Summary } from '../../query/answers/summary/types.js';
import { hasColour, localTime, localZone } from '../terminal.js';
import { Columns } from './columns.js';
import * as wording from './summary-wording.js';

const MAX_UNUSUAL = 8;
const MAX_USUAL = 4;
const MAX_CHANGES = 2;
const MAX_BURSTS = 1;
const MAX_GAPS = 3;

/** Where stdout is no terminal. */
const DEFAULT_WIDTH = 200;

const INDENT = '    ';
const COLOURS: Partial<Record<Finding['status'], string>> = { new: '\x1b[1;31m', worse: '\x1b[1;33m' };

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
  if (shown.length > 0) lines.push('', ...rowsOf(shown, view));
  if (hidden.length > 0) lines.push('', `Not shown: ${wording.tally(hidden)}. Add --all to see them.`);
  return lines.join('\n');
}

function rowsOf(findings: Finding[], view: wording.SummaryView): string[] {
  const hasTeams = findings.some(({ team }) => team !== undefined);
  const headings = ['STATUS', 'WORKLOAD', 'REASON', 'COUNT', 'USUAL', 'BEGAN', ...(hasTeams ? ['TEAM'] : [])];
  const cells = findings.map((finding) => [
    finding.status,
    wording.subjectOf(finding, view),
    finding.reason ?? '<none>',
    formatCount(finding.occurrences),
    wording.usualOf(finding),
    finding.status === 'usual' ? '-' : localTime(wording.onsetOf(finding)),
    ...(hasTeams ? [finding.team ?? ''] : []),
  ]);
  const [heading = '', ...rows] = new Columns().format([headings, ...cells]);
  return [
    heading,
    ...findings.flatMap((finding, index) => {
      const colour = hasColour() && COLOURS[finding.status];
      const row = colour ? `${colour}${rows[index]}\x1b[0m` : (rows[index] as string);
      const isPlain = finding.status === 'usual' && !finding.bursts && !view.showsAll;
      const details = isPlain ? [] : detailsOf(finding, view);
      return [row, ...details.map((line) => cutToWidth(INDENT + printable(line), view))];
    }),
  ];
}

function detailsOf(finding: Finding, view: wording.SummaryView): string[] {
  const exit = wording.shortExit(finding.exitReason, finding.exitCode);
  const message = [exit && `[last exit: ${exit}]`, finding.message?.trim()].filter(Boolean).join(' ');
  const { bursts = [] } = finding;
  const shown = bursts.slice(0, wording.limitIn(view, MAX_BURSTS));
  return [
    ...(message ? [message] : []),
    ...changeLines({ time: wording.onsetOf(finding), before: finding.before }, 'before', view),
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
