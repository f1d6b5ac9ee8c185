// What a view shows. The totals, the charts and the tables all draw on this one answer, and so agree.

import { groupBy } from '../../../lambda/lists.js';
import { countBefore } from '../../../lambda/model/spread.js';
import type { Span } from '../../../query/plan/spans.js';
import { changesAbout, type ReportChange, type ReportGap, type Version } from '../data.js';
import { allVersions, countedSpan, isWarning, newestOf, nodeName, objectName, report, workloadName } from './report.js';
import { type Filters, isZoomed, type View } from './view.js';

export interface Selection {
  span: Span;
  versions: Counted[];
  warnings: Counted[];
  events: Counted[];
  clusters: readonly string[];
  changes: ReportChange[];
  gaps: ReportGap[];
}

let searchTexts: string[] | undefined;

export function select(view: View): Selection {
  const span = countedSpan(view);
  const isInSpan = ({ time }: { time: number }): boolean => time >= span.start && time < span.end;
  const inScope = versionsAbout(view);
  const versions = inScope
    .filter((it) => matches(view.type, it.type) && matches(view.reason, it.reason))
    .map((version) => ({ version, occurrences: occurrencesIn(version, span) }))
    .filter(({ version, occurrences }) => !isZoomed(view) || occurrences > 0 || isInSpan(version));

  const clusters = report.clusters.filter((cluster) => isAboutCluster(view, cluster));
  const isOurs = ({ cluster }: { cluster: string }): boolean => clusters.includes(cluster);
  const changes = changesAbout(report.changes, inScope, {
    namespaces: view.namespace ? [view.namespace] : undefined,
    isSelective: Boolean(view.workload || view.node || view.search.trim()),
  });
  return {
    span,
    versions,
    warnings: versions.filter(({ version }) => isWarning(version)),
    events: latestOfEach(versions),
    clusters,
    changes: changes.filter(isOurs).filter(isInSpan),
    gaps: report.gaps.filter(isOurs),
  };
}

const matches = (wanted: string, value: string): boolean => wanted === '' || wanted === value;

function isAboutCluster({ cluster: wanted, workload, node }: Filters, cluster: string): boolean {
  return matches(wanted, cluster) && [workload, node].every((key) => key === '' || key.startsWith(`${cluster}/`));
}

/** Of any type, reason and time: a rollout stays on the timeline while only its warnings are shown. */
function versionsAbout({ search, cluster, namespace, workload, node }: Filters): Version[] {
  const words = termsOf(search);
  if (words.length > 0) searchTexts ??= allVersions.map(searchTextOf);
  return allVersions.filter(
    (it, index) =>
      matches(cluster, it.cluster) &&
      matches(namespace, it.namespace) &&
      matches(workload, it.workloadKey) &&
      matches(node, it.nodeKey) &&
      words.every((word) => searchTexts?.[index]?.includes(word)),
  );
}

const searchable = (text: string): string => text.toLowerCase().replace(/\s{2,}|[^\S ]/g, ' ');

/**
 * Words, and the phrases in quotes. A copied message is cut wherever the copy may differ from it: at its own quotes,
 * at a line break that was spelt out, and at an ellipsis.
 */
function termsOf(search: string): string[] {
  return searchable(search)
    .split(/\\*["“”„]/)
    .flatMap((part, index) => (index % 2 === 1 ? part : part.split(' ')))
    .flatMap((term) => term.split(/\\[nrt]|[‘’…]|^'|'$/))
    .filter((term) => term.trim() !== '');
}

/** Every name as the page prints it, and the object's as kubectl does. */
function searchTextOf(it: Version): string {
  const names = [it.cluster, workloadName(it), objectName(it), `${it.kind}/${it.name}`, it.node && nodeName(it)];
  const details = [it.type, it.reason, it.message, it.container, it.source, it.owner, it.labels, it.exit];
  return searchable([...names, ...details].filter(Boolean).join(' '));
}

/** A version, with as many of its occurrences as lie in the time shown. */
export interface Counted {
  version: Version;
  occurrences: number;
}

export interface Group {
  key: string;
  /** Oldest first. */
  members: Counted[];
  latest: Version;
  occurrences: number;
  warnings: number;
}

export function occurrencesIn(version: Version, { start, end }: Span): number {
  return occurrencesBefore(version, end) - occurrencesBefore(version, start);
}

function occurrencesBefore({ time, span, occurrences }: Version, moment: number): number {
  return countBefore({ first: time - span, last: time, count: occurrences }, moment);
}

/** In the whole report, so that an Event that goes on past the time shown does not look ended. */
export function lastSeen(list: Counted[]): number {
  return list.reduce((last, { version }) => Math.max(last, newestOf(version).time), -Infinity);
}

export function total(list: { occurrences: number }[]): number {
  return list.reduce((sum, { occurrences }) => sum + occurrences, 0);
}

/** Those with the most warnings first. */
export function rank(list: Counted[], field: 'workloadKey' | 'nodeKey' | 'reason'): Group[] {
  const groups = [...groupBy(list, ({ version }) => version[field])].map(([key, members]): Group => {
    const warnings = total(members.filter(({ version }) => isWarning(version)));
    return { key, members, latest: (members.at(-1) as Counted).version, occurrences: total(members), warnings };
  });
  return groups.sort((a, b) => b.warnings - a.warnings || b.occurrences - a.occurrences);
}

/** Each Event in its latest version here, with their occurrences, and its last time and count of all. Oldest first. */
function latestOfEach(list: Counted[]): Counted[] {
  const events = new Map<number, Counted>();
  for (const { version, occurrences } of list.toReversed()) {
    const latest = events.get(version.event);
    if (latest) latest.occurrences += occurrences;
    else events.set(version.event, { version: upToDate(version), occurrences });
  }
  return [...events.values()].reverse().sort((a, b) => a.version.time - b.version.time);
}

function upToDate(version: Version): Version {
  const newest = newestOf(version);
  return newest === version ? version : { ...version, time: newest.time, count: newest.count };
}
