import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { DamagedError, LogbookError } from '../../lambda/errors.js';
import { asFlag, parseSettings } from '../../lambda/settings.js';
import { explainFileError } from '../../lambda/stores/folder/files.js';
import { fileFlag } from '../../lambda/stores/folder/paths.js';
import { replaceFile } from '../../lambda/stores/folder/replace.js';
import { counted, formatCount } from '../../lambda/text.js';
import { sqlCountVersions } from '../../query/answers/statements.js';
import { baselineSetting } from '../../query/answers/summary/summary.js';
import type { ArchiveReader, Filters, Occurrence, Rows } from '../../query/index.js';
import { filterFlags, filtersOf, openReader, printHints, printNotes } from '../reading.js';
import { toChange, toGap, toSummary, toVersion, toWorkloadOnNode } from '../report/convert.js';
import {
  changesAbout,
  encodeVersions,
  type ReportData,
  type ReportSummary,
  type WorkloadOnNode,
} from '../report/data.js';
import { note } from '../terminal.js';

/** Past this, the file is too large to attach and the page too slow to use. */
const MAX_RECORDS = 250_000;

const reportFlags = filterFlags.extend({ out: fileFlag, baseline: baselineSetting });

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(reportFlags, options, asFlag);
  const filters = filtersOf(flags);
  const { reader, range } = await openReader(flags, options);
  for await (const { versions } of reader.query(sqlCountVersions(filters))) checkSize(Number(versions));
  const summary = await readSummary(reader, filters, flags.baseline);
  const answer = reader.occurrences({ ...filters, limit: MAX_RECORDS + 1 });
  const notes = await printNotes(answer);
  const versions = await readVersions(answer);
  const namespaces = flags.namespace === undefined ? undefined : [flags.namespace].flat();
  const isSelective = flags.for !== undefined || flags.selector !== undefined;
  const workloads = namespaces || isSelective ? await workloadsOf(reader, filters, versions) : [];
  // The file is handed on, so it must not even hold the changes that its filters leave out.
  const changes = changesAbout((await reader.changes()).map(toChange), workloads, { namespaces, isSelective });
  const html = await renderReport({
    title: `Events of ${options.for ? `${options.for} in ` : ''}${reader.clusters.join(', ')}`,
    filters: ['namespace', 'for', 'types', 'reason', 'grep', 'selector'].flatMap((key) =>
      options[key] ? `${asFlag(key)} ${options[key]}` : [],
    ),
    warnings: [...reader.coverage.warnings, ...notes],
    createdAt: Date.now(),
    ...range,
    allVersions: flags.allVersions,
    clusters: reader.clusters,
    summary,
    changes,
    gaps: reader.coverage.gaps.map(toGap),
    ...encodeVersions(versions),
  });
  try {
    replaceFile(flags.out, html);
  } catch (error) {
    throw explainFileError(error, 'write', flags.out);
  }
  note(`Wrote ${flags.out}, with ${counted(versions.length, 'record')}.`);
  if (versions.length === 0) await printHints(answer);
  return 0;
}

/** Damage in the baseline must not cost the report of a range that is whole. */
async function readSummary(reader: ArchiveReader, filters: Filters, baseline?: number): Promise<ReportSummary> {
  try {
    const summary = await reader.summary({ ...filters, baseline });
    for (const warning of summary.warnings) note(warning);
    return toSummary(summary);
  } catch (error) {
    if (!(error instanceof DamagedError)) throw error;
    note(`The report has no summary: ${error.message}`);
    const headline = 'None: the baseline cannot be read.';
    return { headline, warnings: [error.message], incidents: [] };
  }
}

/** The workloads and nodes that the report is about. A Pod's warnings may name no node, where its other Events do. */
async function workloadsOf(
  reader: ArchiveReader,
  filters: Filters,
  versions: WorkloadOnNode[],
): Promise<WorkloadOnNode[]> {
  const { namespace, for: subject, types, reasons, grep } = filters;
  if (!(types || reasons || grep)) return versions;
  const workloads = new Map<string, WorkloadOnNode>();
  const columns = ['cluster', 'namespace', 'workload', 'node'] as const;
  for await (const row of reader.events({ namespace, for: subject, columns })) {
    const keys = toWorkloadOnNode(row);
    workloads.set(JSON.stringify(keys), keys);
  }
  return [...workloads.values()];
}

async function readVersions(answer: Rows<Occurrence>): Promise<ReturnType<typeof toVersion>[]> {
  const versions = [];
  for await (const row of answer) versions.push(toVersion(row));
  checkSize(versions.length);
  return versions;
}

function checkSize(records: number): void {
  if (records <= MAX_RECORDS) return;
  throw new LogbookError(
    `over ${formatCount(MAX_RECORDS)} records match, the limit for a report. Narrow them with --since, -n, --for or --types.`,
  );
}

/** The page with everything in it. Event text is only ever data: the markup is fixed, and the policy runs one script. */
async function renderReport(data: ReportData): Promise<string> {
  const asset = (name: string): Promise<string> => readFile(new URL(`../report/${name}`, import.meta.url), 'utf8');
  const [body, style, script] = await Promise.all([asset('body.html'), asset('style.css'), asset('main.js')]);
  const allow = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allow(style)}; script-src ${allow(script)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Kubernetes Events</title>
<style>${style}</style>
</head>
<body>
${body}
<script id="data" type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`;
}
