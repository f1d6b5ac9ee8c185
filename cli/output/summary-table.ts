// A summary for one screen of a terminal.

import stringWidth from 'string-width';
import { counted, formatCount, printable } from '../../lambda/text.js';
import { formatDuration } from '../../lambda/time.js';
import type { Finding, Summary } from '../../query/summary/types.js';
import { hasColour } from '../terminal.js';
import { Columns } from './columns.js';
import { localTime, localZone } from './local-time.js';
import {
  exitOf,
  headline,
  keyChanges,
  onsetOf,
  type SummaryView,
  subjectOf,
  tally,
  usualOf,
  worstOf,
} from './summary-wording.js';

const MAX_UNUSUAL = 8;
const MAX_USUAL = 4;
const MAX_CHANGES = 2;
const MAX_GAPS = 3;

/** Where stdout is no terminal. */
const DEFAULT_WIDTH = 200;

const INDENT = '    ';
const COLOURS: Partial<Record<Finding['status'], string>> = { new: '\x1b[1;31m', worse: '\x1b[1;33m' };

export function summaryTable(summary: Summary, view: SummaryView): string {
  const { since, until, findings } = summary;
  const most = (limit: number): number => (view.showsAll ? Number.POSITIVE_INFINITY : limit);
  const shown = view.showsAll ? findings : worstOf(findings, MAX_UNUSUAL, MAX_USUAL);
  const hidden = view.showsAll ? [] : findings.filter((it) => !shown.includes(it));

  const lines = [
    `Warnings of ${view.clusters.join(', ')} from ${localTime(since)} to ${localTime(until)} (${localZone()})`,
    headline(summary),
    ...summary.gaps
      .slice(-most(MAX_GAPS))
      .map((gap) => `Gap in ${gap.cluster}: ${localTime(gap.gap_start)} to ${localTime(gap.gap_end)} (${gap.reason})`)
      .map(printable),
  ];
  if (summary.gaps.length > most(MAX_GAPS))
    lines.push(`And ${counted(summary.gaps.length - MAX_GAPS, 'earlier gap')}.`);
  if (shown.length > 0) lines.push('', ...rowsOf(shown, view, most(MAX_CHANGES)));
  if (hidden.length > 0) lines.push('', `Not shown: ${tally(hidden)}. Add --all to see them.`);
  return lines.join('\n');
}

function rowsOf(findings: Finding[], view: SummaryView, maxChanges: number): string[] {
  const hasTeams = findings.some(({ team }) => team !== undefined);
  const headings = ['STATUS', 'WORKLOAD', 'REASON', 'COUNT', 'USUAL', 'BEGAN', ...(hasTeams ? ['TEAM'] : [])];
  const cells = findings.map((finding) => [
    finding.status,
    subjectOf(finding, view),
    finding.reason ?? '<none>',
    formatCount(finding.occurrences),
    usualOf(finding),
    finding.status === 'usual' ? '-' : localTime(onsetOf(finding)),
    ...(hasTeams ? [finding.team ?? ''] : []),
  ]);
  const [heading = '', ...rows] = new Columns().format([headings, ...cells]);
  return [
    heading,
    ...findings.flatMap((finding, index) => {
      const colour = hasColour() && COLOURS[finding.status];
      const row = colour ? `${colour}${rows[index]}\x1b[0m` : (rows[index] as string);
      const details = finding.status === 'usual' && !view.showsAll ? [] : detailsOf(finding, maxChanges);
      return [row, ...details.map((line) => cutToWidth(INDENT + printable(line), view))];
    }),
  ];
}

function detailsOf(finding: Finding, maxChanges: number): string[] {
  const exit = exitOf(finding);
  const message = [exit && `[last exit: ${exit}]`, finding.message?.trim()].filter(Boolean).join(' ');
  const changes = keyChanges(finding, maxChanges).map(({ time, kind, name, reason, message }) => {
    const lead = formatDuration(Math.max(0, Date.parse(onsetOf(finding)) - Date.parse(time)));
    return `${lead} before: ${kind}/${name}: ${message?.trim() || reason}`;
  });
  const more = finding.before.length - changes.length;
  if (more > 0) changes.push(`and ${counted(more, 'more change')}`);
  return [...(message ? [message] : []), ...changes];
}

function cutToWidth(line: string, { showsAll }: SummaryView): string {
  const width = process.stdout.columns || DEFAULT_WIDTH;
  if (showsAll || stringWidth(line) <= width) return line;
  const kept = [...line].slice(0, width - 1);
  while (stringWidth(kept.join('')) >= width) kept.pop();
  return `${kept.join('')}…`;
}
