// What a view shows. The totals, the charts and the tables all draw on this one answer, and so agree.

import type { Span } from '../../../query/plan/spans.js';
import { changesAbout } from '../changes.js';
import type { ReportChange, ReportGap, Version } from '../data.js';
import { type Counted, latestOfEach, occurrencesIn } from './counting.js';
import { allVersions, isWarning, nodeName, objectName, report, workloadName } from './report.js';
import { countedSpan } from './times.js';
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
  const words = [...search.toLowerCase().matchAll(/"([^"]+)"|\S+/g)].map(([word, phrase]) => phrase ?? word);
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

/** Every name as the page prints it, and the object's as kubectl does. */
function searchTextOf(it: Version): string {
  const names = [it.cluster, workloadName(it), objectName(it), `${it.kind}/${it.name}`, it.node && nodeName(it)];
  const details = [it.type, it.reason, it.message, it.container, it.source, it.owner, it.labels, it.exit];
  return [...names, ...details].join(' ').toLowerCase();
}
