/** What the command hands to the page. */
export interface ReportData {
  title: string;
  /** The flags that chose the records, for the reader of the postmortem. */
  filters: string[];
  warnings: string[];
  createdAt: number;
  since?: number;
  until?: number;
  allVersions: boolean;
  gaps: { start: number; end: number; reason: string }[];
  /** Each distinct text once. A row holds indexes into this, since most of a report's text repeats. */
  texts: string[];
  /** Oldest first. The values of `NUMBER_FIELDS`, and then those of `TEXT_FIELDS`. */
  rows: number[][];
}

/** `event` is the same number for the versions of one Event. Its occurrences lie in the `span` of milliseconds up to `time`. */
const NUMBER_FIELDS = ['time', 'span', 'count', 'occurrences', 'event'] as const;

export const TEXT_FIELDS = [
  'cluster',
  'namespace',
  'kind',
  'name',
  'workload',
  'node',
  'type',
  'reason',
  'message',
] as const;

export type Version = Record<(typeof NUMBER_FIELDS)[number], number> & Record<(typeof TEXT_FIELDS)[number], string>;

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
  return rows.map((row) => {
    const version: Record<string, unknown> = {};
    for (const [index, name] of NUMBER_FIELDS.entries()) version[name] = row[index];
    for (const [index, name] of TEXT_FIELDS.entries())
      version[name] = texts[row[NUMBER_FIELDS.length + index] as number];
    return version as Version;
  });
}
