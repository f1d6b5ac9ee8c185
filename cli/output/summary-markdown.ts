// A summary to paste into a postmortem.

import { counted, printable } from '../../lambda/text.js';
import { formatUtc } from '../../lambda/time.js';
import type { Finding, Summary } from '../../query/answers/summary/types.js';
import * as wording from './summary-wording.js';

const MAX_UNUSUAL = 30;
const MAX_USUAL = 10;
const MAX_CHANGES = 5;
const MAX_MESSAGE = 500;

/** At the same time, a cause stands before its effect. */
interface Entry {
  time: string;
  order: number;
  text: string;
}

/** Lists, and no table: within a table's cell, not even a code span keeps a `|` as text in every renderer. */
export function summaryMarkdown(summary: Summary, view: wording.SummaryView, caveats: string[]): string {
  const { findings } = summary;
  const { shown, hidden } = wording.splitFor(view, findings, MAX_UNUSUAL, MAX_USUAL);
  const incidents = wording.incidentsOf(shown);
  const broken = incidents.filter((it) => it.some(wording.isStillBroken)).flatMap((it) => aboutBroken(it, view));
  const entries = [
    ...summary.gaps.map((gap) => ({
      time: gap.gap_start,
      order: 0,
      text: `**Gap** in ${code(gap.cluster)} until ${formatUtc(gap.gap_end)} (${gap.reason}): Events may be missing.`,
    })),
    ...incidents.flatMap((incident) => entriesOf(incident, view)),
  ];
  entries.sort((a, b) => Date.parse(a.time) - Date.parse(b.time) || a.order - b.order);
  // Several findings can follow the same change.
  const timeline = new Set(entries.map(({ time, text }) => `- ${formatUtc(time)}: ${text}`));
  const usual = incidents.filter(isUsual).flat();
  const chronic = usual.map((finding) => `- ${titleOf(finding, view)}: ${countOf(finding)}.`);

  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`### ${title}`, lines.join('\n')] : [];
  return [
    `## Warnings of ${view.clusters.map(code).join(', ')}`,
    `From ${formatUtc(summary.since)} to ${formatUtc(summary.until)} UTC. ${wording.headline(summary)}`,
    ...section('Still going on', broken),
    ...section('Timeline (UTC)', [...timeline]),
    ...section('As usual', chronic),
    ...(hidden.length > 0 ? [`Not shown: ${wording.tally(hidden)}.`] : []),
    ...section(
      'What may be missing',
      caveats.map((caveat) => `- ${code(caveat)}`),
    ),
  ].join('\n\n');
}

const isUsual = (incident: wording.Incident): boolean => incident.every(({ status }) => status === 'usual');

/** What is broken, since when, why, and what changed. */
function aboutBroken(incident: wording.Incident, view: wording.SummaryView): string[] {
  const [leader, ...others] = incident;
  const since = (it: Finding): string => `${titleOf(it, view)}, ${it.state} since ${formatUtc(wording.onsetOf(it))}`;
  const changes = wording.keyChanges(leader, wording.limitIn(view, 1));
  return [
    `- ${since(leader)}. ${whyOf(leader, view)}`.trimEnd(),
    ...changes.map((it) => `  - After ${changeOf(it, leader, view)} at ${formatUtc(it.time)}.`),
    ...others.filter(wording.isStillBroken).map((it) => `  - With ${since(it)}. ${whyOf(it, view)}`.trimEnd()),
  ];
}

function whyOf(finding: Finding, view: wording.SummaryView): string {
  const exit = wording.shortExit(finding.exitReason, finding.exitCode);
  const sentences = [exit && `Last exit: ${code(exit)}.`, finding.team && `Team: ${code(finding.team)}.`];
  return [...sentences, quoted(finding.message, view)].filter(Boolean).join(' ');
}

function changeOf({ kind, name, reason }: Finding['before'][0], finding: Finding, view: wording.SummaryView): string {
  const cluster = view.clusters.length > 1 ? `${finding.cluster}: ` : '';
  const isOwn =
    finding.namespace !== null && !['Node', 'NodeClaim', 'Application', 'Kustomization', 'HelmRelease'].includes(kind);
  return `${code(`${cluster}${kind} ${isOwn ? `${finding.namespace}/` : ''}${name}`)} ${code(reason ?? '')}`;
}

function entriesOf(incident: wording.Incident, view: wording.SummaryView): Entry[] {
  const [finding, ...others] = incident;
  const sentences = [
    `**${finding.status}**, ${finding.state}: ${titleOf(finding, view)}: ${countOf(finding)}, the last at ${formatUtc(finding.lastSeen)}.`,
    whyOf(finding, view),
    others.length > 0 && `With it: ${others.map((it) => `${titleOf(it, view)} (${it.state})`).join(', ')}.`,
  ];
  const beginning = {
    time: wording.onsetOf(finding),
    before: finding.before,
    text: sentences.filter(Boolean).join(' '),
  };
  const bursts = incident.flatMap((it) =>
    (it.bursts ?? []).map((burst) => ({ ...burst, text: `**burst**: ${titleOf(it, view)}.` })),
  );

  return [...(isUsual(incident) ? [] : [beginning]), ...bursts].flatMap((onset) => {
    const changes = wording.keyChanges(onset, wording.limitIn(view, MAX_CHANGES)).map((it) => ({
      time: it.time,
      order: 1,
      text: `${changeOf(it, finding, view)} ${quoted(it.message, view)}`.trimEnd(),
    }));
    const more = onset.before.length - changes.length;
    const text = more > 0 ? `${onset.text} (${counted(more, 'more change')} came just before it.)` : onset.text;
    return [...changes, { time: onset.time, order: 2, text }];
  });
}

function titleOf(finding: Finding, view: wording.SummaryView): string {
  return `${code(finding.reason ?? '<none>')} on ${code(wording.subjectOf(finding, view))}`;
}

function countOf(finding: Finding): string {
  if (finding.occurrences === 0) return 'no new Event in the range';
  const times = counted(finding.occurrences, 'time');
  return finding.usual ? `${times} where ${wording.usualOf(finding).replace('<', 'under ')} is usual` : times;
}

function quoted(message: string | null, { showsAll }: wording.SummaryView): string {
  const characters = [...(message?.trim() ?? '')];
  if (showsAll || characters.length <= MAX_MESSAGE) return code(characters.join(''));
  return code(`${characters.slice(0, MAX_MESSAGE).join('')}…`);
}

/** In a code span nothing is markup, a link or a mention. Its fence is longer than any run of backticks in it. */
export function code(text: string): string {
  if (text === '') return '';
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  const padding = longest > 0 ? ' ' : '';
  return `${fence}${padding}${printable(text)}${padding}${fence}`;
}
