// What the CLI hands to the page. Times are in milliseconds, and a text that has no value is empty.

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

export interface Workload {
  cluster: string;
  namespace: string;
  workload: string;
}

export interface Happening {
  time: number;
  kind: string;
  name: string;
  reason: string;
  message: string;
}

/** A rollout or a scaling of a workload, or trouble on the node `name`. */
export interface ReportChange extends Workload, Happening {
  type: 'workload' | 'node';
  /** How often its Event had happened by then. */
  count: number;
}

export interface ReportSummary {
  headline: string;
  /** With `--types`, it is of those types. */
  isOfWarnings: boolean;
  warnings: string[];
  /** Worst first. */
  findings: ReportFinding[];
}

export interface ReportFinding extends Workload {
  reason: string;
  status: 'new' | 'worse' | 'unknown' | 'usual';
  occurrences: number;
  /** Whether it shows before the reader asks for more. */
  isLeading: boolean;
  usual: string;
  /** When it began or got worse, if that was not at `firstSeen`. */
  began?: number;
  firstSeen: number;
  lastSeen: number;
  message: string;
  exit: string;
  team: string;
  /** The key changes just before it began, out of `changeCount`. */
  before: Happening[];
  changeCount: number;
  bursts: { time: number; before: Happening[] }[];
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

export type Version = Record<(typeof NUMBER_FIELDS)[number], number> & Record<(typeof TEXT_FIELDS)[number], string>;

/** Names one workload exactly. Only its last part can hold a slash. */
export function workloadKey({ cluster, namespace, workload }: Workload): string {
  return `${cluster}/${encodeURIComponent(namespace)}/${workload}`;
}

export function nodeKey(cluster: string, node: string): string {
  return `${cluster}/${node}`;
}

export function encodeVersions(versions: Version[]): Pick<ReportData, 'texts' | 'rows'> {
  const indexes = new Map<string, number>();
  const indexOf = (text: string): number => {
    const index = indexes.get(text) ?? indexes.size;
    indexes.set(text, index);
    return index;
  };
  const rows = versions.map((it) => [
    ...NUMBER_FIELDS.map((name) => it[name]),
    ...TEXT_FIELDS.map((name) => indexOf(it[name])),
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
