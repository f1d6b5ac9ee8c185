// What the CLI hands to the page, and what both do with it. A time that is a number is in milliseconds.

import type { ClusterChange, Finding } from '../../query/answers/summary/finding.js';

export interface ReportData {
  title: string;
  /** The flags that chose the records, for the reader of the postmortem. */
  filters: string[];
  warnings: string[];
  createdAt: number;
  since?: number;
  until?: number;
  allVersions: boolean;
  clusters: readonly string[];
  summary: ReportSummary;
  /** Oldest first. */
  changes: ReportChange[];
  gaps: ReportGap[];
  /** Each distinct text once. A row holds indexes into this, since most of a report's text repeats. */
  texts: string[];
  /** Oldest first. The values of `NUMBER_FIELDS`, and then those of `TEXT_FIELDS`. */
  rows: number[][];
}

export interface ReportGap {
  cluster: string;
  start: number;
  end: number;
  reason: string;
}

export type Workload = Pick<Finding, 'cluster'> & Partial<Pick<Finding, 'namespace' | 'workload'>>;

export type ReportChange = Omit<ClusterChange, 'time'> & { time: number };

export interface ReportSummary {
  headline: string;
  warnings: string[];
  /** Worst first. */
  incidents: ReportIncident[];
}

export interface ReportIncident {
  /** That of its cause, unless anything that followed is still broken. */
  state: Finding['state'];
  /** Its cause first. */
  findings: ReportFinding[];
}

/** It keeps only the key changes in `before`, out of `changeCount`. */
export interface ReportFinding extends Omit<Finding, 'usual'> {
  changeCount: number;
  /** Whether it shows before the reader asks for more. */
  isLeading: boolean;
  usual: string;
  exit: string;
}

/** `event` is the same number for the versions of one Event. A version's first occurrence is `span` before `time`. */
const NUMBER_FIELDS = ['time', 'span', 'count', 'occurrences', 'event'] as const;

const TEXT_FIELDS = [
  'cluster',
  'namespace',
  'kind',
  'name',
  'workload',
  'node',
  'type',
  'reason',
  'message',
  'firstSeen',
  'container',
  'source',
  'owner',
  'labels',
  'exit',
  'workloadKey',
  'nodeKey',
] as const;

/** A text that has no value is empty. */
export type Version = Record<(typeof NUMBER_FIELDS)[number], number> & Record<(typeof TEXT_FIELDS)[number], string>;

/** Names one workload exactly. Only its last part can hold a slash. */
export function workloadKey({ cluster, namespace, workload }: Workload): string {
  return `${cluster}/${encodeURIComponent(namespace ?? '')}/${workload ?? ''}`;
}

export function nodeKey(cluster: string, node: string): string {
  return `${cluster}/${node}`;
}

export function encodeVersions(versions: Partial<Version>[]): Pick<ReportData, 'texts' | 'rows'> {
  const indexes = new Map<string, number>();
  const indexOf = (text: string): number => {
    const index = indexes.get(text) ?? indexes.size;
    indexes.set(text, index);
    return index;
  };
  const rows = versions.map((it) => [
    ...NUMBER_FIELDS.map((name) => it[name] ?? 0),
    ...TEXT_FIELDS.map((name) => indexOf(it[name] ?? '')),
  ]);
  return { texts: [...indexes.keys()], rows };
}

export function decodeVersions({ texts, rows }: ReportData): Version[] {
  // An object that gains this many fields one by one becomes a hash table, which is larger and slower to read.
  const blank = Object.fromEntries([...NUMBER_FIELDS, ...TEXT_FIELDS].map((name) => [name, null]));
  return rows.map((row) => {
    const version: Record<string, unknown> = { ...blank };
    let column = 0;
    for (const name of NUMBER_FIELDS) version[name] = row[column++];
    for (const name of TEXT_FIELDS) version[name] = texts[row[column++] as number];
    return version as Version;
  });
}

export type WorkloadOnNode = Pick<Version, 'workloadKey' | 'nodeKey'>;

/** What a report, or a view of it, was narrowed to. */
interface Scope {
  namespaces?: readonly string[];
  /** Whether it is about certain objects, and not about all that its namespaces hold. */
  isSelective: boolean;
}

/**
 * The changes that may explain these versions. Any rollout in their namespaces may, even of a workload that is quiet
 * itself. A node's trouble may if they were on it.
 */
export function changesAbout(changes: ReportChange[], versions: WorkloadOnNode[], scope: Scope): ReportChange[] {
  const { namespaces, isSelective } = scope;
  if (!namespaces && !isSelective) return changes;
  const workloads = new Set(versions.map((it) => it.workloadKey));
  const nodes = new Set(versions.map((it) => it.nodeKey));
  return changes.filter((change) => {
    if (change.type === 'node') return nodes.has(keyOfChange(change));
    const isInNamespace = namespaces?.includes(change.namespace ?? '') ?? true;
    // An owner that was looked up may have another name than the object that tells of its rollout.
    const keys = [workloadKey(change), workloadKey({ ...change, workload: change.name })];
    return isInNamespace && (!isSelective || keys.some((key) => workloads.has(key)));
  });
}

/** That of its node, or of its workload. */
export function keyOfChange(change: ReportChange): string {
  return change.type === 'node' ? nodeKey(change.cluster, change.name) : workloadKey(change);
}
